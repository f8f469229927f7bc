"""Operators that pick elements by position."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, any_values

# Name -> starts, ends, X.
SLICES = {
    "Columns": ("[0,1]", "[2,3]", "[2,4]"),
    "Rows": ("[1,0]", "[3,-1]", "[4,2]"),
    "MiddleAxis": ("[0,1,0]", "[-1,3,-1]", "[2,4,3]"),
    "Everything": ("[0,0]", "[-1,-1]", "[2,3]"),
    "NegativeEnd": ("[0]", "[-2]", "[5]"),
    "NegativeStart": ("[-3]", "[-1]", "[5]"),
    "StartMinusOne": ("[-1]", "[-1]", "[5]"),
    "EmptyRange": ("[0,2]", "[-1,2]", "[2,4]"),
    "EmptyBatch": ("[0,1]", "[-1,3]", "[0,4]"),
    "EndBeyondSize": ("[1]", "[9]", "[5]"),
    "StartBeyondSize": ("[7]", "[9]", "[5]"),
    "FewerAxesThanRank": ("[1]", "[3]", "[4,2]"),
}


def gathers() -> Iterator[Case]:
    yield Case("Rows", "Gather", "", "[4,3]; int32[3] 3 0 3")
    yield Case("Elements", "Gather", "", "[5]; int64[2,2] 4 0 1 1")
    yield Case("ScalarIndex", "Gather", "", "[4,3]; int32[] 2")
    yield Case("NoIndices", "Gather", "", "[4,3]; int32[0]")
    yield Case("EmptyData", "Gather", "", "[0,3]; int64[0]")
    yield Case("Axis", "Gather", "axis=1", "[2,4,3]; int32[1,2] 3 1")
    yield Case("LastAxis", "Gather", "axis=2", "[2,2,3]; int64[2] 2 0")
    yield Case("NegativeAxis", "Gather", "axis=-1", "[2,3]; int32[2] 2 0")
    yield Case("WrapsByDefault", "Gather", "", "[4,2]; int32[2] -1 -4")
    yield Case("WrapIndices", "Gather", "axis=1 wrap_indices=1", "[2,4]; int32[3] -1 2 -4")
    yield Case("MatchOuter", "Gather", "axis=1 match_outer=1", "[2,4,2]; int32[2,3] 3 0 1 2 2 0")
    yield Case("MatchOuterAxis2", "Gather", "axis=2 match_outer=1", "[2,1,3]; int32[2,1,1] 2 0")
    yield Case("MatchOuterDropsAxis", "Gather", "axis=1 match_outer=1", "[2,4]; int32[2] 1 3")
    yield Case("Columns", "BatchGather", "", "[2,4]; int32[3] 3 0 3")
    yield Case("Blocks", "BatchGather", "", "[2,3,2,2]; int64[2,1] 2 0")
    yield Case("ScalarIndex", "BatchGather", "", "[2,4]; int32[] 1")
    yield Case("NoIndices", "BatchGather", "", "[2,4,3]; int32[0]")
    yield Case("EmptyBatch", "BatchGather", "", "[0,4]; int32[2] 1 3")
    yield Case("MatchOuter", "BatchGather", "match_outer=1", "[2,4,2]; int32[2,2] 3 0 1 2")
    yield Case("AxisIgnored", "BatchGather", "axis=2", "[2,4,3]; int32[1] 1")


def embedding_bags() -> Iterator[Case]:
    op, bags = "SparseLengthsSum", "int32[6] 4 0 4 2 1 3; int32[4] 3 0 1 2"
    for width in (1, 3, 16, 35):
        yield Case(f"Width{width}", op, "", f"[5,{width}]; {bags}")
    yield Case("Vector", op, "", f"[5]; {bags}")
    yield Case("Blocks", op, "", f"[5,2,3]; {bags}")
    yield Case("Float16", op, "", f"float16[5,9]; {bags}")
    yield Case("Int64Indices", op, "", "[5,17]; int64[3] 4 0 2; int32[2] 1 2")
    yield Case("AllBagsEmpty", op, "", "[5,3]; int32[0]; int32[2] 0 0")
    yield Case("NoBags", op, "", "[5,3]; int32[0]; int32[0]")


def cases() -> Iterator[Case]:
    yield from gathers()
    yield from embedding_bags()
    for name, (starts, ends, x) in SLICES.items():
        yield Case(name, "Slice", f"starts={starts} ends={ends}", x)
    for dtype in ("int32", "int64"):
        yield Case(
            f"{dtype.title()}Bounds", "Slice", "", f"[2,5]; {dtype}[2] 0 1; {dtype}[2] -1 -2"
        )
    for dtype in ("bool", "uint8", "float16", "int64", "string"):
        name, x = dtype.title(), any_values(dtype, 3, 3)
        yield Case(name, "Slice", "starts=[0,1] ends=[-1,3]", x)
        yield Case(name, "Gather", "", f"{x}; int32[2] 2 0")
        yield Case(name, "BatchGather", "", f"{x}; int32[2] 2 0")
