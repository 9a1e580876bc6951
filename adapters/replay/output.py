"""Where a replay's results go: the files in its folder and, if asked, InfluxDB."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from adapters.errors import InputError
from adapters.replay.tables import add_results, begin_results, write_alarms
from adapters.site import PlanSection
from adapters.summary.channel_result import ChannelResult
from adapters.summary.plain import as_json
from adapters.summary.site import Summary
from monitor import Event

Send = Callable[[Iterable[Event]], None]

_FILES = ("predictions.csv", "batches.csv", "alarms.csv", "transitions.csv", "summary.json", "report.html")


class Output:
    """Nothing of an earlier replay is left beside this one's results."""

    def __init__(
        self,
        folder: Path,
        summary: Summary,
        report: bool,
        send: Send | None,
        index: str | None = None,
        plan: PlanSection | None = None,
    ) -> None:
        self.folder, self.summary, self._send = folder, summary, send
        self._report, self._drivers = None, summary.settings.driver_names
        if report:
            from adapters.report.page import Report

            self._report = Report(summary, index, plan)
        inputs = {Path(account.name).resolve() for account in summary.accounts}
        if clash := [name for name in _FILES if (folder / name).resolve() in inputs]:
            raise InputError(f"{folder / clash[0]} is an input, and would be overwritten. Choose another --out")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name in _FILES:
                (folder / name).unlink(missing_ok=True)
            begin_results(folder, self._drivers)
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}. Choose another --out") from None

    def add(self, result: ChannelResult, notes: list[str]) -> None:
        channel = self.summary.add(result, notes)
        add_results(self.folder, result, self._drivers)
        if self._report:
            self._report.add(channel, result)
        if self._send:
            self._send([result.predictions, *result.drivers, *result.batches])

    def finish(self, as_told: bool = False) -> Summary:
        """Unless the alarms are `as_told` by one monitor, their incidents are worked out here, across all tasks."""
        if not as_told:
            self.summary.gather_incidents()
        if self._send:
            self._send(self.summary.changes)
        write_alarms(self.folder, self.summary.alarms, self.summary.changes)
        text = json.dumps(as_json(self.summary), indent=2, ensure_ascii=False, allow_nan=False)
        (self.folder / "summary.json").write_text(f"{text}\n", "utf-8")
        if self._report:
            self._report.write(self.folder / "report.html")
        return self.summary
