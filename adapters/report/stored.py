"""The report of any period, from a daemon's store."""

import hashlib

import numpy as np

from adapters.errors import InputError
from adapters.files.account import Account
from adapters.report.page import Report
from adapters.site import Site
from adapters.store.database import reading
from adapters.store.reader import channel_results, load_monitor
from adapters.store.results import Results
from adapters.summary.period import AskedPeriod, Period, last_news
from adapters.summary.site import Summary
from monitor.times import NEVER


def stored_report(site: Site, asked: AskedPeriod) -> Report:
    with reading(folder := site.site.state_dir) as database:
        if not (monitor := load_monitor(database, folder)):
            raise InputError(f"the store in {folder} is still empty")
        first, last = Results(database).predictions.span
        period = Period.of(asked, first, last_news(last, monitor.alarms()), site.site.zone)
        notes = ["`deformon export` writes the journal from which `replay` repeats it."]
        summary = Summary(monitor.settings, period, notes=notes)
        report, checksum, count = Report(summary, plan=site.plan), hashlib.sha256(), 0
        start, before = (-NEVER, -NEVER) if asked.start is None else (period.start, period.before)
        for result in channel_results(database, monitor, before, NEVER if asked.end is None else asked.end):
            report.add(summary.add(result, [], start), result)
            rows = result.predictions[np.flatnonzero(result.predictions.times >= start)]
            checksum.update(rows.times.astype("<i8").tobytes() + rows.observed.astype("<f8").tobytes())
            count += len(rows.times)
    summary.accounts.append(Account("The responses in the store", checksum.hexdigest(), "a store", count, count))
    return report
