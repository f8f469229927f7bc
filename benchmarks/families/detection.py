"""The stages of Faster and Mask R-CNN, and the less common operators on images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from operator_case import Case, floats


def boxes(count: int, reach: int, *, is_rotated: bool = False) -> Any:
    values = floats(count, 5, low=0.02, high=0.5) * reach
    if not is_rotated:
        return np.hstack([values[:, :2], values[:, :2] + values[:, 2:4]])
    return values


def in_first_image(regions: Any) -> Any:
    return np.pad(regions, [(0, 0), (1, 0)])


def detection_cases(is_large: bool) -> Iterator[Case]:
    count, classes, channels, side = (300, 81, 256, 50) if is_large else (4, 3, 4, 6)
    reach = 16 * side
    info = np.float32([[reach, reach, 1]])
    rois = in_first_image(boxes(count, reach))
    turned = in_first_image(boxes(count, reach, is_rotated=True))
    features = floats(1, channels, side, side)
    bins = {"spatial_scale": 1 / 16, "pooled_h": 7, "pooled_w": 7}
    yield Case("RoIAlign", [features, rois], bins, note="NCHW")
    yield Case(
        "RoIAlign", [floats(1, side, side, channels), rois], {**bins, "order": "NHWC"}, note="NHWC"
    )
    yield Case("RoIAlignRotated", [features, turned], bins)
    yield Case("RoIPool", [features, rois], {**bins, "is_test": 1})
    anchors = boxes(9, 256) - 64
    predictions = [floats(1, 9, side, side, low=0), floats(1, 36, side, side) / 4, info, anchors]
    yield Case("GenerateProposals", predictions, outputs=2)
    yield Case("BBoxTransform", [rois, floats(count, 4 * classes), info])
    yield Case(
        "BBoxTransform", [turned, floats(count, 5 * classes), info], {"rotated": 1}, note="rotated"
    )
    scores = floats(count, classes, low=0) ** 16
    scored = [scores, boxes(count * classes, reach).reshape(count, -1)]
    yield Case("BoxWithNMSLimit", scored, outputs=3, note="hard")
    yield Case("BoxWithNMSLimit", scored, {"soft_nms_enabled": 1}, outputs=3, note="soft")
    scored = [scores, boxes(count * classes, reach, is_rotated=True).reshape(count, -1)]
    yield Case("BoxWithNMSLimit", scored, {"rotated": 1}, outputs=3, note="rotated")
    levels = [*[rois] * 5, *floats(5, count)]
    yield Case("CollectAndDistributeFpnRpnProposals", levels, outputs=6)
    yield Case("HeatmapMaxKeypoint", [floats(count // 4, 17, side, side), boxes(count // 4, reach)])
    yield Case(
        "BatchPermutation", [floats(count, channels, 7, 7), np.arange(count, dtype=np.int32)]
    )
    yield Case("AffineChannel", [features, floats(channels), floats(channels)])
    yield Case("RMACRegions", [features])


def image_cases(is_large: bool) -> Iterator[Case]:
    channels, side = (32, 56) if is_large else (4, 6)
    image, window = floats(4, channels, side, side), {"kernel": 3, "pad": 1}
    yield Case("LpPool", [image], {"kernel": 3, "stride": 2})
    yield Case("Im2Col", [image], window, note="NCHW")
    yield Case(
        "Im2Col", [floats(4, side, side, channels)], {**window, "order": "NHWC"}, note="NHWC"
    )
    yield Case("Col2Im", [floats(4, 9 * channels, side, side), image], window)
    filters = floats(side // 2, side // 2, channels, channels, 3, 3)
    yield Case("LC", [image, filters], {**window, "stride": 2})
    doubling = {"width_scale": 2.0, "height_scale": 2.0}
    yield Case("UpsampleBilinear", [image], doubling)
    yield Case("ResizeNearest3D", [image[None]], {**doubling, "temporal_scale": 2.0})
    for name in "SpaceToBatch", "BatchToSpace", "IntegralImage":
        yield Case(name, [image])


def cases(is_large: bool) -> Iterator[Case]:
    yield from detection_cases(is_large)
    yield from image_cases(is_large)
