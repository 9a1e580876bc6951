"""The whole monitor beside filterpy's bare EKF, and a window refit beside scipy's LM, in one run.

python -m scripts.benchmarks.speed
"""

import json
import time
from dataclasses import replace

import numpy as np
from filterpy.kalman import ExtendedKalmanFilter
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

from adapters.cantilever import simulate
from monitor import Monitor
from monitor.learning.damping import FLETCHER
from monitor.learning.learners import WINDOW_TOLERANCE, WindowFit
from monitor.learning.levenberg import minimise
from monitor.times import HOUR, SECOND, to_datetime

ROUNDS, BASELINE, BULK, SINGLE, CHANNELS = 9, 8760, 20_000, 1000, 100
TIMES = 1_704_067_200 * 10**9 + HOUR * np.arange(BASELINE + 300 + BULK)
COLUMNS = simulate(TIMES)
REFITS = {}  # each is fitted once, for all rounds


def armed(learner):
    """Two drivers with their lags, and three hidden units. Every kind of limit is set."""
    limits = {"value": {"amber": 60, "red": 90}, "departure": {"amber": 8, "red": 15}, "rate": {"red": 20}}
    channel = {"response": "deflection", "drivers": ["t_top", "t_bottom"], "learner": learner, "limits": limits}
    monitor = Monitor(
        {"channels": [channel | {"learn_until": to_datetime(TIMES[BASELINE]), "model": {"hidden_units": 3}}]}
    )
    monitor.feed(TIMES[:-BULK], {name: column[:-BULK] for name, column in COLUMNS.items()})
    return monitor


def detector_of(monitor):
    return monitor._pipeline.channels["deflection"].armed.detector


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - started, result


def bulk(saved):
    """Seconds a reading, without and with the refits. Those are jobs beside the readings' path, as the first fit is."""
    monitor, columns = (
        Monitor.restore(saved, defer_fits=True),
        {name: column[-BULK:] for name, column in COLUMNS.items()},
    )
    seconds, fitting = timed(monitor.feed, TIMES[-BULK:], columns)[0], 0.0
    while job := monitor.jobs.get("deflection"):
        if job.history.seen not in REFITS:
            REFITS[job.history.seen] = timed(job.run)
        took, fitted = REFITS[job.history.seen]
        seconds, fitting = seconds + timed(monitor.install, "deflection", fitted)[0], fitting + took
    return seconds / BULK, (seconds + fitting) / BULK


def single(saved):
    """As the daemon feeds them: each signal in a call of its own, with the clock, and a tick when one is due."""
    monitor, rows = Monitor.restore(saved), range(len(TIMES) - BULK, len(TIMES) - BULK + SINGLE)
    messages = [(int(TIMES[row]), name, float(column[row])) for row in rows for name, column in COLUMNS.items()]

    def feed():
        for stamp, name, value in messages:
            while (due := monitor.next_due) <= stamp:
                monitor.tick(due)
            monitor.feed(stamp, {name: value}, stamp + SECOND)
        monitor.flush()

    return timed(feed)[0] / SINGLE


def logger_of_many():
    """Saved, with its baseline of 60 days fitted; and the hourly rows that follow."""
    rng, names = np.random.default_rng(0), [f"g{number}" for number in range(CHANNELS)]
    columns = {name: COLUMNS[name] for name in ("t_top", "t_bottom")}
    columns |= {name: COLUMNS["deflection"] + rng.normal(0, 0.2, len(TIMES)) for name in names}
    monitor = Monitor({"channels": [{"response": name, "drivers": ["t_top", "t_bottom"]} for name in names]})
    monitor.feed(TIMES[:1500], {name: column[:1500] for name, column in columns.items()})
    rows = [(int(TIMES[row]), {name: column[row] for name, column in columns.items()}) for row in range(1500, 1550)]
    return monitor.save(), rows


def together(saved, rows):
    """Seconds for each channel's reading, where one message brings them all."""
    monitor = Monitor.restore(saved)
    return timed(lambda: [monitor.feed(stamp, values) for stamp, values in rows])[0] / len(rows) / CHANNELS


def filterpy(fitted):
    """Only `update`, with the same network's output and Jacobian."""
    network, rng = fitted.healthy.model.network, np.random.default_rng(0)
    ekf, z = ExtendedKalmanFilter(network.size, 1), rng.normal(size=(SINGLE, network.inputs))
    ekf.x, ekf.P, ekf.R = fitted.estimate.mean[: network.size].copy(), 0.01 * ekf.P, np.array([[0.01]])
    rows = list(zip(z[:, None], network.predict(ekf.x, z) + rng.normal(0, 0.1, SINGLE), strict=True))

    def jacobian(weights, z):
        return network.linearise(weights, z)[1]

    return timed(lambda: [ekf.update(y, jacobian, network.predict, args=z, hx_args=z) for z, y in rows])[0] / len(rows)


def refit(detector):
    """Seconds and final cost of ours and then of scipy's, from the window's prior to the same tolerance."""
    prior, rule = detector.learner.prior, replace(FLETCHER, start=1e-3)
    fit = WindowFit(detector.healthy.model, prior, detector.learner.window)
    problem, start = fit.problem, fit.scaled(prior.mean)
    ours, best = timed(minimise, problem, start, rule, tolerance=WINDOW_TOLERANCE)
    theirs, found = timed(least_squares, problem.residuals, start, problem.jacobian, method="lm", ftol=WINDOW_TOLERANCE)
    return ours, theirs, best.cost, 2 * found.cost


def main():
    monitor, windowed = armed("ekf"), detector_of(armed("lm"))
    saved, fitted = json.loads(json.dumps(monitor.save())), detector_of(monitor).fitted
    rounds = np.array([(filterpy(fitted), *bulk(saved), single(saved), *refit(windowed)) for _ in range(ROUNDS)])
    peer, in_bulk, with_refits, singly, ours, theirs, our_cost, their_cost = rounds.min(axis=0)
    print(f"{len(fitted.estimate.mean)} weights; the best of {ROUNDS} rounds")
    print(f"filterpy's update: {peer * 1e6:.0f} us a reading")
    print(f"in bulk: {in_bulk * 1e6:.1f} us, 1/{peer / in_bulk:.1f} of filterpy's")
    print(f"with its {len(REFITS)} refits: {with_refits * 1e6:.0f} us")
    print(f"singly: {singly * 1e6:.0f} us for a response and its two drivers, {singly / peer:.2f} times filterpy's")
    many = logger_of_many()
    each = min(together(*many) for _ in range(3))
    print(f"{CHANNELS} channels of one logger: {each * 1e6:.0f} us a channel, {each / peer:.1f} times filterpy's")
    print(
        f"window refit: {ours * 1e3:.2f} ms, {ours / theirs:.2f} times scipy's; costs {our_cost:.2f}, {their_cost:.2f}"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
