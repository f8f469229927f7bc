"""What the Python tests share. They test the installed package, and the command beside it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from caffe2.proto import caffe2_pb2
from caffe2.python import core

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "models" / "fashion_mnist"
NETS = [MODEL / "init_net.pb", MODEL / "predict_net.pb"]


def net(*operators, **fields):
    """A NetDef from (type, inputs, outputs, arguments) tuples; the arguments may be left out."""
    ops = [core.CreateOperator(*op[:3], **(op[3] if len(op) > 3 else {})) for op in operators]
    return caffe2_pb2.NetDef(op=ops, **{"name": "test", **fields})


def demo_image(name):
    return np.asarray(Image.open(MODEL / "images" / name), np.float32)[None, None] / 255


def execute(*words, fails=False, **options):
    """The standard output of a command or, if it must fail with status 1, its standard error."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == int(fails), done.stdout + done.stderr
    return done.stderr if fails else done.stdout


def c2bridge(*words, **options):
    return execute(sys.executable, "-m", "c2bridge", *words, **options)


def python(script, *words, **options):
    return execute(sys.executable, "-c", script, *words, timeout=300, **options)
