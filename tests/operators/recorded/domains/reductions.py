"""Reductions, selections, and the normalisations that rest on them."""

from __future__ import annotations

from collections.abc import Iterator

from notation import ORDERS, Case, images

OTHER_NUMBERS = ("double", "int32", "int64")
# Name -> arguments, X. The long ones reach whole vectors, and a second pass on a device.
AXES = {
    "Everything": ("", "[2,3]"),
    "Scalar": ("", "[]"),
    "Rows": ("axes=[1] keepdims=0", "[3,150]"),
    "Columns": ("axes=[0]", "[70,23]"),
    "BothEnds": ("axes=[2,0] keepdims=0", "[4,3,21]"),
    "Alternating": ("axes=[0,2]", "[3,2,4,2]"),
    "AxisOfOne": ("axes=[1]", "[3,1]"),
    "NoTerms": ("axes=[1]", "[2,0]"),
    "NoResults": ("axes=[1]", "[0,2]"),
}


def over_axes() -> Iterator[Case]:
    for name, (args, x) in AXES.items():
        for kind in "Sum", "Max", "Min", "Mean", "L1", "L2":
            yield Case(name, f"Reduce{kind}", args, x)
        yield Case(name, "Moments", args, x, 2)
    for kind in "Sum", "Max", "Min":
        yield Case("NegativeAxis", f"Reduce{kind}", "axes=[-2]", "[2,3,2]")
        for dtype in OTHER_NUMBERS:
            yield Case(f"Rows_{dtype}", f"Reduce{kind}", "axes=[1]", f"{dtype}[2,70]")
            yield Case(f"Columns_{dtype}", f"Reduce{kind}", "axes=[0]", f"{dtype}[3,17]")


def over_ends() -> Iterator[Case]:
    for end, lengths in ("Front", "int32[4] 3 1 2 3"), ("Back", "int32[3] 4 1 2"):
        for kind in "Sum", "Mean", "Max":
            operator = f"Reduce{end}{kind}"
            yield Case("Default", operator, "", "[2,3,2]")
            for count in 0, 2, 3:
                yield Case(f"Axes{count}", operator, f"num_reduce_dim={count}", "[2,3,2]")
            yield Case("Lengths", operator, "", f"[3,4]; {lengths}")
            yield Case("NoRows", operator, "", "[0,2]")
            yield Case("NoColumns", operator, "", "[2,0]")
            for dtype in OTHER_NUMBERS if kind != "Max" else ():
                yield Case(dtype, operator, "", f"{dtype}[3,4]")
    yield Case("ZeroLength", "ReduceBackMax", "", "[2,3]; int32[2] 0 2")


def fixed_axes() -> Iterator[Case]:
    for operator in "SumElements", "SumSqrElements", "LpNorm", "AveragedLoss", "ReduceTailSum":
        yield Case("Default", operator, "", "[3,5,7]")
        yield Case("Empty", operator, "", "[0]")
    for operator in "SumElements", "SumSqrElements", "LpNorm":
        yield Case("Average", operator, "average=1", "[3,5]")
    yield Case("Doubles", "SumSqrElements", "", "double[5,7]")
    yield Case("Absolute", "LpNorm", "p=1", "[3,5]")
    yield Case("Default", "SumElementsInt", "", "int32[3,5]")
    for operator in "RowwiseMax", "ColwiseMax":
        yield Case("Default", operator, "", "[2,3,4]")
    yield Case("Suffix", "SumReduceLike", "", "[2,3,4]; [3,4]")
    yield Case("Axis", "SumReduceLike", "axis=1", "double[2,3,4]; double[3]")
    yield Case("AxisLetter", "SumReduceLike", "axis_str=C order=NHWC", "[2,2,2,3]; [3]")
    yield Case("OnesAtTheEnds", "SumReduceLike", "", "[2,3,4]; [1,3,1]")
    yield Case("OneValue", "SumReduceLike", "", "[2,3]; [1]")
    for order in ORDERS:
        for operator in "ChannelStats", "BatchMoments":
            yield Case(order, operator, f"order={order}", images(order, 2, 3, 4, 5), 2)


def selections() -> Iterator[Case]:
    for operator in "ArgMax", "ArgMin":
        yield Case("Default", operator, "", "[3,4]")
        yield Case("LongWithTies", operator, "", "[3,200]")
        yield Case("LongMiddleAxis", operator, "axis=1 keepdims=0", "[2,150,3]")
        yield Case("Nan", operator, "", "[2,3] 1 nan 2 nan 1 2")
        yield Case("NoValues", operator, "", "[2,0]")
        for dtype in OTHER_NUMBERS:
            yield Case(dtype, operator, "axis=0", f"{dtype}[5,3]")
    yield Case("LongWithTies", "TopK", "k=5", "[2,200]", 3)
    yield Case("Many", "TopK", "k=20 axis=0", "[200,2]", 2)
    yield Case("MiddleAxis", "TopK", "k=2 axis=1", "[2,4,3]", 3)
    yield Case("MoreThanThereAre", "TopK", "k=4", "[2,3]", 3)
    yield Case("NoValues", "TopK", "k=1", "[2,0]", 3)
    yield Case("Zeros", "TopK", "k=3", "[4] -0 0 -inf -0", 2)
    yield Case("KAsInput", "TopK", "", "[2,5]; int64[1] 2", 2)
    yield Case("ArgumentBeatsInput", "TopK", "k=1", "[2,5]; int64[1] 2", 2)
    yield Case("Default", "FlexibleTopK", "", "[2,2,30]; int64[4] 1 4 2 3", 2)


def normalizations() -> Iterator[Case]:
    for order in ORDERS:
        operands = f"{images(order, 2, 6, 2, 3)}; [6]; [6]"
        yield Case(order, "GroupNorm", f"group=2 epsilon=0.1 order={order}", operands, 3)
        yield Case(order, "InstanceNorm", f"epsilon=0.1 order={order}", operands, 3)
    yield Case("Default", "GroupNorm", "", "[1,32,2]; [32]; [32]")
    yield Case("Default", "InstanceNorm", "", "[1,2,70]; [2]; [2]")
    yield Case("WithMean", "InstanceNorm", "", "[1,2,2,2,2]; [2]; [2]", 2)
    for dtype in "float", "double":
        operands = f"{dtype}[2,2,5]; {dtype}[5]; {dtype}[5]"
        yield Case(dtype, "LayerNorm", "axis=-1 epsilon=0.1 elementwise_affine=1", operands, 3)
        yield Case(dtype, "RMSNorm", "axis=2 eps=0.1", operands, 2)
    yield Case("Default", "LayerNorm", "", "[2,5,7]", 3)
    yield Case("IgnoresGamma", "LayerNorm", "axis=0", "[2,3]; [6]; [6]", 3)
    yield Case("NoRows", "LayerNorm", "", "[0,3]", 3)
    yield Case("NoColumns", "LayerNorm", "", "[2,0]", 3)
    yield Case("Default", "RMSNorm", "", "[2,2,3]; [6]; [6]", 2)
    for operator in "Normalize", "NormalizeL1":
        yield Case("Default", operator, "", "[2,19]")
        yield Case("MiddleAxis", operator, "axis=1", "[2,4,3]")
        yield Case("Tiny", operator, "", "[2] 1e-20 0")


def cases() -> Iterator[Case]:
    for family in over_axes, over_ends, fixed_axes, selections, normalizations:
        yield from family()
