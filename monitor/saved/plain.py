"""The building blocks of the schema: records that know all their keys, arrays, and settings in full."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
)


class Record(BaseModel):
    """Every key is required, and no other is allowed."""

    model_config = ConfigDict(extra="forbid", from_attributes=True, defer_build=True)


def array_to_plain(array: NDArray[Any]) -> dict[str, Any]:
    """Its shape, its type, and its little-endian bytes in base64."""
    dtype = array.dtype.newbyteorder("<")
    return {"shape": list(array.shape), "type": dtype.str, "bytes": b64encode(array.astype(dtype).tobytes()).decode()}


class _Array(Record):
    shape: list[int]
    type: str
    bytes: str


def array_from_plain(plain: Any, dtype: str) -> NDArray[Any]:
    saved = _Array.model_validate(plain)
    if saved.type != dtype:
        raise ValueError(f"an array is of type {saved.type}, and should be of {dtype}")
    array = np.frombuffer(b64decode(saved.bytes, validate=True), dtype).reshape(saved.shape).copy()
    if not np.isfinite(array).all():
        raise ValueError("an array holds NaN or infinity")
    return array


def _array_of(dtype: str) -> PlainValidator:
    return PlainValidator(lambda given: given if isinstance(given, np.ndarray) else array_from_plain(given, dtype))


Floats = Annotated[Any, "<f8", _array_of("<f8"), PlainSerializer(array_to_plain)]
Singles = Annotated[Any, "<f4", _array_of("<f4"), PlainSerializer(array_to_plain)]
Ints = Annotated[Any, "<i8", _array_of("<i8"), PlainSerializer(array_to_plain)]
Mask = Annotated[Any, "|b1", _array_of("|b1"), PlainSerializer(array_to_plain)]

# A working object that says itself what it stores: the fields of its dataclass.
OwnFields = Annotated[dict[str, Any], BeforeValidator(lambda given: getattr(given, "__dict__", given))]

READING = {"reading": True}  # the context in which stored data is validated


def _left_out(value: Any) -> Iterator[str]:
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        yield from sorted(fields[key].alias or key for key in fields.keys() - value.model_fields_set)
        value = dict(value)
    if isinstance(value, dict | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _left_out(inner)


def _in_full(settings: BaseModel, info: ValidationInfo) -> BaseModel:
    """Users may leave keys out, but stored settings may not: a later release may have other defaults."""
    if info.context == READING and (missing := next(_left_out(settings), None)):
        raise ValueError(f'the key "{missing}" is missing')
    return settings


IN_FULL = AfterValidator(_in_full)
