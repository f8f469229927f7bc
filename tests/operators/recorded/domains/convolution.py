"""Convolutions and transposed convolutions."""

from __future__ import annotations

from collections.abc import Iterator

from notation import ORDERS, Case, images

# Name -> arguments, X as (N, C, *spatial), W as (M, C / group, *kernel).
CONVOLUTIONS = {
    "Plain": ("kernel=3", (2, 3, 4, 5), (2, 3, 3, 3)),
    "Padded": ("kernel=3 pad=1", (1, 9, 4, 5), (3, 9, 3, 3)),
    "Strided": ("kernel=3 stride=2 pad=1", (1, 3, 6, 7), (4, 3, 3, 3)),
    "Dilated": ("kernel=3 dilation=2 pad=1", (1, 2, 6, 7), (2, 2, 3, 3)),
    "PerAxis": ("kernel_h=2 kernel_w=3 stride_h=3 stride_w=1", (1, 2, 8, 5), (2, 2, 2, 3)),
    "PerAxisDilation": ("kernel=2 dilation_h=3 dilation_w=2", (1, 2, 6, 6), (2, 2, 2, 2)),
    "PerSidePads": ("kernel=3 pad_t=0 pad_l=1 pad_b=2 pad_r=3", (1, 2, 3, 3), (2, 2, 3, 3)),
    "Lists": ("kernels=[3,2] strides=[1,2] pads=[2,0,1,3]", (1, 2, 4, 5), (2, 2, 3, 2)),
    "DilationList": ("kernels=[2,3] dilations=[3,2]", (1, 2, 5, 7), (2, 2, 2, 3)),
    "PadsBeyondKernel": ("kernel=2 pad=3", (1, 2, 2, 2), (1, 2, 2, 2)),
    "KernelBeyondImage": ("kernel=5 pad=2", (1, 2, 2, 3), (2, 2, 5, 5)),
    "KernelCoversImage": ("kernels=[3,4]", (2, 3, 3, 4), (9, 3, 3, 4)),
    "Stem": ("kernel=7 stride=2 pad=3", (1, 3, 7, 6), (9, 3, 7, 7)),
    "Pointwise": ("kernel=1", (2, 17, 1, 3), (35, 17, 1, 1)),
    "PointwiseStrided": ("kernel=1 stride=2", (1, 9, 4, 5), (3, 9, 1, 1)),
    "PointwisePadded": ("kernel=1 pad=1", (1, 3, 2, 3), (2, 3, 1, 1)),
    "PointwiseGroups": ("kernel=1 group=3", (2, 9, 2, 2), (6, 3, 1, 1)),
    "WideRow": ("kernel=3 pad=1", (1, 3, 2, 35), (2, 3, 3, 3)),
    "ManyChannels": ("kernel=3 pad=1", (1, 35, 3, 3), (17, 35, 3, 3)),
    "Groups": ("kernel=2 group=2", (2, 6, 3, 4), (4, 3, 2, 2)),
    "Depthwise": ("kernel=3 pad=1 group=17", (1, 17, 3, 3), (17, 1, 3, 3)),
    "DepthwiseWideRow": ("kernel=3 pad=1 group=2", (1, 2, 3, 19), (2, 1, 3, 3)),
    "DepthwiseStrided": ("kernel=5 pad=2 stride=2 group=9", (2, 9, 4, 5), (9, 1, 5, 5)),
    "DepthwiseDilated": ("kernel=3 pad=2 dilation=2 group=3", (1, 3, 4, 5), (3, 1, 3, 3)),
    "DepthwiseMultiplier": ("kernel=2 group=3", (1, 3, 3, 4), (6, 1, 2, 2)),
    "LegacyValid": ("kernel=3 stride=2 legacy_pad=1", (1, 2, 6, 7), (2, 2, 3, 3)),
    "LegacySame": ("kernels=[3,4] stride=2 legacy_pad=2", (1, 2, 6, 7), (2, 2, 3, 4)),
    "LegacyCaffe": ("kernel=3 stride=2 pad=1 legacy_pad=3", (1, 2, 6, 7), (2, 2, 3, 3)),
    "EmptyBatch": ("kernel=3", (0, 2, 4, 5), (3, 2, 3, 3)),
    "Line": ("kernels=[3] strides=[2] pads=[1,2]", (2, 3, 9), (2, 3, 3)),
    "LineDilatedGroups": ("kernels=[2] dilations=[3] group=2", (1, 4, 9), (6, 2, 2)),
    "Volume": ("kernels=[1,2,3] pads=[0,1,2,1,0,1]", (1, 2, 2, 3, 3), (2, 2, 1, 2, 3)),
    "VolumeStrided": ("kernels=[2,2,2] strides=[3,2,1]", (2, 2, 5, 4, 4), (2, 2, 2, 2, 2)),
    "VolumeDilated": ("kernels=[2,2,2] dilations=[1,2,3]", (1, 2, 3, 4, 5), (2, 2, 2, 2, 2)),
    "VolumeGroups": ("kernels=[2,1,2] group=2", (1, 4, 3, 2, 3), (6, 2, 2, 1, 2)),
    "VolumePointwise": ("kernels=[1,1,1]", (1, 3, 2, 2, 3), (2, 3, 1, 1, 1)),
}
# The other operators of the family, and the rows above that each repeats.
VARIANTS = {
    "Conv1D": ("Line", "LineDilatedGroups"),
    "Conv2D": ("Lists", "Groups"),
    "Conv3D": ("Volume", "VolumeGroups"),
    "ConvRelu": ("Strided", "PointwiseGroups", "Depthwise", "Line", "Volume", "EmptyBatch"),
}
# Name -> arguments, X as (N, M, H, W), W as (M, C / group, *kernel), C.
TRANSPOSED = {
    "Plain": ("kernel=3", (2, 3, 2, 3), (3, 2, 3, 3), 2),
    "Upsampling": ("kernel=4 stride=2 pad=1", (1, 9, 2, 3), (9, 3, 4, 4), 3),
    "Adj": ("kernel=3 stride=2 pad=1 adj=1", (1, 2, 2, 3), (2, 2, 3, 3), 2),
    "PerAxis": ("kernel_h=2 kernel_w=3 stride_h=3 stride_w=1", (1, 2, 2, 3), (2, 2, 2, 3), 2),
    "PerAxisAdj": ("kernel=2 stride=3 adj_h=1 adj_w=2", (1, 2, 2, 2), (2, 1, 2, 2), 1),
    "PerSidePads": ("kernel=4 pad_t=0 pad_l=1 pad_b=2 pad_r=3", (1, 2, 3, 4), (2, 2, 4, 4), 2),
    "Lists": ("kernels=[3,2] strides=[2,3] adjs=[1,2]", (1, 2, 2, 2), (2, 1, 3, 2), 1),
    "PadList": ("kernel=3 stride=2 pads=[2,0,1,3]", (1, 2, 3, 3), (2, 2, 3, 3), 2),
    "PadsBeyondKernel": ("kernel=2 stride=2 pad=3", (1, 2, 4, 5), (2, 2, 2, 2), 2),
    "Pointwise": ("kernel=1", (1, 35, 1, 3), (35, 17, 1, 1), 17),
    "Groups": ("kernel=2 group=2", (2, 4, 2, 2), (4, 3, 2, 2), 6),
    "Depthwise": ("kernel=4 stride=2 pad=1 group=3", (1, 3, 2, 3), (3, 1, 4, 4), 3),
    "EmptyBatch": ("kernel=3", (0, 2, 2, 3), (2, 3, 3, 3), 3),
    "LegacyValid": ("kernel=3 stride=2 legacy_pad=1", (1, 2, 2, 3), (2, 1, 3, 3), 1),
    "LegacySame": ("kernel=3 stride=2 legacy_pad=2", (1, 2, 2, 3), (2, 1, 3, 3), 1),
}


def cases() -> Iterator[Case]:
    for order in ORDERS:
        for op, names in {"Conv": CONVOLUTIONS, **VARIANTS}.items():
            for name in names:
                args, x, w = CONVOLUTIONS[name]
                inputs = f"{images(order, *x)}; {images(order, *w)}; [{w[0]}]"
                yield Case(name + order, op, f"{args} order={order}", inputs)
        for name, (args, x, w, channels) in TRANSPOSED.items():
            inputs = f"{images(order, *x)}; {images(order, *w)}; [{channels}]"
            yield Case(name + order, "ConvTranspose", f"{args} order={order}", inputs)
    for op in ("Conv", "ConvRelu", "ConvTranspose"):
        yield Case("NoBias", op, "kernel=2", "[1,3,3,4]; [3,3,2,2]")
        yield Case("NoBiasNHWC", op, "kernel=2 order=NHWC", "[1,3,4,3]; [3,2,2,3]")
        yield Case("SharedBuffer", op, "kernel=2 shared_buffer=1", "[1,2,3,3]; [2,2,2,2]; [2]")
    yield Case("CudnnHints", "Conv", "kernel=1 exhaustive_search=1", "[1,2,2,2]; [3,2,1,1]")
    yield Case("ListOverridesKernel", "Conv", "kernel=3 kernels=[2,2]", "[1,1,3,3]; [1,1,2,2]")
    yield Case("LoneStrideIgnored", "Conv", "kernel=2 stride_h=2", "[1,1,4,4]; [1,1,2,2]")
    yield Case("IncompletePadsIgnored", "Conv", "kernel=2 pad_t=1 pad_l=1", "[1,1,3,3]; [1,1,2,2]")
    yield Case("RankNotChecked", "Conv1D", "kernel=2", "[1,1,3,3]; [1,1,2,2]")
    yield Case("LowerCaseOrder", "Conv", "kernel=2 order=nhwc", "[1,3,3,1]; [1,2,2,1]")
    yield Case("ValidDilated", "Conv", "kernel=2 legacy_pad=1 dilation=2", "[1,1,4,4]; [1,1,2,2]")
    yield Case("SameCrops", "Conv", "kernel=1 stride=3 legacy_pad=2", "[1,1,6,6]; [1,1,1,1]")
    yield Case("DilationIgnored", "ConvTranspose", "kernel=2 dilation=2", "[1,1,2,2]; [1,1,2,2]")
    yield Case(
        "NoBiasFlagIgnored", "ConvTranspose", "kernel=1 no_bias=1", "[1,1,2,2]; [1,1,1,1]; [1] 1"
    )
