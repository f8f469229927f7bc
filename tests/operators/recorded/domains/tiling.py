"""Operators that repeat a tensor, regroup its axes or report on its size."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, any_values


def repeats() -> Iterator[Case]:
    for axis in range(3):
        yield Case(f"Axis{axis}", "Tile", f"tiles=2 axis={axis}", "[2,2,3]")
    yield Case("Column", "Tile", "tiles=3 axis=-1", "[2,1]")
    yield Case("InputWins", "Tile", "tiles=3 axis=1", "[2,2]; int32[1] 2")
    yield Case("TwoInputs", "Tile", "", "[2,2]; int64[1] 2; int64[1] 1")
    yield Case("NoCopies", "Tile", "", "[2,2]; int32[1] 0; int32[1] 1")
    for dtype in "double", "int32", "int64", "string":
        yield Case(dtype.title(), "Tile", "tiles=2 axis=1", any_values(dtype, 2, 2))
    yield Case("EveryAxis", "NumpyTile", "", "[2,1,2]; int64[3] 2 3 2")
    yield Case("NoCopies", "NumpyTile", "", "[1,2]; int64[2] 0 2")
    yield Case("Scalar", "NumpyTile", "", "[]; int64[0]")
    yield Case("Bytes", "NumpyTile", "", f"{any_values('uint8', 2, 2)}; int64[2] 1 2")
    yield Case("NewAxis", "Expand", "", "[3,1]; int64[3] 2 1 2")
    yield Case("ShorterShape", "Expand", "", "double[2,1]; int64[1] 3")
    yield Case("KeptExtents", "Expand", "", "int32[3,1,2]; int64[3] -1 2 0")
    yield Case("Scalar", "Expand", "", "int64[]; int64[2] 2 2")


def shapes() -> Iterator[Case]:
    yield Case("Matrix", "MergeDim", "", "[2,3]")
    yield Case("Strings", "MergeDim", "", any_values("string", 2, 1, 2))
    yield Case("Matrix", "PrependDim", "dim_size=2", "[6,2]")
    yield Case("Empty", "PrependDim", "dim_size=2", "[0,3]")
    yield Case("OtherType", "ResizeLike", "", "[2,3]; int32[3,1,2]")
    for name, tensor in ("Matrix", "[2,3]"), ("Scalar", "int32[]"), ("Empty", "[2,0]"):
        for operator in "Size", "IsEmpty", "HasElements":
            yield Case(name, operator, "", tensor)
    yield Case("LastOfSeveral", "HasElements", "", "[0]; int32[0]; [1]")


def cases() -> Iterator[Case]:
    yield from repeats()
    yield from shapes()
