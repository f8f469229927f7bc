"""Scatters, masks, sparse and dense conversions, buckets, keys, partitions and tiling."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from operator_case import Case, floats, ints

from caffe2.proto.caffe2_pb2 import OperatorDef

IN_PLACE = ["input0"]


def row_cases(rows: int, width: int) -> Iterator[Case]:
    matrix, picks, one = floats(rows, width), ints(rows, below=rows), np.ones(1, np.float32)
    columns = ints(rows, 8, below=width, dtype=np.int64)
    yield Case("Scatter", [matrix, columns, floats(rows, 8)], output_names=IN_PLACE)
    yield Case("ScatterAssign", [matrix, picks, matrix], output_names=IN_PLACE)
    yield Case("ScatterWeightedSum", [matrix, one, picks, matrix, one], output_names=IN_PLACE)
    yield Case("SparseToDense", [picks, matrix])

    mask = floats(rows * width) > 0
    yield Case("BooleanMask", [matrix.ravel(), mask], note="elements")
    yield Case("BooleanMask", [matrix, mask[:rows]], note="rows")
    yield Case("BooleanUnmask", [mask, matrix.ravel()[mask], ~mask, matrix.ravel()[~mask]])
    yield Case("RemoveDataBlocks", [matrix, picks])
    yield Case("Partition", [picks, matrix], outputs=8)
    yield Case("GatherByKey", [picks, *[matrix[picks % 4 == shard] for shard in range(4)]])

    ids, lengths = columns.ravel(), np.full(rows, 8, np.int32)
    values, default = floats(ids.size), np.array(0, np.float32)
    yield Case(
        "SparseToDenseMask", [ids, values, default, lengths], {"mask": [*range(0, width, 2)]}
    )
    cells = [lengths.astype(np.int64), ids]
    yield Case("BatchSparseToDense", [*cells, values], {"dense_last_dim": width})
    yield Case("BatchDenseToSparse", [*cells, matrix])
    yield Case("DenseVectorToIdList", [matrix], outputs=2)

    yield Case("Tile", [matrix], {"tiles": 3, "axis": 1})
    yield Case("NumpyTile", [matrix, np.array([2, 2])])
    yield Case("Expand", [floats(rows, 1), np.array([rows, width])])
    yield Case("MergeDim", [matrix])
    yield Case("Size", [matrix])


def key_cases(rows: int, width: int) -> Iterator[Case]:
    keys = ints(rows * 8, below=rows * 8, dtype=np.int64)
    yield Case("Unique", [keys], outputs=2)
    yield Case("Find", [keys, keys + 1])
    yield Case("FindDuplicateElements", [keys])
    yield Case("IndexHash", [keys], {"modulo": 1000003})
    yield Case("KeySplit", [keys % 4], {"categorical_limit": 4}, outputs=4)
    create = OperatorDef(type="LongIndexCreate", output=["input0"])
    yield Case("IndexGet", [keys, keys], setup=[create])

    features, lengths = floats(rows, 16), np.full(16, 8, np.int32)
    boundaries = np.linspace(-1, 1, 8, dtype=np.float32)
    lists, categories = np.tile(boundaries, 16), ints(rows, 16, below=8)
    yield Case("Bucketize", [features], {"boundaries": boundaries.tolist()})
    yield Case("BatchBucketize", [features, ints(16, below=16), lists, lengths])
    yield Case("BatchBucketOneHot", [features, lengths, lists])
    yield Case("BatchOneHot", [categories, lengths, ints(128, below=8)])
    yield Case("OneHot", [ints(rows, below=width, dtype=np.int64), np.array(width)])
    ngram = {"col_ids": [0, 5], "categorical_limits": [4, 4], "vals": [*range(8)]}
    yield Case("NGramFromCategorical", [categories.astype(np.float32)], ngram)


def cases(is_large: bool) -> Iterator[Case]:
    rows, width = (4096, 128) if is_large else (4, 16)
    yield from row_cases(rows, width)
    yield from key_cases(rows, width)
