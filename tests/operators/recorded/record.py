"""Runs the cases in domains/ through real Caffe2 and writes one .tsv file for each domain.

Name domains to record only those.

Run it with a Python that has Caffe2 (the torch 1.10.2 wheel). notation.py describes the format.
"""

from __future__ import annotations

import importlib
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from notation import (
    Case,
    format_tensor,
    parse_tensor,
    parse_value,
    quantization_of,
    spelled_out_inputs,
)

from caffe2.proto import caffe2_pb2
from caffe2.python import core, utils, workspace

HERE = Path(__file__).parent


def feed(name: str, text: str) -> None:
    values = parse_tensor(text)
    if not (quantization := quantization_of(text)):
        workspace.FeedBlob(name, values)
        return
    is_bytes = values.dtype == np.uint8
    fill = core.CreateOperator(
        "Int8GivenTensorFill" if is_bytes else "Int8GivenIntTensorFill",
        [],
        [name],
        values=values.tobytes() if is_bytes else values.ravel().tolist(),
        shape=values.shape,
        Y_scale=quantization[0],
        Y_zero_point=quantization[1],
    )
    workspace.RunOperatorOnce(fill)


def fetch(name: str) -> str:
    try:
        value = workspace.FetchBlob(name)
    except TypeError:
        values, scale, zero_point = workspace.FetchInt8Blob(name)
        return format_tensor(values).replace("[", f"({np.float32(scale)!s},{zero_point})[", 1)
    return format_tensor(value)


def record_row(case: Case) -> str:
    inputs = spelled_out_inputs(case)
    input_names = [f"input{i}" for i in range(len(inputs))]
    output_names = [f"output{i}" for i in range(case.output_count)]
    for output, overwritten in (case.in_place or {}).items():
        output_names[output] = input_names[overwritten]
    operator = caffe2_pb2.OperatorDef(type=case.operator, input=input_names, output=output_names)
    for argument in case.args.split():
        name, value = argument.split("=")
        operator.arg.append(utils.MakeArgument(name, parse_value(value)))

    workspace.ResetWorkspace()
    for name, text in zip(input_names, inputs):
        feed(name, text)
    workspace.RunOperatorOnce(operator)
    outputs = [fetch(name) for name in output_names]
    args = " ".join(case.args.split())
    return "\t".join([case.name, case.operator, args, "; ".join(inputs), "; ".join(outputs)])


def record_domain(domain: str) -> None:
    cases = list(importlib.import_module(f"domains.{domain}").cases())
    uses = Counter((case.operator, case.name) for case in cases)
    if repeated := [key for key, count in uses.items() if count > 1]:
        raise ValueError(f"repeated case names in {domain}: {repeated}")
    rows = [record_row(case) for case in sorted(cases, key=lambda case: case.operator)]
    comment = f"# Recorded from Caffe2 1.10.2 by record.py. To change it, edit domains/{domain}.py."
    (HERE / f"{domain}.tsv").write_text("\n".join([comment, *rows]) + "\n")
    print(f"{domain}: {len(rows)} cases")


def main() -> None:
    workspace.GlobalInit(["record"])
    for domain in sys.argv[1:] or sorted(path.stem for path in (HERE / "domains").glob("*.py")):
        record_domain(domain)


if __name__ == "__main__":
    main()
