"""Files as people save them give what a clean one gives, or a message that names the cause."""

import csv
import gzip
import io
import subprocess
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import InputError
from adapters.files import source
from adapters.files.campaign import read_campaign
from adapters.site.reading import ReadOptions
from monitor.times import from_datetime, iso
from scripts.servers import DEFORMON
from tests.adapters.tables import CLEAN, ROWS, TEXT, TIMES, values, with_times


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("readings")
    for row in [["North bridge"], [], ["time", "a", "b"]]:
        sheet.append(row)
    for (time, a), (_, b) in zip(*CLEAN.values(), strict=True):
        sheet.append([datetime.fromisoformat(time).replace(tzinfo=None), a, b])
    book.save(file)
    return file.getvalue()


SAME = {
    "semicolons and decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "spaces": TEXT.replace(",", "   "),
    "a space after each comma": TEXT.replace(",", ", "),
    "quoted decimal commas": "time,a,b\n"
    + ROWS.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"').replace("20.5", '"20,5"'),
    "a separator line": "sep=;\n" + TEXT.replace(",", ";"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "CR": TEXT.replace("\n", "\r"),
    "CRLF and a BOM": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "UTF-16": TEXT.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "a workbook": workbook(),
    "no last line end": TEXT.rstrip(),
    "a preamble": f"Logger 7, time series\n19/03/2025 10:41,,\nInterval,15,min\n\n{TEXT}",
    "a comment as heading": f"# {TEXT}",
    "a units row": f"time,a,b\n,(mm),°C\n{ROWS}",
    "empty rows": TEXT.replace("\n", "\n\n ,,\n"),
    "headings repeated": TEXT.replace("2025-03-20", "time,a,b\n2025-03-20"),
    "headings that change": TEXT.replace("2025-03-20 00:00,3,30", "b,time,a\n30,2025-03-20 00:00,3"),
    "a total": f"{TEXT}Total,2.25,60.5\n",
    "a cut-off last line": f"{TEXT}2025-03-20 06:00,4",
    "the time last": "".join(f"{b},{a},{time}\n" for time, a, b in csv.reader(TEXT.splitlines())),
    "a column of remarks": TEXT.replace("b\n", "b,remark\n")
    .replace("10\n", '10,"wet,\nwindy"\n')
    .replace("5\n", "5,\n"),
    "newest first": "time,a,b\n" + "".join(ROWS.splitlines(True)[::-1]),
    "odd numbers": TEXT.replace("-2.25", "\u22122.25").replace("1.5", "15E-1").replace(",30", ",+30."),
    "brackets": TEXT.replace("-2.25", "(2.25)"),
    "units in the cells": TEXT.replace("1.5", "1.5 mm").replace("25,", "25 mm,").replace(",3,", ",3 mm,"),
    "long": "sensor,time,value\n" + "".join(f"{n},{t},{v}\n" for n, rows in CLEAN.items() for t, v in rows),
    "long, by time": "when;what;how much\n"
    + "".join(f"{t};{n};{CLEAN[n][i][1]}\n" for i, t in enumerate(TIMES) for n in CLEAN),
    "offsets": with_times("2025-03-19T07:00+01:00", "2025-03-19 12:30:00-0530", "2025-03-20T00:00:00.000Z"),
    "day first": with_times("19.03.2025 06:00", "19.03.2025 18:00", "20.03.2025"),
    "month first, AM and PM": with_times("3/19/2025 6:00 AM", "3/19/2025 6:00:00 pm", "3/20/2025 12:00 AM"),
    "short years": with_times("19/03/25 06:00", "19/03/25 18:00", "20/03/25 00:00"),
    "short years first": with_times("25/03/19 06:00", "25/03/19 18:00", "25/03/20 00:00"),
    "month names": with_times("19-Mar-2025 06:00", '"March 19, 2025 6 PM"', '"Thu, 20 Mar 2025 00:00:00 GMT"'),
    "compact": with_times("20250319060000", "202503191800", "20250320T000000Z"),
    "24:00": with_times("2025-03-19 06:00", "2025-03-19 18:00", "2025-03-19 24:00"),
    "date and time apart": with_times("19/03/2025,06:00", "19/03/2025,18:00", "19/03/2025,24:00", heading="Date,Time"),
    "a clock as a number": with_times("20250319,600", "20250319,1800", "20250320,0", heading="date,time"),
    "hours": with_times("2025-03-19,6", "2025-03-19,18", "2025-03-20,0", heading="Date,Hour"),
    "shares of a day": with_times("2025-03-19,0.25", "2025-03-19,0.75", "2025-03-20,0", heading="Date,Time"),
    "the date once a day": with_times("2025-03-19,06:00", ",18:00", "2025-03-20,00:00", heading="Date,Time"),
    "PM apart": with_times("3/19/2025,6:00,AM", "3/19/2025,6:00,PM", "3/20/2025,12:00,AM", heading="Date,Time,Half"),
    "a zone column": with_times(
        "2025-03-19 07:00,CET", "2025-03-19 19:00,CET", "2025-03-20 02:00,CEST", heading="Time,Zone"
    ),
    "epoch seconds": with_times(1742364000, 1742407200.0, "1.7424288e9", heading="ts"),
    "epoch ms, us and ns": with_times(1742364000000, 1742407200000000, 1742428800000000000),
    "spreadsheet days": with_times(45735.25, 45735.75, 45736, heading="Date"),
    "a zone in the heading": with_times(
        "2025-03-19 08:00", "2025-03-19 20:00", "2025-03-20 02:00", heading="Time (UTC+2)"
    ),
    "a zone in the preamble": "Timezone,Asia/Tokyo\n"
    + with_times("2025-03-19 15:00", "2025-03-20 03:00", "2025-03-20 09:00"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_form_reads_as_the_clean_file(read, form):
    assert values(read(SAME[form])) == CLEAN


def test_standard_input():
    done = subprocess.run([*DEFORMON, "inspect", "-"], input=TEXT, capture_output=True, text=True, check=True)
    assert "standard input: 4 rows read, 3 used" in done.stdout


@pytest.mark.parametrize(
    ("content", "cause", "option"),
    [
        (
            with_times(*(f"03/04/25 0{hour}:00" for hour in (6, 7, 8))),
            r"03/04/25 could be 3 April 2025 or 4 March.*--date-order",
            {"date_order": "mdy"},
        ),
        (with_times("01/03/2025", "02/03/2025", "03/03/2025"), "Pass --date-order dmy or mdy", {"date_order": "dmy"}),
        (
            "time,a,b\n2025-03-19,1,5,10,0\n2025-03-20,2,25,20,5\n",
            "both the separator.*--decimal",
            {"decimal": "comma"},
        ),
        ("time;a\n2025-03-19;1,234\n2025-03-20;1,250\n", "decimals or thousands.*--decimal", {"decimal": "comma"}),
        (
            with_times(*TIMES, heading="Time (CET)").replace("Z", ""),
            "summer time.*--timezone",
            {"timezone": "Europe/Vienna"},
        ),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(read, content, cause, option):
    with pytest.raises(InputError, match=cause):
        read(content)
    assert 1 < values(read(content, **option))["a"][0][1] < 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("time,a,b\n", "no rows of data"),
        (with_times("yesterday", "noon", "today"), 'line 2, column "time": "yesterday" cannot be read as a time'),
        ("a,b\n1,2\n3,4\n", "no column holds times"),
        (with_times("13/01/2025", "01/14/2025", "15/01/2025"), "13/01/2025 has the day first and 01/14/2025 the month"),
        (TEXT.replace(",1.5", ',"1.5'), "line 2: a quotation mark is never closed"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "gzip file is damaged"),
        (b"PK\x03\x04 no workbook", "workbook cannot be opened"),
        (with_times(2503190600, 2503191800, 2503200000), '"2503190600" cannot be read as a time'),
        (with_times(*["2025-03-19"] * 3), "no column gives their time of day.*--sensor-column"),
        (TEXT.encode("utf-16-le"), "Pass --encoding utf-16-le"),
        ("time,a\n2025-03-19,NaN\n", "no readings"),
    ],
)
def test_a_bad_file_gets_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_file_over_the_limit_is_refused_even_if_it_is_packed_small(read, monkeypatch):
    monkeypatch.setattr(source, "LARGEST_FILE", 2000)
    with pytest.raises(InputError, match="Split it"):
        read(gzip.compress(TEXT.encode() * 100))


def test_missing_and_unreadable_values_are_counted_and_rows_set_aside_have_their_lines(read):
    cells = ["1.5", "NAN", "null", "#VALUE!", "Not av.", "-9999", "", "1.2.3", "2.5"]
    rows = [f"2025-03-{10 + day},{cell}" for day, cell in enumerate(cells)]
    campaign = read("\n".join(["time,a", *rows, "2025-02-30,1", "soon,2", "2025-03-25,1,2", ""]))
    (account,), signal = campaign.accounts, campaign.signals["a"]
    assert (signal.readings.values.tolist(), signal.missing, signal.unreadable) == ([1.5, 2.5], 5, 1)
    assert {reason: tally.lines for reason, tally in (account.set_aside | account.remarks).items()} == {
        "title, headings and units": [1],
        'no number in "a"': [9],
        "no such date": [11],
        "no readable time": [12],
        "more cells than headings": [13],
    }


def test_minus_999_is_a_value_where_the_signal_passes_through_it(read):
    assert len(read("time,a\n2025-03-19,-998\n2025-03-20,-999\n2025-03-21,-1001\n").signals["a"].readings) == 3


def test_a_last_number_that_lost_its_decimals_is_cut_off(read):
    rows = "".join(f"2025-03-{day},12.{day}\n" for day in range(10, 20))
    assert read(f"time,a\n{rows}2025-03-20,1").accounts[0].set_aside["last line cut off"].lines == [12]


def test_thousands_are_told_from_decimals_by_the_other_rows(read):
    assert read("time;a\n2025-03-19;1.234\n2025-03-20;1.234,5\n").signals["a"].readings.values.tolist() == [
        1234,
        1234.5,
    ]
    assert read('time,a\n2025-03-19,"1,234"\n2025-03-20,999.5\n').signals["a"].readings.values.tolist() == [1234, 999.5]


def test_a_decimal_mark_that_changes_on_the_way_does_not_multiply_by_a_thousand(read):
    assert read("time;a\n2025-03-19;0.538\n2025-03-20;2,090\n").signals["a"].readings.values.tolist() == [0.538, 2.09]


def test_sensors_that_take_turns_or_have_a_sheet_each_are_not_merged(read):
    rows = [
        (f"2025-03-19 {hour}:0{turn}", name, turn * 9 + hour / 10)
        for hour in range(10, 20)
        for turn, name in enumerate("AB")
    ]
    assert list(
        read("time,where,dE\n" + "".join(f"{time},{name},{value}\n" for time, name, value in rows)).signals
    ) == ["A", "B"]
    book, file = openpyxl.Workbook(), io.BytesIO()
    for letter in "AB":
        sheet = book.create_sheet(letter)
        for row in [("Date", "Reading"), *((time, value) for time, name, value in rows if name == letter)]:
            sheet.append(row)
    book.save(file)
    assert list(read(file.getvalue()).signals) == ["A Reading", "B Reading"]


def test_between_spaces_a_blank_cell_shifts_no_value_and_a_unit_stays_with_its_name(read):
    campaign = read("time   Tip (mm)   Air (C)\n2025-03-19   1   10\n2025-03-20       20\n2025-03-21   3   30\n")
    assert {name: signal.readings.values.tolist() for name, signal in campaign.signals.items()} == {
        "Tip (mm)": [1, 3],
        "Air (C)": [10, 30],
    }


def test_rows_from_a_reset_clock_are_set_aside_and_a_column_of_mostly_words_keeps_its_numbers(read):
    rows = "".join(f"2025-03-{day},{day if day > 24 else 'not installed'}\n" for day in range(10, 30))
    campaign = read(f"time,a\n2000-01-01,1\n{rows}2052-03-01,2\n")
    assert campaign.accounts[0].set_aside["dated years away from all the rest"].lines == [2, 23]
    assert (campaign.signals["a"].readings.values.tolist(), campaign.signals["a"].unreadable) == (
        [25, 26, 27, 28, 29],
        15,
    )


def test_names_and_units(read):
    campaign = read("time, Tip (µm) ,Kanal,,Kanal,level_m\n,,[mm],°C,,\n2025-03-19,1,2,3,4,5\n".encode("cp1252"))
    units = {"Tip (µm)": "µm", "Kanal": "mm", "Kanal #2": "°C", "Kanal #3": "", "level_m": "m"}
    assert {name: signal.unit for name, signal in campaign.signals.items()} == units
    assert campaign.find("tip") is campaign.signals["Tip (µm)"]
    with pytest.raises(InputError, match='Did you mean "level_m"'):
        campaign.find("levl_m")
    assert list(read("time,Pier 1,,Pier 2,\n,tilt,air,tilt,air\n2025-03-19,1,2,3,4\n").signals)[1:3] == [
        "Pier 1 air",
        "Pier 2 tilt",
    ]
    assert list(read("time,Прогиб\n2025-03-19,1\n".encode("cp1251"), encoding="cp1251").signals) == ["Прогиб"]


@pytest.mark.parametrize("first", ["2025-03-29T20:00Z", "2025-10-25T20:00Z"])
@pytest.mark.parametrize("order", [1, -1])
def test_local_time_across_both_changes_of_the_clocks(read, first, order):
    moments = [datetime.fromisoformat(first) + timedelta(minutes=20 * step) for step in range(30)]
    rows = [
        f"{moment.astimezone(ZoneInfo('Europe/Vienna')):%d.%m.%Y %H:%M},{step}\n" for step, moment in enumerate(moments)
    ]
    readings = read("time,a\n" + "".join(rows[::order]), timezone="Europe/Vienna").signals["a"].readings
    assert (readings.times.tolist(), readings.values.tolist()) == (list(map(from_datetime, moments)), list(range(30)))


def test_a_local_time_that_is_skipped_or_cannot_be_placed_is_set_aside(read):
    campaign = read("time,a\n2025-03-30 02:30,1\n2025-06-01 02:30,2\n2025-10-26 02:30,3\n", timezone="Europe/Vienna")
    assert values(campaign) == {"a": [("2025-06-01T00:30:00Z", 2)]}


def test_several_files_overlap_and_conflicts_are_counted(read):
    campaign = read(TEXT, "Time,A\n2025-03-19 18:00,-2.25\n2025-03-20,99\n2025-03-21,4\n", "time,c\n2025-03-19,7\n")
    assert [value for _, value in values(campaign)["a"]] == [1.5, -2.25, 3, 4]
    assert (campaign.signals["a"].duplicates, campaign.signals["a"].conflicts, list(campaign.signals)) == (
        2,
        1,
        ["a", "b", "c"],
    )
    assert values(read("time,a\n03/04/2025,1\n", "time,a\n13/04/2025,2\n"))["a"][0] == ("2025-04-03T00:00:00Z", 1)
    with pytest.raises(InputError, match="in mm in one table and in m in another"):
        read("time,a\n,mm\n2025-03-19,1\n", "time,a\n,m\n2025-03-20,0.001\n")


NAMES = st.text("abcxyzäµ _,;\"'=<", min_size=2, max_size=8).map(lambda name: "q" + " ".join(name.split()) + "q")
STAMPS = ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y, %H:%M:%S", "%Y%m%d%H%M%S"]


@given(
    st.lists(NAMES, min_size=1, max_size=4, unique=True),
    st.lists(
        st.lists(st.none() | st.floats(-900, 900).map(lambda x: round(x, 4)), min_size=4, max_size=4), max_size=25
    ),
    st.integers(1, 10**6),
    st.sampled_from(STAMPS),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (",", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "NaN", "#N/A", "-9999"]),
    st.integers(0, 4),
)
def test_random_tables_come_back_as_written(
    tmp_path_factory, names, rows, step, stamp, marks, encoding, missing, place
):
    rows = [[0.5] * 4, *rows]
    times = [datetime(2024, 5, 23, tzinfo=UTC) + timedelta(seconds=step * index) for index in range(len(rows))]
    path = tmp_path_factory.mktemp("random") / "table.txt"
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=marks[0])
        writer.writerow([*names[:place], "time", *names[place:]])
        for time, row in zip(times, rows, strict=True):
            cells = [missing if value is None else repr(value).replace(".", marks[1]) for value in row[: len(names)]]
            writer.writerow([*cells[:place], f"{time:{stamp}}", *cells[place:]])
    assert values(read_campaign([path], ReadOptions())) == {
        name: [
            (iso(from_datetime(time)), row[column])
            for time, row in zip(times, rows, strict=True)
            if row[column] is not None
        ]
        for column, name in enumerate(names)
    }
