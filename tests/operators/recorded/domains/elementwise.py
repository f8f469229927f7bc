"""Activations, arithmetic with both kinds of broadcasting, sums and casts."""

from __future__ import annotations

from collections.abc import Iterator

from notation import DTYPE_NUMBERS, ORDERS, Case, any_values, images, positive

NON_FINITE = "[7] nan inf -inf 0 -0 -1.5 2"
UNARY_ARGS = {
    "Relu": "",
    "LeakyRelu": "alpha=0.25",
    "Sigmoid": "",
    "Tanh": "",
    "Clip": "min=-0.5 max=1.25",
    "Scale": "scale=-1.5",
}
# Name -> arguments, dims of A, dims of B.
BROADCASTS = {
    "SameShape": ("", "[35]", (35,)),
    "Scalars": ("", "[]", ()),
    "EmptyBatch": ("", "[0,3]", (3,)),
    "NumpyRow": ("", "[2,9]", (9,)),
    "NumpyColumn": ("", "[2,9]", (2, 1)),
    "NumpyBothGrow": ("", "[2,1,3]", (4, 1)),
    "NumpyScalarA": ("", "[]", (2, 3)),
    "LegacySuffix": ("broadcast=1", "[2,3,4]", (3, 4)),
    "LegacyAxis": ("broadcast=1 axis=1", "[2,3,3]", (3,)),
}
# Shapes are worked out alike for all four operators, so one that is not symmetric covers these.
RARER_BROADCASTS = {
    "NumpyChannels": ("", "[2,3,2,2]", (3, 1, 1)),
    "NumpyRowInA": ("", "[17]", (2, 17)),
    "NumpyColumnInA": ("", "[2,1]", (2, 17)),
    "NumpyAlternating": ("", "[2,1,3,1,2]", (2, 1, 2, 1)),
    "NumpyOneAgainstZero": ("", "[2,1]", (1, 0)),
    "NumpyRankGrows": ("broadcast=0", "[3]", (1, 1, 1)),
    "NumpyIgnoresAxis": ("axis=0", "[2,2]", (2,)),
    "LegacyScalar": ("broadcast=1", "[2,3]", ()),
    "LegacyOneElement": ("broadcast=1", "[2,3]", (1,)),
    "LegacyOneElementOfHigherRank": ("broadcast=1", "[3]", (1, 1)),
    "LegacySameShape": ("broadcast=1", "[2,3]", (2, 3)),
    "LegacyAxisZero": ("broadcast=1 axis=0", "[2,3,2]", (2,)),
    "LegacyAxisMinusOne": ("broadcast=1 axis=-1", "[2,3,4]", (3, 4)),
    "LegacyMiddleDims": ("broadcast=1 axis=1", "[2,3,2,2]", (3, 2)),
    "LegacyLeadingOnes": ("broadcast=1", "[2,3,4]", (1, 1, 4)),
    "LegacyTrailingOnes": ("broadcast=1 axis=1", "[2,3,2,2]", (3, 1, 1)),
    "LegacyOnesAtBothEnds": ("broadcast=1", "[2,3,2,2]", (1, 3, 1, 1)),
    "LegacyAxisStr": ("broadcast=1 axis_str=C", "[2,3,3,3]", (3,)),
    "LegacyAxisStrNHWC": ("broadcast=1 axis_str=H order=NHWC", "[1,3,3,3]", (3,)),
    "LegacyEmptyBatch": ("broadcast=1 axis=1", "[0,3,2]", (3,)),
}
CAST_DTYPES = [dtype for dtype in DTYPE_NUMBERS if dtype not in ("string", "float16")]


def activations() -> Iterator[Case]:
    for op, args in UNARY_ARGS.items():
        yield Case("VectorTail", op, args, "[35]")
        yield Case("Scalar", op, args, "[] -0.75")
        yield Case("EmptyBatch", op, args, "[0,4]")
        yield Case("NonFinite", op, args, NON_FINITE)
        yield Case("Extremes", op, "", "[2,4] -1e30 -100 -20 -1e-5 1e-5 20 100 1e30")
    yield Case("SlopeAboveOne", "LeakyRelu", "alpha=3.0", "[9]")
    yield Case("NegativeSlope", "LeakyRelu", "alpha=-0.5", "[9]")
    yield Case("OnlyMin", "Clip", "min=0.0", "[9]")
    yield Case("OnlyMax", "Clip", "max=0.5", "[9]")
    yield Case("MinAboveMax", "Clip", "min=1.0 max=-1.0", "[9]")
    yield Case("DefaultBoundsNonFinite", "Clip", "", NON_FINITE)
    yield Case("Double", "Scale", "scale=0.1", "double[9]")
    yield Case("ZeroTimesNonFinite", "Scale", "scale=0.0", NON_FINITE)
    for order in ORDERS:
        args = f"order={order}"
        yield Case(f"PerChannel{order}", "PRelu", args, f"{images(order, 2, 3, 2, 5)}; [3]")
        yield Case(f"Shared{order}", "PRelu", args, f"{images(order, 1, 3, 2, 3)}; [1] 0.25")
        yield Case(f"Matrix{order}", "PRelu", args, "[2,17]; [17]")
        yield Case(f"Volume{order}", "PRelu", args, f"{images(order, 1, 3, 2, 2, 2)}; [3]")
    yield Case("DefaultOrder", "PRelu", "", "[1,2,2,2]; [2] 0.5 3")
    yield Case("EmptyBatch", "PRelu", "", "[0,3,2,2]; [3]")
    yield Case("SlopesOfHigherRank", "PRelu", "", "[2,3,2]; [3,1,1]")
    yield Case("NonFinite", "PRelu", "", "[1,1,5] nan inf -inf -1 2; [1] 0.5")
    yield Case("IsTest", "Dropout", "is_test=1 ratio=0.3", "[2,9]")
    yield Case("IsTestDefaultRatio", "Dropout", "is_test=1", "[]")
    yield Case("IsTestEmptyBatch", "Dropout", "is_test=1", "[0,3]")
    yield Case("ZeroRatio", "Dropout", "is_test=0 ratio=0.0", "[2,5]", 2)


def arithmetic() -> Iterator[Case]:
    for op in ("Add", "Sub", "Mul", "Div"):
        shapes = {**BROADCASTS, **RARER_BROADCASTS} if op == "Sub" else BROADCASTS
        for name, (args, a, b) in shapes.items():
            yield Case(name, op, args, f"{a}; {positive(*b)}")
        for dtype in ("double", "int32", "int64"):
            yield Case(dtype.title(), op, "", f"{dtype}[2,5]; {positive(5, dtype=dtype)}")
        yield Case("NonFinite", op, "", "[6] nan inf inf 0 -1 0; [6] 1 inf -inf inf 0 0")
        yield Case("BeyondDouble", op, "", "int64[2] 9007199254740993 -7; int64[2] 3 -2")
    for op in ("Sum", "SumRelu"):
        yield Case("OneInput", op, "", "[2,3]")
        yield Case("TwoInputs", op, "", "[35]; [35]")
        yield Case("FiveInputs", op, "", "; ".join(["[3,3]"] * 5))
        yield Case("Scalars", op, "", "[] 2; [] -0.5")
        yield Case("EmptyBatch", op, "", "[0,3]; [0,3]")
        yield Case("NonFinite", op, "", "[4] nan inf inf -inf; [4] 1 1 -inf 1")
        for dtype in ("double", "int32"):
            yield Case(dtype.title(), op, "", "; ".join([f"{dtype}[9]"] * 3))
    yield Case("Int64", "Sum", "", "int64[9]; int64[9]")


def casts() -> Iterator[Case]:
    for source in CAST_DTYPES:
        # Converting an out-of-range float to an integer is undefined, so floats stay in 0..127.
        is_floating = source in ("float", "double")
        tensor = f"{source}[5] 0 0.4 1.5 2.9 127" if is_floating else any_values(source, 5)
        for target in [*CAST_DTYPES, "string"]:
            name = f"{source.title()}To{target.title()}"
            yield Case(name, "Cast", f"to={DTYPE_NUMBERS[target]}", tensor)
    yield Case("TruncatesTowardZero", "Cast", "to=2", "[4] -0.9 -1.5 -2.5 16777216")
    yield Case("NarrowingWraps", "Cast", "to=7", "int64[4] 128 257 -129 4294967297")
    yield Case("NonFiniteToBool", "Cast", "to=5", NON_FINITE)
    yield Case("NonFiniteToString", "Cast", "to=4", NON_FINITE)
    yield Case("ExtremesToString", "Cast", "to=4", "[3] 1e-8 1234567.5 1e20")
    yield Case("DoubleOverflowsFloat", "Cast", "to=1", "double[3] 1e300 -1e300 0.1")
    yield Case("LowerCaseName", "Cast", "to=int64", "[3]")
    yield Case("UpperCaseName", "Cast", "to=DOUBLE", "int32[3]")
    yield Case("DefaultTarget", "Cast", "", "int32[3]")
    yield Case("Scalar", "Cast", "to=2", "[] 2.5")
    yield Case("EmptyBatch", "Cast", "to=10", "[0,3]")
    yield Case("FromTypeIgnored", "Cast", "to=2 from_type=1", "[1] 2.5")


def cases() -> Iterator[Case]:
    yield from activations()
    yield from arithmetic()
    yield from casts()
