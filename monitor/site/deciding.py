"""When a person's decision takes effect: now, in its turn among the readings, or by judging the past again."""

from collections.abc import Collection

from monitor.channel.relearning import Relearning
from monitor.events import (
    Event,
)
from monitor.settings import Action
from monitor.site.decisions import as_of
from monitor.site.pipeline import Pipeline
from monitor.times import NEVER

_AT_THEIR_TIME = ("rezero", "recalibrate", "stage")  # if that is past, it is judged again


def act(pipeline: Pipeline, action: Action) -> list[Event]:
    action, is_due = (
        pipeline.settings.aimed(action),
        action.due <= max(pipeline.clock or -NEVER, pipeline.latest or -NEVER),
    )
    as_seen = as_of(action, _latest_of(pipeline, action)) if is_due else action
    if action.has_period:
        return _decide(pipeline, as_seen, is_due)
    if action.changes_a_model or action.kind == "swap":
        pipeline.decisions.given.append(as_seen)
    if is_due or action.kind == "note":
        is_back_dated = action.kind in _AT_THEIR_TIME and action.due <= _latest_of(pipeline, action)
        return pipeline.finalise(pipeline.apply(action)) + (outdated_by(pipeline, action) if is_back_dated else [])
    pipeline.schedule.add([action])
    return []


def _latest_of(pipeline: Pipeline, action: Action) -> int:
    names = pipeline.channels.keys() & _staged(pipeline, action, pipeline.settings.owners_in(action.target))
    return max((pipeline.intake.last_response(name) or 0 for name in names), default=0)


def _staged(pipeline: Pipeline, action: Action, otherwise: list[str]) -> list[str]:
    """The channels that have the stage, if it begins one."""
    if action.kind != "stage":
        return otherwise
    return [channel.name for channel in pipeline.settings.channels if action.target in channel.stages]


def _decide(pipeline: Pipeline, action: Action, is_due: bool) -> list[Event]:
    """What lies in the past is carried out by its revision, which also has the figures for the ledger."""
    is_past = pipeline.latest is not None and action.first <= pipeline.latest
    expect(pipeline, action)
    if action.kind == "relearn":
        pipeline.decisions.begins.pop(action.target, None)
    if is_past and is_due:
        pipeline.schedule.actions.remove(action)
        return outdated_by(pipeline, action)
    return [pipeline.decisions.entry(action, pipeline.settings, is_over=False), *outdated_by(pipeline, action)]


def expect(pipeline: Pipeline, action: Action) -> None:
    """Schedule a decision, to take its turn among the readings to come."""
    pipeline.decisions.given.append(action)
    pipeline.schedule.add([action])
    pipeline.corrections = pipeline.decisions.corrections(pipeline.settings)
    expect_relearnings(pipeline)


def expect_relearnings(pipeline: Pipeline, withdrawn: Collection[Action] = ()) -> None:
    for channel in pipeline.channels.values():
        channel.relearnings = [relearning for relearning in channel.relearnings if relearning.action not in withdrawn]
    for action in (action for action in pipeline.schedule.actions if action.kind == "relearn"):
        for name in pipeline.channels.keys() & pipeline.settings.owners_in(action.target):
            channel = pipeline.channels[name]
            its_action = action.model_copy(update={"target": name})
            is_whole = pipeline.latest is None or action.first > pipeline.latest
            if is_whole and all(known.action != its_action for known in channel.relearnings):
                channel.relearnings.append(Relearning(its_action))


def outdated_by(pipeline: Pipeline, action: Action) -> list[Event]:
    if pipeline.latest is None or action.first > pipeline.latest:
        return []
    names = (
        pipeline.users_of(pipeline.settings.signal_of(action))
        if action.corrects
        else _staged(pipeline, action, [action.target, *pipeline.settings.channels_in(action.target)])
    )
    return pipeline.outdated((name for name in names if name in pipeline.judged), action.first, "correction")
