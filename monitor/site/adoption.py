"""A pipeline is built for its settings, and rebuilt for others."""

from collections.abc import Collection
from dataclasses import replace

from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.group_alarms import GroupAlarms
from monitor.channel.channel import Channel
from monitor.events import (
    Event,
)
from monitor.intake.intake import Intake
from monitor.learning.period import BaselinePeriod
from monitor.settings import Action, Settings
from monitor.site.changes import same_baseline, unchanged
from monitor.site.deciding import expect_relearnings, outdated_by
from monitor.site.group import Group
from monitor.site.pipeline import Pipeline
from monitor.times import NEVER


def new_pipeline(settings: Settings) -> Pipeline:
    pipeline = Pipeline(settings, Intake(settings))
    pipeline.schedule.add(list(settings.all_actions))
    adopt(pipeline, settings, kept=())
    return pipeline


def adopt(pipeline: Pipeline, settings: Settings, kept: Collection[str]) -> list[Event]:
    """Go on under other settings. Channels and groups that are not `kept` begin anew, and their alarms end."""
    time, before, events = pipeline.clock or pipeline.latest or 0, pipeline.sensor_lists, []
    pipeline.intake = pipeline.intake.under(settings, kept)
    stay = {*kept, *pipeline.driver_alarms.keys() & pipeline.intake.unwatched}
    for alarms in (alarms for alarms in pipeline.alarm_lists if alarms is not pipeline.site_alarms):
        if (alarms.group if isinstance(alarms, GroupAlarms) else alarms.owner) not in stay:
            alarms.shelves.clear()
            end = endings.withdrawn("the settings changed, and it is no longer judged.")
            events += alarms.end(alarms.standing.values(), time, end)
    anew = [name for name in settings.watched if name not in kept]
    alike = unchanged(pipeline.settings, settings)
    begins = {name: begin for name, begin in pipeline.decisions.begins.items() if name in alike}
    discarded = [name for name in anew if name in alike and name in pipeline.channels and pipeline.latest is not None]
    pipeline.decisions.begins = begins | dict.fromkeys(discarded, (pipeline.latest or 0) + 1)
    pipeline.decisions.carry_over(pipeline.settings, settings)
    reversed_or_new = [
        action for action in {*pipeline.settings.decided} ^ {*settings.decided} if _is_revised(pipeline, action)
    ]

    def alarms_of(owner: str) -> AlarmList:
        return replace(before[owner], site=settings.site) if owner in before else AlarmList(settings.site, owner)

    relearned = same_baseline(pipeline.settings, settings) - {*discarded}
    ends = {name: pipeline.channels[name].period.ended for name in relearned & pipeline.channels.keys()}
    pipeline.driver_alarms = {name: alarms_of(name) for name in pipeline.intake.unwatched}
    pipeline.channels = {
        channel.name: replace(pipeline.channels[channel.name], alarms=alarms_of(channel.name))
        if channel.name in kept
        else Channel(channel, alarms_of(channel.name), period=BaselinePeriod(ended=ends.get(channel.name)))
        for channel in settings.channels
    }
    events += [event for channel in settings.channels for event in pipeline.channels[channel.name].adopt(channel, time)]
    _adopt_groups(pipeline, settings, kept, time)
    events += pipeline.adopt_shapes([shape for shape in settings.shapes if {*shape.channels} <= {*kept}], time)
    pipeline.schedule.adopt(pipeline.settings.all_actions, settings, pipeline.latest, reversed_or_new)
    pipeline.settings = settings
    pipeline.index()
    expect_relearnings(pipeline, reversed_or_new)
    events += [event for action in reversed_or_new for event in outdated_by(pipeline, action)]
    return pipeline.finalise(events) + pipeline.outdated(anew, -NEVER, "settings")


def _is_revised(pipeline: Pipeline, action: Action) -> bool:
    """Whether, if it lies in the past, it takes effect there. Only a recorded past can be judged again."""
    return action.has_period or (action.changes_a_model and pipeline.is_recording)


def _adopt_groups(pipeline: Pipeline, settings: Settings, kept: Collection[str], time: int) -> None:
    """No id is given twice, so a new group's alarms count on from those of the one before."""
    counts = {
        channel.alarms.owner: channel.alarms.counts for group in pipeline.groups.values() for channel in group.channels
    }
    pipeline.groups = {
        group.name: pipeline.groups[group.name] if group.name in kept else Group.new(group, settings)
        for group in settings.groups
    }
    for group in pipeline.groups.values():
        group.adopt(settings, time)
        for channel in group.channels:
            channel.alarms.counts = counts.get(channel.alarms.owner, {})
