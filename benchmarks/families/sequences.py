"""Conversions, padding, packing and merges of segments that are described by lengths."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from operator_case import Case, floats, ints


def cases(is_large: bool) -> Iterator[Case]:
    count, steps, width = (2048, 20, 32) if is_large else (4, 5, 4)
    lengths = ints(count, below=steps - 1) + 2
    total = int(lengths.sum())
    rows, values, batch = floats(total, width), floats(total), floats(steps, count, width)
    ids = ints(total, below=100_000, dtype=np.int64)

    for name in "ToRanges", "ToOffsets", "ToSegmentIds", "ToWeights", "RangeFill":
        yield Case(f"Lengths{name}", [lengths])
    yield Case("LengthsSplit", [lengths], {"n_split": 4})
    yield Case("SegmentIdsToLengths", [np.repeat(np.arange(count, dtype=np.int32), lengths)])
    for name in "AddPadding", "RemovePadding", "GatherPadding":
        yield Case(name, [rows, lengths], outputs=2)
    yield Case("PadEmptySamples", [lengths, rows], outputs=2)
    yield Case("PackSegments", [lengths, rows])
    yield Case("UnpackSegments", [lengths, floats(count, steps, width)])
    yield Case("LengthsPad", [rows, lengths], {"target_length": steps})
    yield Case("PackRNNSequence", [rows, lengths])
    yield Case("UnpackRNNSequence", [batch, lengths])
    yield Case("ReversePackedSegs", [batch, lengths])
    yield Case("VariableLengthSequencePadding", [batch, lengths], output_names=["input0"])
    yield Case("SequenceMask", [floats(count, steps), lengths], {"mode": "sequence"})
    yield Case("LengthsTile", [floats(count, width), lengths])
    yield Case("LengthsGather", [rows, lengths, ints(count, below=count)])
    yield Case("LengthsTopK", [values, lengths], {"k": 3}, outputs=2)
    yield Case("SegmentOneHot", [lengths, ids % width, np.array(width, np.int64)])
    yield Case("SplitByLengths", [rows, lengths], {"axis": 0}, outputs=2)

    starts = ints(count, 4, below=total - 2)
    ranges = np.stack([starts, np.full_like(starts, 2)], axis=-1)
    yield Case("GatherRanges", [values, ranges], outputs=2)
    yield Case("GatherRangesToDense", [values, ranges, ids], {"lengths": [2] * 4}, outputs=4)

    present, feature_ids = ints(count, below=4) > 0, {"feature_ids": list(range(width))}
    dense = [floats(count, width), ints(count, width, below=2) > 0]
    yield Case("MergeIdLists", [lengths, ids] * 2, outputs=2)
    yield Case("LengthsPartition", [lengths, ids, values], outputs=9)
    yield Case("MergeDenseFeatureTensors", dense, feature_ids, outputs=3)
    scalars, lists = [floats(count), present], [lengths, values, present]
    yield Case("MergeSingleScalarFeatureTensors", scalars * 4, feature_ids, outputs=3)
    yield Case("MergeSingleListFeatureTensors", lists * 4, feature_ids, outputs=4)
    maps = [lengths, ids, np.ones(total, np.int32), ids, values]
    yield Case("MergeMultiMapFeatureTensors", maps * 2, outputs=5)
