"""Array types that save as plain data: shape, type and little-endian bytes in base64."""

from base64 import b64decode, b64encode
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _encode(array: NDArray[Any]) -> dict[str, Any]:
    dtype = array.dtype.newbyteorder("<")
    return {"shape": list(array.shape), "type": dtype.str, "bytes": b64encode(array.astype(dtype).tobytes()).decode()}


def _decode(saved: dict[str, Any]) -> NDArray[Any]:
    array = np.frombuffer(b64decode(saved["bytes"], validate=True), saved["type"]).reshape(saved["shape"]).copy()
    if not np.isfinite(array).all():
        raise ValueError("an array holds NaN or infinity")
    return array


Floats = Annotated[NDArray[np.float64], PlainValidator(_decode), PlainSerializer(_encode)]
Singles = Annotated[NDArray[np.float32], PlainValidator(_decode), PlainSerializer(_encode)]
Ints = Annotated[NDArray[np.int64], PlainValidator(_decode), PlainSerializer(_encode)]
Mask = Annotated[NDArray[np.bool_], PlainValidator(_decode), PlainSerializer(_encode)]


def no_floats() -> Floats:
    return np.empty(0)


def no_ints() -> Ints:
    return np.empty(0, np.int64)
