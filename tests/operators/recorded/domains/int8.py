"""Operators on Int8 tensors, and others that read or write bytes. Their results are exact."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, any_values, dims, positive

X = "uint8(0.05,120)"
W = "uint8(0.01,131)"
BIAS = "int32(0.0005,0)"
SAME = "Y_scale=0.05 Y_zero_point=120"
Y = "Y_scale=0.13 Y_zero_point=110"
PROBABILITIES = "Y_scale=0.00390625 Y_zero_point=0"
EVERY_BYTE = f"{X}[256] {' '.join(map(str, range(256)))}"

# Name -> arguments, X, filter.
CONVOLUTIONS = {
    "Pointwise": ("kernel=1", (1, 3, 3, 19), (21, 1, 1, 19)),
    "Strided": ("kernel=1 stride=2", (2, 3, 4, 8), (5, 1, 1, 8)),
    "ManyPixels": ("kernel=3 pad=1", (2, 5, 7, 3), (4, 3, 3, 3)),
    "Uneven": ("kernels=[2,3] strides=[2,1] pads=[1,0,0,2]", (1, 4, 4, 5), (3, 2, 3, 5)),
    "Dilated": ("kernel=3 dilation=2 pad=1", (1, 5, 6, 2), (3, 3, 3, 2)),
    "Same": ("kernel=3 stride=2 legacy_pad=2", (1, 4, 5, 2), (2, 3, 3, 2)),
    "Groups": ("kernel=2 group=3", (1, 3, 3, 6), (9, 2, 2, 2)),
    "PointwiseGroups": ("kernel=1 group=2", (1, 2, 3, 34), (36, 1, 1, 17)),
    "Depthwise": ("kernel=3 pad=1 group=75", (1, 2, 3, 75), (75, 3, 3, 1)),
    "Depthwise5": ("kernel=5 pad=2 stride=2 group=3", (2, 5, 5, 3), (3, 5, 5, 1)),
    "DepthMultiplier": ("kernel=2 group=2", (1, 3, 3, 2), (6, 2, 2, 1)),
    "EmptyBatch": ("kernel=1", (0, 2, 2, 8), (3, 1, 1, 8)),
}
TRANSPOSED = {
    "Doubling": ("kernel=2 stride=2", (1, 2, 3, 9), (9, 2, 2, 5)),
    "Overlapping": ("kernel=3 stride=2 pad=1 adj=1", (2, 2, 2, 3), (3, 3, 3, 2)),
    "Uneven": ("kernels=[1,3] strides=[2,1] pads=[0,1,0,0]", (1, 2, 3, 1), (1, 1, 3, 1)),
}
POOLS = {
    "Plain": ("kernel=2 stride=2", (2, 4, 4, 3)),
    "Padded": ("kernel=3 stride=2 pad=1", (1, 3, 4, 13)),
    "Uneven": ("kernels=[2,3] strides=[1,2] pads=[1,0,0,2]", (1, 3, 4, 2)),
    "RoundedUp": ("kernel=2 stride=2 legacy_pad=3", (1, 3, 5, 2)),
    "Global": ("global_pooling=1", (2, 3, 4, 75)),
}


def layers() -> Iterator[Case]:
    for name, (args, x, w) in CONVOLUTIONS.items():
        inputs = f"{X}{dims(*x)}; {W}{dims(*w)}; {BIAS}[{w[0]}]"
        yield Case(name, "Int8Conv", f"{args} order=NHWC {Y}", inputs)
        if name in ("Pointwise", "Depthwise5"):
            yield Case(name, "Int8ConvRelu", f"{args} order=NHWC {Y}", inputs)
    for name, (args, x, w) in TRANSPOSED.items():
        inputs = f"{X}{dims(*x)}; {W}{dims(*w)}; {BIAS}[{w[3]}]"
        yield Case(name, "Int8ConvTranspose", f"{args} order=NHWC {Y}", inputs)
    yield Case("Rows", "Int8FC", Y, f"{X}[9,33]; {W}[18,33]; {BIAS}[18]")
    yield Case("Image", "Int8FC", Y, f"{X}[1,2,2,3]; {W}[4,12]; {BIAS}[4]")
    halves = "uint8(1,8)[16,1] " + " ".join(map(str, range(16)))
    yield Case(
        "Halves",
        "Int8FC",
        "Y_scale=4.0 Y_zero_point=9",
        f"{halves}; uint8(1,0)[1,1] 1; int32(1,0)[1] 0",
    )
    for name, (args, x) in POOLS.items():
        for suffix in ("", "Relu") if name == "Padded" else ("",):
            yield Case(name, f"Int8MaxPool{suffix}", f"{args} order=NHWC {SAME}", X + dims(*x))
            scale = "Y_scale=0.025 Y_zero_point=100"
            yield Case(name, f"Int8AveragePool{suffix}", f"{args} order=NHWC {scale}", X + dims(*x))


def regions() -> Iterator[Case]:
    boxes = "[3,5] 0 0.5 1 4 3.25 1 2 0 2.5 0.5 1 -3 1 9 6"
    for name, args, rois in [
        ("Adaptive", "pooled_h=2 pooled_w=3", boxes),
        ("Aligned", "pooled_h=2 pooled_w=2 sampling_ratio=2 aligned=1 spatial_scale=0.5", boxes),
        ("FirstImage", "sampling_ratio=1", "[1,4] 0 0 3 2"),
        ("NoRegions", "pooled_h=2", "[0,5]"),
    ]:
        yield Case(
            name, "Int8RoIAlign", f"{args} Y_scale=0.04 Y_zero_point=110", f"{X}[2,4,5,9]; {rois}"
        )


def elements() -> Iterator[Case]:
    yield Case("Mixed", "Int8Quantize", "Y_scale=0.013 Y_zero_point=100", "[3,13]")
    yield Case("Halves", "Int8Quantize", "Y_zero_point=3", "[7] -9 -1.5 -0.5 0.5 1.5 2.5 300")
    yield Case("Empty", "Int8Quantize", Y, "[0,3]")
    yield Case("Mixed", "Int8Dequantize", "", f"{X}[3,13]")
    for size in 5, 13, 75:
        yield Case(f"Of{size}", "Int8Relu", SAME, f"{X}[{size}]")
    for name in "Int8Add", "Int8AddRelu", "Int8Sum", "Int8SumRelu":
        yield Case("Mixed", name, "Y_scale=0.04 Y_zero_point=90", f"{X}[3,13]; {W}[3,13]")
    yield Case("Halves", "Int8Add", "Y_scale=0.1 Y_zero_point=128", f"{X}[40]; {X}[40]")
    yield Case("EveryByte", "Int8LeakyRelu", "alpha=0.3 Y_scale=0.02 Y_zero_point=60", EVERY_BYTE)
    yield Case("DefaultSlope", "Int8LeakyRelu", SAME, f"{X}[2,9]")
    yield Case("EveryByte", "Int8Sigmoid", PROBABILITIES, EVERY_BYTE)
    yield Case("Rows", "Int8Softmax", PROBABILITIES, f"{W}[3,21]")
    yield Case("IgnoresAxis", "Int8Softmax", f"axis=2 {PROBABILITIES}", f"{X}[2,2,3]")
    yield Case("OneColumn", "Int8Softmax", PROBABILITIES, f"{X}[2,1]")


def movements() -> Iterator[Case]:
    image = f"{X}[1,2,3,4]"
    for name, operator, args in [
        ("Reversed", "Int8Transpose", ""),
        ("Axes", "Int8Transpose", "axes=[0,3,1,2]"),
        ("Lists", "Int8Slice", "starts=[0,0,0,1] ends=[-1,-1,-1,3]"),
        ("OneAxis", "Int8Slice", "dim=2 start_idx=1 end_idx=-1"),
        ("Default", "Int8Flatten", ""),
        ("Axis", "Int8Flatten", "axis=3"),
        ("Scales", "Int8ResizeNearest", "height_scale=2.0 width_scale=0.7"),
        ("Size", "Int8ResizeNearest", "output_size=[2,7]"),
    ]:
        yield Case(name, operator, f"{args} {SAME}", image)
    for group, members in (2, 37), (3, 17), (4, 9), (5, 2), (12, 3):
        args = f"group={group} kernel=1 order=NHWC {SAME}"
        yield Case(f"Groups{group}", "Int8ChannelShuffle", args, X + dims(1, 2, 1, group * members))
    yield Case("Inputs", "Int8Slice", SAME, f"{X}[2,4]; int32[2] 0 1; int32[2] 2 3")
    yield Case("Argument", "Int8Reshape", f"shape=[0,-1,2] {SAME}", image, 2)
    yield Case("Input", "Int8Reshape", SAME, f"{image}; int64[2] 6 4", 2)
    for name, args in {
        "Batch": "",
        "Last": "order=NHWC",
        "First": "order=NCHW",
        "Axis": "axis=2",
    }.items():
        yield Case(name, "Int8Concat", f"{args} {SAME}", f"{image}; {image}")


def stored_values() -> Iterator[Case]:
    yield Case("Bytes", "Int8GivenTensorFill", f"values=Caffe2 shape=[2,3] {Y}", "")
    yield Case("Ints", "Int8GivenIntTensorFill", "values=[-70000,0,9] shape=[3] Y_scale=0.5", "")
    yield Case("Bytes", "ByteWeightDequant", "shape=[2,3]", any_values("uint8", 6))
    yield Case("Text", "ByteWeightDequant", "shape=[4] min=-1.0 max=0.5", "string[1] Word")
    codes = "uint8[2] 4 0; uint16[1,3] 1 1 3; int32[] 2"
    yield Case("EveryType", "QuantDecode", "", f"[5]; {codes}", 3)


def camera_images() -> Iterator[Case]:
    pixels = any_values("uint8", 2, 2, 3, 4)
    preprocess = "PackedInt8BGRANHWCToNCHWCStylizerPreprocess"
    yield Case("NoNoise", preprocess, "noise_std=0.0 noise_size=5", f"{pixels}; [3]")
    planes = "[2,3,1,2] -200 0.9 17.5 300 1 2 3 4 5 6 254.9 8; [3] 100 0.25 0"
    yield Case("Saturates", "BRGNCHWCToPackedInt8BGRAStylizerDeprocess", "", planes)
    yield Case("Planes", "NormalizePlanarYUV", "", f"[2,3,2,2]; [1,3]; {positive(1, 3)}")


def cases() -> Iterator[Case]:
    for family in layers, regions, elements, movements, stored_values, camera_images:
        yield from family()
