"""Proposals, boxes, suppression and the pooling of regions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from notation import ORDERS, Case, dims, images


def tensor(values: np.ndarray) -> str:
    return " ".join([dims(*values.shape), *(f"{value:g}" for value in values.flat)])


def scores(*shape: int, seed: int = 0) -> str:
    """Distinct, and in (0, 1)."""
    count = int(np.prod(shape))
    order = np.random.RandomState(seed).permutation(count).reshape(shape)
    return tensor(np.round((order + 1) / (count + 1), 3))


def boxes(count: int, reach: int, *, is_rotated: bool = False, seed: int = 0) -> np.ndarray:
    random = np.random.RandomState(seed)
    start = random.randint(-reach // 2, 2 * reach, (count, 2)) / 4
    size = random.randint(2, 4 * reach, (count, 2)) / 4
    if not is_rotated:
        return np.hstack([start, start + size])
    return np.hstack([start + reach / 4, size, random.randint(-89, 90, (count, 1))])


def in_images(regions: np.ndarray, count: int) -> str:
    indices = np.arange(len(regions)) * count // max(len(regions), 1)
    return tensor(np.hstack([indices[:, None], regions]))


def region_pools() -> Iterator[Case]:
    # Name -> arguments, channels.
    alignments = {
        "Adaptive": ("pooled_h=2 pooled_w=3", 2),
        "FixedRatio": ("pooled_h=3 pooled_w=2 sampling_ratio=2 spatial_scale=0.5", 1),
        "Aligned": ("pooled_h=2 pooled_w=2 aligned=1 spatial_scale=0.25", 2),
        "ManyChannels": ("pooled_h=2 pooled_w=1", 21),
    }
    for op, is_rotated in ("RoIAlign", False), ("RoIAlignRotated", True):
        regions = boxes(4, 8, is_rotated=is_rotated)
        for order in ORDERS:
            for name, (args, channels) in alignments.items():
                x = images(order, 2, channels, 5, 6)
                yield Case(
                    name + order, op, f"{args} order={order}", f"{x}; {in_images(regions, 2)}"
                )
            x = images(order, 1, 85, 3, 4)
            yield Case(f"OneImage{order}", op, f"order={order}", f"{x}; {tensor(regions[:2])}")
            yield Case(f"NoRegions{order}", op, f"order={order}", f"{x}; {tensor(regions[:0])}")
    rois = in_images(np.vstack([boxes(4, 8), [[30, 30, 40, 40], [4, 4, 1, 1]]]), 2)
    for name, args, outputs in [
        ("Argmaxes", "is_test=0 pooled_h=2 pooled_w=3", 2),
        ("Scaled", "is_test=1 pooled_h=3 pooled_w=2 spatial_scale=0.5", 1),
    ]:
        yield Case(name, "RoIPool", args, f"[2,2,5,6]; {rois}", outputs)
    yield Case("NoRegions", "RoIPool", "is_test=1", "[1,2,3,3]; [0,5]")
    for name, args, x in [
        ("Wide", "", "[2,1,6,11]"),
        ("Tall", "scales=2 overlap=0.7", "[1,1,13,5]"),
        ("Tiny", "scales=9", "[1,1,2,2]"),
        ("EmptyBatch", "", "[0,1,4,4]"),
    ]:
        yield Case(name, "RMACRegions", args, x)


def transforms() -> Iterator[Case]:
    info = "[2,3] 40 50 1.5 31 22 0.75"
    upright = f"{in_images(boxes(4, 30), 2)}; [4,8]; {info}"
    turned = boxes(4, 30, is_rotated=True)
    rotated = f"{in_images(turned, 2)}; [4,10]; {info}"
    for name, args, inputs in [
        ("Defaults", "", upright),
        ("Weighted", "weights=[10.0,8.0,5.0,0.2] apply_scale=0", upright),
        ("NoPlusOne", "legacy_plus_one=0 weights=[5.0,5.0,5.0,5.0]", upright),
        ("OneImage", "", f"{tensor(boxes(2, 30))}; [2,4]; [1,3] 40 50 2"),
        ("ManyClasses", "", f"{tensor(boxes(1, 30))}; [1,36]; [1,3] 90 80 1"),
        ("NoRegions", "", f"[0,5]; [0,8]; {info}"),
        ("Rotated", "rotated=1", rotated),
        ("UnboundedAngle", "rotated=1 angle_bound_on=0", rotated),
        ("OtherBounds", "rotated=1 angle_bound_lo=-45 angle_bound_hi=135", rotated),
        ("ClippedRotated", "rotated=1 clip_angle_thresh=60.0", rotated),
    ]:
        yield Case(name, "BBoxTransform", args, inputs, 2)

    def predictions(anchors: np.ndarray, ranks: str = scores(2, 3, 3, 4)) -> str:
        return f"{ranks}; [2,{anchors.size},3,4]; [2,3] 50.5 70 1 40 45 0.5; {tensor(anchors)}"

    anchors = boxes(3, 40)
    for name, args, inputs in [
        ("Defaults", "", predictions(anchors)),
        ("Limits", "pre_nms_topN=20 post_nms_topN=5 min_size=2.0", predictions(anchors)),
        ("NoLimits", "pre_nms_topN=0 post_nms_topN=-1 nms_thresh=0.2", predictions(anchors)),
        ("NoPlusOne", "legacy_plus_one=0 spatial_scale=0.25 min_size=0.0", predictions(anchors)),
        ("EqualScores", "pre_nms_topN=25 min_size=0.0", predictions(anchors, "[2,3,3,4]")),
        ("NoneLargeEnough", "min_size=500.0", predictions(anchors)),
        ("Rotated", "nms_thresh=0.1 min_size=4.0", predictions(boxes(3, 40, is_rotated=True))),
    ]:
        yield Case(name, "GenerateProposals", args, inputs, 2)
    yield Case("Limits", "GenerateProposalsCPP", "post_nms_topN=3", predictions(anchors), 2)


def detections() -> Iterator[Case]:
    def scored(classes: int, *, is_rotated: bool = False) -> str:
        rows = boxes(8 * classes, 12, is_rotated=is_rotated).reshape(8, -1)
        return f"{scores(8, 3)}; {tensor(rows)}"

    soft = "soft_nms_enabled=1"
    for name, args, inputs in [
        ("Defaults", "", scored(3)),
        ("Limit", "detections_per_im=4 nms=0.6", scored(3)),
        ("NoLimit", "detections_per_im=0 nms=0.1 legacy_plus_one=0", scored(3)),
        ("NoDetections", "score_thresh=2.0", scored(3)),
        ("NoRegions", "", "[0,3]; [0,12]"),
        ("Batch", "detections_per_im=3", f"{scored(3)}; [3] 5 0 3"),
        ("IntegerSplits", "", f"{scored(3)}; int32[2] 2 6"),
        ("Linear", f"{soft} nms=0.1 soft_nms_min_score_thres=0.2", scored(3)),
        ("Gaussian", f"{soft} soft_nms_method=gaussian soft_nms_sigma=0.3", scored(3)),
        ("SoftLimit", f"{soft} detections_per_im=5", scored(3)),
        ("SharedBox", "cls_agnostic_bbox_reg=1 output_classes_include_bg_cls=0", scored(1)),
        ("BackgroundLast", "input_boxes_include_bg_cls=0", scored(2)),
        ("Rotated", "rotated=1 nms=0.15", scored(3, is_rotated=True)),
        ("SoftRotated", f"{soft} rotated=1 nms=0.05", scored(3, is_rotated=True)),
        ("FourDimensions", "", "[2,2,1,1] 0 0.5 0 0.7; [2,8,1,1] 0 0 0 0 1 1 5 5 0 0 0 0 1 2 5 5"),
    ]:
        yield Case(name, "BoxWithNMSLimit", args, inputs, 6)
    yield Case("ThreeOutputs", "BoxWithNMSLimit", "", scored(3), 3)
    for flag in 0, 1:
        inputs = f"{scores(2, 3, 9, 9)}; {tensor(boxes(2, 40))}"
        yield Case(f"Softmax{flag}", "HeatmapMaxKeypoint", f"should_output_softmax={flag}", inputs)
    yield Case("Flat", "HeatmapMaxKeypoint", "", "[1,1,2,2] 1 1 1 1; [1,5] 3 4 3.5 9 0")
    yield Case("NoRegions", "HeatmapMaxKeypoint", "", "[0,3,4,4]; [0,4]")


def pyramids() -> Iterator[Case]:
    sizes = 4, 0, 5
    regions = [in_images(boxes(size, 500, seed=size), 2) for size in sizes]
    levels = "; ".join([*regions, "[4] 0.5 0.1 0.9 0.5", "[0]", "[5] 0.3 0.5 0.8 0.2 0.6"])
    for name, limit in ("All", ""), ("Best", "rpn_post_nms_topN=5"):
        args = f"rpn_min_level=3 rpn_max_level=5 {limit}"
        yield Case(name, "CollectRpnProposals", args, levels)
        yield Case(name, "CollectAndDistributeFpnRpnProposals", args, levels, 6)
    edges = "[4,4] 0 0 223 223 0 0 111 111 0 0 222 223 0 0 447 447"
    for name, args, rois, outputs in [
        ("OnTheEdges", "", edges, 5),
        ("NoPlusOne", "legacy_plus_one=0", edges, 5),
        ("OtherScale", "roi_canonical_scale=150 roi_canonical_level=3", regions[2], 5),
        ("OtherLevels", "roi_min_level=3 roi_max_level=4", regions[2], 3),
        ("NoRegions", "", "[0,5]", 5),
    ]:
        yield Case(name, "DistributeFpnProposals", args, rois, outputs)


def layers() -> Iterator[Case]:
    for order in ORDERS:
        for name, shape in ("Image", (2, 3, 2, 5)), ("Volume", (1, 2, 2, 2, 3)):
            inputs = f"{images(order, *shape)}; [{shape[1]}]; [{shape[1]}]"
            yield Case(name + order, "AffineChannel", f"order={order}", inputs)
    yield Case("Rows", "BatchPermutation", "", "[4,2,3]; int32[4] 2 0 3 1")
    yield Case("NoRows", "BatchPermutation", "", "[0,3]; int32[0]")


def cases() -> Iterator[Case]:
    for family in region_pools, transforms, detections, pyramids, layers:
        yield from family()
