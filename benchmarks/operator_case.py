"""What the modules in families/ describe their cases with. Each has `cases(is_large)`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Case:
    operator: str
    inputs: Sequence[Any]  # Fed as input0, input1 and so on.
    arguments: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    note: str = ""  # Tells cases of one operator apart.
    setup: Sequence[Any] = ()  # OperatorDefs that run once, and may rewrite the inputs.
    output_names: Sequence[str] = ()  # For an operator that must work in place.


def floats(*shape: int, low: float = -1, high: float = 1) -> Any:
    return np.random.RandomState(0).uniform(low, high, shape).astype(np.float32)


def ints(*shape: int, below: int, dtype: Any = np.int32) -> Any:
    return np.random.RandomState(0).randint(0, below, shape).astype(dtype)
