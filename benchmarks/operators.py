"""Times an operator of each family beside real Caffe2's, on small and on large tensors.

The cases are in families/. Each runs in a workspace, as a net of several copies of the operator, so
that Python's share is small.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from operator_case import Case

from caffe2.proto import caffe2_pb2
from caffe2.python import core, workspace

COPIES = {"small": 32, "large": 2}


def microseconds(case: Case, copies: int, seconds: float) -> float:
    """For one copy, in the best run."""
    workspace.ResetWorkspace()
    inputs = [f"input{i}" for i in range(len(case.inputs))]
    for name, value in zip(inputs, case.inputs):
        workspace.FeedBlob(name, value)
    for op in case.setup:
        workspace.RunOperatorOnce(op)
    outputs = [f"output{i}" for i in range(case.outputs)]
    op = core.CreateOperator(case.operator, inputs, case.output_names or outputs, **case.arguments)
    workspace.CreateNet(caffe2_pb2.NetDef(name="timed", op=[op] * copies))
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        workspace.RunNet("timed")
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / copies


def time_family(family: str, seconds: float) -> dict[str, float]:
    make_cases = importlib.import_module(f"families.{family}").cases
    return {
        f"{case.operator} {case.note}\t{size}": microseconds(case, copies, seconds)
        for size, copies in COPIES.items()
        for case in make_cases(size == "large")
    }


def time_in(python: str, family: str, seconds: float) -> dict[str, float]:
    env = {
        name: value
        for name, value in os.environ.items()
        if python == sys.executable or name != "PYTHONPATH"
    }
    done = subprocess.run(
        [python, __file__, "--worker", family, str(seconds)],
        capture_output=True,
        text=True,
        env=env,
    )
    if done.returncode != 0:
        sys.exit(f"{family} failed under {python}:\n{done.stderr[-2000:]}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def main() -> int:
    known = sorted(path.stem for path in (Path(__file__).parent / "families").glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("caffe2_python", help="a Python that has real Caffe2")
    parser.add_argument("families", nargs="*", default=known)
    parser.add_argument("--seconds", type=float, default=0.03, help="for each case")
    options = parser.parse_args()

    print(f"{'us per run':56}{'Caffe2':>10}{'c2bridge':>10}{'ratio':>8}")
    ratios = []
    for family in options.families:
        theirs, ours = (
            time_in(python, family, options.seconds)
            for python in (options.caffe2_python, sys.executable)
        )
        for key, time_here in ours.items():
            name, size = key.split("\t")
            ratios.append(theirs[key] / time_here)
            print(
                f"{name:50}{size:6}{theirs[key]:10.4g}{time_here:10.4g}{ratios[-1]:8.2f}",
                flush=True,
            )
    worst, median = min(ratios), statistics.median(ratios)
    print(f"{len(ratios)} cases: worst {worst:.2f}x, median {median:.2f}x Caffe2")
    return int(worst < 1)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        print(json.dumps(time_family(sys.argv[2], float(sys.argv[3]))))
    else:
        sys.exit(main())
