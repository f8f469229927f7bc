"""The fills whose values are not random."""

from __future__ import annotations

from collections.abc import Iterator

from notation import DTYPE_NUMBERS, Case

# Name -> arguments and inputs that ask for six elements.
SHAPES = {
    "ShapeArgument": ("shape=[2,3]", ""),
    "ShapeOfInput": ("", "int32[3,2]"),
    "ExtraShape": ("extra_shape=[1,3]", "[2]"),
    "InputAsShape": ("input_as_shape=1", "int64[2] 3 2"),
    "InputAsShapeWithExtraShape": ("input_as_shape=1 extra_shape=[3]", "int64[1] 2"),
}
# Operator -> the argument that fills six elements.
CONTENTS = {
    "ConstantFill": "value=-1.5",
    "GivenTensorFill": "values=[0.5,-1.0,2.0,1e-08,inf,3.25]",
    "GivenTensorIntFill": "values=[1,-2,3,2147483647,-2147483648,0]",
    "GivenTensorInt64Fill": "values=[1,-2,3,9007199254740993,-4294967296,0]",
}
CONSTANTS = {
    "float": "2.5",
    "double": "0.1",
    "bool": "1",
    "int8": "-7",
    "int16": "-300",
    "int32": "70000",
    "int64": "9007199254740993",
    "uint8": "200",
    "uint16": "60000",
    "string": "word",
}


def cases() -> Iterator[Case]:
    for op, contents in CONTENTS.items():
        for name, (args, inputs) in SHAPES.items():
            yield Case(name, op, f"{args} {contents}", inputs)
        yield Case(
            "Empty", op, "shape=[0,3]" if op == "ConstantFill" else "shape=[0,3] values=[]", ""
        )

    op = "ConstantFill"
    for dtype, value in CONSTANTS.items():
        yield Case(dtype.title(), op, f"shape=[3] dtype={DTYPE_NUMBERS[dtype]} value={value}", "")
    yield Case("Defaults", op, "", "")
    yield Case("EmptyShapeIsScalar", op, "shape=[] value=2.0", "")
    yield Case("DefaultValueOfDtype", op, "shape=[2] dtype=2", "")
    yield Case("IntValueImpliesInt64", op, "shape=[2] value=3", "")
    yield Case("NaN", op, "shape=[2] value=nan", "")
    yield Case("ValueFromInput", op, "", "[2,3]; [1] 4.5")
    yield Case("IntValueFromInput", op, "dtype=10 input_as_shape=1", "int64[1] 3; int64[1] 7")

    op = "GivenTensorFill"
    yield Case("Scalar", op, "values=[2.5]", "")
    yield Case("Float", op, "shape=[2] dtype=1 values=[0.1,-2.0]", "")
    yield Case("Double", op, "shape=[2] dtype=13 values=[0.1,-2.0]", "")
    yield Case("DtypeByName", op, "shape=[2] dtype=int32 values=[3,4]", "")
    for dtype in ("bool", "int16", "int32", "int64"):
        yield Case(dtype.title(), op, f"shape=[3] dtype={DTYPE_NUMBERS[dtype]} values=[1,0,1]", "")
    yield Case("DtypeIgnored", "GivenTensorIntFill", "shape=[2] dtype=10 values=[3,4]", "")
