"""The schema is complete, refuses what it does not know, and cannot change unless its version does."""

import hashlib
import json
import re
from copy import deepcopy
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import numpy as np
import pytest
from pydantic import BaseModel

from adapters.journal import entries as journal
from adapters.journal import rows
from adapters.store import schema as store
from monitor import Monitor, StateError
from monitor.saved import schema
from monitor.saved.bindings import WORKING
from monitor.saved.migrations import MIGRATIONS
from monitor.saved.state import SUBJECTS
from monitor.sensors.sensor import CHECKS
from tests.monitor.structure import Run, armed, record, settings
from tests.stored.examples import EXAMPLES, unpacked

# A line is added for each new version, with its migration. None is ever changed.
FINGERPRINTS = {
    ("journal", 3): "6e3bd5df914f6a4f",
    ("state", 5): "e5c47647d23cdd11",
    ("state", 6): "0a54ab68645ca843",
    ("store", 4): "627a4286438fa634",
    ("store", 5): "e1f0fd05bf77fef8",
}


def shape(kind, notes=()):
    """The stored keys and their types, whatever the classes and attributes are called."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return shape(arguments[0], arguments[1:])
    if origin is Literal:
        return sorted(arguments)
    if origin:
        return ["one of" if origin in (Union, UnionType) else origin.__name__, *map(shape, arguments)]
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {field.alias or key: shape(field.annotation, field.metadata) for key, field in kind.model_fields.items()}
    return [getattr(kind, "__name__", "..."), *(note for note in notes if isinstance(note, str))]


def fingerprint(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=sorted).encode()).hexdigest()[:16]


def test_no_format_changes_unless_its_version_does():
    entries = [field.name for field in fields(journal.Entry)], journal.KINDS, journal.BODY_KEYS
    found = {
        ("state", schema.VERSION): fingerprint(
            {subject: shape(kind) for subject, kind in SUBJECTS.items()}, rows.row_with(1).descr
        ),
        ("store", store.FORMAT): fingerprint(store.SCHEMA, rows.EARLIER[5].descr, entries),
        ("journal", journal.FORMAT): fingerprint(entries),
    }
    assert found == {key: FINGERPRINTS.get(key) for key in found}
    assert (list(MIGRATIONS), list(store.MIGRATIONS)) == ([1, 5], [1, 4])  # those that were released


def test_no_stored_check_changes_its_fields_unless_the_version_does():
    stored = {
        "range": ["failed", "invalid", "invalid_since", "valid"],
        "stuck": ["failed", "repeats", "since", "longest", "changes"],
        "noise": ["failed", "jerks", "noisy_at"],
        "dropout": ["failed", "count", "low", "high", "sound"],
    }
    assert (schema.VERSION, {kind: [field.name for field in fields(CHECKS[kind])] for kind in stored}) == (6, stored)


def test_a_check_or_a_term_of_a_later_release_is_refused_with_its_name():
    saved = json.dumps(armed().save())
    for known, later in (('"stuck": {', '"sticky": {'), ('"terms": {', '"terms": {"tide": 2, ')):
        with pytest.raises(StateError, match=r'"(sticky|tide)", which only a newer deformon knows'):
            Monitor.restore(json.loads(saved.replace(known, later).replace(", }", "}")))


def test_the_fingerprint_sees_a_new_key_and_a_new_type():
    class Longer(schema.Series):
        flags: schema.Ints

    class Retyped(schema.Series):
        values: schema.Singles

    assert len({fingerprint(shape(kind)) for kind in (schema.Series, Longer, Retyped)}) == 3


@pytest.mark.parametrize("kind", WORKING, ids=lambda kind: kind.__name__)
def test_a_record_has_every_field_of_its_working_object(kind):
    working = WORKING[kind]
    names = {field.name for field in fields(working)} if is_dataclass(working) else set(working._fields)
    assert names - {"settings"} == set(kind.model_fields) - {"settings"}
    assert all(field.is_required() for field in kind.model_fields.values())


BY_NAME = (
    "drivers",
    "driver_alarms",
    "signals",
    "standing",
    "counts",
    "shelves",
    "held",
    "ahead",
    "set_aside",
    "failing",
    "inputs",
    "calculations",
    "references",
    "shapes",
    "incidents",
    "begins",
    "subjects",
    "originals",
    "heard",
    "stages",
    "limiters",
    "samples",
    "checks",
    "terms",
)
DROPPED = re.compile(r"^armed|^site\.channels")  # of format 1, of which only some parts are still read


def records_in(value, path=(), is_record=True):
    """The path of each dictionary whose keys are fixed."""
    if isinstance(value, dict) and is_record:
        yield path
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in inner:
        yield from records_in(item, (*path, key), key not in BY_NAME)


def follow(value, path):
    return follow(value[path[0]], path[1:]) if path else value


@pytest.mark.parametrize("is_current", [False, True])
def test_an_unknown_or_missing_key_anywhere_is_refused_with_its_name(is_current):
    saved = unpacked(EXAMPLES[0] / "monitor.json.gz")
    saved = Monitor.restore(saved).save() if is_current else saved
    paths = [path for path in records_in(saved) if is_current or not DROPPED.search(".".join(map(str, path[1:])))]
    one_of_each = {tuple(follow(saved, path)): path for path in paths}
    assert len(one_of_each) > (35 if is_current else 15)
    for keys, (part, *path) in one_of_each.items():
        for key in ("surprise", *keys[-2:]):
            damaged = [saved[0], deepcopy(saved[part])] if part else [deepcopy(saved[0])]
            holder = follow(damaged[-1], path)
            holder.pop(key) if key in holder else holder.update({key: 1})
            with pytest.raises(StateError, match=f"{key}|no saved state|stored site is damaged: Input|is needed to"):
                Monitor.restore(damaged)


def test_a_model_keeps_its_own_features_when_its_drivers_have_others():
    (times, _, columns), monitor = record(-40, 10), Monitor(settings())
    monitor.feed(times[:-40], {name: column[:-40] for name, column in columns.items()})
    saved = monitor.save()
    for driver in monitor._pipeline.intake.drivers.values():  # as if a release had put a new lag first
        averages, count = driver.averages, len(driver.averages.lags)
        averages.lags, averages.sums = (0.001, *averages.lags), np.insert(averages.sums, [0, count], 1.0)
        driver.rows = np.insert(driver.rows, 1, 0.0, axis=2)
    rest = times[-40:], {name: column[-40:] for name, column in columns.items()}
    plain, changed = (
        Run(restored, restored.feed(*rest)).rows for restored in map(Monitor.restore, (saved, monitor.save()))
    )
    assert np.isfinite(plain.predicted).all()
    np.testing.assert_allclose(changed.predicted, plain.predicted)
