"""The report of any period, from a daemon's store."""

import hashlib
from pathlib import Path

from adapters.errors import InputError
from adapters.files.account import Account
from adapters.report.page import Report
from adapters.store.reader import channel_results, load_monitor, reading
from adapters.summary import Summary


def write_report(folder: Path, start: int, end: int, path: Path) -> Summary:
    with reading(folder) as database:
        if not (monitor := load_monitor(database, folder)):
            raise InputError(f"the store in {folder} is still empty")
        summary = Summary(
            monitor.settings, notes=["`deformon export` writes the journal from which `replay` repeats it."]
        )
        report, checksum, count = Report(summary), hashlib.sha256(), 0
        for result in channel_results(database, monitor, start, end):
            report.add(summary.add(result, []), result)
            rows = result.predictions
            checksum.update(rows.times.astype("<i8").tobytes() + rows.observed.astype("<f8").tobytes())
            count += len(rows.times)
    summary.accounts.append(Account("The responses in the store", checksum.hexdigest(), "a store", count, count))
    report.write(path)
    return summary
