"""Operators that write, keep or deal out rows, and conversions between sparse and dense."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, any_values

IN_PLACE = {0: 0}
MOVABLE = ("float16", "int64", "uint8")


def scatters() -> Iterator[Case]:
    for name, args, inputs in [
        ("Columns", "", "[2,3]; int64[2,2] 2 0 1 1; [2,2]"),
        ("Rows", "axis=0", "[3,2]; int32[2,2] 2 0 1 2; [2,2]"),
        ("NegativeAxis", "axis=-1", "int32[2,1,3]; int32[2,1,1] 2 0; int32[2,1,1]"),
        ("LargerUpdates", "axis=1", "[3,3]; int64[2,2] 1 0 2 1; [3,3]"),
        ("MiddleAxis", "axis=1", "[2,2,3]; int64[2,1,2] 1 0 0 1; [2,1,2]"),
        ("FewerInnerIndices", "axis=0", "[2,2,2]; int64[1,2,1] 1 0; [1,2,1]"),
    ]:
        yield Case(name, "Scatter", args, inputs, in_place=IN_PLACE)
    for name, inputs in [
        ("Rows", "[4,2]; int32[2] 3 0; [2,2]"),
        ("LastWins", "[3]; int64[3] 1 2 1; [3]"),
        ("FlatSlices", "[3,2]; int32[1,2] 2 1; [4]"),
        ("NoIndices", "[2,2]; int32[0]; [0,2]"),
        *[(t, f"{any_values(t, 3, 2)}; int32[1] 2; {any_values(t, 1, 2)}") for t in MOVABLE],
    ]:
        yield Case(name.title(), "ScatterAssign", "", inputs, in_place=IN_PLACE)
    for name, inputs in [
        ("Rows", "[4,2]; int64[2] 3 1; [2]"),
        ("NoIndices", "int32[2,2]; int64[0]; int32[2]"),
    ]:
        yield Case(name, "CopyRowsToTensor", "", inputs, in_place=IN_PLACE)
    for name, inputs in [
        ("OneTerm", "[4,3]; [1] 1; int32[2] 3 0; [2,3]; [1] 0.5"),
        ("TwoTerms", "[3,2]; [] 0.5; int64[2] 2 0; [2,2]; [] 2; [2,2]; [] -1"),
        ("RepeatedIndex", "[2]; [1] 2; int32[2] 1 1; [2]; [1] 3"),
        ("Double", "double[3,2]; [1] 2; int32[1] 1; double[1,2]; [1] 3"),
    ]:
        yield Case(name, "ScatterWeightedSum", "", inputs, in_place=IN_PLACE)


def masks() -> Iterator[Case]:
    yield Case("Elements", "BooleanMask", "", "[5]; bool[5] 1 0 0 1 1")
    yield Case("RowsAndIndices", "BooleanMask", "", "[5,2]; bool[5] 1 0 1 1 0", 2)
    yield Case("Nothing", "BooleanMask", "", "[2,3]; bool[2] 0 0", 2)
    yield Case("Strings", "BooleanMask", "", f"{any_values('string', 3, 2)}; bool[3] 0 1 1")
    for dtype in "int32", "int64":
        name = dtype.title()
        yield Case(name, "BooleanMaskLengths", "", f"{dtype}[3] 3 0 2; bool[5] 1 0 1 0 1")
        yield Case(name, "RemoveDataBlocks", "", f"[5,2]; {dtype}[3] 3 0 3")
    yield Case("NoIndices", "RemoveDataBlocks", "", "[3]; double[0]")
    yield Case("Everything", "RemoveDataBlocks", "", "[2,2]; int32[2] 1 0")
    yield Case("Disjoint", "BooleanUnmask", "", "bool[4] 1 0 0 1; [2]; bool[4] 0 1 1 0; [2]")
    yield Case("FirstMaskWins", "BooleanUnmask", "", "bool[3] 0 1 1; [2]; bool[3] 1 1 0; [1]")


def conversions() -> Iterator[Case]:
    for dtype in "float", "int32", "int64":
        yield Case(dtype.title(), "SparseToDense", "", f"int32[3] 3 0 3; {dtype}[3,2]")
    yield Case("FirstDim", "SparseToDense", "output_first_dim=4", "int64[2] 2 0; [2]")
    yield Case("Model", "SparseToDense", "", "int64[2] 2 0; [2,2]; [4,1]")
    yield Case("NoIndices", "SparseToDense", "", "int32[0]; [0,2]")

    operator, mask = "SparseToDenseMask", "mask=[5,900000,2]"
    yield Case("OneRow", operator, mask, "int32[4] 2 7 900000 2; [4]; [] 9")
    yield Case("Blocks", operator, mask, "int64[2] 2 5; double[2,2]; double[2]; int32[3] 1 0 1")
    yield Case("Strings", operator, mask, "int32[1] 2; string[1] a; string[] none")
    yield Case("InvalidId", operator, f"{mask} max_skipped_indices=2", "int32[2] -1 5; [2]; [] 9")
    yield Case("UnusedIds", operator, mask, "int32[2] 2 5; [2]; [] 9; int32[1] 1")
    yield Case("NoRows", operator, mask, "int32[0]; [0]; [] 9; int32[0]")
    with_presence = f"{mask} return_presence_mask=1"
    yield Case("Presence", operator, with_presence, "int32[3] 2 5 1; [3]; [] 9; int32[2] 2 1", 2)

    for dtype in "int32", "int64":
        cells = f"{dtype}[3] 2 0 1; {dtype}[3] 3 0 1"
        arguments = "dense_last_dim=4 default_value=0.5"
        yield Case(dtype.title(), "BatchSparseToDense", arguments, f"{cells}; [3]")
        yield Case(dtype.title(), "BatchDenseToSparse", "", f"{cells}; [3,4]")
    yield Case("Model", "BatchSparseToDense", "", "int32[1] 2; int32[2] 1 1; [2]; [5,3]")
    yield Case("Flags", "DenseVectorToIdList", "", "[3,3] 1 0 1 0 0 0 0 1 0", 2)
    yield Case("Rounding", "DenseVectorToIdList", "", "[1,6] 0.4 0.5 -1 -1.5 nan 7", 2)


def partitions() -> Iterator[Case]:
    yield Case("Keys", "Partition", "", "int64[6] 7 -1 3 2 -6 4", 3)
    yield Case("Packed", "Partition", "pack_first_input=1", "int32[2,2] -3 4 5 -4; [2,2,2]", 4)
    yield Case("EmptyShard", "Partition", "", "int32[2] 1 3; string[2] a b", 4)
    yield Case("Scalar", "Partition", "", "int32[] 3", 2)
    yield Case("Rows", "GatherByKey", "", "int32[4] 5 -3 2 0; [2,2]; [0,2]; [2,2]")
    yield Case("Strings", "GatherByKey", "", "int64[3] 1 2 -1; string[1] a; string[2] b c")
    yield Case("Keys", "KeySplit", "categorical_limit=3", "int64[5] 2 0 2 2 0", 3)


def cases() -> Iterator[Case]:
    for family in scatters, masks, conversions, partitions:
        yield from family()
