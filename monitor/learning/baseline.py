"""The pure job that fits a model to a channel's history: first to its baseline, and again as the history grows."""

from dataclasses import dataclass

import numpy as np

from monitor.errors import FAILURES
from monitor.learning.fitted import BaselineError, Fitted
from monitor.learning.history import History
from monitor.learning.record import Record
from monitor.learning.selection import Selection
from monitor.learning.settling import HealthyModelFit
from monitor.learning.training import Training
from monitor.settings import ChannelSettings
from monitor.times import spoken

FEWEST_READINGS = 8


@dataclass(frozen=True)
class FitJob:
    """Pure and self-contained: the caller may run it on another thread or machine. A refit has `since`."""

    settings: ChannelSettings
    history: History
    since: Fitted | None = None

    def run(self) -> Fitted | BaselineError:
        try:
            _check(self.settings, self.history)
            return _fit(self)
        except BaselineError as error:
            return error
        except np.linalg.LinAlgError:
            return BaselineError("the baseline's readings are too degenerate to fit; learn on another period")
        except FAILURES as error:
            return BaselineError(f"the fit failed, which is a fault of deformon's ({error!r})")


def _fit(job: FitJob) -> Fitted:
    """A step in the baseline spoils the fit that finds it, so that is made again without the step."""
    if job.since:
        return _settling(job, [shift.time for shift in job.since.healthy.baseline.shifts]).fitted()
    first = _settling(job, [])
    if steps := first.suspected_steps():
        again = _settling(job, steps).fitted()
        if any(not shift.declared for shift in again.healthy.baseline.shifts):
            return again
    return first.fitted()


def _settling(job: FitJob, steps: list[int]) -> HealthyModelFit:
    record = Record(job.settings, job.history, job.since, steps)
    selected = Selection(record, job.settings.model).selected()
    reversible = Training(record, selected).reversible(job.settings.drivers)
    return HealthyModelFit(job.settings.model, job.history, record, reversible, job.since)


def _check(settings: ChannelSettings, history: History) -> None:
    if history.away:
        raise BaselineError("the older rows of its history were handed over, and not taken back")
    if history.seen < FEWEST_READINGS:
        period = f" ({spoken(history.times[0])} to {spoken(history.times[-1])})" if history.seen else ""
        raise BaselineError(
            f'the baseline is too short: it holds {history.seen} readings of "{settings.response}" with all '
            f"drivers present{period}, and needs at least {FEWEST_READINGS}. Learn for longer"
        )
    if not np.ptp(history.values):
        raise BaselineError(
            f'"{settings.response}" is constant ({history.values[0]:g}) throughout the baseline. Check the sensor'
        )
