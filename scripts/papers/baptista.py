"""Baptista and Morgado-Dias's comparison of the two damping rules, on three DaISy sets."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product

import matplotlib.pyplot as plt
import numpy as np

from monitor.learning.damping import RULES
from monitor.learning.levenberg import Problem, minimise
from monitor.model.network import Network

SETS = {"pH": ("pHdata.dat", [1, 2], 3), "ball and beam": ("ballbeam.dat", [0], 1), "flutter": ("flutter.dat", [0], 1)}
SIZES, STARTS, LAGS, STEPS = (3, 6, 10, 15, 20), 10, 4, 300


def arx(path, inputs, output):
    """The last LAGS outputs and inputs, standardised on the first half, which is the training sequence."""
    table = np.loadtxt(path)[:, [*inputs, output]]
    half = len(table) // 2
    scaled = (table - table[:half].mean(axis=0)) / table[:half].std(axis=0)
    z = np.hstack([scaled[LAGS - lag : -lag] for lag in range(1, LAGS + 1)])
    return np.split(z, [half]), np.split(scaled[LAGS:, -1], [half]), table[:half, -1].var()


def train(job):
    """Each rule's training and test error in the output's own unit, and its evaluations, from the same start."""
    ((z, test_z), (targets, test_targets), variance), units, start = job
    network, results = Network(z.shape[1], units, linear_path=False), []
    weights = np.random.default_rng([units, start]).uniform(-0.5, 0.5, network.size)

    def test_error(weights):
        return float(np.mean((test_targets - network.predict(weights, test_z)) ** 2))

    for rule in RULES.values():
        calls = []
        problem = Problem(
            lambda w, calls=calls: calls.append(1) or targets - network.predict(w, z),
            lambda w: -network.linearise(w, z)[1],
        )
        best = minimise(problem, weights, rule, steps=STEPS, validation=test_error)
        results.append((best.cost / len(targets) * variance, test_error(best.weights) * variance, len(calls)))
    return results


def run(data, out):
    figure, grid = plt.subplots(2, 3, figsize=(10, 5.5), sharex=True, layout="constrained")
    yield "| Set | Rule | Best mean test MSE | At units | Training MSE there | Lower training MSE | Evaluations |"
    yield "|---|---|---|---|---|---|---|"
    for axes, (name, (file, inputs, output)) in zip(grid.T, SETS.items(), strict=True):
        with ProcessPoolExecutor() as pool:
            runs = list(pool.map(train, product([arx(data / "daisy" / file, inputs, output)], SIZES, range(STARTS))))
        results = np.reshape(runs, (len(SIZES), STARTS, len(RULES), 3))
        for index, rule in enumerate(RULES):
            training, test, calls = results[:, :, index].mean(axis=1).T
            best, lower = test.argmin(), np.sum(results[:, :, index, 0] < results[:, :, 1 - index, 0])
            yield (
                f"| {name} | {rule} | {test[best]:.3g} | {SIZES[best]} | {training[best]:.3g} | "
                f"{lower} of {len(runs)} | {calls.mean():.0f} |"
            )
            for axis, errors, title in zip(axes, (training, test), ("training", "test"), strict=True):
                axis.plot(SIZES, errors, "o-", label=rule)
                axis.set(title=f"{name}: {title} MSE", xticks=SIZES)
                axis.ticklabel_format(axis="y", scilimits=(-2, 3))
        axes[1].set_xlabel("hidden units")
    grid[0, 0].legend()
    figure.savefig(out / "baptista.png", dpi=100)
