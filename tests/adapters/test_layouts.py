"""Surveyors' and loggers' layouts are read rightly or refused, and what the user states holds."""

import gzip
import io
import json
import resource
import subprocess
from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.errors import InputError
from adapters.files import rows as blocks
from adapters.files.campaign import read_campaign
from adapters.site.reading import ReadOptions
from monitor.times import from_datetime, iso
from scripts.servers import DEFORMON
from tests.adapters.commands import deformon
from tests.adapters.tables import CLEAN, TEXT, TIMES, values, with_times

A, B = ([value for _, value in CLEAN[name]] for name in "ab")
LOCAL = [time[:16].replace("T", " ") for time in TIMES]

SAME = {
    "pieces": with_times("2025,3,19,6,0", "2025,3,19,18,0", "2025,3,20,0,0", heading="Jahr,Monat,Tag,Stunde,Minute"),
    "pieces, day first": with_times("19,Mar,25,6", "19,Mar,25,18", "19,Mar,25,24", heading="DD,MM,YY,HH"),
    "a date, an hour and a minute": with_times(
        "2025-03-19,6,0", "2025-03-19,18,0", "2025-03-20,0,0", heading="d,hr,mn"
    ),
    "day of the year": with_times(
        "2025,78,600", "2025,78,1800", "2025,78,2400", heading="Year_RTM,Day_RTM,Hour_Minute_RTM"
    ),
    "a share of the day of the year": with_times("2025,78.25", "2025,78.75", "2025,79", heading="year,DOY"),
    "modified Julian days": with_times(60753.25, 60753.75, 60754, heading="Time (MJD)"),
    "Julian days": with_times(2460753.75, 2460754.25, 2460754.5, heading="JD"),
    "GPS week": with_times("2358,280818", "2358,324018", "2358,345618", heading="GPSWeek,SOW"),
    "GPS week under one heading": (
        "% rover\n% GPST a b\n2358 280818.0 1.5 10\n2358 324018.0 -2.25 20.5\n2358 345618.0 3 30\n"
    ),
    "GPS seconds": with_times(1426399218, 1426442418, 1426464018, heading="gps_time"),
    "a month's name and the year first": with_times("25MAR19 06:00", "25MAR19 18:00", "25MAR20 00:00"),
    "Chinese": with_times(
        "2025年3月19日 上午6:00", "2025年03月19日18时00分00秒", "２０２５年３月２０日", heading="时间"
    ),
    "Japanese": with_times(
        "令和7年3月19日(水) 15時", "2025年3月20日 午前3時00分", "2025/3/20 9:00", heading="日時 JST"
    ),
    "single quotes": "".join(",".join(f"'{cell}'" for cell in line.split(",")) + "\n" for line in TEXT.splitlines()),
    "PM between spaces": "Time a b\n3/19/2025 6:00 AM 1.5 10\n3/19/2025 6:00 PM -2.25 20.5\n3/20/2025 12:00 AM 3 30\n",
    "a name between spaces": (
        "Date Time a b\n19 Mar 2025 06:00 1.5 10\n19 Mar 2025 18:00 -2.25 20.5\n20 Mar 2025 0:00 3 30\n"
    ),
    "a zone as a count": "UTC offset (min): -300\n"
    + with_times("2025-03-19 01:00", "2025-03-19 13:00", "2025-03-19 19:00"),
    "the zone of an export": "Exported 2025-03-21 10:00 UTC+1\n" + TEXT,
    "midnight under the old date": with_times("2025-03-19 06:00", "2025-03-19 18:00", "2025-03-19 00:00"),
    "dates as columns": f"Levelling\nNo,Chainage,{','.join(LOCAL)}\na,0.5,1.5,-2.25,3\nb,0.5,10,20.5,30\n",
    "dates over their times": "Point,2025-03-19,,2025-03-20\n,06:00,18:00,00:00\na,1.5,-2.25,3\nb,10,20.5,30\n",
    "a time beside each": "t1,a,t2,b\n"
    + "".join(f"{t},{a},{u},{b}\n" for t, a, u, b in zip(LOCAL, A, LOCAL[::-1], B[::-1], strict=True)),
    "a time after each": "a,Zeit,b,Zeit\n" + "".join(f"{a},{t},{b},{t}\n" for t, a, b in zip(LOCAL, A, B, strict=True)),
    "blocks": "Bridge 7\n"
    + "\n".join(f"{name}\ntime,mm\n" + "".join(f"{t},{v}\n" for t, v in CLEAN[name]) for name in "ab"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_layout_reads_as_the_clean_file(read, form):
    assert values(read(SAME[form])) == CLEAN


STATED = {
    "a logger's array": (
        "101,2025,78,600,1.5,10\n101,2025,78,1800,-2.25,20.5\n101,2025,78,2400,3,30\n",
        {
            "column_names": ["id", "y", "d", "hm", "a", "b"],
            "time_columns": ["y", "d", "hm"],
            "time_format": "%Y %j %H%M",
        },
    ),
    "a pattern": (with_times(2503190600, 2503191800, 2503200000), {"time_format": "%y%m%d%H%M"}),
    "a counting": (with_times(60753.25, 60753.75, 60754, heading="Date"), {"time_format": "mjd"}),
    "numbers of columns": (
        with_times("6:00,19.3.2025", "18:00,19.3.2025", "0:00,20.3.2025", heading="x,y"),
        {"time_columns": [2, 1]},
    ),
    "the row of headings": (TEXT.replace("b\n", "b\nTime stamp,north gauge,south gauge\n"), {"header_row": 1}),
    "the other time": (
        with_times(*(f"2024-01-0{day + 1},{time}" for day, time in enumerate(TIMES)), heading="time,read"),
        {"time_columns": "read"},
    ),
    "a separator": (TEXT.replace(",", "~"), {"separator": "~"}),
    "codes": (TEXT + "2025-03-21 00:00,-88.8,OFF\n", {"missing": [-88.8, "OFF"]}),
    "the order of a named month": (
        with_times("25-Mar-19 06:00", "25-Mar-19 18:00", "25-Mar-20"),
        {"date_order": "ymd"},
    ),
}


@pytest.mark.parametrize("form", STATED)
def test_what_is_stated_holds(read, form):
    content, options = STATED[form]
    campaign = read(content, **options)
    assert {name: found for name, found in values(campaign).items() if name != "id"} == CLEAN
    assert not any(signal.unreadable for signal in campaign.signals.values())


def test_options_are_for_each_pattern_and_inspect_says_what_it_understood(tmp_path):
    (tmp_path / "a.dat").write_text(STATED["a logger's array"][0])
    (tmp_path / "b.csv").write_text("time,c\n2025-03-19,1\n")
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in STATED["a logger's array"][1].items())
    (site := tmp_path / "site.toml").write_text(
        f'[site]\nname = "s"\n[[channel]]\nresponse = "a"\n[[file]]\npattern = "*.dat"\n{keys}'
    )
    assert "--time-column" in deformon("inspect", tmp_path / "a.dat", expect=2).err
    out = deformon("inspect", tmp_path / "a.dat", tmp_path / "b.csv", "--config", site).out
    assert 'No line of headings; data from line 1; times from "y", "d", "hm", by the pattern' in out
    assert 'Headings on line 1; data from line 2; times from "time", as written' in out
    by_hand = ("--time-column", 2, "--time-column", 3, "--time-column", 4, "--time-format", "%Y %j %H%M")
    assert "column 5\n  3 readings, 2025-03-19T06:00:00Z" in deformon("inspect", tmp_path / "a.dat", *by_hand).out


def survey(names, apart, heading="Nr", spread=9.0, rounds=6):
    start, rng = datetime(2025, 3, 13, 8, tzinfo=UTC), np.random.default_rng(0)
    rows = [
        f"{start + timedelta(days=day, minutes=apart * turn):%Y-%m-%d %H:%M},{name},"
        f"{spread * turn + rng.normal():.2f}\n"
        for day in range(rounds)
        for turn, name in enumerate(names)
    ]
    return f"Zeit,{heading},dz\n{''.join(rows)}"


@pytest.mark.parametrize(
    "names", [("101", "102", "205"), ("Pfeiler Süd", "Widerlager"), ("1a", "1b", "2a"), ("1", "2")]
)
@pytest.mark.parametrize("apart", [0, 4])
@pytest.mark.parametrize("spread", [0, 9])
def test_sensors_are_told_apart_whatever_their_heading_names_times_and_values(read, names, apart, spread):
    signals = read(survey(names, apart, "Qué", spread)).signals
    assert {name: len(signal.readings) for name, signal in signals.items()} == dict.fromkeys(names, 6)


def test_depths_and_a_single_survey_name_sensors_too(read):
    assert list(read(survey(("0.5", "1", "1.5"), 0, "z")).signals) == ["0.5", "1", "1.5"]
    assert list(read(survey(("7", "3", "12"), 0, rounds=1)).signals) == ["3", "7", "12"]


def test_hours_weekdays_flags_and_counters_do_not_name_sensors(read):
    times, rng = (
        [datetime(2025, 3, 1, tzinfo=UTC) + timedelta(hours=hour) for hour in range(400)],
        np.random.default_rng(0),
    )
    rows = (
        f"{when:%Y-%m-%d %H:%M},{when.hour},{when:%a},{train},{row % 6},{9 * train + np.sin(when.hour / 3.8):.3f}\n"
        for row, (when, train) in enumerate(zip(times, rng.integers(0, 2, 400), strict=True))
    )
    assert list(read("time,h,wd,train,scan,y\n" + "".join(rows)).signals) == ["h", "train", "scan", "y"]


def test_sensors_that_nothing_names_are_refused_or_named_as_blocks(read):
    unnamed = survey("ab", 0).replace(",a,", ",").replace(",b,", ",").replace("Nr,", "")
    with pytest.raises(InputError, match=r"line 3: .*several sensors.*--sensor-column"):
        read(unnamed)
    assert read(unnamed, sensor_columns=[]).signals["dz"].conflicts == 6
    head, *rows = unnamed.splitlines(True)
    with pytest.raises(InputError, match=r"line 8: the time runs back.*--blocks"):
        read(stacked := "".join([head, *rows[::2], *rows[1::2]]))
    assert list(read(stacked, blocks=True).signals) == ["block 1", "block 2"]
    assert list(read("".join([head, *rows[:8:2], head, *rows[4::2]])).signals) == ["dz"]


def test_insar_dates_and_several_quantities_for_each_date(read):
    insar = read("lat,pid,vel,D20250319,D20250331\n46.1,77,-1.5,0,-0.4\n46.2,78,2,0,0.3\n")
    assert values(insar)["78"] == [("2025-03-19T00:00:00Z", 0), ("2025-03-31T00:00:00Z", 0.3)]
    sheet = read("Point,19.03.2025,,31.03.2025,\n,East,North,East,North\nP1,1,2,3,4\n")
    assert {name: signal.readings.values.tolist() for name, signal in sheet.signals.items()} == {
        "P1 East": [1, 3],
        "P1 North": [2, 4],
    }


def hourly(cells, start=0):
    return "".join(f"2025-03-19 {start + hour:02}:00,{cell}\n" for hour, cell in enumerate(cells))


def test_rows_that_lack_a_column_are_refused_unless_the_file_or_the_user_says_which(read):
    whole = "time,air,gap,volts\n" + hourly(f"14.{digit},1.2{digit},12.{digit}" for digit in range(5))
    short = whole + hourly((f"14.{digit},1.2{digit}" for digit in range(5, 9)), 5)
    with pytest.raises(InputError, match=r"lines 7 to 10: .*--short-rows keep.*--short-rows skip"):
        read(short)
    skipped = read(short, short_rows="skip")
    assert skipped.accounts[0].set_aside["fewer cells than headings"].lines == [7, 8, 9, 10]
    for campaign in (read(short, short_rows="keep"), read(short.replace("14.6", ""))):
        assert [len(campaign.signals[name].readings) for name in ("gap", "volts")] == [9, 5]


def dated(cells, days=1):
    start = datetime(2024, 5, 13, tzinfo=UTC)
    return "".join(f"{start + timedelta(days=days * row):%Y-%m-%d},{cell}\n" for row, cell in enumerate(cells))


SLOW = [f"1.{number:02}" for number in range(12)]
LOOK_ALIKE = {
    "dates in a preamble": ("From,2024-05-13,2024-05-14\ntime,a\n" + hourly(SLOW), {"a": 12}),
    "days since the start": (
        "Date,Year,Day\n" + dated((f"2024,{1 + 7 * week}" for week in range(4)), 7),
        {"Year": 4, "Day": 4},
    ),
    "statistics": ("Date,Mean,Std,Min\n" + dated(["20.7,2,4", "20.1,3,5"]), {"Mean": 2, "Std": 2, "Min": 2}),
    "a state": (
        "time,a,State\n" + hourly("5,ALARM" if row % 5 == 2 else f"{SLOW[row]},OK" for row in range(12)),
        {"a": 12},
    ),
    "seasons": (
        "Date,Season,a\n"
        + "".join(f"{2020 + row // 4}-{row % 4 * 3 + 1:02}-15,{'WSUA'[row % 4]}x,{SLOW[row]}\n" for row in range(12)),
        {"a": 12},
    ),
    "values that recur": ("time,a,b\n" + hourly(f"{row % 3}.5,{row % 3}.5" for row in range(12)), {"a": 12, "b": 12}),
    "a short block": (f"A\ntime,v\n{hourly(SLOW)}B\ntime,v\n{hourly([9.1, 9.2])}", {"A": 12, "B": 2}),
    "blocks in turn": (
        f"Sensor A\ntime,v\n{hourly(SLOW)}Sensor B\ntime,v\n{hourly([9, 8], 12)}",
        {"Sensor A": 12, "Sensor B": 2},
    ),
    "other headings": (f"Time,a\n{hourly(SLOW)}Timestamp,b\n{hourly([9.1, 9.2], 12)}", {"a": 12, "b": 2}),
    "a design value": (
        "time,design,depth\n" + dated(f"{-(row // 4) * 6},{row // 4 * 4}.{row}" for row in range(12)),
        {"design": 12, "depth": 12},
    ),
    "observers": ("time,Observer,a\n" + dated(f"{'AB'[row % 2]}x,{row % 2 * 9}.5" for row in range(12)), {"a": 12}),
    "a round's number": (
        "Point,Cycle,time,e\n"
        + "".join(f"P{row % 2},{row // 2},2025-03-{13 + row // 2},1.{row}\n" for row in range(8)),
        {"P0 Cycle": 4, "P0 e": 4, "P1 Cycle": 4, "P1 e": 4},
    ),
    "schedules": ("time,a,volts\n" + hourly(SLOW) + hourly([",12.1", ",12.2", ",12.0"]), {"a": 12, "volts": 3}),
    "points in any order": (
        "t,Nr,h\n"
        + "".join(
            f"2025-03-{13 + day} 08:{10 + 4 * turn},{sensor},{sensor}0.{day}\n"
            for day, order in enumerate(["123", "213", "321", "132", "312"])
            for turn, sensor in enumerate(order)
        ),
        dict.fromkeys("123", 5),
    ),
    "one survey": ("t,Point,h\n2025-03-19 08:00,MP1,1\n2025-03-19 08:04,MP2,9\n", {"MP1": 1, "MP2": 1}),
    "a point that was lost": ("Point,2024-01-15,2024-02-15\nBM1,gone,gone\nBM2,1,2\n", {"BM2": 2}),
    "remarks": ("Nr,2024-01-15,2024-02-15,Remark\n101,1,2,\n102,3,4,reset\n", {"101": 2, "102": 2}),
}


@pytest.mark.parametrize("form", LOOK_ALIKE)
def test_layouts_that_look_like_others(read, form):
    content, counts = LOOK_ALIKE[form]
    assert {name: len(signal.readings) for name, signal in read(content).signals.items()} == counts


def test_time_columns_with_unlike_numbers_of_signals_each_keep_their_own(read):
    rows = "".join(f"2025-03-19 0{hour}:00,1.{hour},2.{hour},2025-03-2{hour} 00:00,9.{hour}\n" for hour in range(4))
    assert values(read(f"Tilt time,x,y,Time (1 min),air\n{rows}"))["air"][-1] == ("2025-03-23T00:00:00Z", 9.3)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (
            "Data,Godzina,a\n" + "".join(f"2025-03-{19 + hour // 24},{hour % 24},1.{hour}\n" for hour in range(72)),
            "hours",
        ),
        ("Point,2024-01-15,2024-02-15\nA,1,2\nPoint,2024-03-15,2024-04-15\nA,3,4\n", "line 3: .* other dates"),
        (
            "Year,Month,Dzien,a\n" + "".join(f"2025,{3 + day // 28},{day % 28 + 1},1.{day}\n" for day in range(84)),
            "days",
        ),
        ("time,Sensor,Value,Unit\n" + hourly(["P,40,kPa", "P,41,kPa", "P,4.1,m"]), "line 4: .* from kPa to m"),
        ("time,tz_cd,a\n" + hourly(["CDT,1", "CDT,2"]), "--timezone"),
    ],
)
def test_what_could_be_misdated_is_refused(read, content, said):
    with pytest.raises(InputError, match=said):
        read(content)


@pytest.mark.parametrize("date", ["19", "20"])
def test_hour_24_is_placed_by_its_neighbours(read, date):
    campaign = read(with_times("2025-03-19 23:30", f"2025-03-{date} 24:30", "2025-03-20 01:30"))
    assert values(campaign)["a"][1] == ("2025-03-20T00:30:00Z", -2.25)


@pytest.mark.parametrize("code", ["9.9E+37", "-3.4028235e38", "99999.9", "-2147483648", "-7999"])
def test_a_loggers_code_is_no_reading(read, code):
    assert read(f"{TEXT}2025-03-21,{code},1\n").signals["a"].missing == 1


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_regular_blocks_read_as_they_do_row_by_row(read, monkeypatch, separator, mark):
    rng, lines = np.random.default_rng(0), ["time,who,a,b,c"]
    for row, (a, b) in enumerate(rng.normal(5, 3, (12_000, 2)).tolist()):
        cells = [f"{a:.3f}", repr(b), rng.choice(["7", "", "NAN", "-9999", "x"], p=[0.996, *[0.001] * 4])]
        lines.append(f'"{iso((1_700_000_000 + row // 2) * 10**9)}",{"AB"[row % 2]},{",".join(cells)}')
    lines[7000:7000], lines[9000] = ["", "a remark"], lines[9000] + ",1"
    text, whole = "\n".join(lines).replace(",", separator).replace(".", mark) + "\n", blocks.Block.columns
    monkeypatch.setattr(blocks, "_BLOCK", 20_000)
    taken = []
    monkeypatch.setattr(blocks.Block, "columns", lambda *given: taken.append(found := whole(*given)) or found)
    quick = read(text)
    monkeypatch.setattr(blocks.Block, "columns", lambda *_: None)
    slow = read(text)
    assert 10 < sum(map(bool, taken)) < len(taken)
    assert (values(quick), quick.accounts, quick.signals["A c"].counts) == (
        values(slow),
        slow.accounts,
        slow.signals["A c"].counts,
    )


def with_a_stray_cell(cell):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["time", "a"])
    book.active.append(["2025-03-19", 1.5])
    book.active[cell] = "x"
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: TEXT.encode(), "3 readings"),
        (lambda: with_a_stray_cell("E900"), "1 readings"),
        (lambda: with_a_stray_cell("XFD1048576"), "delete the stray cells"),
        (lambda: gzip.compress(b"0" * 2**22) * 300, "over 1 MB long"),
        (lambda: gzip.compress(b"1,2\n" * 2**20) * 300, "Split it"),
    ],
)
def test_within_a_gigabyte_a_file_is_read_or_refused_with_its_cause(tmp_path, content, said):
    (tmp_path / "file").write_bytes(content())
    done = subprocess.run(
        [*DEFORMON, "inspect", tmp_path / "file"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert (said in done.stdout + done.stderr, "Traceback" in done.stderr) == (True, False), done.stderr


SPELLINGS = {
    "Time": ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%y%b%d %H:%M", "%Y年%m月%d日 %H時%M分"],
    "Date|Time": ["%d/%m/%Y|%H:%M", "%Y%m%d|%H%M"],
    "year|month|day|hour|minute": ["%Y|%m|%d|%H|%M"],
    "Year|DOY|HHMM": ["%Y|%j|%H%M"],
}


def laid_out(layout, heading, stamps, table):
    """Rows of cells, with `|` between them."""
    if layout == "wide":
        return [f"{heading}|{'|'.join(table)}", *map("|".join, zip(stamps, *table.values(), strict=True))]
    if layout == "long":
        return [
            f"Qué|{heading}|dz",
            *(f"{name}|{stamp}|{table[name][row]}" for row, stamp in enumerate(stamps) for name in table),
        ]
    if layout == "blocks":
        return [
            row
            for name, cells in table.items()
            for row in (name, f"{heading}|dz", *map("|".join, zip(stamps, cells, strict=True)))
        ]
    if layout == "pairs":
        rows = ("|".join(f"{stamp}|{cells[row]}" for cells in table.values()) for row, stamp in enumerate(stamps))
        return ["|".join(f"{heading}|{name}" for name in table), *rows]
    return [f"Qué|{'|'.join(stamps)}", *(f"{name}|{'|'.join(cells)}" for name, cells in table.items())]


def test_random_layouts_and_spellings_come_back_as_written_or_are_refused(tmp_path):
    outcomes = []

    @settings(max_examples=300)
    @given(
        st.sampled_from(["wide", "long", "blocks", "pairs", "columns"]),
        st.sampled_from([(heading, spelling) for heading, spellings in SPELLINGS.items() for spelling in spellings]),
        st.sampled_from([("P1", "P2", "P3"), ("Süd", "Nord"), ("101", "102", "110", "111")]),
        st.integers(3, 30),
        st.sampled_from([10, 60, 1440, 10_080]),
        st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
        st.sampled_from(["", "Site 4\n", "Logger: 7\nInterval: 1\n\n"]),
        st.integers(0, 99),
    )
    def check(layout, spelling, names, count, minutes, marks, preamble, seed):
        heading, pattern = spelling
        if layout in ("pairs", "columns") and "|" in heading:
            heading, pattern = "Time", SPELLINGS["Time"][seed % 5]
        times = [datetime(2024, 5, 13, 9, tzinfo=UTC) + timedelta(minutes=minutes * row) for row in range(count)]
        rng = np.random.default_rng(seed)
        table = {name: (rng.normal(0, 5) + rng.normal(size=count)).round(2).tolist() for name in names}
        cells = {name: [f"{value:.2f}".replace(".", marks[1]) for value in column] for name, column in table.items()}
        rows = laid_out(layout, heading, [f"{time:{pattern}}" for time in times], cells)
        (tmp_path / "table").write_text(preamble + "\n".join(rows).replace("|", marks[0]) + "\n")
        try:
            found = values(read_campaign([tmp_path / "table"], ReadOptions()))
        except InputError as error:
            outcomes.append(str(error))
            return
        outcomes.append(None)
        stamps = [iso(from_datetime(time)) for time in times]
        assert found == {name: list(zip(stamps, column, strict=True)) for name, column in table.items()}

    check()
    refusals = list(filter(None, outcomes))
    assert [refusal for refusal in refusals if "--date-order" not in refusal] == []
    assert len(refusals) < len(outcomes) / 10
