"""A sensor that has fallen silent: by the times of its readings in a replay, and by their arrival on a clock."""

from dataclasses import dataclass, field

from monitor.sensors.cadence import SHORTEST_SILENCE, Cadence
from monitor.sensors.value_check import Inspection
from monitor.sensors.verdicts import Check, SensorFault
from monitor.settings import SignalSettings
from monitor.times import DAY, MINUTE, nanoseconds, spoken, spoken_duration

_NEVER_HEARD = DAY  # the wait for a sensor whose cadence is not known
_ONE_UPLOAD = MINUTE  # arrivals within this count as one


def _patience(settings: SignalSettings, usual: int | None) -> int | None:
    return usual if settings.silent_after is None else nanoseconds(settings.silent_after)


@dataclass
class SilenceCheck(Check):
    readings: Cadence = field(default_factory=Cadence)
    arrivals: Cadence = field(default_factory=Cadence)
    heard: int | None = None  # by the clock, the latest arrival of a usable reading
    misdated: int = -1  # and of one that was late or had an impossible time
    delay: int = 0  # from the latest reading's own time to its arrival
    awaited_from: int | None = None  # `heard`, put off by the time since in which nobody listened
    allowed: int = 0  # a silence that its habit of reporting on change explains

    def take(self, sensor: Inspection, time: int) -> None:
        """A reading ends any silence, and may show that there has been one."""
        cadence = self.readings
        if self.failed or sensor.settings.silent_after or time - (cadence.last or time) > cadence.interval:
            sensor.found += self.by_readings(sensor.settings, time) + self._end("silent", time)
        cadence.note(time)

    def by_readings(self, settings: SignalSettings, time: int) -> list[SensorFault]:
        """Other signals have been read up to `time`."""
        if (last := self.readings.last) is None or time <= last:
            return []
        usual = self.readings.patience
        patience = _patience(settings, usual and max(usual, self.allowed))
        if patience is None or time <= last + patience:
            return []
        return self._silent(last + patience, last, f"no reading since {spoken(last)}")

    def hear(self, now: int, newest: int | None) -> None:
        """Readings have arrived, and `newest` is the latest of their times that is possible."""
        if newest is None or newest <= (self.readings.last or 0):
            self.misdated = now
            return
        if self.arrivals.last is None or now - self.arrivals.last >= _ONE_UPLOAD:
            self.arrivals.note(now)
        self.heard, self.awaited_from, self.delay = now, now, now - newest

    def is_just_heard(self, settings: SignalSettings, now: int) -> bool:
        """Whether it was heard so lately that no cadence could make it silent. That spares a tick most of its work."""
        return settings.silent_after is None and now - (self.heard or 0) <= SHORTEST_SILENCE

    def by_clock(self, settings: SignalSettings, now: int, listening_since: int) -> list[SensorFault]:
        """Judged on when readings arrived, since a logger may upload in bursts, or last year."""
        usual = max(self.readings.patience or 0, self.arrivals.patience or 0, self.allowed) or _NEVER_HEARD
        patience = _patience(settings, usual) or 0
        is_catching_up = now <= listening_since + min(patience, SHORTEST_SILENCE)  # on what was queued meanwhile
        if is_catching_up or now <= (self.awaited_from or listening_since) + patience:
            return []
        last = self.heard or self.readings.last
        text = f"no reading has arrived since {spoken(last)}" if last else "no reading has arrived yet"
        if self.misdated > max(self.heard or 0, listening_since - 1):
            text += " but ones dated in the past or the future, so check the logger's and the gateway's clocks"
        return self._silent(now, last or listening_since, text)

    def resume(self, now: int, unlistened: int) -> None:
        """Silence adds up over restarts. Nothing can have arrived later than now."""
        self.awaited_from = min((self.awaited_from or now) + unlistened, now)
        if self.arrivals.last is not None:
            self.arrivals.last = min(self.arrivals.last, now)
        self.misdated = min(self.misdated, now)
        if self.heard is not None:
            self.heard = min(self.heard, now)

    @property
    def upload_wait(self) -> int:
        """How long its readings may take to come, if they come in bursts and it has not fallen silent."""
        in_bursts = self.arrivals.interval > 2 * max(self.readings.interval, _ONE_UPLOAD)
        return self.arrivals.interval * 5 // 4 if in_bursts and not self.failed else 0

    def _silent(self, time: int, onset: int, text: str) -> list[SensorFault]:
        interval = self.readings.interval
        usual = f"; it usually reports every {spoken_duration(interval)}" if interval else ""
        return self._begin(SensorFault(time, "silent", onset, f"is silent: {text}{usual}"))
