"""Case definitions, and the text in which they and the .tsv files spell arguments and tensors.

A row has five tab-separated fields: name, operator, arguments, inputs and outputs.

Arguments are space-separated `name=value`. A value is an int (`3`), a float (`0.5`, `1e-3`, `nan`,
`inf`), a bare word for a string (`NHWC`) or a list without spaces (`[1,2]`, `[]`).

Tensors are separated by `; `. Each is `dtype[dims]` and then its values in row-major order, or, for
an input, `~S`, which stands for `generated_values(count, S)`, divided by 8 in floating types.
An Int8 tensor has its scale and zero point after the dtype, as in `uint8(0.5,128)[2,3]`, and its
`~S` spans 0 to 255.
"""

from __future__ import annotations

import math
import re
import zlib
from typing import NamedTuple

import numpy as np

ORDERS = ("NCHW", "NHWC")
# Each dtype's number in TensorProto.DataType, which `dtype` and `to` arguments hold.
DTYPE_NUMBERS = {
    "float": 1,
    "int32": 2,
    "string": 4,
    "bool": 5,
    "uint8": 6,
    "int8": 7,
    "uint16": 8,
    "int16": 9,
    "int64": 10,
    "float16": 12,
    "double": 13,
}
NUMPY_DTYPES = {
    name: np.dtype({"float": "float32", "string": "object"}.get(name, name))
    for name in DTYPE_NUMBERS
}
TENSOR_PATTERN = re.compile(r"(\w*(?:\(.*\))?)\[([\d,]*)\] ?(.*)")


class Case(NamedTuple):
    """One operator call. An input may leave out `float`, and its values to have them generated."""

    name: str
    operator: str
    args: str
    inputs: str
    output_count: int = 1
    # Output position -> the input whose blob it must overwrite.
    in_place: dict[int, int] | None = None


def dims(*sizes: int) -> str:
    return f"[{','.join(map(str, sizes))}]"


def images(order: str, count: int, channels: int, *spatial: int) -> str:
    """The dims of a batch of images, or of filters, in the given storage order."""
    return dims(count, channels, *spatial) if order == "NCHW" else dims(count, *spatial, channels)


def any_values(dtype: str, *sizes: int) -> str:
    """A tensor of any dtype, including those that `~S` does not cover."""
    positions = range(math.prod(sizes))
    if dtype == "string":
        values = [f"word{i}" for i in positions]
    elif dtype == "bool":
        values = [str(i * i % 5 % 2) for i in positions]
    elif dtype.startswith("uint"):
        values = [str((i * 37 + 11) % 256) for i in positions]
    else:
        values = []
    return " ".join([dtype + dims(*sizes), *values])


def positive(*sizes: int, dtype: str = "float") -> str:
    """A tensor that can serve as a divisor or a variance."""
    unit = 1 if dtype.startswith("int") else 0.25
    values = [f"{(i * 5 % 7 + 1) * unit:g}" for i in range(math.prod(sizes))]
    return " ".join([dtype + dims(*sizes), *values])


def generated_values(count: int, seed: int, is_quantized: bool = False) -> np.ndarray:
    hashes = np.array([(i + seed) * 2654435761 % 2**32 >> 16 for i in range(count)])
    return hashes % 256 if is_quantized else hashes % 33 - 16


def quantization_of(text: str) -> tuple[float, int] | None:
    """The scale and zero point of an Int8 tensor."""
    match = re.match(r"\w+\((.*?),(.*?)\)", text)
    return (float(match[1]), int(match[2])) if match else None


def split_tensor(text: str) -> tuple[str, list[int], str]:
    """Returns the dtype, the dims and the text of the values."""
    match = TENSOR_PATTERN.fullmatch(text)
    if not match:
        raise ValueError(f"not a tensor: {text!r}")
    return match[1] or "float", [int(size) for size in match[2].split(",") if size], match[3]


def spelled_out_inputs(case: Case) -> list[str]:
    """The inputs as a row holds them. Seeds come from names, so other cases cannot change them."""
    inputs = []
    for position, text in enumerate(case.inputs.split("; ") if case.inputs else []):
        dtype, shape, values = split_tensor(text)
        if not values and math.prod(shape):
            values = f"~{zlib.crc32(f'{position} {case.operator} {case.name}'.encode()) % 10_000}"
        inputs.append(f"{dtype}{dims(*shape)} {values}".rstrip())
    return inputs


def parse_tensor(text: str) -> np.ndarray:
    dtype_name, shape, values = split_tensor(text)
    dtype = NUMPY_DTYPES[dtype_name.partition("(")[0]]
    if values.startswith("~") and quantization_of(text):
        flat = generated_values(math.prod(shape), int(values[1:]), is_quantized=True)
    elif values.startswith("~"):
        flat = generated_values(math.prod(shape), int(values[1:])) / {"f": 8, "i": 1}[dtype.kind]
    else:
        parse = {"f": float, "O": str.encode}.get(dtype.kind, int)
        flat = [parse(word) for word in values.split()]
    return np.array(flat, dtype).reshape(shape)


def format_tensor(tensor: np.ndarray) -> str:
    [dtype] = [name for name, known in NUMPY_DTYPES.items() if known == tensor.dtype]
    if dtype == "string":
        words = [value.decode() for value in tensor.flat]
    elif tensor.dtype.kind == "f":
        # Widening float16 keeps its text exact for a reader that compares in float.
        widened = tensor.astype(np.promote_types(tensor.dtype, np.float32))
        words = [str(value).removesuffix(".0") for value in widened.flat]
    else:
        words = [str(int(value)) for value in tensor.flat]
    return " ".join([dtype + dims(*tensor.shape), *words])


def parse_value(text: str) -> int | float | str | list:
    if text.startswith("["):
        return [parse_value(item) for item in text[1:-1].split(",") if item]
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text
