"""Files straight off loggers, and two real structures."""

import json

import pandas as pd
import pytest

from tests.adapters.commands import deformon

HOBO = "Temp, °C (LGR S/N: 20750528, SEN S/N: 20750528, LBL: 5)"


@pytest.mark.parametrize(
    ("file", "name", "count", "first", "last", "low", "high", "unit"),
    [
        ("arch_dam.xlsx", "CB2_236_196", 688, "2000-01-19T00:00:00", "2012-12-31T00:00:00", -27.48, 15.95, None),
        (
            "bridge_response.csv",
            "E+080DU_HSN-u-_d10",
            2007,
            "2024-04-30T17:30:00",
            "2024-05-14T15:50:00",
            -0.63,
            7.92,
            None,
        ),
        (
            "bridge_temperature.csv",
            "E+040TU_HS--o-_d10",
            670,
            "2024-04-30T18:00:00",
            "2024-05-14T16:30:00",
            15,
            26.5,
            None,
        ),
        ("grafana_long.csv", "Probe-1", 299, "2020-05-04T13:29:38", "2020-05-04T13:34:36", 48.1875, 51.4375, None),
        ("hobo.csv", HOBO, 2635, "2024-07-20T21:00:00", "2024-09-13T18:00:00", 2.343, 15.915, "°C"),
        (
            "influx_annotated.csv",
            "sensors_mean balcony",
            361,
            "2024-11-01T19:18:47.683",
            "2024-12-14T18:03:13.439",
            62.0635,
            98.0706,
            None,
        ),
        ("linx_february.csv", "Channel 1", 3237, "2025-01-17T17:04:00", "2025-02-20T10:34:00", 3634, 4305.2, None),
        ("linx_march.csv", "Channel 1 #2", 6328, "2025-01-17T17:04:00", "2025-03-24T14:34:00", 22.3, 53.3, "°C"),
        ("toa5_daily.dat", "BattV_Min", 2, "2021-06-19T00:00:00", "2021-06-20T00:00:00", 12.96, 12.99, "Volts"),
        ("toa5_nan.dat", "Diag_Max(2)", 2, "2023-12-07T00:03:00", "2023-12-07T00:04:00", 0, 1537, None),
        (
            "worldsensing.csv",
            "AtmPressure-85544-in-mbar",
            5,
            "2024-04-15T04:35:00",
            "2024-04-15T04:39:00",
            930.4,
            930.5,
            "mbar",
        ),
    ],
)
def test_an_export_reads_as_it_is(data, file, name, count, first, last, low, high, unit):
    signal = json.loads(deformon("inspect", data / "exports" / file, "--json").out)["signals"][name]
    assert (signal["count"], signal["first"], signal["last"], signal["unit"]) == (count, f"{first}Z", f"{last}Z", unit)
    assert (signal["min"], signal["max"]) == pytest.approx((low, high), abs=1e-4)


def replayed(out, files, responses, drivers, *options):
    names = [
        word
        for option, names in (("--response", responses), ("--driver", drivers))
        for name in names
        for word in (option, name)
    ]
    deformon("replay", *files, *names, *options, "--out", out, "--no-report", "--jobs", 1)
    alarms = pd.read_csv(out / "alarms.csv", parse_dates=["raised", "onset"])
    return pd.read_csv(out / "predictions.csv", parse_dates=["time"]), alarms[alarms["class"] == "movement"]


def test_two_overlapping_downloads_replay_together(data, tmp_path):
    files = sorted(data.glob("exports/linx_*"))
    rows, alarms = replayed(
        tmp_path, files, ["Channel 3"], ["Channel 3 #2"], "--learn-from", "2025-01-25", "--learn-until", "2025-03-15"
    )
    assert (len(files), len(rows), rows.time.is_unique) == (2, 6328, True)
    assert pd.Timestamp("2025-03-17T12:00Z") < alarms.raised.min() < pd.Timestamp("2025-03-18T14:00Z")


def test_two_files_of_one_signal_each_replay_together(data, tmp_path):
    rows, _ = replayed(tmp_path, sorted(data.glob("exports/bridge_*")), ["E+080DU_HSN-u-_d10"], ["E+040TU_HS--o-_d10"])
    assert (len(rows), rows.flag.tolist()[:4]) == (2007, ["no_driver"] * 3 + ["learning"])
    assert rows.predicted.notna().sum() > 1300


@pytest.mark.parametrize("learner", ["ekf", "lm"])
def test_the_dams_documented_event_is_found_in_the_csv_and_the_workbook(data, tmp_path, learner):
    options = ("--learn-until", "2006-01-01", "--learner", learner)
    _, alarms = replayed(tmp_path, [data / "arch_dam.csv"], ["pzcb3_m", "cb2_mm"], ["level_m", "temp_b_c"], *options)
    assert set(alarms.channel) == {"pzcb3_m"}
    assert ((alarms.raised - pd.Timestamp("2008-09-10T00:00Z")).dt.days.between(0, 45)).any()
    assert " m " in alarms.message.iloc[-1]
    _, same = replayed(
        tmp_path, [data / "exports/arch_dam.xlsx"], ["PZCB3", "CB2_236_196"], ["Water_Level", "Tb"], *options
    )
    assert (same.raised.tolist(), same["size"].tolist()) == (
        alarms.raised.tolist(),
        pytest.approx(alarms["size"].tolist()),
    )


def test_the_crack_that_jumped_is_alarmed_at_once_and_spikes_are_not(data, tmp_path):
    options = ("--learn-from", "2025-01-25", "--learn-until", "2025-03-15")
    table = pd.read_csv(data / "cracks.csv")
    for end in ("2025-03-18T14:00", "2025-03-19T14:00"):
        table[table.time < end].to_csv(tmp_path / "cut.csv", index=False)
        _, alarms = replayed(tmp_path, [tmp_path / "cut.csv"], ["crack3_mm"], ["temp3_c"], *options)
        assert alarms[alarms.cleared.isna()]["size"].tolist() == [pytest.approx(0.2, abs=0.03)]
    rows, alarms = replayed(tmp_path, [data / "cracks.csv"], ["crack1_mm"], ["temp1_c"], *options)
    spikes = rows.time[(rows.departure - rows.departure.rolling(5, center=True).median()).abs() > 0.15]
    assert len(spikes) > 20
    assert not any(((alarms.raised - spike).dt.total_seconds().between(0, 7200)).any() for spike in spikes)


def test_the_slide_of_2017_is_followed_through_its_surges_and_is_not_carried_on_after_it_stops(data, tmp_path):
    options = ("--learn-from", "2011-07-01", "--learn-until", "2013-07-01")
    rows, alarms = replayed(tmp_path, [data / "trial/landslide.csv"], ["toe_e5_c_cm"], ["rain_mm"], *options)
    (standing,) = alarms[alarms.cleared.isna()].itertuples()
    assert alarms.raised[alarms["class"] == "movement"].between("2017-02-08", "2017-02-18").any()
    assert (standing.size, standing.course) == (pytest.approx(290, abs=5), "still")
    unexplained = (rows.observed - rows.reversible - rows.irreversible)[rows.time > "2017-03"]
    assert unexplained.abs().max() < 40  # an eighth of the slide, in its fastest surge
    assert rows.velocity[rows.time > "2017-05-11"].abs().max() < 100  # cm a year; it stopped on 3 May


@pytest.mark.parametrize("learner", ["ekf", "lm"])
def test_the_damage_of_the_z24_bridge_is_found_and_its_fall_is_shown(data, tmp_path, learner):
    options = ("--learn-until", "1998-05-02", "--learner", learner)
    rows, alarms = replayed(tmp_path, [data / "trial/z24.csv"], ["f2_hz"], ["temp_deck_top_c", "temp_air_c"], *options)
    moved = alarms[alarms["class"] == "movement"]
    assert (moved.raised.between("1998-05-30", "1998-06-13").any(), moved.cleared.isna().any()) == (True, True)
    fall = rows.observed[-100:].median() - rows.observed[rows.time.between("1998-05-02", "1998-05-30")].median()
    assert rows.irreversible[-100:].median() == pytest.approx(fall, rel=0.25)
    assert fall < -0.3
