"""Whatever is added to a record is shown whole, at any age of the model and across refits, and widens no band."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from adapters import frames
from tests.monitor.structure import record

SIZE = 8  # times the band's sigma

SHAPES = {
    "step": lambda passed: 1.0 * (passed > 0),
    "ramp that stops": lambda passed: np.clip(passed / 0.3, 0, 1),
    "drift": lambda passed: np.maximum(passed, 0),
}
HEALTHY = {}  # each record's predictions with no fault, which all its examples share
faults = given(shape=st.sampled_from(sorted(SHAPES)), onset=st.floats(0.02, 0.6), side=st.sampled_from([-1, 1]))


def cantilever(baseline_days):
    times, _, columns = record(-365, 500)
    table = pd.DataFrame(columns, pd.to_datetime(times, utc=True))
    return table, "deflection", ["t_top", "t_bottom"], table.index[0] + pd.Timedelta(days=baseline_days)


def assert_shown_whole(table, response, drivers, until, shape, onset, side, learner="ekf"):
    def replayed(added):
        damaged = table.assign(**{response: table[response] + added})
        return frames.replay(damaged, response, drivers, learn_until=until, learner=learner).predictions.set_index(
            "time"
        )

    if (record_key := (response, until, learner)) not in HEALTHY:
        HEALTHY[record_key] = replayed(0.0)
    healthy = HEALTHY[record_key]
    watched = healthy.predicted.dropna().index
    start = watched[0] + onset * (watched[-1] - watched[0])
    passed = np.asarray((table.index - start) / (watched[-1] - start))
    added = pd.Series(side * SIZE * healthy.sigma.median() * SHAPES[shape](passed), table.index)
    damaged, late = replayed(added), watched[watched > start + 0.75 * (watched[-1] - start)]
    shown = (damaged.irreversible - healthy.irreversible)[late]
    assert shown.mean() == pytest.approx(added[late].mean(), rel=0.2)
    assert (damaged.sigma - healthy.sigma)[late].mean() < 0.2 * abs(added[late].mean())


@pytest.mark.parametrize("learner", ["ekf", "lm"])
@hypothesis_settings(max_examples=8, phases=[Phase.generate])
@faults
@pytest.mark.parametrize("baseline_days", [60, 365])
def test_on_a_simulated_cantilever(learner, baseline_days, shape, onset, side):
    assert_shown_whole(*cantilever(baseline_days), shape, onset, side, learner)


@pytest.mark.parametrize(
    ("file", "response", "drivers", "dates"),
    [
        ("arch_dam.csv", "cb2_mm", ["level_m", "temp_b_c"], "1999 2003 2013"),
        ("trial/palace.csv", "f1_hz", [], "2017 2018-07-05 2019-08-25"),
        ("trial/gnss_friuli.csv", "codr_east_mm", [], "2007-06-01 2010-06-01 2018"),
        ("trial/wells.csv", "lamone_m", ["lamone_rain_mm", "lamone_air_c"], "1990 1995 2006"),
        ("trial/rock_face_c.csv", "crack_mm", ["sensor_c", "rock25_c"], "2021-07-01 2021-09-01 2022-02-28"),
        ("trial/z24.csv", "f1_hz", ["temp_deck_top_c", "temp_air_c"], "1997 1998-01-10 1998-05-30"),
    ],
)
@hypothesis_settings(max_examples=6, phases=[Phase.generate])
@faults
def test_on_real_records(data, file, response, drivers, dates, shape, onset, side):
    first, until, last = (pd.Timestamp(date, tz="UTC") for date in dates.split())
    table = frames.read(data / file)[first:last][[response, *drivers]].dropna(how="all")
    assert_shown_whole(table, response, drivers, until, shape, onset, side)
