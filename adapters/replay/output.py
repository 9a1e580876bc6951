"""Where a replay's channel_results go: the files in its folder and, if asked, InfluxDB."""

import json
from collections.abc import Callable
from pathlib import Path

from adapters.channel_result import ChannelResult
from adapters.errors import InputError
from adapters.files.results import add_results, begin_results, write_alarms
from adapters.report.page import Report
from adapters.summary import Summary

_FILES = ("predictions.csv", "batches.csv", "alarms.csv", "transitions.csv", "summary.json", "report.html")


class Output:
    """Nothing of an earlier replay is left beside this one's results."""

    def __init__(
        self, folder: Path, summary: Summary, report: bool, send: Callable[[ChannelResult], None] | None
    ) -> None:
        self.folder, self.summary, self._send = folder, summary, send
        self._report = Report(summary) if report else None
        inputs = {Path(account.name).resolve() for account in summary.accounts}
        if clash := [name for name in _FILES if (folder / name).resolve() in inputs]:
            raise InputError(f"{folder / clash[0]} is an input, and would be overwritten. Choose another --out")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name in _FILES:
                (folder / name).unlink(missing_ok=True)
            begin_results(folder)
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}. Choose another --out") from None

    def add(self, result: ChannelResult, notes: list[str]) -> None:
        channel = self.summary.add(result, notes)
        add_results(self.folder, result)
        if self._report:
            self._report.add(channel, result)
        if self._send:
            self._send(result)

    def finish(self) -> Summary:
        write_alarms(self.folder, self.summary.alarms, self.summary.changes)
        text = json.dumps(self.summary.as_json(), indent=2, ensure_ascii=False, allow_nan=False)
        (self.folder / "summary.json").write_text(f"{text}\n", "utf-8")
        if self._report:
            self._report.write(self.folder / "report.html")
        return self.summary
