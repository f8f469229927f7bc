"""Fully connected layers and matrix products."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, dims

# Name -> arguments, X, W's dims that give outputs, W's dims that match X, b.
LAYERS = {
    "Plain": ("", "[2,3]", (4,), (3,), "[4]"),
    "OneRow": ("", "[1,35]", (17,), (35,), "[17]"),
    "VectorTails": ("", "[9,17]", (19,), (17,), "[19]"),
    "LongRows": ("", "[3,515]", (5,), (515,), "[5]"),
    "OneOutput": ("", "[5,9]", (1,), (9,), "[1]"),
    "FlattensImages": ("", "[2,3,2,2]", (5,), (12,), "[5]"),
    "Axis": ("axis=2", "[2,3,4]", (5,), (4,), "[5]"),
    "AxisZero": ("axis=0", "[2,3]", (4,), (6,), "[4]"),
    "NegativeAxes": ("axis=-1 axis_w=-1", "[2,3,4]", (5,), (4,), "[5]"),
    "EmptyBatch": ("", "[0,3]", (4,), (3,), "[4]"),
    "Float16ComputeIgnored": ("float16_compute=1", "[2,3]", (4,), (3,), "[4]"),
}
# Name -> A, B, without transposition.
BATCH_BROADCASTS = {
    "MatrixB": ("[2,3,4]", "[4,5]"),
    "MatrixA": ("[3,4]", "[2,4,5]"),
    "LowerRankB": ("[2,3,2,4]", "[3,4,2]"),
    "BothGrow": ("[2,1,2,4]", "[3,4,2]"),
    "VectorA": ("[4]", "[2,4,3]"),
    "VectorB": ("[2,3,4]", "[4]"),
    "EmptyBatch": ("[0,3,4]", "[4,5]"),
}


def cases() -> Iterator[Case]:
    for name, (args, x, outer, inner, b) in LAYERS.items():
        yield Case(name, "FC", args, f"{x}; {dims(*outer, *inner)}; {b}")
        yield Case(name, "FCTransposed", args, f"{x}; {dims(*inner, *outer)}; {b}")
    yield Case("FlattensWeights", "FC", "", "[2,12]; [5,3,2,2]; [5]")
    yield Case("AxisW", "FC", "axis=1 axis_w=2", "[2,4]; [2,3,4]; [6]")
    yield Case("AxisW", "FCTransposed", "axis=1 axis_w=2", "[2,6]; [2,3,4]; [4]")

    for trans_a in (0, 1):
        for trans_b in (0, 1):
            name, args = f"Trans{trans_a}{trans_b}", f"trans_a={trans_a} trans_b={trans_b}"
            a, b = ("17,3" if trans_a else "3,17"), ("9,17" if trans_b else "17,9")
            yield Case(name, "MatMul", args, f"[{a}]; [{b}]")
            yield Case(name, "BatchMatMul", args, f"[2,{a}]; [2,{b}]")
    yield Case("Defaults", "MatMul", "", "[2,3]; [3,4]")
    yield Case("FlattensAfterFirstAxis", "MatMul", "", "[2,3,2]; [6,2,2]")
    yield Case("Axes", "MatMul", "axis_a=2 axis_b=1", "[2,3,4]; [4,5]")
    yield Case("NegativeAxes", "MatMul", "axis_a=-2 axis_b=-1", "[2,3,2]; [2,3,5]")
    yield Case("AxesThenTransposed", "MatMul", "axis_a=2 trans_a=1", "[2,3,4]; [6,5]")
    yield Case("VectorB", "MatMul", "axis_b=0 trans_b=1", "[2,3]; [3]")
    yield Case("EmptyBatch", "MatMul", "", "[0,3]; [3,4]")
    yield Case("EmptyInner", "MatMul", "", "[2,0]; [0,3]")
    yield Case("ThirdInputIgnored", "MatMul", "", "[2,3]; [3,2]; [2,2]")

    for name, (a, b) in BATCH_BROADCASTS.items():
        yield Case(f"Broadcast{name}", "BatchMatMul", "broadcast=1", f"{a}; {b}")
    yield Case("Matrices", "BatchMatMul", "", "[2,3]; [3,4]")
    yield Case("TwoBatchDims", "BatchMatMul", "", "[2,3,2,4]; [2,3,4,1]")
    yield Case("Vectors", "BatchMatMul", "", "[9]; [9]")
    yield Case("EmptyBatch", "BatchMatMul", "", "[0,2,3]; [0,3,4]")
    yield Case("EmptyInner", "BatchMatMul", "", "[2,2,0]; [2,0,3]")
    yield Case("VectorATransB", "BatchMatMul", "broadcast=1 trans_b=1", "[4]; [2,3,4]")
    yield Case("VectorIgnoresTrans", "BatchMatMul", "broadcast=1 trans_a=1", "[4]; [4,3]")
    yield Case("MatrixBTransA", "BatchMatMul", "broadcast=1 trans_a=1", "[2,4,3]; [4,5]")
    yield Case("MatrixATransB", "BatchMatMul", "broadcast=1 trans_b=1", "[3,4]; [2,5,4]")
    yield Case("VectorWithoutBroadcast", "BatchMatMul", "", "[2,3,4]; [4]")
