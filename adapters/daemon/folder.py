"""Files as a live source. How far each was read is committed after its readings, so a kill loses none."""

import logging
import time
from collections import deque
from concurrent.futures import Future
from contextlib import closing

from adapters.daemon.background import in_background
from adapters.daemon.engine import Engine
from adapters.daemon.problems import Problems
from adapters.daemon.watcher import Found, Watcher
from adapters.files.following import Place
from adapters.files.unit_faults import unit_faults
from adapters.journal.entries import Entry, trouble_entry
from adapters.site import WatchSection
from adapters.store.archive import Archive
from adapters.store.database import connect
from adapters.store.places import Places
from monitor import Series
from monitor.intake.sequencer import CLOCK_SLACK
from monitor.readings import in_stretches

log = logging.getLogger(__name__)

_AT_ONCE = 5000  # readings in a commit, about
_HANGS = 600.0  # seconds that a look may take
_RESTS = 10  # times as long as a look that found nothing took
_FILE = "file"  # the kind of its alarms


def _shown(text: str) -> str:
    """A path need not be UTF-8, and a message must."""
    return text.encode(errors="replace").decode()


def less_thinned(archive: Archive, signal: str, readings: Series) -> Series:
    """One file's readings, without those that the store has thinned away.

    If the store still has any of the file's readings from the thinned past, it once had the others too.
    """
    old, rest = readings.without_repeats().split(archive.whole_from(signal))
    return rest if len(archive.unknown(signal, old, other_values=True)) < len(old) else readings


class Folder:
    def __init__(self, engine: Engine, settings: WatchSection, problems: Problems) -> None:
        self._engine = engine
        self._every = settings.every.total_seconds()
        self._problems = problems
        self._places, self._used = Places(engine.database), set(engine.site.settings.signal_names)
        self._watcher = Watcher(
            engine.site, settings.files, {name: Place(**place) for name, place in self._places.all()}
        )
        self._look: Future[tuple[Found, deque[dict[str, Series]]]] | None = None
        self._started = self._due = 0.0
        self._units: dict[str, str] = {}  # by signal, as the files have stated them since the start

    def step(self, now: int) -> None:
        if not self._look:
            if time.monotonic() >= self._due:
                self._look, self._started = in_background(self._find), time.monotonic()
            return
        took = time.monotonic() - self._started
        is_hanging = not self._look.done() and took > _HANGS
        self._problems.note("watch", "watch: a folder does not answer, so no file is read" if is_hanging else None)
        if not self._look.done():
            return
        found, stretches = self._look.result()
        has_news = bool(found.size)
        with self._engine.transaction():
            if stretches:
                self._take(stretches.popleft(), now)
            if not stretches:
                self._close(found, now)
                rest = 0 if has_news else _RESTS * (took - 0.2)
                self._look, self._due = None, time.monotonic() + max(self._every, rest)

    def _find(self) -> tuple[Found, deque[dict[str, Series]]]:
        """All files' readings in order of time, less those that the store has, or has thinned away.

        Other values at those times follow, since a logger's clock may have been set back. Of several at one time,
        the lowest and the highest do, which are all that a limit needs.
        """
        found, new, lowest, highest = self._watcher.look(), {}, {}, {}
        if not found.size:
            return found, deque()
        with closing(connect(self._engine.site.site.state_dir, write=False)) as database:
            archive = Archive(database)
            for name, parts in found.readings.items():
                readings = Series.join([less_thinned(archive, name, part) for part in parts])
                firsts = readings.without_repeats()
                new[name] = archive.unknown(name, firsts, other_values=name in self._used)
                others = Series.join([readings.unlike(firsts), *found.other_values.get(name, ())])
                if others and name in self._used:
                    rising = others[others.values.argsort()]
                    rising = rising[rising.times >= archive.whole_from(name)]
                    lowest[name], highest[name] = rising.without_repeats(), rising[::-1].without_repeats()
        most = _AT_ONCE // max(len(self._used & new.keys()), 1) + 1
        return found, deque(stretch for signals in (new, lowest, highest) for stretch in in_stretches(signals, most))

    def _take(self, readings: dict[str, Series], now: int) -> None:
        spare = {
            name: series.split(now + CLOCK_SLACK)[0] for name, series in readings.items() if name not in self._used
        }
        self._engine.keep_spare(spare)
        if rows := [(name, *row) for name in self._used & readings.keys() for row in readings[name].pairs()]:
            self._engine.record(Entry("readings", now), rows)

    def _close(self, found: Found, now: int) -> None:
        engine = self._engine
        for name, place in found.places.items():
            self._places.put(name, vars(place) if place else None)
        for name, reasons, count in found.set_aside:
            log.warning("%s: set aside %d row(s): %s", name, count, reasons)
            engine.notes.count({"rows_set_aside": count})
            engine.notes.set_aside(now, [(name, f"{count} row(s): {reasons}", b"")])
        self._note_troubles(found, now)

    def _note_troubles(self, found: Found, now: int) -> None:
        engine = self._engine
        standing = engine.monitor.troubles(_FILE)
        texts: dict[str, str | None] = dict.fromkeys(standing.keys() - set(map(_shown, self._watcher.doubted)))
        for path, cause in found.faults.items():
            texts[_shown(path)] = cause and f"{_shown(cause).rstrip('.')}. Its readings are not judged."
        self._units |= found.units
        for signal, fault in unit_faults(engine.site.settings, self._units, "A watched file").items():
            texts[f"{signal}'s unit"] = f"{fault}."
        for name, text in texts.items():
            if text != standing.get(name):
                engine.record(trouble_entry(now, _FILE, name, text))
