"""Functions of elements, comparisons, folds, transforms of features, fills and strings."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from operator_case import Case, floats, ints

UNARY = """Abs Acos Asin Atan Cbrt Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid IsNaN Logit Mish
    NanCheck Negative ReplaceNaN Sign Sin Sinh Softplus Softsign StumpFunc Swish Tan
    ThresholdedRelu FloatToHalf Glu"""


def cases(is_large: bool) -> Iterator[Case]:
    rows, width = (512, 512) if is_large else (2, 16)
    x, positive, row = floats(rows, width), floats(rows, width, low=0.1), floats(width, low=0.1)
    other, mask, ids = x[::-1].copy(), x > 0, ints(rows, width, below=1000, dtype=np.int64)
    for name in UNARY.split():
        yield Case(name, [x])
    for name in "Log", "Log1p", "Sqrt", "Rsqrt", "WeightedSample":
        yield Case(name, [positive])
    yield Case("Pow", [positive], {"exponent": 1.7}, note="argument")
    yield Case("Pow", [positive, x], note="tensors")
    yield Case("Mod", [ids], {"divisor": 7})
    yield Case("HalfToFloat", [x.astype(np.float16)])

    yield Case("LT", [x, other])
    yield Case("EQ", [ids, ids[0, :1]], {"broadcast": 1})
    yield Case("And", [mask, other > 0])
    yield Case("Not", [mask])
    yield Case("Where", [mask, x, other])
    yield Case("Conditional", [mask[:, 0].copy(), x, other])
    yield Case("Max", [x, other])
    yield Case("Mean", [x, other, positive])
    yield Case("WeightedSum", [x, row[:1], other, row[:1]])

    for name in "ElementwiseLinear", "BatchBoxCox":
        yield Case(name, [positive, row, row])
    for name in "RowMul", "SquareRootDivide":
        yield Case(name, [x, floats(rows, low=0.1)])
    lines = {"bounds": [-1.0, -0.5, 0.0, 0.5, 1.0], "slopes": [1.0] * 4, "intercepts": [0.5] * 4}
    yield Case("PiecewiseLinearTransform", [x.reshape(-1, 1)], lines)
    yield Case("IsMemberOf", [ids], {"value": list(range(0, 1000, 10))})
    yield Case("SinusoidPositionEncoding", [ints(rows, 2, below=100)])

    yield Case("Range", [np.array(rows * width)])
    yield Case("UniformIntFill", [x], {"max": 1000})
    yield Case("UniqueUniformFill", [row], {"min": 0, "max": 10**6})
    yield Case("WeightedMultiSampling", [np.cumsum(row), x])
    words = np.array([f"word{i}".encode() for i in range(8 * rows)], object)
    yield Case("StringPrefix", [words])
    yield Case("StringEndsWith", [words], {"suffix": "7"})
    yield Case("StringJoin", [ids[:, :8].copy()])
