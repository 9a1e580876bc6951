"""Judging the past again, a part at a time, on another thread. The live monitor goes on meanwhile."""

import logging
import time
from collections import defaultdict
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from adapters.daemon.background import in_background, settle
from adapters.daemon.engine import Engine
from adapters.journal.entries import Entry, trouble_entry
from adapters.journal.revised import as_body
from adapters.store.archive import Archive
from adapters.store.database import connect
from adapters.store.histories import Histories
from adapters.store.results import Results
from adapters.store.revisions import RevisionRequest, Revisions
from adapters.store.versions import Versions
from monitor import Action, DriverReadings, Series
from monitor.alarms.reconciling import RevisionContext, at_their_gravest
from monitor.errors import FAILURES, RefusedError
from monitor.figures import listed
from monitor.revising.merge import Scope
from monitor.revising.revision import Revision, RevisionInputs
from monitor.times import DAY, NEVER, spoken, to_datetime

log = logging.getLogger(__name__)

REVISER = "deformon"  # who signs its notes in the ledger
_DISPUTED = "disputed"  # the fact of the alarms that stood at a refusal. The archive is no witness against them
_REFUSED = "refused"  # the fact of the corrections that revisions leave out, until a new baseline is chosen
_SETTLING, _LONGEST_SETTLING = 2.0, 60.0  # seconds without a further late reading; or in all
_MEMORY, _TO_DOUBLE, _LONGEST_REST = 86400.0, 3, 3600.0  # a part's rest doubles with each so many revisions in a day
_RECENT = 7 * DAY  # a checkpoint is left this long before the end


class Outcome(NamedTuple):
    revision: Revision
    checkpoints: dict[int, list[Any]]  # the states to keep, by their times
    is_faithful: bool  # see `RevisionContext`


@dataclass
class Job:
    """Self-contained: it reads the store on a connection of its own, and touches nothing of the live monitor."""

    part: str
    wanted: RevisionRequest
    inputs: RevisionInputs
    folder: Path
    whole_from: int
    end: int  # about that of its readings

    @property
    def names(self) -> list[str]:
        """All under which it may have been asked for."""
        return [self.part, *self.inputs.settings.watched]

    def run(self) -> Outcome:
        """The next late reading is likely to follow one of the checkpoints."""
        since, settings, checkpoints = self.wanted.since, self.inputs.settings, {}
        with closing(connect(self.folder, write=False)) as database:
            database.execute("BEGIN")
            revisions = Revisions(database)
            starts = [start for start in revisions.starts(self.part, settings, self.whole_from) if start.time < since]
            start = revisions.restore(starts[-1], settings) if starts else None
            is_faithful = bool(start) or (self.whole_from == -NEVER and Versions(database).has_one_method)
            database.execute("COMMIT")
            revision = Revision(self.inputs, start, since)
            for stop in (*sorted({since, max(since, self.end - _RECENT)}), NEVER):
                for readings in Archive(database).stretches(revision.needs(min(stop, self.inputs.waiting))):
                    revision.take(readings)
                if stop < NEVER and (reached := revision.reached) is not None:
                    checkpoints[reached] = revision.save()
        return Outcome(revision, checkpoints, is_faithful)


class Reviser:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._running: tuple[Job, Future[Outcome]] | None = None
        self._ended: dict[str, list[float]] = defaultdict(list)  # by part: its latest revisions for late readings
        self._waiting_since: dict[str, float] = {}

    def step(self, is_patient: bool = True) -> set[str]:
        """Returns the names of the channels and groups that have just been replaced."""
        if self._running and self._running[1].done():
            finished, self._running = self._running, None
            return self._conclude(*finished)
        if not self._running and (job := self._next(is_patient)):
            self._running = job, in_background(job.run)
        return set()

    def run_all(self) -> None:
        """Run every waiting revision on this thread, as a command does while no daemon runs."""
        if self._running:
            wait([self._running[1]])
            self.step()
        while job := self._next(is_patient=False):
            self._conclude(job, settle(Future[Outcome](), job.run))

    def _next(self, is_patient: bool) -> Job | None:
        engine = self._engine
        for part, wanted in engine.past.wanted().items():
            if not is_patient or wanted.causes != {"late"} or self._is_ripe(part):
                engine.past.take_up(part)
                self._waiting_since.pop(part, None)
                self._take_up_refused(part, wanted)
                inputs, folder = self._inputs(part), engine.site.site.state_dir
                return Job(part, wanted, inputs, folder, engine.past.whole_from(part), engine.monitor.latest or 0)
        return None

    @property
    def _refused(self) -> list[Action]:
        return [Action.model_validate_json(text) for text in self._engine.notes.fact(_REFUSED) or ()]

    def _keep_refused(self, actions: list[Action]) -> None:
        self._engine.notes.state(_REFUSED, [action.model_dump_json() for action in actions])

    def _inputs(self, part: str) -> RevisionInputs:
        return self._engine.monitor.revision_inputs(part).without(self._refused)

    def _take_up_refused(self, part: str, wanted: RevisionRequest) -> None:
        """With a new baseline they are tried once more."""
        periods, refused = self._engine.monitor.revision_inputs(part).periods, self._refused
        again = [action for action in periods if action in refused]
        if again and any(action.kind == "relearn" and action not in refused for action in _called_for(periods, wanted)):
            self._keep_refused([action for action in refused if action not in again])
            wanted.since = min(wanted.since, *(action.first for action in again))

    def _is_ripe(self, part: str) -> bool:
        """Whether to revise for late readings now: they have paused or waited long, and the part has had its rest.

        That rest grows, so a logger that is always out of order is served ever more rarely.
        """
        now = time.monotonic()
        ended = self._ended[part] = [ended for ended in self._ended[part] if now - ended < _MEMORY]
        if ended and now - ended[-1] < min(2 ** (len(ended) / _TO_DOUBLE), _LONGEST_REST):
            return False
        has_settled = now - self._engine.past.changed.get(part, -_SETTLING) >= _SETTLING
        return has_settled or now - self._waiting_since.setdefault(part, now) >= _LONGEST_SETTLING

    def _conclude(self, job: Job, result: Future[Outcome]) -> set[str]:
        engine, now, fault = self._engine, time.time_ns(), None
        self._ended[job.part].append(time.monotonic())
        with engine.transaction():
            try:
                revision, checkpoints, is_faithful = result.result()
                body, drivers = self._outcome(job, revision, is_faithful)
            except RefusedError as objection:
                self._refuse(job, str(objection), now)
                return set()
            except FAILURES as error:
                log.exception("%s could not be judged again", job.part)
                fault = f"its past could not be judged again, by a fault of deformon's ({error!r})."
            else:
                engine.record(Entry("revision", now, body))
                engine.outlet.publish(drivers, is_past=True)
            if fault or job.part in engine.monitor.troubles("history"):
                engine.record(trouble_entry(now, "history", job.part, fault))
            engine.past.revisions.answer(job.names, job.wanted.through, engine.last_entry)
            if fault:
                return set()
            further = engine.past.wanted().get(job.part)
            for reached, state in checkpoints.items():
                if not further or reached < further.since:
                    engine.past.revisions.keep(job.part, engine.last_entry, reached, state)
        if body["predictions"]:
            log.info("%s was judged again from %s", job.part, spoken(min(body["superseded"].values())))
        return set(revision.pipeline.judged)

    def _refuse(self, job: Job, objection: str, now: int) -> None:
        """The live monitor goes on as it is, and the ledger says why, once. No later revision fails for that cause."""
        engine, wanted, ledger = self._engine, job.wanted, Results(self._engine.database).ledger()
        engine.past.revisions.give_up(job.names, wanted.through)
        standing = {alarm.id for alarm in engine.monitor.alarms()}
        engine.notes.state(_DISPUTED, sorted(standing & {*(engine.notes.fact(_DISPUTED) or ()), *self._alarms_of(job)}))
        done = [entry.action for entry in ledger if entry.action.due <= job.end]
        if decided := [action for action in _called_for(job.inputs.periods, wanted) if action not in done]:
            self._keep_refused([*self._refused, *decided])
            engine.past.ask_again(wanted)
        elif "late" in wanted.causes:
            fault = f"its late readings from {spoken(max(wanted.since, 0))} on are kept, but not judged: {objection}."
            engine.record(trouble_entry(now, "history", job.part, fault))
        causes = [f"the {action.kind} by {action.by} ({action.reason[:200]})" for action in decided[:3]] or [
            "the changed past"
        ]
        text = f"{listed(causes)} is on record, but the model and its results stay as they were: {objection}."
        if all(entry.action.reason != text for entry in ledger):
            note = Action(kind="note", target=job.part, time=to_datetime(now), by=REVISER, reason=text[:1000])
            engine.record(Entry("action", now, note.model_dump(mode="json")))

    def _alarms_of(self, job: Job) -> list[str]:
        alarms, names = self._engine.monitor.alarms(), job.inputs.settings.watched
        return [alarm.id for alarm in alarms if alarm.channel in names and alarm.category == "movement"]

    def _outcome(self, job: Job, revision: Revision, is_faithful: bool) -> tuple[dict[str, Any], list[DriverReadings]]:
        """Catch up with the live monitor. Returns the body of the revision's entry, and its drivers' readings."""
        engine, wanted, results = self._engine, job.wanted, Results(self._engine.database)
        monitor, archive = engine.monitor, engine.past.archive
        revision.follow(inputs := self._inputs(job.part))
        for readings in archive.stretches(revision.needs(inputs.waiting)):
            revision.take(readings)
        rest: dict[str, Series] = {name: archive.between(name, *span) for name, span in revision.needs().items()}
        scope, is_late = Scope(wanted.names, self._own_signals(job)), "late" in wanted.causes
        calls_from = min(map(results.predictions.first_time, wanted.names)) if is_late else NEVER
        latest = min(monitor.latest or 0, monitor.clock or NEVER)  # it may have had readings of a clock that ran ahead
        now = max(latest, revision.reached or 0)
        corrected = [(action.first, action.last) for action in inputs.periods]
        is_faithful &= not {*self._alarms_of(job)} & {*(engine.notes.fact(_DISPUTED) or ())}
        context = RevisionContext(
            now, wanted.since, wanted.until, wanted.causes, calls_from, job.whole_from, corrected, is_faithful
        )
        past = at_their_gravest(results.changes_of(inputs.settings.watched))
        kept = Histories(engine.database)
        histories = {name: kept.whole(name, monitor.histories[name]) for name in revision.replacing(scope)}
        state, told = monitor.conclude(revision, rest, scope, past, results.ledger(), context, histories)
        events = revision.results(scope.names)
        void_from = revision.complete_from if context.is_corrected else NEVER
        body = as_body(scope, state, [*events, *told], void_from)
        return body, [event for event in events if isinstance(event, DriverReadings)]

    def _own_signals(self, job: Job) -> set[str]:
        """Those that no other channel relies on as they are."""
        past, settings = self._engine.past, job.inputs.settings
        renewed = job.wanted.names.union(*(of_a_part.names for of_a_part in past.wanted().values()))
        signals = {*settings.driver_names, *settings.input_names, *settings.recipes}
        return {name for name in signals if renewed.issuperset(self._engine.monitor.users_of(name))}


def _called_for(periods: list[Action], wanted: RevisionRequest) -> list[Action]:
    """Those decisions that may have asked for the revision."""
    return [
        action for action in periods if "correction" in wanted.causes and wanted.since <= action.first <= wanted.until
    ]
