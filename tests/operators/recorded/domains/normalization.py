"""Softmax, local response normalization and batch normalization."""

from __future__ import annotations

from collections.abc import Iterator

from notation import ORDERS, Case, images, positive

# Name -> arguments, X as (N, C, H, W).
RESPONSES = {
    "AlexNet": ("size=5 alpha=0.0001 beta=0.75 bias=2.0", (1, 9, 2, 2)),
    "Strong": ("size=3 alpha=0.7 beta=0.6", (2, 4, 1, 3)),
    "WideRow": ("size=3 alpha=0.5 beta=0.75", (1, 2, 1, 19)),
    "ManyChannels": ("size=5 alpha=2.0 beta=0.5", (1, 35, 1, 1)),
    "WindowBeyondChannels": ("size=7 alpha=0.5 beta=1.0", (1, 2, 2, 2)),
    "UnitWindow": ("size=1 alpha=0.5 beta=2.0 bias=0.5", (1, 3, 1, 2)),
    "EmptyBatch": ("size=3 alpha=0.5 beta=0.75", (0, 3, 2, 2)),
}
# Name -> arguments, X as (N, C, *spatial).
BATCHES = {
    "Images": ("", (2, 3, 2, 3)),
    "EpsilonAndMomentum": ("epsilon=0.25 momentum=0.6", (2, 2, 1, 9)),
    "ManyChannels": ("", (2, 17, 1, 2)),
    "Matrix": ("", (4, 3)),
    "Line": ("", (2, 3, 5)),
    "Volume": ("", (1, 2, 2, 3, 2)),
    "EmptyBatch": ("", (0, 3, 2, 2)),
}
# Training overwrites the running mean and variance.
RUNNING = {1: 3, 2: 4}


def softmax() -> Iterator[Case]:
    for width in (1, 3, 17, 35):
        yield Case(f"Width{width}", "Softmax", "", f"[2,{width}]")
    for name, axis in {"Zero": 0, "Two": 2, "MinusOne": -1, "MinusThree": -3}.items():
        yield Case(f"Axis{name}", "Softmax", f"axis={axis}", "[2,3,2,2]")
    yield Case("FlattensAfterFirstAxis", "Softmax", "", "[2,3,2,2]")
    yield Case("Vector", "Softmax", "axis=0", "[9]")
    yield Case("EmptyBatch", "Softmax", "", "[0,4]")
    yield Case("EmptyRows", "Softmax", "", "[2,0]")
    yield Case("LargeLogits", "Softmax", "", "[2,3] 1000 1001 999 -1000 -1001 -999")
    yield Case("Masked", "Softmax", "", "[1,4] -inf 0 1 -1e30")
    yield Case("NonFinite", "Softmax", "", "[3,2] nan 1 inf 1 -inf -inf")


def batch_normalization(order: str) -> Iterator[Case]:
    for name, (options, shape) in BATCHES.items():
        channels, args = shape[1], f"{options} order={order}"
        inputs = "; ".join([images(order, *shape), *[f"[{channels}]"] * 3, positive(channels)])
        yield Case(f"Test{name}{order}", "SpatialBN", f"is_test=1 {args}", inputs)
        yield Case(f"Train{name}{order}", "SpatialBN", f"is_test=0 {args}", inputs, 5, RUNNING)
    # The last two inputs are sums of X and of its squares over all the batches.
    inputs = f"{images(order, 2, 2, 1, 3)}; [2]; [2]; [2]; {positive(2)}; [2] 3 -6; [2] 20 35"
    args = f"is_test=0 num_batches=3 momentum=0.75 order={order}"
    yield Case(f"SeveralBatches{order}", "SpatialBN", args, inputs, 5, RUNNING)


def cases() -> Iterator[Case]:
    yield from softmax()
    for order in ORDERS:
        yield from batch_normalization(order)
        for name, (args, shape) in RESPONSES.items():
            yield Case(name + order, "LRN", f"{args} order={order}", images(order, *shape))
        args = f"size=3 alpha=0.9 beta=0.75 bias=1.5 order={order}"
        yield Case(f"WithScale{order}", "LRN", args, images(order, 2, 4, 1, 2), 2)
    yield Case("ZeroVariance", "SpatialBN", "is_test=1", "[1,1,2,2]; [1] 1; [1] 0; [1] 0; [1] 0")
    yield Case("DefaultsCopy", "LRN", "size=3", "[1,3,1,1]")
