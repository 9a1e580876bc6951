"""AGS4, Parquet, history from a real InfluxDB, and times and units in rarer forms."""

import json
import tomllib
from datetime import UTC
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from python_ags4 import AGS4

from adapters import frames
from adapters.errors import InputError
from adapters.influx.writer import Writer
from adapters.mqtt.payloads import Decoder
from adapters.site import InfluxSection
from monitor.times import DAY, HOUR
from tests.adapters.commands import CHANNEL, WATCH, campaign, deformon
from tests.adapters.tables import CLEAN, TEXT, values, with_times
from tests.monitor.sites import on

AGS = """[ags]
project = "P-7"
signal.deflection = { location = "Pfeiler Süd", instrument = "D1", distance = 2.5, type = "DSPZ" }
"""


def faults_of(path):
    return {rule: found for rule, found in AGS4.check_file(path).items() if rule.startswith("AGS Format Rule")}


def test_an_exported_ags4_file_passes_its_checker_and_reads_back(tmp_path):
    site, file = tmp_path / "site.toml", campaign(tmp_path / "a.csv")
    site.write_text(f'[site]\nname = "bridge"\n{CHANNEL}[signal.t_top]\nunit = "°C"\n{AGS}', "utf-8")
    deformon("seed", site, file)
    assert "Wrote 288 readings" in deformon("export", site, "--out", tmp_path / "a.ags", "--until", "2025-03-05").out
    assert faults_of(tmp_path / "a.ags") == {}
    back, told = frames.read(tmp_path / "a.ags"), json.loads(deformon("inspect", tmp_path / "a.ags", "--json").out)
    assert back["Pfeiler Sud D1 2.50 DSPZ"].equals(frames.read(file).deflection[:96])
    assert (told["signals"]["bridge t_top RDNG"]["unit"], told["files"][0]["used"]) == ("degC", 288)
    assert told["files"][0]["rows"] == len((tmp_path / "a.ags").read_text().splitlines())
    (tmp_path / "b.ags").write_bytes(
        (tmp_path / "a.ags").read_bytes().replace(b'"degC"', b'"K"', 2).replace(b'"K"', b'"X"', 1)
    )
    assert faults_of(tmp_path / "b.ags")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"GROUP","PROJ"\n"HEADING","PROJ_ID"\n"DATA","1"\n', "the group MOND"),
        ('"GROUP","MOND"\n"HEADING","MOND_DTIM","MOND_RDNG"\n"DATA","1"\n', "no valid AGS4: Line 3"),
        ("PAR1 and no more", "Parquet file cannot be read"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_converted_file_reads_as_its_source(tmp_path, suffix):
    table = pd.read_csv(campaign(tmp_path / "a.csv")).assign(east=lambda table: 5412345.7 + table.deflection / 7000)
    table.rename(columns={"east": "east, P1 [m]"}).to_csv(tmp_path / "a.csv", index=False)
    deformon("convert", tmp_path / "a.csv", "--out", out := tmp_path / f"b.{suffix}")
    pd.testing.assert_frame_equal(frames.read(out), frames.read(tmp_path / "a.csv"), check_exact=True)
    assert "m\n" in deformon("inspect", out).out


def test_history_comes_from_a_real_influxdb_in_windows(tmp_path, influx, database):
    table, odd = frames.read(campaign(tmp_path / "a.csv")), 'it\'s "x"'
    series = "plant\\ 1,site=" + odd.replace(" ", "\\ ")
    lines = [f"{series} {name}={value} {time.value}" for (time, name), value in table.stack().items()]
    lines += [f"plant\\ 1,site=other,sensor=c1 value={number}i {on(0) + number * 400 * DAY}" for number in range(3)]
    lines.append(f'plant\\ 1,site=other,sensor=c1 remark="wet" {on(0) + HOUR}')
    assert not Writer(InfluxSection(url=influx.url, database=database)).write(lines)
    source, head = tmp_path / "past.influx", f'url = "{influx.url}"\ndatabase = "{database}"\nmeasurement = "plant 1"\n'
    source.write_text(f"{head}where.site = {json.dumps(odd)}\n")
    pd.testing.assert_frame_equal(frames.read(source)[table.columns], table)
    assert "yellow alarm" in deformon("replay", source, *WATCH, "--out", tmp_path, "--no-report").out
    assert tomllib.loads(deformon("init", source).out)["channel"][0]["response"] == "deflection"
    (tmp_path / "site.toml").write_text(f'[site]\nname = "s"\n{CHANNEL}')
    assert "tip: alarm" in deformon("seed", tmp_path / "site.toml", source).out
    source.write_text(f'{head}where.site = "other"\nuntil = 2026-01-01\n')
    assert frames.read(source).to_dict("list") == {"c1": [0, 1]}
    assert "3 rows read, 2 used" in deformon("inspect", source).out
    source.write_text(head.replace(database, "none"))
    assert "database not found" in deformon("inspect", source, expect=2).err


SECONDS = "Time,a,b\ns,mm,mm\n0,1.5,10\n43200,-2.25,20.5\n64800,3,30\n"
FORMS = {
    "MATLAB": (with_times(739695.25, 739695.75, 739696, heading="t"), {"time_format": "matlab"}),
    "MATLAB by its heading": (with_times(739695.25, 739695.75, 739696, heading="datenum"), {}),
    "seconds from a start above": (f"T0 = 19.03.2025 06:00:00\n{SECONDS}", {}),
    "seconds from a start that is given": (SECONDS, {"time_start": "2025-03-19T07:00:00+01:00"}),
    "no zone": (TEXT.replace(":00,", ":00,none,").replace("time,", "time,TZ,"), {}),
    "comments above no headings": (
        "# sampling period 1.0\n# offset 58020.0\n60753.25 1.5 10\n60753.75 -2.25 20.5\n60754 3 30\n",
        {"time_columns": [1], "time_format": "mjd"},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_file(read, form):
    content, options = FORMS[form]
    assert [found for found in values(read(content, **options)).values() if found] == list(CLEAN.values())


def test_units_are_kept_wherever_they_stand(read):
    signals = read(
        'time,a [mH2O],b [microstrain],c [kN/m2],d [1],e [A1],f\n2025-03-19,1,2,3,4,5,"12°30\'36"""\n'
    ).signals
    assert [signal.unit for signal in signals.values()] == ["mH2O", "microstrain", "kN/m2", "", "", "°"]
    assert signals["f"].readings.values == pytest.approx([12.51])
    assert [signal.unit for signal in read("# unit: cm\n20250319\t1.5\n20250320\t1.6\n").signals.values()] == ["cm"]


def test_init_watches_neither_a_dates_number_nor_rain(tmp_path):
    rng, dates = np.random.default_rng(0), pd.date_range("2021", periods=90, name="Date")
    columns = {"Niveau": rng.normal(size=90), "No jour": 44197 + np.arange(90), "Pluie": rng.exponential(size=90)}
    pd.DataFrame(columns, dates).to_csv(tmp_path / "a.csv")
    assert [channel["response"] for channel in tomllib.loads(deformon("init", tmp_path / "a.csv").out)["channel"]] == [
        "Niveau"
    ]


def test_the_telegraf_recipe_gives_the_signals_that_it_names():
    """The metrics are made from the recipe as Telegraf's manuals describe them. Telegraf itself is not run."""
    recipe = tomllib.loads((Path(__file__).parents[2] / "config/telegraf/telegraf.conf").read_text())
    (modbus,), (opcua,), (output,) = recipe["inputs"]["modbus"], recipe["inputs"]["opcua"], recipe["outputs"]["mqtt"]
    metrics = [
        (
            request["measurement"],
            {"name": modbus["name"], "slave_id": "1"},
            {one["name"]: 1.5 for one in request["fields"]},
        )
        for request in modbus["request"]
    ]
    metrics += [
        (opcua["name"], {"id": f"ns=3;s={node['identifier']}"}, {node["name"]: 1.5, "Quality": "OK (0x0)"})
        for node in opcua["nodes"]
    ]
    signals, stamp = ["pier.deflection", "pier.t_top", "scada.level"], pd.Timedelta(output["json_timestamp_units"])
    decoder, readings = Decoder(signals, (), UTC), []
    for time in (on(0), on(1), on(2)):
        for name, tags, fields in metrics:
            message = {"name": name, "tags": tags, "fields": fields, "timestamp": time // stamp.value}
            readings += decoder.decode(output["topic"], json.dumps(message).encode(), time).readings
    assert output["data_format"] == "json"
    assert readings == [(signal, on(day), 1.5) for day in range(3) for signal in signals]


@pytest.mark.parametrize("suffix", ["parquet", "ags"])
def test_a_sites_way_of_reading_text_does_not_change_an_export(tmp_path, suffix):
    (tmp_path / "a.csv").write_text("time;a\n2025-03-19 11:00;1,234\n2025-03-20 11:00;2,345\n")
    options, out = ("--decimal", "comma", "--timezone", "Europe/Vienna"), tmp_path / f"b.{suffix}"
    deformon("convert", tmp_path / "a.csv", "--out", out, *options)
    deformon("convert", out, "--out", tmp_path / "c.csv", *options)
    back = pd.read_csv(tmp_path / "c.csv")
    assert (back.time[0], back.value.tolist()) == ("2025-03-19T10:00:00Z", [1.234, 2.345])


def test_ags4_readings_that_differ_only_in_their_reference_are_two_signals(read):
    head = '"GROUP","MOND"\n"HEADING","LOCA_ID","MOND_DTIM","MOND_REF","MOND_RDNG"\n'
    rows = (f'"DATA","BH1","2025-01-0{day}T10:00:00","{name}","{day}"\n' for day in (1, 2) for name in "AB")
    assert list(read(head + "".join(rows)).signals) == ["BH1 A", "BH1 B"]


def test_convert_counts_what_it_leaves_out(tmp_path):
    (tmp_path / "a.csv").write_text("time,a\n2025-03-19 11:00,1.5\n2025-03-19 11:00,2.5\n2025-03-20 11:00,3.5\n")
    assert (
        "left out 1 at times that it had already, 1 with another"
        in deformon("convert", tmp_path / "a.csv", "--out", tmp_path / "b.csv").out
    )


def test_times_that_stand_only_in_a_rounds_first_row_are_named_as_the_cause(read):
    rows = "".join(f"2025-01-0{day} 10:00,A,0\n,B,1\n,C,2\n" for day in range(1, 6))
    with pytest.raises(InputError, match=r"line 3.*Fill the times down"):
        read(f"date,point,value\n{rows}")
