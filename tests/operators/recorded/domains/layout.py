"""Operators that change a tensor's shape or rearrange its elements."""

from __future__ import annotations

from collections.abc import Iterator

from notation import ORDERS, Case, any_values, images

# One dtype of each element size other than float's, and the two that need care.
MOVED_DTYPES = ("bool", "uint8", "float16", "int64", "string")


def reshaping() -> Iterator[Case]:
    for name, shape, x in [
        ("Plain", "[3,2]", "[2,3]"),
        ("Inferred", "[-1,2]", "[2,3,2]"),
        ("ZeroCopies", "[0,-1]", "[2,3,2]"),
        ("ZeroAfterInferred", "[-1,0,1]", "[2,3,2]"),
        ("FromScalar", "[1,1]", "[]"),
        ("EmptyBatch", "[0,2,2]", "[0,4]"),
        ("EmptyBatchInferred", "[-1,2]", "[0,4]"),
        ("EmptyKeepsZero", "[3,0]", "[0,4]"),
        ("EmptyZeroAndInferred", "[0,-1]", "[0,4]"),
        ("ToScalar", "[]", "[1,1]"),
    ]:
        yield Case(name, "Reshape", f"shape={shape}", x, 2)
    for dtype in ("int32", "int64"):
        yield Case(f"{dtype.title()}Shape", "Reshape", "", f"[2,3,2]; {dtype}[3] 0 -1 3", 2)
    for axis in (0, 2, 3):
        yield Case(f"Axis{axis}", "Flatten", f"axis={axis}", "[2,3,2]")
    yield Case("Scalar", "Flatten", "axis=0", "[]")
    for op in ("Flatten", "FlattenToVec", "Copy", "StopGradient", "Shape"):
        yield Case("Plain", op, "", "[2,3,2]")
        yield Case("Vector", op, "", "int32[3]")
        yield Case("EmptyBatch", op, "", "[0,3,2]")
        yield Case("String", op, "", any_values("string", 2, 1, 2))
    for op in ("Copy", "StopGradient", "Shape"):
        yield Case("Scalar", op, "", "double[]")
    yield Case("Axes", "Shape", "axes=[2,0,2]", "[2,3,4]")
    for name, axes, narrow, wide in [
        ("Front", "[0]", "[2,3]", "[1,2,3]"),
        ("Several", "[1,3]", "[2,3]", "[2,1,3,1]"),
        ("UnsortedAndRepeated", "[3,0,3]", "[2,3]", "[1,2,3,1]"),
        ("Scalar", "[0,1]", "[]", "[1,1]"),
        ("EmptyBatch", "[1]", "[0,3]", "[0,1,3]"),
        ("KeepsOtherOnes", "[2]", "string[1,2] a b", "string[1,2,1] a b"),
    ]:
        yield Case(name, "ExpandDims", f"dims={axes}", narrow)
        yield Case(name, "Squeeze", f"dims={axes}", wide)


def permuting() -> Iterator[Case]:
    for name, args, x in [
        ("Matrix", "", "[9,17]"),
        ("ReversesByDefault", "", "[2,3,4]"),
        ("Identity", "axes=[0,1,2]", "[2,3,2]"),
        ("Rotation", "axes=[1,2,0]", "[2,3,4]"),
        ("KeepsLastAxis", "axes=[0,2,1,3]", "[2,3,2,3]"),
        ("SixAxes", "axes=[0,3,5,1,4,2]", "[2,2,1,3,2,2]"),
        ("Scalar", "", "[]"),
        ("EmptyBatch", "axes=[2,0,1]", "[0,2,3]"),
    ]:
        yield Case(name, "Transpose", args, x)
    for dtype in ("double", "int32", "int64"):
        yield Case(dtype.title(), "Transpose", "", any_values(dtype, 2, 3))
    for op in ("NCHW2NHWC", "NHWC2NCHW"):
        yield Case("Images", op, "", "[2,3,2,4]")
        yield Case("Line", op, "", "[1,9,17]")
        yield Case("Volume", op, "", "[1,2,3,2,4]")
        yield Case("EmptyBatch", op, "", "[0,3,2,4]")
    for order in ORDERS:
        for name, args, shape in [
            ("Groups", "group=2", (2, 6, 1, 3)),
            ("KernelIgnored", "group=3 kernel=1", (1, 12, 2, 1)),
            ("DefaultGroup", "", (1, 4, 1, 2)),
            ("Line", "group=3", (1, 6, 2)),
            ("EmptyBatch", "group=2", (0, 4, 2, 2)),
        ]:
            yield Case(
                name + order, "ChannelShuffle", f"{args} order={order}", images(order, *shape)
            )


def joining_and_splitting() -> Iterator[Case]:
    for name, args, inputs in [
        ("DefaultAxis", "", "[2,1,2]; [2,3,2]"),
        ("AxisZero", "axis=0", "[1,3]; [2,3]; [1,3]"),
        ("NegativeAxis", "axis=-1", "[2,2,1]; [2,2,3]"),
        ("OrderNCHW", "order=NCHW", "[2,1,1,2]; [2,2,1,2]"),
        ("OrderNHWC", "order=NHWC", "[1,2,2,1]; [1,2,2,2]"),
        ("OneInput", "axis=0", "[3]"),
        ("EmptyPart", "axis=1", "[2,0]; [2,3]; [2,0]"),
        ("EmptyBatch", "axis=1", "[0,2]; [0,3]"),
        ("AddAxis", "axis=1 add_axis=1", "[2,3]; [2,3]"),
        ("AddLastAxis", "axis=2 add_axis=1", "[2,3]; [2,3]"),
        ("AddNegativeAxis", "axis=-1 add_axis=1", "[2,3]; [2,3]"),
        ("AddAxisToScalars", "axis=0 add_axis=1", "[]; []; []"),
        ("AddAxisIgnoredWithoutAxis", "add_axis=1", "[2,3]; [2,3]"),
    ]:
        yield Case(name, "Concat", args, inputs, 2)
    for name, args, inputs, parts in [
        ("DefaultAxis", "", "[2,4,2]", 2),
        ("AxisZero", "axis=0", "[6,2]", 3),
        ("Sizes", "axis=1 split=[1,3,2]", "[2,6]", 3),
        ("NegativeAxis", "axis=-1 split=[2,1]", "[2,2,3]", 2),
        ("SizesFromInput", "axis=1", "[2,5]; int32[2] 2 3", 2),
        ("OrderNHWC", "order=NHWC", "[1,2,2,4]", 2),
        ("OneOutput", "axis=0", "[3]", 1),
        ("EmptyPart", "axis=1 split=[0,3]", "[2,3]", 2),
        ("EmptyBatch", "axis=1", "[0,4]", 2),
        ("AddAxis", "axis=1 add_axis=1", "[2,3,2]", 3),
        ("AddNegativeAxis", "axis=-1 add_axis=1", "[3,2]", 2),
        ("AddAxisGivesScalars", "axis=0 add_axis=1", "[2]", 2),
        ("AddAxisIgnoredWithoutAxis", "add_axis=1", "[3,2]", 2),
        ("AddAxisWithSizes", "axis=1 add_axis=1 split=[1,1]", "[3,2]", 2),
    ]:
        yield Case(name, "Split", args, inputs, parts)


def cases() -> Iterator[Case]:
    yield from reshaping()
    yield from permuting()
    yield from joining_and_splitting()
    for dtype in MOVED_DTYPES:
        name, x = dtype.title(), any_values(dtype, 2, 3)
        yield Case(f"{name}Data", "Reshape", "shape=[3,2]", x, 2)
        yield Case(name, "Concat", "axis=1", f"{x}; {any_values(dtype, 2, 1)}", 2)
        yield Case(name, "Split", "axis=1 split=[2,1]", x, 2)
