"""The PyTorch functions that the ATen operator runs."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, positive

ANY_SIGN = (
    "abs atan ceil clone contiguous cos cosh erf exp floor gelu mish neg relu selu sigmoid sign "
    "silu sin sinh tan tanh"
)
BAGS = "[5,3]; int64[6] 4 0 1 1 3 2; int64[4] 0 2 2 6"


def call(function: str, name: str, args: str, inputs: str, outputs: int = 1) -> Case:
    title = function.title().replace("_", "")
    return Case(title + name, "ATen", f"operator={function} {args}", inputs, outputs)


def stand_ins() -> Iterator[Case]:
    for function in ANY_SIGN.split():
        yield call(function, "", "", "[3] -1.25 0.5 1")
    for function in "acos", "asin", "log", "log1p", "reciprocal", "rsqrt", "sqrt":
        yield call(function, "", "", "[2] 0.25 0.75")
    for function in "eq", "ne", "lt", "le", "gt", "ge", "mul", "add", "sub":
        yield call(function, "", "", "[2,2] 1 2 3 4; [2] 3 2")
    yield call("sub", "Scaled", "alpha=2.5", "[3]; [3]")
    yield call("mm", "", "", "[2,3]; [3,2]")
    yield call("bmm", "", "", "[2,1,3]; [2,3,2]")
    yield call("pow", "", "exponent=1.5", positive(3))
    yield call("pow", "OfTensors", "", f"{positive(3)}; [3]")
    for function in "sum", "mean":
        yield call(function, "OfAll", "", "[2,3]")
        yield call(function, "KeepingAxes", "dim=[0,-1] keepdim=1", "[2,3,2]")
    yield call("index_select", "", "dim=1", "[2,4]; int64[3] 3 0 3")
    yield call(
        "layer_norm", "", "normalized_shape=[2,3] eps=0.01 cudnn_enable=1", "[2,2,3]; [2,3]; [2,3]"
    )
    yield call("group_norm", "", "num_groups=2 eps=0.01 cudnn_enabled=1", "[1,4,3]; [4]; [4]")
    yield call("cosine_similarity", "", "dim=1 eps=1e-8", "[2,3,2]; [2,3,2]")


def cases() -> Iterator[Case]:
    yield call("transpose", "", "dim0=0 dim1=-1", "[2,3,2]")
    yield call("unfold", "", "dimension=0 size=2 step=3", "[6,2]")
    yield call("type_as", "", "", "[3] -1.5 0 2.5; int64[1]")
    yield call("index", "Rows", "", "[3,2]; int64[2,2] 2 0 -1 1")
    yield call("index", "Broadcast", "", "[3,4,2]; int64[2,1] 2 0; int64[3] 1 3 0")
    yield call("index", "Mask", "", "[2,2,3]; bool[2,2] 1 0 0 1")
    yield call("cumsum", "", "dim=1", "[2,3,2]")
    yield call("cumsum", "Int32", "dim=-1", "int32[2,3]")
    for function in "max", "min":
        yield call(function, "OfAll", "", "int64[2,3]")
        yield call(function, "AlongAxis", "dim=1 keepdim=1", "[2,3,2]", 2)
        yield call(function, "OfNan", "dim=0", "[3] 1 nan 2", 2)
    for mode in range(3):
        args = f"mode={mode} scale_grad_by_freq=0 sparse=0"
        yield call("embedding_bag", f"Mode{mode}", args, BAGS)
    for mode, padding, aligns in (0, 0, 1), (0, 1, 0), (0, 2, 0), (0, 2, 1), (1, 0, 0):
        args = f"interpolation_mode={mode} padding_mode={padding} align_corners={aligns}"
        yield call("grid_sampler", f"{mode}{padding}{aligns}", args, "[2,2,3,4]; [2,2,3,2]")
    yield from stand_ins()
