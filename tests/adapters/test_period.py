"""Every figure of a period's model against a plain calculation from the readings and from what was planted in them."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from monitor.alarms import alarm_list
from monitor.channel.channel import Channel
from tests.adapters.commands import deformon
from tests.adapters.planted import BEFORE, DEPARTURE, FIRST, NOISE, TIMES, VALUE, PlantedSite

SPANS = {"": slice(FIRST, None), "_before": slice(BEFORE, FIRST)}


@pytest.fixture(scope="module", params=range(3))
def site(request, tmp_path_factory):
    return PlantedSite(request.param, tmp_path_factory.mktemp("site"))


def models(site):
    return {name: channel["period"] for name, channel in site.summary["channels"].items()}


def day_of(time):
    return (pd.Timestamp(time) - TIMES[0]).days


def test_the_period_is_as_asked_and_the_one_before_is_as_long(site):
    period = site.summary["period"]
    assert [day_of(period[key]) for key in ("before_from", "from", "until")] == [BEFORE, FIRST, len(TIMES) - 1]


@pytest.mark.parametrize("which", SPANS)
def test_the_extremes_hold_every_sound_reading_on_one_zero_and_no_other(site, which):
    for name, model in models(site).items():
        sound = site.sound[name][SPANS[which]]
        sound = sound[1:] if which else sound  # that period begins just after its first day's reading
        for shown, value in zip(model[f"extremes{which}"], (sound.min(), sound.max()), strict=True):
            doubt = 3 * NOISE if name == "changed" else 1e-9  # of a zero that was measured on three readings
            assert shown["value"] == pytest.approx(value, abs=doubt), name
            assert sound[day_of(shown["time"])] == pytest.approx(value, abs=doubt), name


@pytest.mark.parametrize("which", SPANS)
def test_the_irreversible_change_is_what_was_planted_and_only_a_slide_has_a_rate(site, which):
    for name, model in models(site).items():
        moved, change, span = site.moved[name].to_numpy(), model[f"change{which}"], SPANS[which]
        size = (moved[span][-1] - moved[span.start - 1]) * (name != "last")
        assert change["size"] == pytest.approx(size, abs=2.5 * NOISE), name
        assert change["noise"] == pytest.approx(NOISE, rel=0.4), name
        if size:
            assert change["rate"] == (pytest.approx(size * 3.6525, rel=0.06) if name == "slide" else None), name


def test_only_a_jump_in_the_last_readings_is_not_yet_confirmed(site):
    unconfirmed = {name: model["unconfirmed"] for name, model in models(site).items() if model["unconfirmed"]}
    assert unconfirmed == pytest.approx({"last": site.size}, abs=4 * NOISE)


def test_each_limit_has_its_least_margin_or_how_far_it_was_passed(site):
    sound, departures = site.sound[FIRST:], site.departures[FIRST:]
    wanted = {
        "peak": ("reading", "red", VALUE[1], pytest.approx(VALUE[1] - sound.peak.max())),
        "changed": ("reading", "amber", pytest.approx(VALUE[0]), pytest.approx(8 - sound.changed.abs().max(), abs=0.3)),
        "back": ("departure", "red", DEPARTURE[1], pytest.approx(5 - departures.back.max(), abs=0.15)),
        "last": ("departure", "red", DEPARTURE[1], pytest.approx(5 - departures["last"].max(), abs=0.15)),
        "slide": ("rate", "amber", 10, pytest.approx(10 - site.size * 3.6525, abs=1.5)),
    }
    found = {
        name: (margin["of"], margin["level"], abs(margin["limit"]), margin["margin"])
        for name, model in models(site).items()
        for margin in model["margins"]
    }
    assert found == wanted


def test_time_without_sound_readings_was_not_watched(site):
    lost = {"unread": {"no readings came": site.gap}, "wet": {"its readings were excluded": 6}}
    lost["changed"] = {"its new zero was being measured": 3}
    for name, model in models(site).items():
        assert model["days_not_watched"] == pytest.approx(lost.get(name, {})), name
        assert model["watched"] == pytest.approx(1 - sum(lost.get(name, {}).values()) / 99), name


def test_each_incident_has_its_channels_level_and_dates(site):
    found = [
        (incident["channels"], incident["level"], incident["raised"], incident["ended"]) for incident in site.movement
    ]
    found = {(*names, level): [time and day_of(time) for time in times] for names, level, *times in found}
    day, soon = site.day, lambda day: pytest.approx(day + 1.5, abs=1.5)
    assert found == {
        ("slide", "amber"): [pytest.approx(430, abs=10), None],
        ("steps", "yellow"): [soon(day + 12), None],  # it took over from the first, which has the same key
        ("back", "yellow"): [day, None],
        ("beside", "yellow"): [soon(day + 35), None],
        ("last", "red"): [599, None],
    }
    assert site.summary["verdict"].startswith("Unusual movement stands on 5 of 11 channels, in 5 incidents.")


def test_a_decision_stands_against_its_own_alarm_and_no_other_of_the_incident(site):
    decisions = {name: kinds for incident in site.movement for name, kinds in incident["decisions"].items()}
    assert decisions == {"steps-movement-2": ["ack"], "jacked-movement-1": ["rebaseline"]}
    assert site.alarms.incident["jacked-movement-1"] == site.alarms.incident["beside-movement-1"]


def test_alarms_have_their_own_sizes_and_their_peaks(site):
    steps, back = site.alarms.loc["steps-movement-2"], site.alarms.loc["back-movement-1"]
    assert (steps["size"], steps.event_size) == pytest.approx((-site.size - 2, -site.size), abs=0.25)
    assert (day_of(steps.first_onset), day_of(steps.onset)) == (430, site.day + 12)
    assert (back.kind, back.level, back.peak_level) == ("step", "yellow", "red")
    peak = site.alarms.loc["peak-limit-1"]
    assert (peak.peak_level, peak.limit_value, peak.ending, peak.incident) == ("red", 12, "came back", back.incident)
    assert (back["size"], back.peak_size) == pytest.approx((1.5, site.size), abs=0.5)


def test_rewording_every_message_changes_no_figure_and_no_page_but_its_quotations(tmp_path_factory, monkeypatch):
    def outcome():
        site = PlantedSite(3, tmp_path_factory.mktemp("site"), "--report")
        page = re.sub(
            r"<section>\s*<h2>To reproduce.*?</section>", "", (site.folder / "report.html").read_text(), flags=re.S
        )
        return site.summary["period"], models(site), site.alarms.drop(columns="message").to_csv(), page

    def reword(words):
        def reworded(*given, **fields):
            return replace(updated(*given, **fields), message=words, account=words, remark=words)

        monkeypatch.setattr(alarm_list, "updated", reworded)
        monkeypatch.setattr(Channel, "ledger_entry", lambda *given: replace(ledger(*given), message=words))

    updated, ledger = alarm_list.updated, Channel.ledger_entry
    *worded, _ = outcome()
    pages = []
    for words in ("Gibberish", "Accepted by a ghost on 1 May 2020 00:00 UTC. Taken over by back-movement-9. Cleared."):
        reword(words)
        *figures, page = outcome()
        assert (figures, words in page) == (worded, True)
        pages.append(page.replace(words, "?"))
    assert pages[0].splitlines() == pages[1].splitlines()


def test_drivers_that_outlast_the_responses_raise_no_fault_of_the_period(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": TIMES, "air": rng.normal(size=600), "tip": rng.normal(size=600)})
    table.loc[400:, "tip"] = np.nan
    table.to_csv(tmp_path / "a.csv", index=False)
    said = deformon("replay", tmp_path / "a.csv", "--response", "tip", "--driver", "air", "--out", tmp_path).out
    assert json.loads((tmp_path / "summary.json").read_text())["period"]["incidents"] == []
    assert "Not read after 3 February 2025, though the drivers were: tip." in said
    assert set(pd.read_csv(tmp_path / "alarms.csv").kind) == {"silent", "blind"}


def test_an_earlier_period_has_the_baseline_of_the_whole_record(tmp_path):
    pd.DataFrame({"time": TIMES, "tip": np.random.default_rng(0).normal(size=600)}).to_csv(tmp_path / "a.csv")
    learned = []
    for name, options in (("whole", ()), ("earlier", ("--until", TIMES[300].isoformat()))):
        deformon("replay", tmp_path / "a.csv", "--response", "tip", "--out", tmp_path / name, "--no-report", *options)
        learned.append((pd.read_csv(tmp_path / name / "predictions.csv").flag == "learning").sum())
    assert learned[0] == learned[1] == pytest.approx(200, abs=1)
