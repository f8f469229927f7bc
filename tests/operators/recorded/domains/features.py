"""Transforms of features, strings, ranges, and the draws that leave no choice."""

from __future__ import annotations

from collections.abc import Iterator

from notation import DTYPE_NUMBERS, Case, any_values, positive

WORDS = "string[2,2] a abc abcde cdabc"


def transforms() -> Iterator[Case]:
    yield Case("Matrix", "ElementwiseLinear", "", "[2,9]; [9]; [9]")
    yield Case("Axis", "ElementwiseLinear", "axis=-2", "[2,1,2,3]; [6]; [6]")
    for dtype in "float", "double":
        inputs = f"{dtype}[2,9]; {dtype}[9] 0 2 0.5 0 1 -0.125 0 3 0.25; {positive(9, dtype=dtype)}"
        yield Case(dtype.title(), "BatchBoxCox", "", inputs)
    yield Case("Vector", "BatchBoxCox", "", "[3] 1 nan -5; [1] 2; [1] 1")
    yield Case("LastAxis", "Glu", "", "[2,18]")
    yield Case("MiddleAxis", "Glu", "dim=1", "[2,4,3]")
    yield Case("Pairs", "Glu", "", "[9,2]")
    yield Case("Rows", "RowMul", "", "[3,2,5]; [3]")
    for dtype in "float", "int32", "int64":
        yield Case(dtype.title(), "SquareRootDivide", "", f"[3,2]; {dtype}[3] 0 4 3")
    yield Case("Rows", "EnsureClipped", "max=0.25", "[3,4]; int64[2] 2 0; [2,4]", 1, {0: 0})
    yield Case("Copies", "EnsureDense", "", "int32[2,2]")
    yield Case("Finite", "NanCheck", "", "[3]; [1] nan")
    yield Case("Finite", "EnforceFinite", "", "double[3]", 0)
    yield Case("Holds", "Assert", "", "int64[2] 1 -4", 0)
    yield Case("Splits", "StumpFuncIndex", "threshold=0.5", "[2,3] 0 1 nan -1 0.5 2", 2)
    yield Case("AllLow", "StumpFuncIndex", "", "[2] 0 -1", 2)

    op = "SinusoidPositionEncoding"
    yield Case("Defaults", op, "", "int32[1,1] 3")
    yield Case("Arguments", op, "embedding_size=5 alpha=10.0 amplitude=2.0", "int64[2,2] 1 2 3 7")

    op = "PiecewiseLinearTransform"
    lines = "bounds=[0.0,1.0,2.0,4.0] slopes=[1.0,2.0,-1.0] intercepts=[0.5,5.0,3.0]"
    yield Case("Bounds", op, lines, "[8,1] -1 0 0.5 1 2 3 4 9")
    yield Case("BinaryVector", op, f"{lines} binary=1", "[2] 0.5 1.5")
    yield Case("BinaryPairs", op, f"{lines} binary=1", "[2,2] 9 0.5 9 1.5")
    yield Case("GroupsAsInputs", op, "", "[5,2]; [6] -1 0 1 -2 0.5 0.5; [4]; [4]")

    for dtype in "int32", "int64":
        yield Case(dtype.title(), "IsMemberOf", "value=[5,-2,9,0]", f"{dtype}[6] 0 5 9 -2 -3 10")
    yield Case("Bool", "IsMemberOf", "value=[1]", "bool[2] 1 0")
    yield Case("String", "IsMemberOf", "value=[abc,a]", WORDS)
    yield Case("NoMembers", "IsMemberOf", "", "int32[2]")


def strings() -> Iterator[Case]:
    for op, name in ("Equals", "text"), ("StartsWith", "prefix"), ("EndsWith", "suffix"):
        yield Case("Defaults", f"String{op}", "", WORDS)
        yield Case("Word", f"String{op}", f"{name}=abc", WORDS)
    for op in "StringPrefix", "StringSuffix":
        yield Case("Defaults", op, "", WORDS)
        yield Case("Length", op, "length=2", WORDS)
    for dtype in "string", "double", "int16", "int32", "int64", "uint16", "bool":
        yield Case(dtype.title(), "StringJoin", "", any_values(dtype, 2, 3))
    yield Case("Floats", "StringJoin", "", "[4] 1.5 1e10 0.1234567 nan")
    yield Case("Characters", "StringJoin", "", "uint8[1,2] 65 66")
    yield Case("Columns", "StringJoin", "axis=1 delimiter=_", "int32[2,3]")


def fills() -> Iterator[Case]:
    yield Case("Values", "GivenTensorBoolFill", "shape=[3] values=[1,0,1]", "")
    yield Case("Values", "GivenTensorDoubleFill", "shape=[2] values=[0.1,-2.0]", "")
    yield Case("Values", "GivenTensorInt16Fill", "shape=[2] values=[-300,7]", "")
    yield Case("Values", "GivenTensorStringFill", "values=[ab,c]", "[2,1]")
    yield Case("Values", "GivenTensorByteStringToUInt8Fill", "shape=[2,2] values=[word]", "")
    yield Case("Value", "Float16ConstantFill", "shape=[3] value=0.1", "")
    yield Case("Matrix", "RangeFill", "shape=[2,3]", "")
    yield Case("Tall", "DiagonalFill", "shape=[5,2] value=2.0", "")
    yield Case("Wide", "DiagonalFill", "shape=[2,4] value=2", "")
    yield Case("Cube", "DiagonalFill", "value=1 dtype=5", "[2,2,2]")

    for dtype in "float", "double", "int32", "int64":
        for name, bounds in {
            "Stop": [4],
            "StartStop": [-1, 2],
            "Step": [1, 8, 3],
            "Down": [5, 0, -2],
            "Backwards": [5, 0],
        }.items():
            inputs = "; ".join(f"{dtype}[] {bound}" for bound in bounds)
            yield Case(f"{dtype.title()}{name}", "Range", "", inputs)
    yield Case("Fractions", "Range", "", "[1] 1; [1] 2; [1] 0.3")


def draws() -> Iterator[Case]:
    for name, low in ("OneChoice", 2), ("NoChoice", 3):
        inputs = f"int64[2] 3 2; int32[] {low}; int32[] 2"
        yield Case(name, "UniformIntFill", "input_as_shape=1", inputs)
    for dtype in "int32", "int64":
        args = f"min=1 max=3 dtype={DTYPE_NUMBERS[dtype]}"
        yield Case(dtype.title(), "UniqueUniformFill", args, f"[1]; {dtype}[2] 3 1")
    yield Case("Indices", "WeightedSample", "", "[3,3] 0 0 1 0 0 0 0 4 0")
    yield Case("Values", "WeightedSample", "", "[2,3] 0 0 1 2 0 0; [2,3]", 2)
    yield Case("Empty", "WeightedSample", "", "[0,3]")
    yield Case("Count", "WeightedMultiSampling", "num_samples=3", "[3] 0 1 1")
    yield Case("Like", "WeightedMultiSampling", "", "[3] 0 0 2; [2,2]")
    yield Case("NoWeights", "WeightedMultiSampling", "num_samples=3", "[0]")


def cases() -> Iterator[Case]:
    for family in transforms, strings, fills, draws:
        yield from family()
