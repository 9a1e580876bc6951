"""Decisions on alarms that come through the broker, for people without a shell. Its access rules guard the topic."""

import json
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, ValidationError

from adapters.daemon.engine import Engine
from adapters.daemon.requests import decide
from adapters.mqtt.client import Message
from adapters.site import explain
from monitor import Action
from monitor.settings import Duration, Name, Section
from monitor.times import MINUTE, from_datetime, spoken_duration, to_datetime

_FRESH = 10 * MINUTE
_LARGEST = 4096  # bytes
_LONGEST_SHELVING = timedelta(days=31)


class Command(Section):
    """No command changes what is taken as normal."""

    kind: Literal["ack", "shelve", "unshelve"]
    target: str = Field(min_length=1, max_length=300)
    time: AwareDatetime
    by: Name
    reason: str = ""
    lasting: Annotated[Duration, Field(le=_LONGEST_SHELVING)] | None = None


def obey(engine: Engine, message: Message, now: int) -> str:
    """Carry out a command from MQTT, inside the caller's transaction. Returns the reply."""
    try:
        command = _accepted(engine, message, now)
        until = to_datetime(now) + command.lasting if command.lasting else None
        action = Action(**command.model_dump(exclude={"time", "lasting"}), time=to_datetime(now), until=until)
        done, text = decide(engine, action, now)
    except ValidationError as error:
        done, text = False, explain(error).replace('"until"', '"lasting"')
    except ValueError as error:
        done, text = False, str(error)
    engine.notes.count({"commands" if done else "commands_refused": 1})
    return json.dumps({"done": done, "message": text})


def _accepted(engine: Engine, message: Message, now: int) -> Command:
    if message.retained:
        raise ValueError("a retained command does nothing")
    if len(message.payload) > _LARGEST:
        raise ValueError(f"a command may have {_LARGEST} bytes")
    command = Command.model_validate_json(message.payload)
    time, key = from_datetime(command.time), command.model_dump_json()
    if abs(now - time) > _FRESH:
        raise ValueError(f"its time is not within {spoken_duration(_FRESH)} of the gateway's")
    known = {key: then for key, then in (engine.notes.fact("commands") or {}).items() if abs(now - then) <= _FRESH}
    if key in known:
        raise ValueError("this command has come before")
    engine.notes.state("commands", known | {key: time})
    return command
