"""What `inspect` says of a campaign."""

from typing import Any

import numpy as np

from adapters.files.account import Signal
from adapters.files.campaign import Campaign
from monitor.times import SECOND, iso, spoken_duration

_GAP = 5  # usual steps


def _facts(signal: Signal) -> dict[str, Any]:
    times, values = signal.readings.times, signal.readings.values
    facts: dict[str, Any] = {"count": len(times), **dict.fromkeys(("first", "last", "min", "max"))}
    if len(times):
        facts |= {"first": iso(int(times[0])), "last": iso(int(times[-1])), "min": values.min(), "max": values.max()}
    steps = np.diff(times)
    is_even = len(steps) and steps.min() == steps.max()
    step = float(steps[0] if is_even else np.median(steps)) if len(steps) else 0.0
    gaps = np.flatnonzero(steps > _GAP * step)
    longest = gaps[np.argsort(-steps[gaps])[:5]].tolist()
    return facts | {
        "unit": signal.unit or None,
        "step_seconds": step / SECOND or None,
        "gaps": len(gaps),
        "longest_gaps": [{"from": iso(int(times[i])), "seconds": float(steps[i] / SECOND)} for i in longest],
        **signal.counts,
    }


def as_json(campaign: Campaign) -> dict[str, Any]:
    signals = {name: _facts(signal) for name, signal in campaign.signals.one_at_a_time()}
    return {"signals": signals, "files": [account.as_json() for account in campaign.accounts]}


def as_text(campaign: Campaign) -> str:
    lines = []
    for account in campaign.accounts:
        first, *rest = account.as_text()
        lines += [first, f"  Read as {account.form}.", *(f"  {layout}" for layout in account.layouts), *rest]
    for name, signal in campaign.signals.one_at_a_time():
        facts = _facts(signal)
        lines += ["", name]
        if facts["count"]:
            every = f", every {spoken_duration(facts['step_seconds'] * SECOND)}" if facts["step_seconds"] else ""
            lines.append(f"  {facts['count']:,} readings, {facts['first']} to {facts['last']}{every}")
            lines.append(f"  from {facts['min']:.10g} to {facts['max']:.10g} {signal.unit or '(no unit stated)'}")
        for gap in facts["longest_gaps"][:1]:
            lines.append(
                f"  gaps: {facts['gaps']}, the longest {spoken_duration(gap['seconds'] * SECOND)} from {gap['from']}"
            )
        if signal.faults or not facts["count"]:
            lines.append(f"  {signal.faults or 'no readings'}")
    return "\n".join(lines)
