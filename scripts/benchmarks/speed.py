"""The whole monitor beside filterpy's bare EKF, and a window refit beside scipy's LM, in one run.

python -m scripts.benchmarks.speed
"""

import json
import time

import numpy as np
from filterpy.kalman import ExtendedKalmanFilter
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

from adapters.cantilever import simulate
from monitor import Monitor
from monitor.learning.learners import WINDOW_TOLERANCE, WindowFit
from monitor.learning.levenberg import Problem, minimise
from monitor.model.model import Inputs
from monitor.times import HOUR, SECOND, to_datetime

ROUNDS, BASELINE, BULK, SINGLE = 9, 8760, 20_000, 1000
TIMES = 1_704_067_200 * 10**9 + HOUR * np.arange(BASELINE + 300 + BULK)
COLUMNS = simulate(TIMES)
REFITS = {}  # each is fitted once, for all rounds


def armed(learner):
    """Two drivers with six lags each, and three hidden units. Every kind of limit is set."""
    limits = {"value": {"amber": 60, "red": 90}, "departure": {"amber": 8, "red": 15}, "rate": {"red": 20}}
    channel = {"response": "deflection", "drivers": ["t_top", "t_bottom"], "learner": learner, "limits": limits}
    monitor = Monitor(
        {"channels": [channel | {"learn_until": to_datetime(TIMES[BASELINE]), "model": {"hidden_units": 3}}]}
    )
    monitor.feed(TIMES[:-BULK], {name: own[:-BULK] for name, own in COLUMNS.items()})
    return monitor


def detector_of(monitor):
    return monitor._pipeline.channels["deflection"].armed.detector


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - started, result


def bulk(saved):
    """Seconds a reading, without and with the refits. Those are jobs beside the readings' path, as the first fit is."""
    monitor, columns = Monitor.restore(saved, defer_fits=True), {name: own[-BULK:] for name, own in COLUMNS.items()}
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
    messages = [(int(TIMES[row]), name, float(own[row])) for row in rows for name, own in COLUMNS.items()]

    def feed():
        for stamp, name, value in messages:
            while (due := monitor.next_due) <= stamp:
                monitor.tick(due)
            monitor.feed(stamp, {name: value}, stamp + SECOND)
        monitor.flush()

    return timed(feed)[0] / SINGLE


def filterpy(fitted):
    """Only `update`, with the same network's output and Jacobian."""
    network, ekf = fitted.model.network, ExtendedKalmanFilter(fitted.model.network.size, 1)
    ekf.x, ekf.P, ekf.R = fitted.start.mean[: network.size].copy(), 0.01 * ekf.P, np.array([[0.01]])
    rows = list(zip(fitted.sample_z[:, None], fitted.sample_targets, strict=True)) * (SINGLE // len(fitted.sample_z))

    def jacobian(weights, z):
        return network.linearise(weights, z)[1]

    return timed(lambda: [ekf.update(y, jacobian, network.predict, args=z, hx_args=z) for z, y in rows])[0] / len(rows)


def refit(detector):
    """Seconds and final cost of ours and then of scipy's, from the window's prior to the same tolerance."""
    prior, inputs = detector.learner.window[0][0], Inputs.join([part for _, part in detector.learner.window])
    fit = WindowFit(detector.fitted, prior.at(inputs.days[0]), prior.mean[detector.fitted.model.layout.weights], inputs)
    ours, best = timed(
        minimise,
        Problem(fit.residuals, fit.jacobian),
        fit.start,
        detector.learner.rule,
        tolerance=WINDOW_TOLERANCE,
    )
    theirs, found = timed(least_squares, fit.residuals, fit.start, fit.jacobian, method="lm", ftol=WINDOW_TOLERANCE)
    return ours, theirs, best.cost, 2 * found.cost


def main():
    monitor, windowed = armed("ekf"), detector_of(armed("lm"))
    saved, fitted = json.loads(json.dumps(monitor.save())), detector_of(monitor).fitted
    rounds = np.array([(filterpy(fitted), *bulk(saved), single(saved), *refit(windowed)) for _ in range(ROUNDS)])
    peer, in_bulk, with_refits, singly, ours, theirs, our_cost, their_cost = rounds.min(axis=0)
    print(f"{fitted.model.network.size} weights, {fitted.model.layout.size} states; the best of {ROUNDS} rounds")
    print(f"filterpy's update: {peer * 1e6:.0f} us a reading")
    print(f"in bulk: {in_bulk * 1e6:.1f} us, 1/{peer / in_bulk:.1f} of filterpy's")
    print(f"with its {len(REFITS)} refits: {with_refits * 1e6:.0f} us")
    print(f"singly: {singly * 1e6:.0f} us for a response and its two drivers, {singly / peer:.2f} times filterpy's")
    print(
        f"window refit: {ours * 1e3:.2f} ms, {ours / theirs:.2f} times scipy's; costs {our_cost:.2f}, {their_cost:.2f}"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
