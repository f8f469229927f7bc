"""Functions of one element, comparisons, logic, choices and folds."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case, any_values, positive

NON_FINITE = "[7] nan inf -inf 0 -0 -1.5 1"
NUMBERS = ("float", "double", "int32", "int64")
PLAIN = """Abs Acos Asin Atan Cbrt Ceil Cos Cosh Cube Erf Exp Floor Log Log1p Mish Negative
    Reciprocal Rsqrt Sign Sin Sinh Softplus Softsign Sqr Sqrt Swish Tan IsNaN"""
WITH_ARGUMENTS = {
    "Elu": "alpha=0.5",
    "EnsureClipped": "min=-0.5 max=1.25",
    "Gelu": "fast_gelu=1",
    "HardSigmoid": "alpha=0.5 beta=0.25",
    "Logit": "eps=0.125",
    "ReluN": "n=1.5",
    "ReplaceNaN": "value=7.0",
    "Selu": "alpha=0.5 scale=3.0",
    "StumpFunc": "threshold=0.5 low_value=2.0 high_value=3.0",
    "ThresholdedRelu": "alpha=0.25",
}
OTHER_DTYPES = {
    **dict.fromkeys(("Cube", "Negative", "Sign"), NUMBERS[1:]),
    **dict.fromkeys(("Mish", "Sqrt"), ("double",)),
}
# Name -> arguments, dims of A, dims of B.
BROADCASTS = {
    "Row": ("", (2, 9), (9,)),
    "BothGrow": ("", (2, 1, 3), (4, 1)),
    "ScalarA": ("", (), (19,)),
    "LegacyAxis": ("broadcast=1 axis=0", (2, 17), (2,)),
    "Empty": ("", (0, 3), (3,)),
}


def unary() -> Iterator[Case]:
    for op in [*PLAIN.split(), *WITH_ARGUMENTS]:
        yield Case("Defaults", op, "", "[19]")
        yield Case("NonFinite", op, WITH_ARGUMENTS.get(op, ""), NON_FINITE)
    for op, args in WITH_ARGUMENTS.items():
        yield Case("Arguments", op, args, "[2,6]")
    for op, dtypes in OTHER_DTYPES.items():
        for dtype in dtypes:
            yield Case(dtype.title(), op, "", f"{dtype}[6]")
    for op in "IsNaN", "ReplaceNaN":
        yield Case("Double", op, "", f"double{NON_FINITE}")
    yield Case("Empty", "Exp", "", "[0,3]")
    yield Case("Bools", "Not", "", any_values("bool", 2, 17))
    for dtype in "int32", "int64":
        for name, divisor in ("Positive", 3), ("Negative", -3):
            for follows in 0, 1:
                args = f"divisor={divisor} sign_follow_divisor={follows}"
                yield Case(f"{dtype.title()}{name}{follows}", "Mod", args, f"{dtype}[9]")

    edges = "nan inf -inf 0 1e-7 65519 65520 -1e6 2049 2051 0.1 -3 4 5 6 7 1e6"
    for name, args in ("Rounds", ""), ("Clips", "clip=1"):
        yield Case(
            name, "FloatToHalf", args, f"[17] {edges.replace('nan', '1' if args else 'nan')}"
        )
    yield Case("Edges", "HalfToFloat", "", "float16[9] nan inf -inf 0 1e-7 65504 -0.1 3 -4")


def powers() -> Iterator[Case]:
    for index, exponent in enumerate((0.0, 1.0, 2.0, 3.0, 5.0, -1.0, -4.0, 0.5, -0.5, 1.7)):
        yield Case(f"Exponent{index}", "Pow", f"exponent={exponent}", "[11]")
        yield Case(f"NonFinite{index}", "Pow", f"exponent={exponent}", NON_FINITE)
    yield Case("Tensors", "Pow", "", f"{positive(19)}; [19]")
    yield Case(
        "Edges", "Pow", "", "[9] 1 nan -2 -2 0 2 0.5 -1 9; [9] nan 0 3 0.5 -1 inf inf inf 99"
    )
    yield Case("Scalar", "Pow", "broadcast=1", "[2,5]; [1] 4")
    yield Case("Axis", "Pow", "broadcast=1 axis=0", f"{positive(2, 9)}; [2]")


def pairs() -> Iterator[Case]:
    bools = "bool[4] 0 0 1 1; bool[4] 0 1 0 1"
    for op in "EQ", "NE", "LT", "LE", "GT", "GE":
        for dtype in NUMBERS:
            yield Case(dtype.title(), op, "", f"{dtype}[2,1] -1 2; {dtype}[3] -1 0 2")
        yield Case("Bool", op, "", bools)
        yield Case("NaN", op, "", "[4] nan 1 nan 0; [4] 1 nan nan -0")
    for name, (args, a, b) in BROADCASTS.items():
        yield Case(name, "LT", args, f"{any_values('float', *a)}; {any_values('float', *b)}")
        yield Case(name, "Xor", args, f"{any_values('bool', *a)}; {any_values('bool', *b)}")
    for op in "And", "Or", "Xor":
        yield Case("Table", op, "", bools)
        yield Case("Table", f"Bitwise{op}", "", bools)
        for dtype in "int32", "int64":
            yield Case(dtype.title(), f"Bitwise{op}", "", f"{dtype}[2,3]; {dtype}[3]")


def choices() -> Iterator[Case]:
    for dtype in (*NUMBERS, "bool", "string"):
        other = {"bool": "bool[3,2] 1 0 0 1 0 0", "string": "string[3,2] a b c d e f"}
        both = f"{any_values(dtype, 3, 2)}; {other.get(dtype, f'{dtype}[3,2]')}"
        yield Case(dtype.title(), "Where", "", f"bool[3,2] 1 0 0 1 1 0; {both}")
        yield Case(f"{dtype.title()}Rows", "Where", "broadcast_on_rows=1", f"bool[3] 1 0 1; {both}")
        yield Case(dtype.title(), "Conditional", "", f"bool[3] 0 0 1; {both}")
    yield Case("Empty", "Where", "", "bool[0,2]; [0,2]; [0,2]")


def folds() -> Iterator[Case]:
    for count in 1, 2, 3:
        for op in "Max", "Min", "Mean":
            yield Case(f"Of{count}", op, "", "; ".join(["[2,5]"] * count))
        yield Case(f"Of{count}", "SumInt", "", "; ".join(["int32[5]"] * count))
        yield Case(f"Of{count}", "WeightedSum", "", "; ".join(["[2,5]; [1]"] * count))
    for op in "Max", "Min":
        yield Case("NaN", op, "", "[2] nan 1; [2] 1 nan")
    yield Case("Double", "Mean", "", "double[3]; double[3]")
    yield Case("OtherShapes", "WeightedSum", "", "[2]; []; [1,2]; [1]")
    yield Case("Several", "ScaleBlobs", "scale=-1.5", "[3]; [0]; [2,5]", 3)


def cases() -> Iterator[Case]:
    for family in unary, powers, pairs, choices, folds:
        yield from family()
