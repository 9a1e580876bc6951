import json
import re
import tomllib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from adapters import frames
from adapters.errors import InputError
from adapters.replay.tasks import Task, tasks_for
from adapters.site import load_site
from adapters.summary.channel_result import owned_by
from monitor import Settings
from monitor.readings import as_series
from tests.adapters.commands import CHANNEL, WATCH, campaign, deformon
from tests.monitor.structure import action, record

ROOT = Path(__file__).parents[2]


def test_the_demo_finds_its_damage_and_writes_every_file(tmp_path):
    assert "tip: yellow alarm" in deformon("demo", "--out", tmp_path).out
    headings = {
        name: (tmp_path / f"{name}.csv").read_text().partition("\n")[0] for name in ("predictions", "batches", "alarms")
    }
    assert headings == {
        "predictions": "time,channel,observed,predicted,sigma,departure,innovation,flag,"
        "reversible,irreversible,velocity,velocity_error,movement,"
        "corrected,reference,from t_top,from t_bottom,from season",
        "batches": "time,channel,statistic,dof,lower,upper,verdict,outliers",
        "alarms": "id,channel,class,kind,level,raised,cleared,onset,size,rate,message,"
        "size_error,rate_error,onset_earliest,onset_latest,course,failure,incident,"
        "event_size,first_onset,peak_level,peak_size,limit,limit_value,ending,decided_by,successor,"
        "failure_earliest,failure_latest",
    }
    rows, (alarm,) = pd.read_csv(tmp_path / "predictions.csv"), pd.read_csv(tmp_path / "alarms.csv").to_dict("records")
    assert (alarm["raised"][:10], alarm["size"]) == ("2025-06-12", pytest.approx(-3, rel=0.15))
    np.testing.assert_allclose(rows.departure, rows.observed - rows.predicted, atol=1e-8)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["rows"]["read"], summary["rows"]["used"], len(rows)) == (17521, 17520, 17520)
    assert summary["channels"]["tip"]["baseline"]["readings"] == 366 * 24
    assert 0.2 < summary["channels"]["tip"]["smallest_step"]["size"] < 1.5
    assert (tmp_path / "report.html").stat().st_size > 100_000


def test_with_no_baseline_given_one_is_chosen_and_said(tmp_path):
    out = deformon("replay", campaign(tmp_path / "a.csv"), *WATCH, "--out", tmp_path, "--no-report").out
    assert "No baseline was given, so it learned until 14 March 2025 08:00 UTC" in out
    assert not (tmp_path / "report.html").exists()


def test_a_channel_still_learning_at_the_end_says_so(tmp_path):
    out = deformon("replay", campaign(tmp_path / "a.csv"), *WATCH, "--out", tmp_path, "--learn-until", "2026-01-01").out
    assert "Still learning, and not yet watched: deflection." in out.splitlines()[1]
    assert (tmp_path / "alarms.csv").read_text().count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--response", "deflektion"), 'named "deflektion". Did you mean "deflection"?'),
        ((*WATCH, "--learn-until", "2025-03-01T06:00"), "the baseline is too short: it holds 6 readings"),
        ((*WATCH, "--learn-until", "soon"), "'soon' is no time"),
        (("--response", "still"), '"still" is constant (7)'),
        ((*WATCH, "--driver", "deflection"), "cannot drive itself"),
        ((*WATCH, "--learner", "sgd"), "'ekf' or 'lm'"),
        ((*WATCH, "--timezone", "Europe/Wien"), 'Did you mean "Europe/Vienna"'),
        ((*WATCH, "--tolerance", "nan"), "finite"),
        ((*WATCH, "--influx", "live"), "other than"),
        ((*WATCH, "nowhere.csv"), "nowhere.csv: cannot be read"),
        ((), "say what to watch"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, arguments, cause):
    pd.read_csv(campaign(tmp_path / "a.csv")).assign(still=7).to_csv(tmp_path / "a.csv", index=False)
    done = deformon("replay", tmp_path / "a.csv", *arguments, "--out", tmp_path / "out", expect=2)
    assert cause in done.err
    assert (done.out, "Traceback" in done.err) == ("", False)


def test_an_input_is_never_overwritten(tmp_path):
    before = campaign(tmp_path / "predictions.csv").read_text()
    assert "is an input" in deformon("replay", tmp_path / "predictions.csv", *WATCH, "--out", tmp_path, expect=2).err
    assert (tmp_path / "predictions.csv").read_text() == before


def test_a_name_that_starts_like_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    table = pd.read_csv(campaign(tmp_path / "a.csv")).rename(columns={"deflection": "=1+1"})
    table.to_csv(tmp_path / "a.csv", index=False)
    deformon("replay", tmp_path / "a.csv", "--response", "=1+1", *WATCH[2:], "--out", tmp_path, "--no-report")
    sheet = openpyxl.Workbook().active
    for name in ("predictions", "batches", "alarms"):
        sheet.append(pd.read_csv(tmp_path / f"{name}.csv", dtype=str).fillna("").iloc[-1].tolist())
    assert [cell.value for cell in sheet["B"]] == ["'=1+1"] * 3
    assert "f" not in {cell.data_type for row in sheet for cell in row}


def test_actions_in_a_site_file_are_taken_at_their_local_time(tmp_path):
    campaign(tmp_path / "a.csv")
    action = '[[action]]\nkind = "rebaseline"\ntarget = "tip"\ntime = 2025-04-05T12:00:00\n'
    action += 'by = "the owner"\nreason = "jacked"'
    (tmp_path / "site.toml").write_text(
        f'[site]\nname = "b"\ntimezone = "Asia/Tokyo"\nfiles = ["a.csv"]\n{CHANNEL}{action}'
    )
    deformon("replay", tmp_path / "site.toml", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "alarms.csv").cleared.tolist() == ["2025-04-05T03:00:00Z"]
    assert json.loads((tmp_path / "summary.json").read_text())["actions"][0]["forgiven"] == pytest.approx(6, rel=0.15)
    assert "rebaseline by the owner (jacked)" in (tmp_path / "report.html").read_text()


def test_init_guesses_a_site_file_that_replays(tmp_path):
    pd.read_csv(campaign(tmp_path / "a.csv")).assign(battery_v=np.linspace(13, 12, 960)).to_csv(
        tmp_path / "a.csv", index=False
    )
    text = deformon("init", tmp_path / "a.csv").out
    (channel,) = tomllib.loads(text)["channel"]
    assert (channel["response"], sorted(channel["drivers"])) == ("deflection", ["t_bottom", "t_top"])
    assert 'response = "deflection"  # a guess' in text
    (tmp_path / "site.toml").write_text(text)
    assert (
        "deflection: yellow alarm" in deformon("replay", tmp_path / "site.toml", "--out", tmp_path, "--no-report").out
    )


def test_inspect_shows_the_step_and_the_gaps(tmp_path):
    pd.read_csv(campaign(tmp_path / "a.csv")).drop(range(100, 171)).to_csv(tmp_path / "a.csv", index=False)
    out = deformon("inspect", tmp_path / "a.csv").out
    assert "889 readings, 2025-03-01T00:00:00Z to 2025-04-09T23:00:00Z, every 60 minutes" in out
    assert "gaps: 1, the longest 3 days from 2025-03-05T03:00:00Z" in out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CHANNEL + "tolerence = 1", 'channel 1: unknown key "tolerence". Did you mean "tolerance"?'),
        (CHANNEL.replace("[[channel]]", "[channel]"), "write [[channel]]"),
        (CHANNEL + CHANNEL, 'two channels are named "tip"'),
        (CHANNEL + 'learn_for = "2 fortnights"', "is no duration"),
        (CHANNEL + "limits.departure = { amber = 9, red = 5 }", "amber limits must lie inside the red"),
        (CHANNEL + '[mqtt]\ntopics = ["a/#/b"]', "is no topic filter"),
        (CHANNEL + '[mqtt]\ntopics = ["a"]\npassword = "hunter2"', 'Did you mean "password_env"?'),
        (CHANNEL + '[mqtt]\ntopics = ["a"]\n[[mqtt.map]]\nsignal = "t_top"\nvalue = "a-b"', "is no JMESPath"),
        (CHANNEL + '[influx]\nurl = "http://me:hunter2@127.0.0.1"\ndatabase = "d"', "may hold no credentials"),
        (CHANNEL + "unit = mm", "this is not TOML"),
        (CHANNEL + "unit = " + "[" * 5000, "nested too deeply"),
        ("", "there is nothing to watch"),
    ],
)
def test_a_bad_site_file_gets_its_place_and_cause_and_shows_no_secret(tmp_path, text, cause):
    (tmp_path / "site.toml").write_text(f'[site]\nname = "b"\n{text}')
    with pytest.raises(InputError, match=re.escape(cause)) as caught:
        load_site(tmp_path / "site.toml")
    assert "hunter2" not in str(caught.value)


def test_a_data_frame_gives_what_the_command_gives(tmp_path):
    deformon("replay", campaign(tmp_path / "a.csv"), *WATCH, "--out", tmp_path, "--no-report")
    frame = frames.read(tmp_path / "a.csv").tz_convert("Europe/Vienna").sample(frac=1, random_state=0)
    results = frames.replay(frame, "deflection", ["t_top", "t_bottom"])
    np.testing.assert_allclose(
        results.predictions.predicted, pd.read_csv(tmp_path / "predictions.csv").predicted, atol=1e-9
    )
    assert (
        results.alarms.raised.tolist() == pd.read_csv(tmp_path / "alarms.csv", parse_dates=["raised"]).raised.tolist()
    )
    with pytest.raises(InputError, match="must hold datetimes"):
        frames.replay(frame.reset_index(drop=True), "deflection")


def test_the_python_pages_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    deformon("simulate", "--out", "cantilever.csv", "--start", "2025-01-01", "--step", "5")
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S), {}
    for example in examples:
        exec(example, names)
    assert capsys.readouterr().out.count("moved +") >= len(examples) >= 2
    assert (tmp_path / "results/report.html").exists()


def test_a_task_of_several_channels_gives_what_each_gives_alone():
    times, days, columns = record(-30, 20)
    columns |= {"other": columns["deflection"] + 6 * (days > 5)}
    columns["t_top"][(days > 8) & (days < 10)] = -127
    channels = [
        {"response": name, "drivers": ["t_top", "t_bottom"], "learn_for": "30d"} for name in ("deflection", "other")
    ]
    settings, readings = Settings(channels=channels, actions=[action("ack", 12, "other")]), as_series(times, columns)
    task = Task(settings, readings, int(times[-1]), owned_by(settings))
    alone = [result for task in tasks_for(settings, readings) for result in task.run()]
    assert [[alarm.kind for alarm in result.alarms] for result in alone] == [["range"], ["step", "blind"]]
    for one, other in zip(task.run(), alone, strict=True):
        assert [(alarm.id, alarm.state, alarm.message) for alarm in one.alarms] == [
            (a.id, a.state, a.message) for a in other.alarms
        ]
        assert one.ledger == other.ledger
        np.testing.assert_allclose(one.predictions.predicted, other.predictions.predicted)


def test_the_motion_reaches_the_files_and_python_alike(tmp_path):
    deformon(
        "replay", campaign(tmp_path / "a.csv"), *WATCH, "--learn-until", "2025-03-21", "--out", tmp_path, "--no-report"
    )
    results = frames.replay(
        frames.read(tmp_path / "a.csv"), "deflection", ["t_top", "t_bottom"], learn_until="2025-03-21"
    )
    for name in ("predictions", "alarms", "transitions"):
        file, table = pd.read_csv(tmp_path / f"{name}.csv"), getattr(results, name)
        assert list(file.columns) == list(table.columns)
        numbers = [column for column in ("irreversible", "velocity_error", "size_error") if column in file]
        np.testing.assert_allclose(file[numbers], table[numbers].astype(float), rtol=1e-5)
    assert results.predictions.irreversible.iloc[-1] == pytest.approx(6, abs=1)
    assert results.transitions.iloc[0][["change", "calls", "course"]].tolist() == ["raised", True, "unknown"]


def test_python_takes_the_unit_from_a_name_or_says_that_it_assumes_one(tmp_path):
    table = frames.read(campaign(tmp_path / "a.csv")).assign(head_m=lambda table: table.deflection)
    channels = frames.replay(table, ["head_m", "deflection"], ["t_top", "t_bottom"]).summary["channels"]
    assumed = {
        name: (channel["unit"], "mm is assumed" in " ".join(channel["notes"])) for name, channel in channels.items()
    }
    assert assumed == {"head_m": ("m", False), "deflection": ("mm", True)}


def test_init_takes_whole_years_and_the_drivers_that_explain_and_warns_of_what_the_baseline_holds(tmp_path):
    days, rng = np.arange(2200), np.random.default_rng(0)
    table = pd.DataFrame({"time": pd.Timestamp("2010", tz="UTC") + pd.to_timedelta(days, unit="D")})
    table["level"] = 200 + (2 + 10 * (days > 1000)) * np.sin(days / 37)
    table["rain"], table["wind"] = rng.exponential(3, (2, 2200))
    soaked = table.rain.ewm(alpha=0.05, adjust=False).mean()
    table["head"] = 0.2 * table.level + 3 * soaked + 5 * (days >= 200) + rng.normal(0, 0.1, 2200)
    table.to_csv(tmp_path / "a.csv", index=False)
    text = deformon("init", tmp_path / "a.csv").out
    (channel,) = tomllib.loads(text)["channel"]
    assert (sorted(channel["drivers"]), channel["learn_until"].date().isoformat()) == (["level", "rain"], "2011-01-01")
    for words in ("1 whole year", "Without rain: ", "holds a step of +5.0", "The baseline saw level only from"):
        assert words in text
