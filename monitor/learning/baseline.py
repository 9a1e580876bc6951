"""The pure job that fits a model to a channel's history: first to its baseline, and again as the history grows."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats, Ints, no_floats, no_ints
from monitor.errors import FAILURES
from monitor.learning.fitted import BaselineError, Fitted, Rehearsed, Shift
from monitor.learning.history import RUN, History
from monitor.learning.regression import Regression
from monitor.learning.rehearsal import Rehearsal
from monitor.learning.selection import Selection
from monitor.learning.setup import Setup, Since
from monitor.learning.significance import pruned
from monitor.learning.start import Start
from monitor.learning.terms import TREND, Term
from monitor.model.calendar import Calendar
from monitor.model.features import Feature
from monitor.model.hinges import Hinges
from monitor.model.model import LEVEL, Model
from monitor.settings import ChannelSettings
from monitor.times import ALL_SEASONS, DAY, spoken

FEWEST_READINGS = 30
_SAMPLE_ROWS = 100
_FORGOTTEN = 0.01  # a smaller share of a lag that lies before the record no longer matters
_REMEMBERED = 0.5  # of the last rehearsal's errors: one that went well may have been lucky


@dataclass(frozen=True)
class FitJob:
    """Pure and self-contained: the caller may run it on another thread or machine. A refit has `since`."""

    settings: ChannelSettings
    history: History
    since: Since | None = None

    def run(self) -> Fitted | BaselineError:
        try:
            _check(self.settings, self.history)
            return _fit(Setup(self.settings, self.history, self.since))
        except BaselineError as error:
            return error
        except np.linalg.LinAlgError:
            return BaselineError("the baseline's readings are too degenerate to fit; learn on another period")
        except FAILURES as error:
            return BaselineError(f"the fit failed, which is a fault of deformon's ({error!r})")


def _fit(setup: Setup) -> Fitted:
    history, since, options, spread = setup.history, setup.since, setup.settings.model, setup.spread
    search = Selection(setup.record, options, is_baseline=not since)
    driver_of_input = np.array([setup.settings.drivers.index(name.driver) for name in setup.names], int)
    fixed_units = options.hidden_units is not None or not options.linear_path
    fit, tests = pruned(search.choose(setup.terms), driver_of_input, fixed_units)
    fit = search.settle(fit)
    rehearsed = _believed(Rehearsal.of(fit).in_units(spread, setup.step), since)
    if any(term.role == "doubt" for term in fit.terms):
        fit = fit.with_terms([term for term in fit.terms if term.role != "doubt"])
    model, rows = _model(setup, fit, search), np.flatnonzero(setup.usable)[search.kept]
    start, residuals = Start(model, fit), fit.residuals(fit.weights)
    sample = np.unique(np.linspace(0, len(residuals) - 1, _SAMPLE_ROWS).astype(int))
    kinds, onsets = (since.kinds, (since.onsets - setup.origin) / DAY) if since else (no_ints(), no_floats())
    trend = fit.size_of(TREND) if TREND in fit.terms else None
    fitted = Fitted(
        model,
        start.estimate(),
        start.evidence(kinds, onsets),
        first=int(history.times[0]),
        last=setup.origin,
        readings=history.seen,
        driver_intervals=np.array(history.driver_intervals, np.int64),
        outliers=int(np.sum(~search.kept)) * history.stride,
        resolution=_resolution(history.values),
        error=float(np.sqrt(np.mean(residuals**2)) * spread),
        rehearsed=rehearsed,
        trend=(trend[0] * spread, trend[1] * spread) if trend else None,
        shifts=_shifts(setup, fit, search.found_steps),
        tests=tests,
        largest_jump=_largest_jump(residuals, history.numbers[rows]),
        sample_z=fit.record.z[sample],
        sample_targets=(fit.record.targets - fit.columns @ fit.weights[fit.network.size :])[sample],
        plain=setup.plain_regression(rows),
    )
    if not since:
        return fitted
    old = since.fitted
    return replace(fitted, last=old.last, readings=old.readings, outliers=old.outliers, shifts=old.shifts)


def _believed(rehearsed: Rehearsed, since: Since | None) -> Rehearsed:
    """A departure's own terms flatter the rehearsal, and its misfit harms it. Neither may move what an alarm takes."""
    if not (since and (earlier := since.fitted.rehearsed)):
        return rehearsed
    if not since.stretches or since.stretches[-1].ended != "no":
        return rehearsed.at_least(earlier, _REMEMBERED)
    return earlier if since.stretches[-1].is_alarmed else rehearsed.at_least(earlier, 1.0)


def _model(setup: Setup, fit: Regression, search: Selection) -> Model:
    record, z, roles = fit.record, search.whole.z, [term.role for term in fit.terms]
    slopes = fit.network.slopes(fit.weights[: fit.network.size], z)
    creep_spans = record.calendar.creep_spans if "creep" in roles else ()
    is_cold = record.cold * np.exp(-setup.length / np.maximum(record.lags, setup.step)) > _FORGOTTEN
    cold_lags = {term.fading for term in fit.terms if term.role == "cold start"} & set(record.lags[is_cold])
    return Model(
        setup.origin,
        setup.step,
        setup.names,
        setup.means,
        setup.spreads,
        setup.centre,
        setup.spread,
        fit.network,
        exposure=(slopes.T @ slopes) * (z.T @ z) / len(z) ** 2,
        hinges=Hinges.around(z, setup.names, setup.length > ALL_SEASONS),
        calendar=Calendar(roles.count("season") // 2, creep_spans, -setup.length, tuple(sorted(cold_lags))),
        noise=fit.noise,
        scatter=search.scatter,
        cold=record.cold * is_cold,
    )


def _shifts(setup: Setup, fit: Regression, found: list[Term]) -> list[Shift]:
    shifts = []
    for term in sorted(
        (term for term in fit.terms if term.role == "shift" and term.kind == LEVEL), key=lambda term: term.end
    ):
        before, error = fit.size_of(term)
        time = setup.origin + round(term.end * DAY)
        shifts.append(Shift(time, -before * setup.spread, error * setup.spread, term not in found, term.rise))
    return shifts


def _check(settings: ChannelSettings, history: History) -> None:
    if history.away:
        raise BaselineError("the older rows of its history were handed over, and not taken back")
    if history.seen < FEWEST_READINGS:
        period = f" ({spoken(history.times[0])} to {spoken(history.times[-1])})" if history.seen else ""
        raise BaselineError(
            f'the baseline is too short: it holds {history.seen} readings of "{settings.response}" with all '
            f"drivers present{period}, and needs at least {FEWEST_READINGS}. Learn for longer"
        )
    for driver in settings.drivers:
        if not np.ptp(values := history.columns([Feature(driver, 0.0)])):
            raise BaselineError(
                f'the driver "{driver}" is constant ({values[0, 0]:g}) throughout the '
                "baseline, so its effect cannot be learned. Leave it out, or learn on a period in which it varies"
            )
    if not np.ptp(history.values):
        raise BaselineError(
            f'"{settings.response}" is constant ({history.values[0]:g}) throughout the baseline. Check the sensor'
        )


def _resolution(values: Floats) -> float:
    changes = np.abs(np.diff(values))
    return float(np.quantile(changes[changes > 0], 0.25)) if np.mean(changes == 0) > 0.5 else 0.0


def _largest_jump(residuals: Floats, numbers: Ints) -> float:
    """From one reading to the median of the next three, where thinning has left them together."""
    after = np.median(np.lib.stride_tricks.sliding_window_view(residuals[1:], 3), axis=1)
    together = numbers[3:] - numbers[:-3] <= RUN
    return float(np.abs(after - residuals[:-3])[together].max(initial=0))
