"""Horvath and Neuner's cantilever, trained by the product's own network, filter, LM and tests."""

from dataclasses import replace
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np

from adapters.cantilever import BENDING, weather
from monitor.learning.compatibility import reweighted, screened
from monitor.learning.damping import MATLAB
from monitor.learning.kalman import Estimate, Observations, Update
from monitor.learning.levenberg import Problem, descend
from monitor.model.network import Network

NETWORK = Network(1, 3, linear_path=False)
VARIANCE = 0.5  # mm squared: the paper's "0.5 mm" has the wrong unit for a variance
SAMPLES, BATCH, ITERATIONS, DAMPED, PROCESS_NOISE = 1000, 50, 100, 10, 1e-5
VARIANTS = ("LM", "constrained EKF", "covariance updated", "observation noise", "compatibility test", "process noise")


class Cantilever:
    """Standardised, and in random order. `truth` is the deflection without its noise."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        top, bottom = weather(rng, 150 + np.arange(SAMPLES) / 24)
        difference = rng.permutation(top - bottom)
        self.z, self.unit = ((difference - difference.mean()) / difference.std())[:, None], BENDING * difference.std()
        self.truth, self.variance = self.z[:, 0], VARIANCE / self.unit**2
        self.targets = self.truth + rng.normal(0, np.sqrt(self.variance), SAMPLES)
        self.start = rng.normal(0, 0.5, NETWORK.size)

    def batch(self, iteration):
        rows = (iteration * BATCH + np.arange(BATCH)) % SAMPLES
        return self.z[rows], self.targets[rows]

    def error(self, weights):
        return self.unit * np.sqrt(np.mean((NETWORK.predict(weights, self.z) - self.truth) ** 2))


def _observations(estimate, z, targets, variance):
    output, jacobian = NETWORK.linearise(estimate.mean, z)
    return Observations(jacobian, targets - output + jacobian @ estimate.mean, np.full(len(z), variance))


def _filtered(estimate, z, targets, variance):
    return Update(estimate, _observations(estimate, z, targets, variance)).estimate


def _prior(weights):
    return Estimate(weights, np.eye(NETWORK.size))


def _damped(estimate, z, targets, damping):
    """The filter's step with MATLAB's rule on the observations' variance, and the variance to try next."""

    def cost(weights):
        return np.sum((targets - NETWORK.predict(weights, z)) ** 2)

    while damping < 1e10:
        trial = _filtered(estimate, z, targets, damping)
        gain = cost(estimate.mean) - cost(trial.mean)
        damping = max(MATLAB.adapt(damping, gain), 1e-6)
        if gain > 0:
            return trial, damping
    return estimate, MATLAB.start


def lm_and_constrained(data):
    """Both sets of weights after each iteration. The filter is given the damping that LM accepted."""
    lm, ekf, damping = data.start, data.start, MATLAB.start
    for iteration in range(ITERATIONS):
        z, targets = data.batch(iteration)
        problem = Problem(
            lambda w, z=z, targets=targets: targets - NETWORK.predict(w, z), lambda w, z=z: -NETWORK.linearise(w, z)[1]
        )
        *_, step = islice(descend(problem, lm, replace(MATLAB, start=damping)), 2)
        ekf = _filtered(_prior(ekf), z, targets, step.damping).mean
        lm, damping = step.weights, max(MATLAB.adapt(step.damping, 1), 1e-6)
        yield lm, ekf


def variant(data, name):
    estimate, damping, factor = _prior(data.start), MATLAB.start, 1.0
    for iteration in range(ITERATIONS):
        z, targets = data.batch(iteration)
        if name == "covariance updated":
            estimate, damping = _damped(estimate, z, targets, damping)
        elif name == "observation noise":
            estimate = _filtered(estimate, z, targets, data.variance)
        elif iteration < DAMPED:
            estimate, damping = _damped(_prior(estimate.mean), z, targets, damping)
        else:
            added = PROCESS_NOISE * (name == "process noise") * np.eye(NETWORK.size)
            estimate = replace(estimate, covariance=estimate.covariance + added)
            _, kept, update = screened(estimate, _observations(estimate, z, targets, factor * data.variance))
            if update:
                factor = reweighted(factor, update.innovations)
                estimate = _filtered(estimate, z[kept], targets[kept], factor * data.variance)
        yield estimate.mean


def run(out, seeds=100):
    errors, differences = {name: [] for name in VARIANTS}, []
    for data in map(Cantilever, range(seeds)):
        lm, ekf = np.array(list(lm_and_constrained(data))).swapaxes(0, 1)
        differences.append(np.abs(lm - ekf).max(axis=1))
        for name, weights in zip(VARIANTS, [lm, ekf, *(variant(data, name) for name in VARIANTS[2:])], strict=True):
            errors[name].append([data.error(tried) for tried in weights])
    figure, (upper, lower) = plt.subplots(2, figsize=(8, 6.5), sharex=True, sharey=True, layout="constrained")
    for name, colour in zip(
        VARIANTS, ("black", "tab:green", "tab:red", "goldenrod", "magenta", "tab:blue"), strict=True
    ):
        axes, (low, median, high) = (
            upper if name in VARIANTS[:2] else lower,
            np.quantile(errors[name], [0.25, 0.5, 0.75], 0),
        )
        axes.semilogy(np.arange(ITERATIONS) + 1, median, "--" if name == VARIANTS[1] else "-", color=colour, label=name)
        axes.fill_between(np.arange(ITERATIONS) + 1, low, high, color=colour, alpha=0.12, linewidth=0)
        axes.set(ylabel="error against the true deflection, mm")
        axes.legend()
    upper.set_title(f"A 1-3-1 net on the cantilever: median and quartiles of {seeds} seeds")
    lower.set_xlabel(f"iteration (batches of {BATCH})")
    figure.savefig(out / "horvath.png", dpi=100)
    early, alike = np.max(np.array(differences)[:, :DAMPED]), np.sum(np.max(differences, axis=1) < 1e-4)
    yield f"LM's and the constrained filter's weights differ by at most {early:.0e} in the first {DAMPED} iterations,"
    yield f"and by under 1e-4 through all {ITERATIONS} in {alike} of {seeds} seeds.\n"
    yield "| Variant | Median error at iteration 20, mm | At 100 | 90th percentile at 100 |\n|---|---|---|---|"
    for name, its_errors in errors.items():
        early, last = np.array(its_errors)[:, 19], np.array(its_errors)[:, -1]
        yield f"| {name} | {np.median(early):.3f} | {np.median(last):.3f} | {np.quantile(last, 0.9):.3f} |"
