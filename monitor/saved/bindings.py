"""Which working object each record of the schema stands for.

A record is filled from the object's attributes, and the object is built from the record's keys. To rename an attribute
and keep the format, give the record's field the new name, with the stored key as its alias.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from monitor import events, readings
from monitor.alarms import alarm_list, blindness, group_alarms, limiter, movement, severity, story, troubles
from monitor.channel import (
    armed,
    batch,
    channel,
    detector,
    doubt,
    event,
    exclusion,
    leaps,
    relearning,
    rezero,
    tracker,
)
from monitor.detection import conditions, null
from monitor.errors import StateError, require_keys
from monitor.formulas import blocks
from monitor.intake import alignment, calculation, drivers, inputs, intake, reference, sequencer
from monitor.learning import contrasts, fitted, history, kalman, learners, past, period, significance
from monitor.model import calendar, features, model, network
from monitor.motion import curves, departure, expected, findings, noise, pyramid
from monitor.saved import schema
from monitor.saved.plain import Record
from monitor.sensors import cadence, conversion, on_change, patchy, profile, sensor, silent, verdicts
from monitor.sensors.response_noise import ResponseNoiseCheck
from monitor.sensors.value_check import ValueCheck
from monitor.settings import ChannelSettings
from monitor.site import decisions, group, incidents, rounds, shapes, shared
from monitor.triggers import datum, early, medians, stages, triggers

WORKING: dict[type[Record], type] = {
    schema.Cadence: cadence.Cadence,
    schema.Habits: profile.Habits,
    schema.SilenceCheck: silent.SilenceCheck,
    schema.ResponseNoiseCheck: ResponseNoiseCheck,
    schema.SensorFault: verdicts.SensorFault,
    schema.PatchyCheck: patchy.PatchyCheck,
    schema.Conversion: conversion.Conversion,
    schema.OnChange: on_change.OnChange,
    schema.Sensor: sensor.Sensor,
    schema.Series: readings.Series,
    schema.Sequencer: sequencer.Sequencer,
    schema.Feature: features.Feature,
    schema.Averages: features.Averages,
    schema.Driver: drivers.Driver,
    schema.Input: inputs.Input,
    schema.Block: blocks.Block,
    schema.Reference: reference.Reference,
    schema.Calculation: calculation.Calculation,
    schema.Responses: alignment.Responses,
    schema.Response: intake.Response,
    schema.Aligned: alignment.Aligned,
    schema.Network: network.Network,
    schema.Noise: noise.Noise,
    schema.Calendar: calendar.Calendar,
    schema.Model: model.Model,
    schema.GainChange: model.GainChange,
    schema.Pyramid: pyramid.Pyramid,
    schema.Expected: expected.Expected,
    schema.Curve: curves.Curve,
    schema.Conditions: conditions.Conditions,
    schema.Null: null.Null,
    schema.OctaveNoise: contrasts.OctaveNoise,
    schema.Baseline: fitted.Baseline,
    schema.HealthyModel: fitted.HealthyModel,
    schema.Observations: kalman.Observations,
    schema.WindowBatch: learners.WindowBatch,
    schema.MovementEvent: event.MovementEvent,
    schema.Tail: batch.Tail,
    schema.History: history.History,
    schema.BaselinePeriod: period.BaselinePeriod,
    schema.Estimate: kalman.Estimate,
    schema.Shift: past.Shift,
    schema.Significance: significance.Significance,
    schema.Fitted: fitted.Fitted,
    schema.KalmanLearner: learners.KalmanLearner,
    schema.WindowLearner: learners.WindowLearner,
    schema.Alarm: events.Alarm,
    schema.LastReported: alarm_list.LastReported,
    schema.AlarmList: alarm_list.AlarmList,
    schema.Departure: departure.Departure,
    schema.Motion: departure.Motion,
    schema.Severity: severity.Severity,
    schema.MovementOnset: story.MovementOnset,
    schema.OpenEvent: movement.OpenEvent,
    schema.Tracker: tracker.Tracker,
    schema.Movement: movement.Movement,
    schema.Batch: batch.Batch,
    schema.DriverTrust: doubt.DriverTrust,
    schema.Blindness: blindness.Blindness,
    schema.Detector: detector.Detector,
    schema.Limiter: limiter.Limiter,
    schema.Finding: findings.Finding,
    schema.DeparturePeriod: past.DeparturePeriod,
    schema.Armed: armed.Armed,
    schema.Rezero: rezero.Rezero,
    schema.Exclusion: exclusion.Exclusion,
    schema.Relearning: relearning.Relearning,
    schema.DriverLeapCheck: leaps.DriverLeapCheck,
    schema.Datum: datum.Datum,
    schema.RunningMedian: medians.RunningMedian,
    schema.Triggers: triggers.Triggers,
    schema.BaselineWatch: early.BaselineWatch,
    schema.Programme: stages.Programme,
    schema.Channel: channel.Channel,
    schema.Decisions: decisions.Decisions,
    schema.GroupAlarms: group_alarms.GroupAlarms,
    schema.Troubles: troubles.Troubles,
    schema.Incident: incidents.Incident,
    schema.GroupChannel: channel.Channel,
    schema.Rounds: rounds.Rounds,
    schema.Terms: shared.Terms,
    schema.Shared: shared.Shared,
    schema.Group: group.Group,
    schema.Track: shapes.Track,
    schema.ShapeWatch: shapes.ShapeWatch,
    schema.BatchTest: events.BatchTest,
    schema.AlarmChange: events.AlarmChange,
    schema.Refitted: events.Refitted,
    schema.ActionTaken: events.ActionTaken,
}


def working(stored: Any, settings: ChannelSettings | None = None) -> Any:
    """A channel's `settings` are stored once, and are given to each of its objects that holds them."""
    if isinstance(stored, schema.Feature):
        return _feature(stored.driver, stored.lag)
    if isinstance(stored, schema.Channel):
        settings = stored.settings
    if isinstance(stored, Record):
        kind = WORKING[type(stored)]
        arguments = {key: working(value, settings) for key, value in stored}
        if isinstance(stored, schema.Sensor):
            arguments["checks"] = {name: _check(name, its_fields) for name, its_fields in stored.checks.items()}
        return kind(**{"settings": settings} | arguments) if _holds_settings(kind) else kind(**arguments)
    if isinstance(stored, dict):
        return {key: working(value, settings) for key, value in stored.items()}
    if isinstance(stored, list | tuple):
        return type(stored)(working(value, settings) for value in stored)
    return stored


_feature = cache(features.Feature)  # the channels of a large site share these


@cache
def _holds_settings(kind: type) -> bool:
    return is_dataclass(kind) and any(field.name == "settings" for field in fields(kind))


def _check(kind: str, stored: dict[str, Any]) -> ValueCheck:
    if kind not in sensor.CHECKS:
        raise StateError(f'a sensor has the check "{kind}", which only a newer deformon knows')
    require_keys(f'the stored check "{kind}"', stored, {field.name for field in fields(sensor.CHECKS[kind])})
    try:
        return _adapter_of_check(kind).validate_python(stored)
    except ValidationError as error:
        raise StateError(f'the stored check "{kind}" is damaged: {error.errors()[0]["msg"]}') from None


@cache
def _adapter_of_check(kind: str) -> TypeAdapter[ValueCheck]:
    return TypeAdapter(sensor.CHECKS[kind])
