"""The network, the filter and Levenberg-Marquardt against independent answers."""

from itertools import islice, pairwise

import numpy as np
import pytest
from filterpy.kalman import ExtendedKalmanFilter
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, least_squares

from monitor.learning.compatibility import Compatibility, reweighted, screened
from monitor.learning.contrasts import Contrasts
from monitor.learning.damping import FLETCHER, MATLAB
from monitor.learning.kalman import Estimate, Observations, Update
from monitor.learning.levenberg import Problem, descend, minimise
from monitor.model.features import LAGS, Averages
from monitor.model.network import Network
from monitor.times import DAY, HOUR


def updated(prior, design, targets, variances):
    update = Update(prior, Observations(design, targets, variances))
    return update.estimate, update.innovations


@given(st.integers(1, 5), st.integers(0, 4), st.booleans(), st.integers(0, 1000))
def test_the_jacobian_matches_numerical_derivatives(inputs, hidden, linear_path, seed):
    rng, network = np.random.default_rng(seed), Network(inputs, hidden, linear_path)
    weights, z = rng.normal(size=network.size), rng.normal(size=(6, inputs))
    output, jacobian = network.linearise(weights, z)
    np.testing.assert_allclose(output, network.predict(weights, z), atol=1e-12)
    np.testing.assert_allclose(jacobian, approx_fprime(weights, network.predict, 1e-7, z), atol=1e-5)
    by_input = approx_fprime(z[0], lambda row: network.predict(weights, row[None])[0], 1e-7)
    np.testing.assert_allclose(network.slopes(weights, z)[0], by_input, atol=1e-5)


def test_the_ekf_matches_filterpy():
    rng, network = np.random.default_rng(0), Network(2, 3)
    weights, z = rng.normal(0, 0.5, network.size), rng.normal(size=(200, 1, 2))
    theirs = ExtendedKalmanFilter(network.size, 1)
    theirs.x, theirs.R = weights.copy(), np.array([[0.04]])
    ours = Estimate(weights, np.eye(network.size))
    for row in z:
        target = np.sin(row[:, 0]) + 0.3 * row[:, 1] + rng.normal(0, 0.2)
        theirs.update(target, lambda w, inputs: network.linearise(w, inputs)[1], network.predict, args=row, hx_args=row)
        output, jacobian = network.linearise(ours.mean, row)
        ours, innovations = updated(ours, jacobian, target - output + jacobian @ ours.mean, np.array([0.04]))
        np.testing.assert_allclose(innovations, theirs.y / np.sqrt(theirs.S[0]), atol=1e-6)
    np.testing.assert_allclose(ours.mean, theirs.x, atol=1e-7)
    np.testing.assert_allclose(ours.covariance, theirs.P, atol=1e-7)


def test_on_a_linear_problem_the_filter_is_weighted_least_squares():
    rng = np.random.default_rng(2)
    design, variances = rng.normal(size=(150, 4)), rng.uniform(0.1, 3, 150)
    targets = design @ [1, -2, 0.5, 3] + rng.normal(0, np.sqrt(variances))
    estimate = Estimate(np.zeros(4), 1e6 * np.eye(4))
    for rows in np.split(np.arange(150), 3):
        estimate, _ = updated(estimate, design[rows], targets[rows], variances[rows])
    weighted = design / np.sqrt(variances)[:, None]
    np.testing.assert_allclose(estimate.mean, np.linalg.lstsq(weighted, targets / np.sqrt(variances))[0], atol=1e-6)
    np.testing.assert_allclose(estimate.covariance, np.linalg.inv(weighted.T @ weighted), atol=1e-6)


def network_problem(seed=3):
    rng, network = np.random.default_rng(seed), Network(1, 3, linear_path=False)
    z = rng.normal(size=(50, 1))
    targets = np.sin(2 * z[:, 0]) + rng.normal(0, 0.1, 50)
    problem = Problem(lambda w: targets - network.predict(w, z), lambda w: -network.linearise(w, z)[1])
    return problem, rng.normal(0, 0.5, network.size)


def test_the_filters_step_is_lms_while_the_weights_cofactor_is_the_identity():
    problem, start = network_problem()
    iterates = list(islice(descend(problem, start), 8))
    assert len(iterates) == 8
    for before, after in pairwise(iterates):
        design, prior = -problem.jacobian(before.weights), Estimate(before.weights, np.eye(len(start)))
        targets = problem.residuals(before.weights) + design @ before.weights
        np.testing.assert_allclose(
            updated(prior, design, targets, np.full(50, after.damping))[0].mean, after.weights, atol=1e-6
        )


@pytest.mark.parametrize("rule", [MATLAB, FLETCHER])
def test_both_damping_rules_reach_scipys_minimum(rule):
    x = np.linspace(0, 4, 30)
    y = 2.5 * np.exp(-1.3 * x) + np.random.default_rng(4).normal(0, 0.02, 30)
    problem = Problem(
        lambda w: w[0] * np.exp(-w[1] * x) - y,
        lambda w: np.exp(-w[1] * x)[:, None] * np.column_stack([x**0, -w[0] * x]),
    )
    expected = least_squares(problem.residuals, [1.0, 0.1], xtol=1e-14, ftol=1e-14).x
    np.testing.assert_allclose(minimise(problem, np.array([1.0, 0.1]), rule).weights, expected, rtol=1e-6)


def test_the_damping_rules_are_the_papers():
    assert [MATLAB.adapt(MATLAB.start, gain) for gain in (0.01, 0)] == pytest.approx([1e-4, 1e-2])
    assert [FLETCHER.adapt(FLETCHER.start, gain) for gain in (0.8, 0.75, 0.26, 0.25, 0)] == [0.5, 1, 1, 2, 2]


def test_early_stopping_returns_the_best_by_validation_after_six_failures():
    problem, start = network_problem()
    errors, iterates = iter([5, 4, 3, 9, 9, 9, 9, 9, 9, 0]), list(islice(descend(problem, start), 3))
    np.testing.assert_array_equal(
        minimise(problem, start, validation=lambda _: next(errors)).weights, iterates[2].weights
    )
    assert list(errors) == [0]


def test_lags_follow_real_elapsed_time():
    before, after = np.arange(-5000, 1) * DAY, np.random.default_rng(6).integers(1, 9 * HOUR, 200).cumsum()
    times = np.concatenate([before, after])
    features, missing = Averages().advance(times, 10.0 * (times > 0), np.full(len(times), DAY)).swapaxes(0, 1)
    np.testing.assert_allclose(features[-200:, 1:], 10 * -np.expm1(-after[:, None] / DAY / LAGS), atol=1e-9)
    assert missing[-1].max() < 1e-9


def rejection_rates(coloured, as_contrasts):
    """Of 1,000 batches of 48 readings whose noise is that far a random walk, taken as they are or as contrasts."""
    rng, days, verdicts = np.random.default_rng(7), np.arange(48.0), []
    covariance = (1 - coloured) * np.eye(48) + coloured * np.minimum(days[:, None], days) / 24
    mix = Contrasts.completed(np.arange(49), days, 0).of(np.eye(48)) if as_contrasts else np.eye(48)
    variances = (mix @ covariance @ mix.T).diagonal()
    for noise in rng.multivariate_normal(np.zeros(48), covariance, 1000):
        design = rng.normal(size=(48, 3))
        observed = Observations(mix @ design, mix @ (design @ rng.normal(size=3) + noise), variances)
        verdicts.append(screened(Estimate(np.zeros(3), np.eye(3)), observed)[0].verdict)
    return verdicts.count("low") / 1000, verdicts.count("high") / 1000


@pytest.mark.parametrize("coloured", [0, 0.9])
def test_on_contrasts_the_compatibility_test_rejects_near_its_stated_rate_whatever_the_colour(coloured):
    """Contrasts of different octaves share readings, so they are not quite independent."""
    low, high = rejection_rates(coloured, as_contrasts=True)
    assert (0.01 < low < 0.06, high) == (True, pytest.approx(0.025, abs=0.012))


def test_on_coloured_readings_it_would_fail_far_too_often():
    assert sum(rejection_rates(0.9, as_contrasts=False)) > 0.3


def test_a_failed_batch_loses_its_outliers_and_reweights_both_ways():
    targets = np.append(np.ones(48), [3.2, -9.0])
    test, kept, update = screened(
        Estimate(np.zeros(1), np.eye(1)), Observations(np.zeros((50, 1)), targets, np.ones(50))
    )
    assert (test, kept.tolist()) == (Compatibility(pytest.approx(139.24), 50), [True] * 49 + [False])
    low, high = np.full(50, 0.6), np.full(50, 1.5)
    assert reweighted(1, low) < reweighted(1, update.innovations) == 1 < reweighted(1, high)
    assert (reweighted(9, high), reweighted(0.25, low)) == (9, 0.25)
