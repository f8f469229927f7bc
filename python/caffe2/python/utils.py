"""Helpers for building messages."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from caffe2.proto import caffe2_pb2


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def MakeArgument(key: str, value: Any) -> caffe2_pb2.Argument:
    """An Argument that holds a number, a string, a message, or a list or array of one of those."""
    if isinstance(value, np.ndarray):
        value = value.ravel().tolist()
    elif isinstance(value, np.generic):
        value = value.item()
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    items = list(value) if is_list else [value]
    kinds = set(map(type, items))

    for accepted, single, repeated, convert in (
        (Integral | np.bool_, "i", "ints", int),
        (Real, "f", "floats", float),
        (str | bytes, "s", "strings", _encoded),
        (caffe2_pb2.NetDef, "n", "nets", lambda net: net),
        (caffe2_pb2.TensorProto, "t", "tensors", lambda tensor: tensor),
    ):
        if all(issubclass(kind, accepted) for kind in kinds):
            field = {repeated: map(convert, items)} if is_list else {single: convert(value)}
            return caffe2_pb2.Argument(name=key, **field)
    names = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise ValueError(f"argument {key} cannot hold values of type {names}")
