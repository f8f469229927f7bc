"""Recurrent cells, operators that hold nets, and ATen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from operator_case import Case, floats, ints

from caffe2.proto import caffe2_pb2


def net(*steps: str, inputs: str = "", outputs: str = "") -> Any:
    """Each step is an output, a type and the inputs."""
    result = caffe2_pb2.NetDef(
        name="nested", external_input=inputs.split(), external_output=outputs.split()
    )
    for step in steps:
        output, operator, *operands = step.split()
        result.op.add(type=operator, input=operands, output=[output])
    return result


def cases(is_large: bool) -> Iterator[Case]:
    steps, batch, width = (20, 64, 512) if is_large else (4, 1, 16)
    state, sequence = floats(1, batch, width), floats(steps, batch, width)
    progress = [np.full(batch, 9, np.int32), np.zeros(1, np.int32)]
    yield Case("LSTMUnit", [state, state, floats(1, batch, 4 * width), *progress], outputs=2)
    yield Case("GRUUnit", [state, floats(1, batch, 3 * width), *progress])
    parameters = [floats(4 * width, width) / width] * 2 + [floats(4 * width)] * 2
    yield Case("InferenceLSTM", [sequence, state, state, *parameters], outputs=3)

    yield Case("Alias", [sequence])
    yield Case("If", [np.array(True), state], {"then_net": net("y Tanh input1")})
    body = net("next Tanh carried", inputs="i go carried", outputs="go next")
    yield Case(
        "ONNXWhile", [np.array(steps), np.array(True), state], {"body": body, "has_trip_count": 1}
    )
    recurrence = {
        "step_net": net("sum Add before x", "after Tanh sum", inputs="before x"),
        "recurrent_states": ["h"],
        "initial_recurrent_state_ids": [1],
        "link_internal": ["before", "after", "x"],
        "link_external": ["h", "h", "input0"],
        "link_offset": [0, 1, 0],
        "alias_src": ["h"],
        "alias_dst": ["all"],
        "alias_offset": [1],
    }
    yield Case("RecurrentNetwork", [sequence, state], recurrence, output_names=["all", "scopes"])

    yield Case("ATen", [sequence], {"operator": "cumsum", "dim": 2}, note="cumsum")
    bags = [
        floats(1000, width),
        ints(steps * batch, below=1000, dtype=np.int64),
        np.arange(batch) * steps,
    ]
    summing = {"operator": "embedding_bag", "mode": 0, "scale_grad_by_freq": 0, "sparse": 0}
    yield Case("ATen", bags, summing, note="embedding_bag")
