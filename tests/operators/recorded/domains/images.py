"""The less common operators on images, and other names for the common ones."""

from __future__ import annotations

from collections.abc import Iterator

from notation import ORDERS, Case, dims, images


def pools() -> Iterator[Case]:
    for rank in 1, 2, 3:
        args = f"kernels={dims(*[2] * rank)} pads={dims(*[1] * rank, *[0] * rank)}"
        for op in "MaxPool", "AveragePool":
            yield Case("Padded", f"{op}{rank}D", args, dims(1, 2, *[3] * rank))
    for order in ORDERS:
        for name, args in [
            ("Euclidean", "kernel=3 stride=2 pad=1"),
            ("Cubic", "kernel_h=2 kernel_w=3 p=3.0"),
            ("Sum", "kernel=2 stride=2 p=1.0 legacy_pad=2"),
            ("CaffeRounding", "kernel=3 stride=2 legacy_pad=3"),
            ("Global", "global_pooling=1 p=0.5"),
        ]:
            yield Case(name + order, "LpPool", f"{args} order={order}", images(order, 2, 2, 4, 5))


def patches() -> Iterator[Case]:
    for order in ORDERS:
        # Name, arguments, taps, positions.
        for name, window, taps, positions in [
            ("Plain", "kernel=2", 4, (3, 4)),
            ("Padded", "kernel=3 stride=2 pad=1", 9, (2, 3)),
            ("PerAxis", "kernel=2 kernel_w=3 stride_h=3 dilation_w=2 pad=1", 6, (2, 3)),
            ("WidePad", "kernel=1 stride=3 pad=2", 1, (3, 3)),
        ]:
            args, x = f"{window} order={order}", images(order, 2, 2, 4, 5)
            yield Case(name + order, "Im2Col", args, x)
            yield Case(
                name + order, "Col2Im", args, f"{images(order, 2, 2 * taps, *positions)}; {x}"
            )
    nhwc = "kernels=[2,3] order=NHWC"
    for name, op, args, inputs in [
        ("Plain", "LC", "kernel=2", "[2,3,3,4]; [2,3,2,3,2,2]; [2,3,2]"),
        ("Padded", "LC", "kernel=3 stride=2 pad=1", "[1,2,4,3]; [2,2,3,2,3,3]"),
        ("Dilated", "LC", "kernel=2 dilation=2", "[1,2,4,3]; [2,1,3,2,2,2]"),
        ("ChannelsLast", "LC", f"{nhwc} pads=[1,0,0,1]", "[2,2,3,2]; [2,2,3,2,3,2]; [2,2,3]"),
        ("Line", "LC1D", "kernels=[3] strides=[2]", "[2,2,7]; [3,2,2,3]; [3,2]"),
        ("Image", "LC2D", nhwc, "[1,3,3,2]; [2,1,2,2,3,2]"),
        ("Volume", "LC3D", "kernels=[2,1,2]", "[1,2,3,2,3]; [2,2,2,2,2,2,1,2]"),
    ]:
        yield Case(name, op, args, inputs)


def rearrangements() -> Iterator[Case]:
    for name, args, space, batch in [
        ("Defaults", "", "[2,2,4,2]", "[8,2,2,1]"),
        ("Padded", "block_size=3 pad=1", "[1,2,4,7]", "[9,2,2,3]"),
        ("OnlyTheTopDiffers", "pad=1 pad_t=2 pad_l=3", "[1,1,3,4]", "[4,1,3,3]"),
    ]:
        yield Case(name, "SpaceToBatch", args, space)
        yield Case(name, "BatchToSpace", args, batch)
    yield Case("Channels", "DepthConcat", "", "[1,2,2,2]; [1,1,2,2]", 2)
    yield Case("Channels", "DepthSplit", "split=[1,2] order=NHWC", "[1,2,2,3]", 2)
    yield Case("Planes", "IntegralImage", "", "[2,2,3,4]")


def resizes() -> Iterator[Case]:
    for name, args in [
        ("Doubling", "height_scale=2.0 width_scale=2.0"),
        ("Fractional", "height_scale=1.5 width_scale=2.3"),
        ("Shrinking", "height_scale=0.4 width_scale=0.5"),
    ]:
        yield Case(name, "UpsampleBilinear", args, "[2,1,3,4]")
    for times in 1, 2:
        args = f"temporal_scale={times}.0 height_scale=2.0 width_scale=2.0"
        yield Case(f"FramesTimes{times}", "ResizeNearest3D", args, "[1,2,2,2,3]")
    yield Case("ScalesInput", "UpsampleBilinear", "", "[1,2,2,3]; [2] 3 2")
    yield Case("OnePixel", "UpsampleBilinear", "height_scale=2.0", "[1,2,1,1]")


def cases() -> Iterator[Case]:
    for family in pools, patches, rearrangements, resizes:
        yield from family()
