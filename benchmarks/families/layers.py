"""The layers of image and fully connected nets, and what moves data between them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from operator_case import Case, floats, ints


def cases(is_large: bool) -> Iterator[Case]:
    batch, channels, side = (4, 64, 56) if is_large else (1, 4, 6)
    image, per_channel = floats(batch, channels, side, side), floats(channels, low=0.5)
    for name in "Relu", "Sigmoid", "Tanh", "Copy", "Softmax", "NCHW2NHWC":
        yield Case(name, [image])
    yield Case("Add", [image, image])
    yield Case("Mul", [image, per_channel], {"broadcast": 1, "axis": 1})
    yield Case("Sum", [image] * 3)
    yield Case("Cast", [image], {"to": 2})
    yield Case("ConstantFill", [image], {"value": 1.0})
    yield Case("GaussianFill", [image])
    yield Case("SpatialBN", [image, *[per_channel] * 4], {"is_test": 1})
    yield Case("LRN", [image], {"size": 5, "alpha": 1e-4, "beta": 0.75})
    for name in "MaxPool", "AveragePool":
        yield Case(name, [image], {"kernel": 3, "stride": 2})
    for kernel in 1, 3:
        yield Case(
            "Conv",
            [image, floats(channels, channels, kernel, kernel)],
            {"kernel": kernel},
            note=f"{kernel}x{kernel}",
        )
    yield Case(
        "ConvTranspose", [image, floats(channels, channels, 2, 2)], {"kernel": 2, "stride": 2}
    )
    yield Case("PadImage", [image], {"pad": 1, "mode": "reflect"})
    yield Case("ResizeNearest", [image], {"width_scale": 2.0, "height_scale": 2.0})
    yield Case("Concat", [image, image], outputs=2)
    yield Case("Slice", [image], {"starts": [0, 1, 0, 0], "ends": [-1] * 4})

    rows, width = (256, 512) if is_large else (2, 16)
    matrix = floats(rows, width)
    yield Case("FC", [matrix, floats(width, width), floats(width)])
    yield Case("BatchMatMul", [image, image])
    yield Case("Gather", [matrix, ints(8 * rows, below=rows)])
    yield Case("SparseLengthsSum", [matrix, ints(8 * rows, below=rows), np.full(rows, 8, np.int32)])
