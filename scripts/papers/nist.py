"""NIST's 27 nonlinear regressions from both starts: the digits that our LM and scipy's get right."""

import re

import numpy as np
from numpy import arctan, cos, exp, pi, sin
from scipy.optimize import least_squares

from monitor.learning.damping import RULES
from monitor.learning.levenberg import Problem, minimise

CERTIFIED_DIGITS, MOST_STEPS = 11, 20_000


def _rational(b, x):
    degree = len(b) // 2
    return np.polyval(b[degree::-1], x) / (1 + x * np.polyval(b[:degree:-1], x))


def _enso(b, x):
    waves = ((b[1], b[2], 12), (b[4], b[5], b[3]), (b[7], b[8], b[6]))
    return b[0] + sum(c * cos(2 * pi * x / period) + s * sin(2 * pi * x / period) for c, s, period in waves)


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut1 Chwirut2": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": _enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1 Gauss2 Gauss3": lambda b, x: (
        b[0] * exp(-b[1] * x) + sum(b[i] * exp(-(((x - b[i + 1]) / b[i + 2]) ** 2)) for i in (2, 5))
    ),
    "Hahn1 Kirby2 Thurber": _rational,
    "Lanczos1 Lanczos2 Lanczos3": lambda b, x: sum(b[i] * exp(-b[i + 1] * x) for i in (0, 2, 4)),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
}


def load(path, model):
    """The problem, with its Jacobian by complex steps; the two starts; and the certified values."""
    text = path.read_text()
    *starts, certified = np.array(re.findall(r"^\s*b\d+\s*=\s*(\S+)\s+(\S+)\s+(\S+)", text, re.M), float).T
    y, *x = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:]).T
    y = np.log(y) if path.stem == "Nelson" else y

    def jacobian(b):
        return np.column_stack([model(b + 1e-100j * unit, *x).imag * 1e100 for unit in np.eye(len(b))])

    return Problem(lambda b: model(b, *x) - y, jacobian), starts, certified


def digits(found, certified):
    """Of the parameter that is furthest out."""
    return float(np.clip(-np.log10(np.abs(found / certified - 1).max() + 1e-16), 0, CERTIFIED_DIGITS))


def solve(data):
    """For each problem, (starts, solvers): our two rules, then scipy's MINPACK."""
    tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": MOST_STEPS, "method": "lm", "x_scale": "jac"}
    results = {}
    for name, model in sorted((name, model) for names, model in MODELS.items() for name in names.split()):
        problem, starts, certified = load(data / "nist" / f"{name}.dat", model)
        with np.errstate(all="ignore"):
            found = [
                [minimise(problem, start, rule, steps=MOST_STEPS, scaled=True).weights for rule in RULES.values()]
                + [least_squares(problem.residuals, start, problem.jacobian, **tight).x]
                for start in starts
            ]
        results[name] = np.array([[digits(value, certified) for value in row] for row in found])
    return results


def run(data):
    results = solve(data)
    yield "| Problem | Ours, MATLAB's rule | Ours, Fletcher's | scipy |\n|---|---|---|---|"
    for name, result in results.items():
        yield f"| {name} | {' | '.join(f'{first:.1f}, {second:.1f}' for first, second in result.T)} |"
    counts = (np.concatenate(list(results.values())) >= 4).sum(axis=0)
    yield f"| **Runs of {2 * len(results)} with four digits** | {' | '.join(f'**{count}**' for count in counts)} |"
