"""Embedding bags, segment reductions and row-wise quantisation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from operator_case import Case, floats, ints


def fused(rows: int, width: int, bits: int) -> Any:
    affines = floats(rows, 2).astype(np.float32 if bits == 8 else np.float16)
    levels = ints(rows, width * bits // 8, below=256, dtype=np.uint8)
    return np.hstack([levels, affines.view(np.uint8)])


def embedding_bags(is_large: bool) -> Iterator[Case]:
    rows, width, bags, length = (200_000, 64, 512, 40) if is_large else (20, 16, 2, 4)
    table, weights = floats(rows, width), floats(bags * length)
    picks = [ints(bags * length, below=rows), np.full(bags, length, np.int32)]
    yield Case("SparseLengthsWeightedSum", [table, weights, *picks])
    yield Case("SparseLengthsMean", [table.astype(np.float16), *picks], note="half")
    for bits in 8, 4, 2:
        yield Case(f"SparseLengthsSumFused{bits}BitRowwise", [fused(rows, width, bits), *picks])
    mapping = np.maximum(ints(rows, below=rows) - rows // 4, -1)
    yield Case("SparseLengthsSum4BitRowwiseSparse", [fused(rows, width, 4), *picks, mapping])
    yield Case("SparseLengthsSumSparseLookup", [*picks, mapping], outputs=2)
    levels = ints(rows, width, below=256, dtype=np.uint8)
    yield Case("SparseLengthsSum8BitsRowwise", [levels, *picks, floats(rows, 2)])
    yield Case("GatherFused8BitRowwise", [fused(rows, width, 8), picks[0]])
    cores = floats(60, 1, 4, 8), floats(60, 8, 4, 8), floats(60, 8, 4, 1)
    yield Case(
        "TTSparseLengthsSum",
        [*cores, picks[0].astype(np.int64), picks[1]],
        {"factor_i": [60] * 3, "factor_j": [4] * 3, "ranks": [1, 8, 8, 1]},
        outputs=4,
    )


def cases(is_large: bool) -> Iterator[Case]:
    yield from embedding_bags(is_large)

    segments, length, width = (1024, 8, 64) if is_large else (2, 4, 16)
    rows = segments * length
    matrix, lengths = floats(rows, width), np.full(segments, length, np.int32)
    for name in "LengthsSum", "LengthsMax":
        yield Case(name, [matrix, lengths])
    yield Case("LengthsSum", [floats(rows), lengths], note="scalars")
    for name in "SortedSegmentMean", "SortedSegmentRangeLogSumExp":
        yield Case(name, [matrix, np.arange(rows, dtype=np.int32) // length])
    yield Case("UnsortedSegmentSum", [matrix, ints(rows, below=segments)])
    yield Case("ReduceFrontWeightedSum", [matrix, floats(rows)])

    for storage in "Fused8Bit", "Fused4Bit", "Fused2BitFake", "FusedRand":
        yield Case(f"FloatTo{storage}RowwiseQuantized", [matrix])
    yield Case("HalfToFused2BitRowwiseQuantized", [matrix.astype(np.float16)])
    yield Case("FloatToRowwiseQuantized8Bits", [matrix], outputs=2)
    yield Case("Fused8BitRowwiseQuantizedToFloat", [fused(rows, width, 8)])
    yield Case("Fused4BitRowwiseQuantizedToFloat", [fused(rows, width, 4)])
    yield Case("Fused2BitRowwiseQuantizedToHalf", [fused(rows, width, 2)])
    header = np.tile(np.uint8([4, 0, *np.float32([-1, 1]).view(np.uint8)]), (rows, 1))
    levels = ints(rows, width // 2, below=256, dtype=np.uint8)
    yield Case("FusedRandRowwiseQuantizedToFloat", [np.hstack([header, levels])])
