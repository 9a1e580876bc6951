"""The network, the filter and Levenberg-Marquardt against independent answers."""

from itertools import islice, pairwise

import numpy as np
import pytest
from filterpy.kalman import ExtendedKalmanFilter, KalmanFilter
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, least_squares

from monitor.channel.compatibility import Compatibility, reweighted, single_outliers
from monitor.learning.damping import FLETCHER, MATLAB
from monitor.learning.kalman import Estimate, Observations, Update
from monitor.learning.levenberg import Problem, descend, minimise
from monitor.model.features import LAGS, Averages
from monitor.model.network import Network
from monitor.model.noise import Noise, Sampling, Whitener
from monitor.times import DAY, HOUR

NONE = np.empty(0)


def updated(prior, design, targets, variances, days=None):
    update = Update(prior, Observations(np.zeros(len(targets)) if days is None else days, design, targets, variances))
    return update.after(len(targets))[0], update.innovations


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
    ours = Estimate(0.0, weights, np.eye(network.size), NONE, NONE)
    for row in z:
        target = np.sin(row[:, 0]) + 0.3 * row[:, 1] + rng.normal(0, 0.2)
        theirs.update(target, lambda w, own: network.linearise(w, own)[1], network.predict, args=row, hx_args=row)
        output, jacobian = network.linearise(ours.mean, row)
        ours, innovations = updated(ours, jacobian, target - output + jacobian @ ours.mean, np.array([0.04]))
        np.testing.assert_allclose(innovations, theirs.y / np.sqrt(theirs.S[0]), atol=1e-6)
    np.testing.assert_allclose(ours.mean, theirs.x, atol=1e-7)
    np.testing.assert_allclose(ours.covariance, theirs.P, atol=1e-7)


def test_a_run_with_noise_states_matches_filterpy_reading_by_reading():
    rng = np.random.default_rng(1)
    rates, variances, days = np.array([2.0, 0.1]), np.array([0.3, 0.2]), rng.exponential(0.3, 40).cumsum()
    design, targets = np.column_stack([rng.normal(size=(40, 3)), np.ones((40, 2))]), rng.normal(size=40)
    theirs, expected = KalmanFilter(5, 1), []
    theirs.P = np.diag([1, 1, 1, *variances])
    ours, innovations = updated(
        Estimate(0.0, np.zeros(5), theirs.P.copy(), rates, variances), design, targets, np.full(40, 0.1), days
    )
    for elapsed, row, target in zip(np.diff(days, prepend=0), design, targets, strict=True):
        keep = np.exp(-elapsed * rates)
        theirs.predict(F=np.diag([1, 1, 1, *keep]), Q=np.diag([0, 0, 0, *(variances * (1 - keep**2))]))
        theirs.update(target, R=0.1, H=row[None])
        expected.append((theirs.y / np.sqrt(theirs.S)).item())
    np.testing.assert_allclose(innovations, expected, atol=1e-9)
    np.testing.assert_allclose(ours.mean, theirs.x.ravel(), atol=1e-9)
    np.testing.assert_allclose(ours.covariance, theirs.P, atol=1e-9)


def test_on_a_linear_problem_the_filter_is_weighted_least_squares():
    rng = np.random.default_rng(2)
    design, variances = rng.normal(size=(150, 4)), rng.uniform(0.1, 3, 150)
    targets = design @ [1, -2, 0.5, 3] + rng.normal(0, np.sqrt(variances))
    estimate = Estimate(0.0, np.zeros(4), 1e6 * np.eye(4), NONE, NONE)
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
        design, prior = -problem.jacobian(before.weights), Estimate(0.0, before.weights, np.eye(len(start)), NONE, NONE)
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


def test_whitening_equals_a_dense_cholesky_factor():
    rng = np.random.default_rng(5)
    days, noise = rng.exponential(0.2, 130).cumsum(), Noise(0.3, np.array([0.5, 0.2]), np.array([1.5, 20.0]))
    covariance = 0.3 * np.eye(130) + np.exp(-np.abs(days[:, None] - days)[..., None] / noise.spans) @ noise.variances
    whiten, values = Whitener(Sampling(days, noise.spans, np.ones(130)), noise), rng.normal(size=130)
    np.testing.assert_allclose(whiten(values), np.linalg.solve(np.linalg.cholesky(covariance), values), atol=1e-10)
    assert whiten.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1])


def test_lags_follow_real_elapsed_time():
    before, after = np.arange(-5000, 1) * DAY, np.random.default_rng(6).integers(1, 9 * HOUR, 200).cumsum()
    times = np.concatenate([before, after])
    features, missing = Averages().advance(times, 10.0 * (times > 0), np.full(len(times), DAY))
    np.testing.assert_allclose(features[-200:, 1:], 10 * -np.expm1(-after[:, None] / DAY / LAGS), atol=1e-9)
    assert missing[-1].max() < 1e-9


def rejection_rates(coloured, told):
    """Of 1,500 batches of 50, when the filter is `told` of the coloured noise or takes it for white."""
    rng, days, verdicts = np.random.default_rng(7), np.arange(50.0), []
    covariance = (1 - coloured) * np.eye(50) + coloured * 0.9 ** np.abs(days[:, None] - days)
    state = np.array([coloured * told + 1e-12])
    prior = Estimate(0.0, np.zeros(4), np.diag([1, 1, 1, *state]), -np.log([0.9]), state)
    for noise in rng.multivariate_normal(np.zeros(50), covariance, 1500):
        design = np.column_stack([rng.normal(size=(50, 3)), np.ones(50)])
        targets = design[:, :3] @ rng.normal(size=3) + noise
        verdicts.append(Compatibility.of(updated(prior, design, targets, np.full(50, 1 - state[0]), days)[1]).verdict)
    return verdicts.count("low") / 1500, verdicts.count("high") / 1500


@pytest.mark.parametrize("coloured", [0, 0.9])
def test_the_compatibility_test_rejects_at_its_stated_rate(coloured):
    assert rejection_rates(coloured, told=True) == pytest.approx((0.025, 0.025), abs=0.012)


def test_coloured_noise_taken_for_white_fails_it_far_too_often():
    assert sum(rejection_rates(0.9, told=False)) > 0.3


def test_reweighting_goes_both_ways_and_never_loosens_during_a_departure():
    high, low = Compatibility(100, 50), Compatibility(20, 50)
    assert reweighted(1, low, True) < reweighted(1, Compatibility(60, 50), True) == 1 < reweighted(1, high, True)
    assert (reweighted(1, high, False), reweighted(9, high, True), reweighted(0.25, low, True)) == (1, 9, 0.25)
    assert single_outliers(np.array([3.2, -3.4])).tolist() == [False, True]
