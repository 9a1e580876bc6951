"""Asking the model, against a dam whose response is known."""

import io

import numpy as np
import pandas as pd
import pytest

from adapters import frames
from adapters.cantilever import follow, wander
from adapters.errors import InputError
from scripts import year_ahead
from tests.adapters.commands import deformon

PAST = 1100
SITE = '[site]\nname = "dam"\nfiles = ["past.csv"]\n[[channel]]\nresponse = "tip"\ndrivers = ["level", "air"]\n'


def water(level):
    return 0.02 * (level - 210) ** 2


def dam(seed=0):
    rng, days = np.random.default_rng(seed), np.arange(PAST + 60.0)
    level, air = 225 + wander(rng, days, 30, 5), 10 - 9 * np.cos(days / 58.13) + wander(rng, days, 5, 3)
    table = pd.DataFrame({"level": level, "air": air, "true": water(level) - 0.4 * follow(days, air, 15)})
    table.index = pd.date_range("2015", periods=len(days), tz="UTC", name="time")
    return table.assign(tip=table.true + rng.normal(0, 0.15, len(days)))


@pytest.fixture(scope="module")
def results():
    return frames.replay(dam()[:PAST], "tip", ["level", "air"])


def test_the_parts_add_up_and_are_the_true_ones(results):
    rows = results.predictions.set_index("time").dropna(subset="predicted")
    assert (rows.filter(like="from ").sum(axis=1) + rows.reference).to_numpy() == pytest.approx(
        rows.reversible, abs=1e-8
    )
    assert np.std((rows["from level"] - water(dam().level)).dropna()[-300:]) < 0.25
    assert np.std(rows.corrected[-300:]) < 0.3 < 3 < np.std(rows.observed[-300:])


def test_drivers_to_come_give_what_is_later_read_and_asking_changes_nothing(results):
    before, ahead = results._monitors[0].save(), dam()[PAST:]
    forecast = results.predict(ahead[["level", "air"]])
    assert (np.abs(forecast.predicted.to_numpy() - ahead.true.to_numpy()) < 2 * forecast.sigma).all()
    assert forecast.sigma.median() < 0.6
    total = forecast.filter(like="from ").sum(axis=1) + forecast.reference + forecast.irreversible
    assert total.to_numpy() == pytest.approx(forecast.predicted)
    assert results._monitors[0].save() == before


def test_held_values_settle_and_new_or_missing_ones_widen_the_band(results):
    usual, novel, lacking = (
        results.predict(held=held, at="2018-02-01").iloc[0]
        for held in ({"level": 226, "air": 10}, {"level": 270, "air": 8}, {"level": 226})
    )
    assert (usual.predicted, usual.flag) == (pytest.approx(water(226) - 4, abs=0.4), "ok")
    assert (novel.flag, lacking.flag) == ("novel", "driver_in_doubt")
    assert min(novel.sigma, lacking.sigma) > 3 * usual.sigma


def test_a_standing_departure_is_carried_on_and_meets_its_limit(tmp_path):
    table = dam()[:PAST]
    table["tip"] += 0.05 * np.maximum(np.arange(PAST) - 1000, 0)
    results = frames.replay(table, "tip", ["level", "air"], limits={"departure": {"red": 10}})
    forecast = results.predict(held={"level": 226, "air": 10}, at=table.index[-1] + pd.Timedelta(days=200))
    assert (forecast.flag[0], forecast.departure[0]) == ("departed", pytest.approx(15, abs=2 * forecast.sigma[0]))
    assert "past the red limit" in forecast.attrs["notes"][-1]
    results.save(tmp_path)
    assert "It reaches the red limit of 10 mm on the departure about 1" in (tmp_path / "report.html").read_text()


def test_the_report_says_what_each_driver_earns_and_which_are_entangled(tmp_path):
    rng, table = np.random.default_rng(1), dam()[:PAST]
    table = table.assign(wind=rng.normal(size=PAST), shade=table.air + rng.normal(0, 0.05, PAST))
    results = frames.replay(table, "tip", ["level", "air", "shade", "wind"])
    earnings = results._monitors[0].earnings("tip")
    assert earnings.without_driver["wind"] < 1.2 * earnings.error < 0.2 * earnings.without_driver["level"]
    assert earnings.without_units > 1.5 * earnings.error
    results.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert ("air and shade have moved together" in page, "Without level: " in page) == (True, True)
    assert "level and" not in page.replace("the level and", "")


def test_the_command_asks_the_files_or_the_store_and_names_what_is_wrong(tmp_path, results):
    table, site = dam(), tmp_path / "site.toml"
    table[:PAST].to_csv(tmp_path / "past.csv")
    table[PAST - 3 :][["level", "air"]].to_csv(tmp_path / "ahead.csv")
    site.write_text(f"{SITE}learn_until = {results.summary['settings']['channels'][0]['learn_until']}\n")
    done = deformon("predict", site, tmp_path / "ahead.csv")
    said, expected = pd.read_csv(io.StringIO(done.out)), results.predict(table[PAST:])
    assert [*said][:8] == ["time", "channel", "predicted", "sigma", "flag", "from level", "from air", "from season"]
    assert (said.predicted.to_numpy(), '3 readings of "level"' in done.err) == (pytest.approx(expected.predicted), True)
    assert 'Did you mean "level"' in deformon("predict", site, "--set", "levl=3", expect=2).err
    assert "decimal point" in deformon("predict", site, "--set", "level=3,5", expect=2).err
    assert "come after that" in deformon("predict", site, tmp_path / "past.csv", expect=2).err
    deformon("seed", site, tmp_path / "past.csv")
    (tmp_path / "past.csv").unlink()
    stored = pd.read_csv(io.StringIO(deformon("predict", site, tmp_path / "ahead.csv").out))
    assert stored.predicted.to_numpy() == pytest.approx(said.predicted, abs=0.05)


def test_the_real_dam_lies_in_the_band_a_year_ahead(data):
    scores = year_ahead.scores(pd.concat(year_ahead.year_ahead(year_ahead.dam(data), year) for year in (2005, 2010)))
    assert (scores.inside >= 0.9, scores.rms < scores.peer_rms) == (True, True)


def test_a_driver_with_holes_is_in_doubt_there_and_the_past_is_not_predicted(results):
    ahead = dam()[PAST : PAST + 30][["level", "air"]]
    ahead.loc[ahead.index[1:-1], "air"] = np.nan
    answer = results.predict(ahead)
    assert (len(answer), answer.sigma[15] > 2 * answer.sigma[0]) == (30, True)
    assert "ok" not in set(answer.flag[5:-1])
    with pytest.raises(InputError, match="predicted only from then on"):
        results.predict(held={"level": 225}, at="2016-01-01")


def test_a_stages_limit_is_told_and_another_unit_is_refused(tmp_path):
    table = dam().drop(columns="true").rename(columns={"air": "air [degC]"})
    table[:PAST].to_csv(tmp_path / "past.csv")
    table[PAST:].rename(columns={"air [degC]": "air [degF]"}).to_csv(tmp_path / "ahead.csv")
    site = tmp_path / "dam.toml"
    site.write_text(f'{SITE}stages.full.limits.value.red = 5\n[[stage]]\nname = "full"\nfrom = 2017-12-01\n')
    assert "past the red limit" in deformon("predict", site, "--set", "level=235", "--set", "air=0").err
    assert '"air" in degF' in deformon("predict", site, tmp_path / "ahead.csv", expect=2).err
