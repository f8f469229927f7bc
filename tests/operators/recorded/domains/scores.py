"""Distances, losses, metrics, distributions of values, and decoders."""

from __future__ import annotations

import math
from collections.abc import Iterator

from notation import Case, dims


def probabilities(*sizes: int) -> str:
    values = [f"{(i * i * 7 + i * 3) % 23 / 22:.2f}" for i in range(math.prod(sizes))]
    return " ".join([dims(*sizes), *values])


def distances() -> Iterator[Case]:
    shapes = {"Long": "[2,5,11]", "Vectors": "[3]", "NoRows": "[0,2]", "NoColumns": "[2,0]"}
    for operator in "L1Distance", "SquaredL2Distance", "DotProduct", "CosineSimilarity":
        for name, shape in shapes.items():
            yield Case(name, operator, "", f"{shape}; {shape}")
    yield Case("Tiny", "CosineSimilarity", "", "[2,1] 0 1e-8; [2,1] 1 1000")
    for name, args in {"Padded": "pad_value=0.5", "Replicated": "replicate=1"}.items():
        yield Case(f"{name}A", "DotProductWithPadding", args, "[2,3]; [2,7]")
        yield Case(f"{name}B", "DotProductWithPadding", args, "[2,6]; [2,2]")
    yield Case("Default", "DotProductWithPadding", "", "[2,3]; [2,3]")
    interaction = "ConcatBatchMatMulBatchGatherOp"
    yield Case("Default", interaction, "", "int32[4] 3 6 7 8; [2,5]; [2,5]; [2,5]")
    yield Case("HigherRanks", interaction, "", "int32[2,1] 0 1; [3,2,2]; [3,2,2]")


def losses() -> Iterator[Case]:
    yield Case("Default", "LabelCrossEntropy", "", f"{probabilities(3, 4)}; int32[3] 0 3 1")
    yield Case("Vector", "LabelCrossEntropy", "", "[2] 0.25 0.75; int32[1] 1")
    yield Case("Default", "CrossEntropy", "", f"[2,2] 0.5 0 0.1 0.9; {probabilities(2, 2)}")
    yield Case("NoClasses", "CrossEntropy", "", "[2,0]; [2,0]")
    yield Case("Default", "MakeTwoClass", "", probabilities(2, 3))
    operands = f"[2,2,5]; {probabilities(2, 2, 5)}"
    for form in "log_D_trick", "unjoined_lr_loss":
        yield Case(form, "SigmoidCrossEntropyWithLogits", f"{form}=1", operands)
    yield Case("Default", "SigmoidCrossEntropyWithLogits", "", operands)
    yield Case("Extreme", "SigmoidCrossEntropyWithLogits", "", "[2,1] 200 -200; [2,1] 0 0")
    yield Case("Default", "WeightedSigmoidCrossEntropyWithLogits", "", f"{operands}; [2,2,5]")

    labelled, soft = "[2,3]; int32[2] 2 0", "[2,2] 0 200 1 2; [2,2] 1 0 0.25 0.75"
    for name, (args, operands) in {
        "Default": ("", labelled),
        "Weights": ("scale=2.0", f"{labelled}; [2] 2 3"),
        "ByBatchSize": ("average_by_batch_size=1", f"{labelled}; [2] 2 3"),
        "NoWeight": ("", f"{labelled}; [2] 0 0"),
        "Axis": ("axis=2", "[2,2,3]; int32[2,2] 0 1 2 1"),
        "Underflow": ("", "[1,2] 0 200; int32[1] 0"),
        "Distributions": ("label_prob=1", f"{soft}; [2] 2 3"),
        "NoRows": ("", "[0,3]; int32[0]"),
    }.items():
        yield Case(name, "SoftmaxWithLoss", args, operands, 2)
    pixels = "[2,3,1,2]; int32[2,1,2] 2 -1 0 1"
    yield Case("Default", "SpatialSoftmaxWithLoss", "", pixels, 2)
    yield Case("Weights", "SpatialSoftmaxWithLoss", "scale=2.0", f"{pixels}; [2,1,2] 1 2 3 4", 2)


def metrics() -> Iterator[Case]:
    tied = "[4,3] 1 1 0 1 1 0 0 2 1 3 2 1; int32[4] 0 1 2 2"
    yield Case("Default", "Accuracy", "", tied)
    yield Case("TopTwo", "Accuracy", "top_k=2", tied)
    yield Case("ManyClasses", "Accuracy", "top_k=20", "[6,40]; int32[6] 0 7 16 23 32 39")
    yield Case("NoRows", "Accuracy", "", "[0,2]; int32[0]")
    yield Case("Default", "MultiClassAccuracy", "", "[3,3] 1 1 0 0 2 1 3 2 1; int32[3] 0 0 1", 2)
    yield Case("Default", "Perplexity", "", "[3] 0.5 0.25 0.9")
    yield Case("Empty", "Perplexity", "", "[0]")


def distributions() -> Iterator[Case]:
    for dtype in "float", "double":
        sample = f"{dtype}[40]; {dtype}[0]; {dtype}[3,7]"
        yield Case(dtype, "Histogram", "bin_edges=[-1.5,-0.25,0.0,1.0]", sample)
        yield Case(dtype, "SelfBinningHistogram", "num_bins=5", sample, 2)
        for quantile in 0.0, 0.01, 0.3, 0.9, 1.0:
            name = f"{dtype}{quantile * 100:.0f}"
            yield Case(name, "Quantile", f"quantile={quantile}", sample)
    yield Case("Signed", "Quantile", "quantile=0.2 abs=0 tol=0.1", "[50]")
    yield Case("Nan", "Histogram", "bin_edges=[0.0,1.0]", "[3] nan 0 1")
    logarithmic = "num_bins=4 bin_spacing=logarithmic"
    for name, (args, sample) in {
        "Logarithmic": (f"{logarithmic} logspace_start=0.1", "[30]"),
        "Absolute": (f"{logarithmic} abs=1", "[30]"),
        "Constant": ("num_bins=2", "[3] 2 2 2"),
        "Empty": (logarithmic, "[0]"),
    }.items():
        yield Case(name, "SelfBinningHistogram", args, sample, 2)
    x = "[4,2] -2 0 -1 0.5 0.25 1 3 2"
    table = "[4,2] -1 0.1 0 0.4 1 0.8 0.5 0.6"
    yield Case("Default", "Percentile", "", f"{x}; {table}; int32[2] 3 1")
    tables = """percentile_raw=[-1.0,0.0,1.0,0.5] percentile_mapping=[0.1,0.4,0.8,0.6]
        percentile_lower=[0.0,0.3,0.7,0.5] percentile_upper=[0.2,0.5,0.9,0.7] lengths=[3,1]"""
    yield Case("Default", "BisectPercentile", tables, x)


def decoders() -> Iterator[Case]:
    yield Case("Default", "CTCGreedyDecoder", "", "[12,2,3]", 2)
    yield Case("Repeats", "CTCGreedyDecoder", "merge_repeated=0", "[12,3,3]; int32[3] 12 0 5", 2)
    scores = probabilities(6, 2, 4)
    for name, (args, operands) in {
        "Default": ("", scores),
        "Narrow": ("beam_width=2 num_candidates=2", f"{scores}; int32[2] 6 3"),
        "Pruned": ("prune_threshold=0.8 num_candidates=3", f"{scores}; int32[2] 0 6"),
        "Ties": ("beam_width=3 num_candidates=3", "[2,1,3] 1 1 1 1 1 1"),
    }.items():
        yield Case(name, "CTCBeamSearchDecoder", args, operands, 3)
    yield Case("Default", "ViterbiPath", "", "[12,9]; [9,9]")
    yield Case("Ties", "ViterbiPath", "", "[3,3] 0 1 1 1 1 0 0 1 1; [3,3] 0 0 0 0 0 0 0 0 0")
    yield Case("Default", "SwapBestPath", "", "[3,4]; int32[3] 0 3 1")
    train = "inp_sizes=[2,3] out_sizes=[4,2] tt_ranks=[1,2,1]"
    yield Case("Default", "TT", train, "[1,6]; [8]; [28]")


def cases() -> Iterator[Case]:
    for family in distances, losses, metrics, distributions, decoders:
        yield from family()
