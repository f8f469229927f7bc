"""Reductions, selections, normalisations, distances, losses, histograms and decoders."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from operator_case import Case, floats, ints


def reductions(is_large: bool) -> Iterator[Case]:
    batch, channels, side = (4, 64, 56) if is_large else (1, 4, 6)
    image, per_channel = floats(batch, channels, side, side), floats(channels)
    for axes in [0], [1], [2, 3]:
        yield Case("ReduceSum", [image], {"axes": axes}, note=f"axes {axes}")
    yield Case("ReduceMax", [image], {"axes": [3]})
    yield Case("Moments", [image], {"axes": [0, 2, 3]}, outputs=2)
    yield Case("ChannelStats", [image], outputs=2)
    for name in "SumElements", "ReduceFrontMean", "ReduceBackMax", "ArgMax", "Normalize":
        yield Case(name, [image])
    yield Case("ArgMax", [image], {"axis": 1}, note="channels")
    yield Case("LayerNorm", [image], {"axis": 2}, outputs=3)
    for order, x in ("NCHW", image), ("NHWC", floats(batch, side, side, channels)):
        operands = [x, per_channel, per_channel]
        yield Case("InstanceNorm", operands, {"order": order}, note=order)
        yield Case("GroupNorm", operands, {"order": order, "group": channels // 2}, note=order)
    labels = ints(batch, side, side, below=channels)
    yield Case("SpatialSoftmaxWithLoss", [image, labels], outputs=2)


def scores(is_large: bool) -> Iterator[Case]:
    rows, columns = (256, 1000) if is_large else (4, 10)
    x, shares, labels = floats(rows, columns), floats(rows, columns, low=0), ints(rows, below=10)
    yield Case("TopK", [x], {"k": 5}, outputs=2)
    for name in "DotProduct", "CosineSimilarity", "CrossEntropy", "SigmoidCrossEntropyWithLogits":
        yield Case(name, [x, shares])
    for name in "LabelCrossEntropy", "Accuracy":
        yield Case(name, [shares, labels])
    yield Case("SoftmaxWithLoss", [x, labels], outputs=2)
    yield Case("Histogram", [x], {"bin_edges": np.linspace(-1, 1, 20).tolist()})
    yield Case("Quantile", [x], {"quantile": 0.9})
    table = np.tile(np.linspace(-1, 1, 16, dtype=np.float32), (2, columns)).T.copy()
    yield Case("Percentile", [x, table, np.full(columns, 16, np.int32)])


def structured(is_large: bool) -> Iterator[Case]:
    steps, batch, tags = (50, 4, 30) if is_large else (4, 1, 4)
    for name, outputs in ("CTCGreedyDecoder", 2), ("CTCBeamSearchDecoder", 3):
        yield Case(name, [floats(steps, batch, tags, low=0, high=0.3)], outputs=outputs)
    yield Case("ViterbiPath", [floats(steps, tags), floats(tags, tags)])
    features = [floats(steps, 2 * tags)] * tags
    yield Case("ConcatBatchMatMulBatchGatherOp", [ints(4 * tags, below=tags * tags), *features])
    train = {"inp_sizes": [tags] * 2, "out_sizes": [tags] * 2, "tt_ranks": [1, 4, 1]}
    yield Case("TT", [floats(batch, tags**2), floats(tags**2), floats(8 * tags**2)], train)


def cases(is_large: bool) -> Iterator[Case]:
    for family in reductions, scores, structured:
        yield from family(is_large)
