"""A summary as plain data, for `summary.json`."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from adapters.summary.channel import ChannelSummary
from adapters.summary.incident import Incident
from adapters.summary.review import Reading, Review
from adapters.summary.shapes import PointSummary, ProfileSummary
from adapters.summary.site import Summary
from adapters.summary.verdict import Verdict
from monitor.site.incidents import by_incident
from monitor.times import DAY, iso

FORMAT = 1


def as_json(summary: Summary) -> dict[str, Any]:
    reasons = {reason for account in summary.accounts for reason in account.set_aside}
    return {
        "format": FORMAT,
        "version": version("deformon"),
        "site": summary.settings.site,
        "verdict": " ".join(Verdict.of(summary).lines),
        "rows": {
            "read": sum(account.rows for account in summary.accounts),
            "used": sum(account.used for account in summary.accounts),
            "set_aside": sum(account.set_aside.total for account in summary.accounts),
            "reasons": {
                reason: sum(
                    account.set_aside[reason].count for account in summary.accounts if reason in account.set_aside
                )
                for reason in sorted(reasons)
            },
        },
        "files": [account.as_json() for account in summary.accounts],
        "signals": {name: signal.counts for name, signal in summary.signals.items()},
        "not_calculated": summary.uncalculated,
        "incidents": {alarms[0].incident: [alarm.id for alarm in alarms] for alarms in by_incident(summary.alarms)},
        "period": _period(summary),
        "notes": summary.notes,
        "channels": {channel.settings.name: _channel(channel) for channel in summary.channels},
        "points": {point.name: _point(point) for point in summary.points},
        "profiles": {profile.name: _profile(profile) for profile in summary.profiles},
        "actions": [
            entry.action.model_dump(mode="json", exclude_none=True)
            | {"forgiven": entry.forgiven, "accepted": entry.accepted, "message": entry.message}
            for entry in summary.ledger
        ],
        "settings": summary.settings.model_dump(mode="json"),
    }


def _point(point: PointSummary) -> dict[str, Any]:
    vectors = {"moved": point.moved, "since_datum": point.total}
    plain = {
        key: vector.by_axis | {"resultant": vector.resultant, "bearing": vector.bearing}
        for key, vector in vectors.items()
    }
    return {"position": point.position, "state": point.state} | plain


def _profile(profile: ProfileSummary) -> dict[str, Any]:
    latest = profile.table[-1].tolist() if len(profile.dates) else []
    return {
        "at": profile.shape.at,
        "time": iso(int(profile.dates[-1])) if latest else None,
        "since_datum": [value if value == value else None for value in latest],
        "zone": profile.zone and profile.zone._asdict(),
        "failed": [place for place, _ in profile.failed],
    }


def _period(summary: Summary) -> dict[str, Any]:
    period = summary.period
    times = {"from": iso(period.start), "until": iso(period.end), "before_from": iso(period.before)}
    return times | {"incidents": [_incident(incident) for incident in summary.of_period]}


def _incident(incident: Incident) -> dict[str, Any]:
    decisions = {member.alarm.id: [entry.action.kind for entry in member.decisions] for member in incident.members}
    return {
        "lead": incident.lead.alarm.id,
        "level": incident.level,
        "channels": incident.channels,
        "raised": iso(incident.raised),
        "ended": incident.ended and iso(incident.ended),
        "decisions": {name: kinds for name, kinds in decisions.items() if kinds},
    }


def _review(review: Review) -> dict[str, Any]:
    return {
        "extremes": _extremes(review.extremes),
        "extremes_before": _extremes(review.extremes_before),
        "change": review.change and asdict(review.change),
        "change_before": review.change_before and asdict(review.change_before),
        "unconfirmed": review.unconfirmed,
        "margins": [asdict(margin) for margin in review.margins],
        "watched": review.availability.watched,
        "days_not_watched": {reason: length / DAY for reason, length in review.availability.lost.items()},
    }


def _extremes(extremes: tuple[Reading, Reading] | None) -> list[dict[str, Any]] | None:
    return [{"value": reading.value, "time": iso(reading.time)} for reading in extremes] if extremes else None


def _channel(channel: ChannelSummary) -> dict[str, Any]:
    plain: dict[str, Any] = {
        "state": channel.status.state,
        "level": channel.status.level,
        "unit": channel.settings.unit,
        "departure": channel.status.departure,
        "accepted": channel.status.accepted,
        **{
            key: getattr(channel.status, key)
            for key in ("velocity", "velocity_error", "course", "tolerance", "noticed")
        },
        "refits": [{"time": iso(refit.time), "message": refit.message} for refit in channel.refits],
        "flags": channel.flags,
        "batches": channel.batches,
        "notes": channel.notes,
        "problem": channel.problem,
        "period": _review(channel.review),
        "baseline": None,
    }
    if not (learned := channel.learned):
        return plain
    model = asdict(learned)
    baseline = {key: model.pop(key) for key in ("readings", "outliers", "trend", "creep", "shifts")}
    baseline |= {"first": iso(model.pop("first")), "last": iso(model.pop("last"))}
    baseline["shifts"] = [shift | {"time": iso(shift["time"])} for shift in baseline["shifts"]]
    model["fitted_until"] = iso(learned.fitted_until)
    model["tests"] = [asdict(test) | {"p": test.p} for test in learned.tests]
    return plain | {
        "baseline": baseline,
        "error": {
            "baseline": model.pop("error"),
            "unseen": model.pop("unseen_error"),
            "after": channel.accuracy and asdict(channel.accuracy),
        },
        "reference": channel.reference,
        "entangled": [asdict(pair) for pair in channel.entangled],
        "earnings": channel.earnings and asdict(channel.earnings) | {"first": iso(channel.earnings.first)},
        "smallest_step": model.pop("smallest_step"),
        "smallest_step_apart": channel.apart and asdict(channel.apart.smallest_step),
        "smallest_drift": model.pop("smallest_drift"),
        "model": model | {"learner": channel.settings.learner},
    }
