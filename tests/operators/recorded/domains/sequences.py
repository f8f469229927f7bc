"""Operators on segments that are described by lengths, ranges or ids."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, any_values

LENGTHS = "int32[4] 2 0 3 1"
WIDE_LENGTHS = "int64[4] 2 0 3 1"
NO_LENGTHS = "int32[0]"


def conversions() -> Iterator[Case]:
    for target in "ToOffsets", "ToRanges", "ToSegmentIds", "ToWeights", "RangeFill":
        yield Case("Plain", f"Lengths{target}", "", LENGTHS)
        yield Case("NoSegments", f"Lengths{target}", "", NO_LENGTHS)
        yield Case("EmptySegments", f"Lengths{target}", "", "int32[2] 0 0")
    yield Case("LastOffset", "LengthsToOffsets", "include_last_offset=1", LENGTHS)
    yield Case("OnlyLastOffset", "LengthsToOffsets", "include_last_offset=1", NO_LENGTHS)
    yield Case("Mean", "LengthsToWeights", "power=1.0", WIDE_LENGTHS)
    yield Case("Power", "LengthsToWeights", "power=-1.5", LENGTHS)
    yield Case("Plain", "LengthsToShape", "", "int32[3] 2 2 2")
    yield Case("Argument", "LengthsSplit", "n_split=3", "int32[3] 4 0 8")
    yield Case("InputWins", "LengthsSplit", "n_split=3", "int32[2] 5 8; int32[1] 2")
    for op in "SegmentIdsToLengths", "SegmentIdsToRanges":
        yield Case("Gaps", op, "", "int32[6] 1 1 2 5 5 5")
        yield Case("CountFromData", op, "", "int64[3] 0 0 2; [5,2]")
        yield Case("NoIds", op, "", "int32[0]")
    yield Case("Column", "SegmentIdsToLengths", "", "int32[3,1] 0 2 2")


def paddings() -> Iterator[Case]:
    op, uneven = "AddPadding", "padding_width=2 end_padding_width=1"
    yield Case("Zeros", op, "", f"[6,2]; {LENGTHS}", 2)
    yield Case("OneSegment", op, uneven, "[3]", 2)
    yield Case("OnePadding", op, uneven, f"[6,2]; {LENGTHS}; [2]")
    yield Case("TwoPaddings", op, uneven, f"int64[6]; {LENGTHS}; int64[]; int64[]", 2)
    yield Case("NoPadding", op, "padding_width=0", f"[6]; {LENGTHS}", 2)
    yield Case("NoSegments", op, "", f"[0,2]; {NO_LENGTHS}", 2)
    for op in "RemovePadding", "GatherPadding":
        for dtype in "float", "double", "int32", "int64":
            yield Case(dtype.title(), op, uneven, f"{dtype}[8,2]; int32[2] 3 5", 2)
        yield Case("OneOutput", op, "", "[6]; int32[2] 4 2")
        yield Case("NoPadding", op, "padding_width=0", f"[6,2]; {LENGTHS}", 2)
    yield Case("OneSegment", "RemovePadding", uneven, "[5,2]", 2)
    words = any_values("string", 3)
    yield Case("Features", "PadEmptySamples", "", "int32[5] 0 2 0 1 0; [3,2]; int64[3]", 3)
    yield Case("NoneEmpty", "PadEmptySamples", "", f"int32[2] 1 2; {words}", 2)
    yield Case("OnlyLengths", "PadEmptySamples", "", LENGTHS)


def packings() -> Iterator[Case]:
    op, mask = "PackSegments", "return_presence_mask=1"
    yield Case("Mask", op, mask, f"{LENGTHS}; [6,2]", 2)
    yield Case("MinusInfinity", op, "pad_minf=1", f"{WIDE_LENGTHS}; [6]")
    yield Case("IntegersPadWithZero", op, "pad_minf=1", f"{LENGTHS}; int32[6]")
    yield Case("Longer", op, f"max_length=4 {mask}", f"{LENGTHS}; int64[6]", 2)
    yield Case("Shorter", op, f"max_length=2 {mask}", f"{LENGTHS}; [6]", 2)
    yield Case("NoSegments", op, mask, f"{NO_LENGTHS}; [0,2]", 2)
    yield Case("Strings", op, "", f"int32[2] 2 2; {any_values('string', 4)}")
    op = "UnpackSegments"
    yield Case("Rows", op, "", f"{LENGTHS}; [4,4,2]")
    yield Case("Shorter", op, "max_length=2", f"{WIDE_LENGTHS}; int32[4,2]")
    yield Case("Strings", op, "", f"{LENGTHS}; {any_values('string', 4, 3)}")
    yield Case("NoSegments", op, "", f"{NO_LENGTHS}; [0,3,2]")
    for dtype in "float", "double", "int32", "int64":
        name, data, batch = dtype.title(), f"{dtype}[6,2]", f"{dtype}[4,4,2]"
        yield Case(name, "LengthsPad", "target_length=4 padding_value=-2.5", f"{data}; {LENGTHS}")
        yield Case(name, "PackRNNSequence", "", f"{data}; {LENGTHS}")
        yield Case(name, "UnpackRNNSequence", "", f"{batch}; {LENGTHS}")
        yield Case(name, "ReversePackedSegs", "", f"{batch}; {WIDE_LENGTHS}")
    yield Case("DefaultValue", "LengthsPad", "target_length=3", f"[6]; {LENGTHS}")
    yield Case("SpareRows", "PackRNNSequence", "", f"[8,1]; {LENGTHS}")
    yield Case("NoSegments", "PackRNNSequence", "", f"[0,2]; {NO_LENGTHS}")
    op = "VariableLengthSequencePadding"
    yield Case("Plain", op, "", "[3,3,2]; int32[3] 2 0 5", in_place={0: 0})


def selections() -> Iterator[Case]:
    for dtype in "float", "int64", "uint8", "string":
        name, vector = dtype.title(), any_values(dtype, 6)
        yield Case(name, "LengthsGather", "", f"{vector}; {LENGTHS}; int32[4] 2 1 0 2")
        yield Case(name, "GatherRanges", "", f"{vector}; int32[2,2,2] 4 2 0 1 9 0 1 3", 2)
    for dtype in "float", "int64", "uint8":
        yield Case(dtype.title(), "LengthsTile", "", f"{any_values(dtype, 4, 3)}; {LENGTHS}")
    yield Case("Rows", "LengthsGather", "", f"[6,2]; {LENGTHS}; int64[2] 3 0")
    yield Case("NoExamples", "GatherRanges", "", "[3]; int64[0,2,2]", 2)
    op, ranges = "GatherRangesToDense", "int64[2,2,2] 0 3 4 2 9 0 1 3"
    yield Case("EmptyAndMismatched", op, "lengths=[3,2]", f"[6]; {ranges}", 2)
    yield Case("Keys", op, "lengths=[3,2]", f"int32[6]; {ranges}; int64[6] 5 -1 2 0 9 8", 2)
    tolerant = "lengths=[3,2] min_observation=1 max_mismatched_ratio=0.5 max_empty_ratio=0.5"
    yield Case("AtTheRatios", op, tolerant, f"[6]; {ranges}", 2)
    yield Case("Plain", "LengthsTopK", "k=2", f"[6]; {LENGTHS}", 2)
    yield Case("Ties", "LengthsTopK", "k=4", "[6] -1 0 -0 2 0 2; int32[1] 6", 2)
    yield Case("Plain", "SegmentOneHot", "", f"{LENGTHS}; int64[6] 0 2 1 1 3 3; int64[] 4")
    op = "SplitByLengths"
    yield Case("Rows", op, "axis=0", f"[6,2]; {LENGTHS}", 2)
    yield Case("Channels", op, "", f"int64[2,6]; {LENGTHS}", 4)
    yield Case("ChannelsLast", op, "order=NHWC", f"[1,2,1,6]; {LENGTHS}", 2)
    yield Case("Scaled", op, "axis=-1 use_scaling_lengths=1", "[2,6]; int32[2] 1 2", 2)


def masks() -> Iterator[Case]:
    op = "SequenceMask"
    for mode in "sequence", "window", "upper", "upperdiag", "lower", "lowerdiag":
        args = f"mode={mode} radius=1"
        per_row = "; int32[3] 2 -1 9" if mode in ("sequence", "window") else ""
        yield Case(mode.title(), op, args, f"[3,2,2]{per_row}")
        batched = f"{args} batch=0 axis=-1 fill_val=7.0"
        yield Case(f"{mode.title()}Batched", op, batched, f"[2,3,4]{per_row}")
    yield Case("Gradient", op, "mode=upper grad=1 fill_val=7.0", "[2,3]")
    yield Case("DefaultRadius", op, "mode=window", "[1,13]; int32[1] 0")
    yield Case("Repeated", op, "mode=sequence repeat_from_axis=2", "[2,3,2]; int32[2] 1 2")


def id_lists() -> Iterator[Case]:
    for dtype in "int32", "int64":
        name, ids = dtype.title(), f"{LENGTHS}; {dtype}[6] 7 -3 4 9 4 2"
        yield Case(name, "MergeIdLists", "", f"{ids}; int32[4] 1 0 1 2; {dtype}[4] 7 1 8 0", 2)
        yield Case(name, "LengthsPartition", "", f"{ids}; [6,2]", 9)
        yield Case(f"{name}Packed", "LengthsPartition", "pack_first_input=1", ids, 4)
    yield Case("OnePartition", "LengthsPartition", "pack_first_input=1", f"{LENGTHS}; int64[6]", 2)


def merges() -> Iterator[Case]:
    ids, first, second = "feature_ids=[11,7]", "bool[3] 1 0 1", "bool[3] 1 0 0"
    for dtype in "float", "int64", "bool", "string":
        name, few, many = dtype.title(), any_values(dtype, 3), any_values(dtype, 5)
        dense = f"{any_values(dtype, 3, 2)}; bool[3,2] 1 1 0 0 1 0"
        yield Case(name, "MergeDenseFeatureTensors", ids, dense, 3)
        scalars = f"{few}; {first}; {few}; {second}"
        yield Case(name, "MergeSingleScalarFeatureTensors", ids, scalars, 3)
        one, other = "int32[3] 1 0 2; int64[3] 4 5 6", "int32[3] 2 0 1; int64[3] 1 2 3"
        yield Case(name, "MergeMultiScalarFeatureTensors", "", f"{one}; {few}; {other}; {few}", 3)
        for kind, keys, outputs in ("List", "", 4), ("Map", "int32[5]; ", 5):
            a, b = f"int32[3] 2 0 3; {keys}{many}", f"int32[3] 1 3 1; {keys}{many}"
            single, multi = f"{a}; {first}; {b}; {second}", f"{one}; {a}; {other}; {b}"
            yield Case(name, f"MergeSingle{kind}FeatureTensors", ids, single, outputs)
            yield Case(name, f"MergeMulti{kind}FeatureTensors", "", multi, outputs)
    absent = "int32[2] 1 2; [3]; bool[2] 0 1"
    yield Case("AbsentListsHaveNoValues", "MergeSingleListFeatureTensors", ids, absent, 4)


def cases() -> Iterator[Case]:
    for family in conversions, paddings, packings, selections, masks, id_lists, merges:
        yield from family()
