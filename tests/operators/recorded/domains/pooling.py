"""Operators that slide over or resample images without weights."""

from __future__ import annotations

from collections.abc import Iterator

from notation import ORDERS, Case, images

# Name -> arguments, X as (N, C, *spatial).
WINDOWS = {
    "Halving": ("kernel=2 stride=2", (2, 3, 4, 5)),
    "Overlapping": ("kernel=3 stride=2 pad=1", (1, 9, 4, 5)),
    "WideRow": ("kernel=3 stride=2", (1, 1, 3, 37)),
    "ManyChannels": ("kernel=2", (1, 35, 2, 3)),
    "PerAxis": ("kernel_h=2 kernel_w=3 stride_h=3 stride_w=1", (1, 2, 8, 5)),
    "PerSidePads": ("kernel=4 pad_t=0 pad_l=1 pad_b=2 pad_r=3", (1, 2, 4, 3)),
    "Lists": ("kernels=[3,4] strides=[1,2] pads=[2,0,1,3]", (1, 2, 3, 5)),
    "LegacyValid": ("kernel=3 stride=2 legacy_pad=1", (1, 2, 6, 7)),
    "LegacySame": ("kernels=[3,4] stride=2 legacy_pad=2", (1, 2, 6, 7)),
    "LegacyCaffe": ("kernel=3 stride=2 legacy_pad=3", (1, 2, 6, 7)),
    "LegacyCaffeDropsLastWindow": ("kernel=2 stride=2 pad=1 legacy_pad=3", (1, 2, 3, 4)),
    "Global": ("global_pooling=1", (2, 17, 5, 7)),
    "GlobalLine": ("global_pooling=1", (2, 3, 9)),
    "GlobalVolume": ("global_pooling=1", (2, 3, 2, 3, 4)),
    "EmptyBatch": ("kernel=2", (0, 3, 4, 5)),
    "Line": ("kernels=[3] strides=[2] pads=[1,2]", (2, 3, 8)),
    "Volume": ("kernels=[2,3,4] strides=[1,2,3] pads=[0,1,2,1,0,3]", (1, 2, 3, 4, 5)),
}
PADDED_WINDOWS = ("Overlapping", "Lists", "LegacySame", "LegacyCaffe", "Line", "Volume")
# Name -> arguments, X as (N, C, H, W).
RESIZES = {
    "Doubling": ("height_scale=2.0 width_scale=2.0", (2, 2, 2, 3)),
    "PerAxis": ("height_scale=3.0 width_scale=2.0", (1, 3, 2, 2)),
    "Fractional": ("height_scale=1.5 width_scale=2.3", (1, 2, 3, 4)),
    "Shrinking": ("height_scale=0.5 width_scale=0.3", (1, 2, 5, 10)),
    "Defaults": ("", (1, 2, 2, 3)),
    "EmptyBatch": ("height_scale=2.0 width_scale=3.0", (0, 2, 2, 3)),
}


def pools() -> Iterator[Case]:
    for order in ORDERS:
        for name, (window, shape) in WINDOWS.items():
            args, x = f"{window} order={order}", images(order, *shape)
            yield Case(name + order, "MaxPool", args, x)
            yield Case(name + order, "AveragePool", args, x)
            if name in PADDED_WINDOWS:
                args += " count_include_pad=1"
                yield Case(f"{name}CountingPads{order}", "AveragePool", args, x)
        for op in ("MaxPool", "AveragePool"):
            args, x = f"kernels=[1,2] strides=[1,2] order={order}", images(order, 1, 1, 1, 6)
            if op == "MaxPool":
                continue  # Caffe2's answers depend on the layout; see docs/compatibility.md.
            yield Case(f"Infinities{order}", op, args, f"{x} inf 1 -inf 2 -inf -inf")
            yield Case(f"NaN{order}", op, args, f"{x} nan 1 2 nan nan nan")
    for op in ("MaxPool", "AveragePool"):
        yield Case("UnitKernel", op, "kernel=1 stride=2", "[1,2,3,4]")
        yield Case("KernelCoversImage", op, "kernels=[3,4]", "[2,3,3,4]")
        yield Case("GlobalOverridesKernel", op, "global_pooling=1 kernel=2", "[1,2,3,4]")
        yield Case("LegacyCaffePadded", op, "kernel=3 stride=2 pad=1 legacy_pad=3", "[1,1,6,7]")
        yield Case(
            "LegacyCaffeKernelBeyondImage", op, "kernel=3 stride=2 legacy_pad=3", "[1,1,2,2]"
        )
        yield Case(
            "LegacyCaffeIgnoresTailPads", op, "kernel=3 pads=[0,0,2,2] legacy_pad=3", "[1,1,4,4]"
        )


def resampling() -> Iterator[Case]:
    for order in ORDERS:
        args = f"order={order}"
        for name, (scales, shape) in RESIZES.items():
            yield Case(name + order, "ResizeNearest", f"{scales} {args}", images(order, *shape))
        x = images(order, 1, 2, 2, 3)
        yield Case(f"ScalesFromInput{order}", "ResizeNearest", args, f"{x}; [2] 2 1.5")
        for mode in ("constant", "reflect", "edge"):
            name, args = mode.title() + order, f"mode={mode} order={order}"
            yield Case(name, "PadImage", f"pad=1 {args}", images(order, 2, 2, 2, 3))
            sides = "pad_t=0 pad_l=1 pad_b=2 pad_r=3"
            yield Case(f"PerSide{name}", "PadImage", f"{sides} {args}", images(order, 1, 2, 3, 4))
    yield Case("InputOverridesArguments", "ResizeNearest", "width_scale=3.0", "[1,1,2,2]; [2] 2 1")
    yield Case("DefaultMode", "PadImage", "pads=[2,0,1,3]", "[1,1,2,2]")
    yield Case("Value", "PadImage", "pad=1 value=-2.5", "[1,2,1,2]")
    yield Case("NoPads", "PadImage", "", "[1,2,2,2]")
    yield Case("EdgeBeyondImage", "PadImage", "pad=3 mode=edge", "[1,1,1,2]")
    yield Case("EmptyBatch", "PadImage", "pad=1", "[0,2,2,3]")
    yield Case("NegativePadCrops", "PadImage", "pads=[0,-1,0,0]", "[1,1,2,3]")
    yield Case("KernelIgnored", "PadImage", "pad=1 kernel=3", "[1,1,1,1]")


def cases() -> Iterator[Case]:
    yield from pools()
    yield from resampling()
