"""Operators that search, hash, bucket and encode values."""

from __future__ import annotations

from collections.abc import Iterator

from notation import Case


def searches() -> Iterator[Case]:
    for dtype in "int32", "int64":
        name = dtype.title()
        yield Case(name, "Unique", "", f"{dtype}[40]", 2)
        yield Case(f"Few{name}", "Find", "", f"{dtype}[4] 4 5 4 6; {dtype}[2,2] 4 9 6 5")
        yield Case(f"Many{name}", "Find", "missing_value=-7", f"{dtype}[20]; {dtype}[24]")
        keys = f"{dtype}[2,3] 0 1 -1 -200 70000 2147483647"
        yield Case(name, "IndexHash", "seed=5000000003 modulo=1000003", keys)
    yield Case("WideKeys", "IndexHash", "modulo=9000000000", "int64[2] 81985529216486895 -9")
    for name, modulo in ("One", 1), ("Largest", 2**63 - 1):
        yield Case(name, "IndexHash", f"seed=-7 modulo={modulo}", "int64[12]")
    yield Case("WithoutRemapping", "Unique", "", "int32[5] 7 3 7 -1 4")
    yield Case("Empty", "Unique", "", "int64[0]", 2)
    yield Case("NoKeys", "Find", "", "int32[0]; int32[2] 1 2")
    for dtype in "float", "double", "int32", "int64":
        yield Case(dtype.title(), "FindDuplicateElements", "", f"{dtype}[20]")
    yield Case("ZerosAndNan", "FindDuplicateElements", "", "[5] 0 -0.0 nan nan 0")
    yield Case("Strings", "FindDuplicateElements", "", "string[5] a b a c b")
    yield Case(
        "TwoColumns",
        "NGramFromCategorical",
        "col_ids=[2,0] categorical_limits=[3,2] vals=[5,0,7,1,3]",
        "[5,3] 3 0 7 1 0 0 9 0 7 2.5 0 9 3 0 -0.25",
    )
    arguments = "col_ids=[1] categorical_limits=[3] vals=[4,4,2]"
    yield Case("RepeatedCategory", "NGramFromCategorical", arguments, "[2,1,2] 0 4 0 2")


def buckets() -> Iterator[Case]:
    values = "[2,4] -1 0 0.5 1 2 3 nan inf"
    yield Case("Edges", "Bucketize", "boundaries=[0.0,1.0,1.0,2.0,2.5]", values)
    yield Case("NoBoundaries", "Bucketize", "", "[2]")
    lists = "int32[3] 2 0 3; [5] 0 0.5 2 -1 2; int32[3] 3 2 0"
    yield Case("Edges", "BatchBucketize", "", f"{values}; {lists}")
    yield Case("Unsorted", "BatchBucketize", "", "[3,1] 0 2 4; int32[1] 0; [3] 3 1 2; int32[1] 3")
    lists = "int32[2] 4 1; [5] 1 2 2 2 0"
    yield Case("Edges", "BatchBucketOneHot", "", f"[4,2] 1 0 2 1 nan -1 3 nan; {lists}")
    for dtype in "int32", "int64":
        inputs = f"{dtype}[2,3] 1 2 3 4 5 6; int32[3] 5 0 2; {dtype}[7] 4 1 1 0 4 6 9"
        yield Case(dtype.title(), "BatchOneHot", "", inputs)
    yield Case("Rows", "OneHot", "", "int64[3] 2 0 2; int64[] 4")


def cases() -> Iterator[Case]:
    yield from searches()
    yield from buckets()
