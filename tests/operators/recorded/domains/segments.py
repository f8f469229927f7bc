"""Reductions over bags and segments of rows, and row-wise quantisation."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from notation import Case, format_tensor, generated_values

INDICES = "int32[6] 4 0 4 2 1 3"
LENGTHS = "int32[3] 4 0 2"
SORTED_IDS = "int32[6] 0 0 0 1 2 2"
UNSORTED_IDS = "int32[6] 3 0 3 1 0 3"
# Each reducer, and the input that it adds after the data.
REDUCERS = {"Sum": "", "Mean": "", "WeightedSum": "[6]; "}


def levels(*shape: int) -> np.ndarray:
    return (np.arange(np.prod(shape)) * 37 + 11).astype(np.uint8).reshape(shape)


def fused(bits: int, width: int, rows: int = 5, half: bool = False) -> np.ndarray:
    dtype = np.float16 if half or bits < 8 else np.float32
    affines = (generated_values(2 * rows, width) / 8).astype(dtype).reshape(rows, 2)
    return np.hstack([levels(rows, width * bits // 8), affines.view(np.uint8)])


def bags() -> Iterator[Case]:
    for reducer, weights in REDUCERS.items():
        op, picks = f"SparseLengths{reducer}", f"{weights}{INDICES}; {LENGTHS}"
        yield Case("Rows", f"Lengths{reducer}", "", f"[6,2,3]; {weights}{LENGTHS}")
        yield Case("Elements", f"Lengths{reducer}", "", f"[6]; {weights}{LENGTHS}")
        yield Case("FloatRows", op, "", f"[5,11]; {picks}")
        yield Case("HalfRows", op, "", f"float16[5,11]; {picks}")
        table = format_tensor(levels(5, 3, 3))
        yield Case("Blocks", f"{op}8BitsRowwise", "", f"{table}; {picks}; [5,2]")
        for bits in 8, 4, 2:
            table = format_tensor(fused(bits, 12))
            yield Case("Rows", f"{op}Fused{bits}BitRowwise", "", f"{table}; {picks}")
            for name, mapping in ("Pruned", "[5] 3 -1 0 4 -1"), ("PlaceholderMapping", "[1] 0"):
                inputs = f"{table}; {picks}; int32{mapping}"
                yield Case(name, f"{op}{bits}BitRowwiseSparse", "", inputs)

    # Wide enough for every size of register block, with 8 lanes and with 16.
    wide, picks = 252, "[3]; int64[3] 1 0 1; int32[1] 3"
    op = "SparseLengthsWeightedSum"
    for dtype in "float", "float16":
        yield Case(f"Wide_{dtype}", op, "", f"{dtype}[2,{wide}]; {picks}")
    for bits in 8, 4, 2:
        table = format_tensor(fused(bits, wide, rows=2))
        yield Case("Wide", f"{op}Fused{bits}BitRowwise", "", f"{table}; {picks}")

    picks = f"{INDICES}; {LENGTHS}"
    inputs = f"{format_tensor(levels(5, 3))}; [6]; {picks}; [5,2]"
    yield Case("Rows", "SparseLengthsWeightedMean8BitsRowwise", "", inputs)
    for dtype in "float", "float16":
        yield Case(dtype, "SparseLengthsPositionalWeightedSum", "", f"{dtype}[5,3]; [5]; {picks}")
    yield Case("EmptyTable", "SparseLengthsMean", "", "[0,20]; int32[0]; int32[2] 0 0")
    yield Case("NoBags", "LengthsSum", "", "[0,3]; int32[0]")
    yield Case("Rows", "LengthsMax", "", f"[6,19]; {LENGTHS}")
    yield Case("Nan", "LengthsMax", "", "[4] nan 1 1 nan; int32[2] 2 2")

    op, mapping = "SparseLengthsSumSparseLookup", "int32[5] 3 -1 0 7 -1"
    yield Case("Plain", op, "", f"{picks}; {mapping}", 2)
    yield Case("Weights", op, "", f"int64[3] 0 1 3; int32[2] 2 1; {mapping}; [3]", 3)

    args = "factor_i=[2,3,2] factor_j=[2,1,3] ranks=[1,3,2,1] emb_size=6"
    inputs = "[2,1,2,3]; [3,3,1,2]; [2,2,3,1]; int64[3] 11 0 7; int32[3] 2 0 1"
    yield Case("Rows", "TTSparseLengthsSum", args, inputs, 4)


def segments() -> Iterator[Case]:
    for reducer, weights in REDUCERS.items():
        for order, ids in ("Sorted", SORTED_IDS), ("Unsorted", UNSORTED_IDS):
            op = f"{order}Segment{reducer}"
            yield Case("Rows", op, "", f"[6,2,2]; {weights}{ids}")
            yield Case("Rows", f"Sparse{op}", "", f"[5,3]; {weights}{INDICES}; {ids}")
    for op in "SortedSegmentSum", "UnsortedSegmentMean", "SortedSegmentRangeMax":
        yield Case("NoRows", op, "", "[0,3]; int32[0]")
    yield Case("NumSegments", "UnsortedSegmentMean", "num_segments=6", f"[6]; {UNSORTED_IDS}")
    inputs = "[3,2]; int64[2] 2 0; int32[2] 1 1"
    yield Case("NumSegments", "SparseUnsortedSegmentSum", "num_segments=3", inputs)
    for reducer in "Sum", "Mean", "Max", "LogSumExp", "LogMeanExp":
        yield Case("Rows", f"SortedSegmentRange{reducer}", "", f"[6,19]; {SORTED_IDS}")
    inputs = "[6] -inf -inf -inf nan 1000 999; " + SORTED_IDS
    yield Case("Extremes", "SortedSegmentRangeLogSumExp", "", inputs)
    op = "ReduceFrontWeightedSum"
    yield Case("Rows", op, "", "[3,2,2]; [3]")
    yield Case("AllAxes", op, "num_reduce_dim=2", "[3,2]; [3,2]")
    yield Case("NoRows", op, "", "[0,2]; [0]")


# Storage -> bits of a stored level, and what its operators call float16.
STORAGES = {
    "Fused2BitRowwiseQuantized": (2, "Half"),
    "Fused4BitRowwiseQuantized": (4, "Half"),
    "Fused8BitRowwiseQuantized": (8, "HalfFloat"),
    "Fused8BitRowwiseQuantizedHalfScaleBias": (8, "HalfFloat"),
    "Fused2BitFakeRowwiseQuantized": (8, "Half"),
    "Fused4BitFakeRowwiseQuantized": (8, "Half"),
}
HARD_ROWS = "[4,4] 3 3 3 3 0 1e-9 0 0 1000.2 1000.3 1000.2 1000.25 0 0.5 2.5 255"


def quantizers() -> Iterator[Case]:
    for storage, (bits, half) in STORAGES.items():
        yield Case("Rows", f"FloatTo{storage}", "", "[3,20]")
        yield Case("HardRows", f"FloatTo{storage}", "", HARD_ROWS)
        yield Case("NoRows", f"FloatTo{storage}", "", "[0,4]")
        yield Case("Rows", f"{half}To{storage}", "", "float16[3,20]")
        if "Fake" in storage:
            continue
        yield Case("Rank3", f"FloatTo{storage}", "", "[2,1,4]")
        table = fused(bits, 20, rows=2, half="HalfScale" in storage)
        yield Case("Rows", f"{storage}ToFloat", "", format_tensor(table))
        yield Case("Vector", f"{storage}ToFloat", "", format_tensor(table[0]))
        yield Case("Rows", f"{storage}To{half}", "", format_tensor(table))
    yield Case("Blocks", "FloatToRowwiseQuantized8Bits", "", "[2,3,7]", 2)
    yield Case("HardRows", "FloatToRowwiseQuantized8Bits", "", HARD_ROWS, 2)
    inputs = f"{format_tensor(levels(2, 3, 3))}; [2,2]"
    yield Case("Blocks", "Rowwise8BitQuantizedToFloat", "", inputs)
    inputs = f"{format_tensor(fused(8, 9))}; int64[3] 4 0 4"
    yield Case("Rows", "GatherFused8BitRowwise", "", inputs)

    for bits in 1, 2, 4, 8:
        args = f"bitwidth={bits} random=0"
        yield Case(f"Bits{bits}", "FloatToFusedRandRowwiseQuantized", args, "[2,19]")
        header = [bits, 8 // bits - 1, *np.float32([-1, 2]).view(np.uint8)]
        rows = np.hstack([np.uint8([header] * 2), levels(2, 3)])
        yield Case(f"Bits{bits}", "FusedRandRowwiseQuantizedToFloat", "", format_tensor(rows))


def cases() -> Iterator[Case]:
    yield from bags()
    yield from segments()
    yield from quantizers()
