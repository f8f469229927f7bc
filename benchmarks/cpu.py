"""Times workspace.Predictor beside real Caffe2's, feeding and fetching included.

Caffe2 gets the better of its default convolutions and NNPACK's.
"""

from __future__ import annotations

import argparse
import subprocess
import sys

from nets import MODELS
from timing import median_ms

from caffe2.python import workspace


def time_here(name: str, batch: int, engine: str) -> float:
    model = MODELS[name]()
    for op in model.predict.op:
        op.engine = engine if op.type == "Conv" else ""
    predictor = workspace.Predictor(
        model.init.SerializeToString(), model.predict.SerializeToString()
    )
    inputs = [model.sample(batch)]
    return median_ms(lambda: predictor.run(inputs))


def time_in(python: str, name: str, batch: int, engine: str = "") -> float:
    command = [python, __file__, "--worker", name, str(batch), engine]
    return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("caffe2_python", help="a Python that has real Caffe2")
    parser.add_argument("--batch", type=int, default=1)
    options = parser.parse_args()
    print(f"{'ms per call':14}{'Caffe2':>10}{'c2bridge':>10}{'ratio':>8}")
    for name in MODELS:
        theirs = min(
            time_in(options.caffe2_python, name, options.batch, engine) for engine in ("", "NNPACK")
        )
        ours = time_in(sys.executable, name, options.batch)
        print(f"{name:14}{theirs:10.4g}{ours:10.4g}{theirs / ours:8.2f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        print(time_here(sys.argv[2], int(sys.argv[3]), sys.argv[4]))
    else:
        main()
