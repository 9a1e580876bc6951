import numpy as np

from scripts import false_alarms
from scripts.papers import baptista, horvath, nist


def test_lm_and_the_constrained_filter_give_the_same_weights_and_the_tested_filter_does_better():
    data = horvath.Cantilever(0)
    lm, ekf = np.array(list(horvath.lm_and_constrained(data))).swapaxes(0, 1)
    np.testing.assert_allclose(lm, ekf, atol=1e-4)
    *_, tested = horvath.variant(data, "compatibility test")
    assert data.error(tested) < data.error(lm[-1]) < 0.1 * data.error(data.start)


def test_at_least_50_of_nists_54_runs_reach_four_certified_digits(data):
    digits = np.concatenate(list(nist.solve(data).values()))
    assert digits.shape == (54, 3)
    assert ((digits[:, :2] >= 4).sum(axis=0) >= 50).all()


def test_an_arx_net_predicts_the_flutter_about_as_well_as_in_the_paper(data):
    results = baptista.train((baptista.arx(data / "daisy/flutter.dat", [0], 1), 3, 0))
    assert [1e-5 < test < 1.2e-4 for _, test, _ in results] == [True, True]


def test_a_model_of_one_month_states_a_drift_that_it_can_find(monkeypatch):
    monkeypatch.setitem(false_alarms.RATES, "young", (1 / 288, 30, 25))
    results = [false_alarms.channel((seed, "young", "white")) for seed in range(4)]
    found, tried = (sum(result[column] for result in results) for column in (-2, -1))
    assert found >= tried / 2 > 4


def test_the_false_alarm_simulation_finds_the_stated_faults_on_a_small_sample():
    results = [false_alarms.channel((seed, "1 week", "heavy tails")) for seed in range(5)]
    years, false, forecasts, steps, steps_tried, drifts, drifts_tried = np.sum(results, axis=0)
    assert (false / years <= false_alarms.BUDGET, forecasts) == (True, 0)
    assert (steps >= 0.7 * steps_tried > 0, drifts >= 0.7 * drifts_tried > 0) == (True, True)
