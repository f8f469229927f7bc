import sys
import threading

import numpy as np
import pytest
from helpers import net, python

import c2bridge
from caffe2.proto import caffe2_pb2
from caffe2.python import core, workspace


@pytest.fixture(autouse=True)
def empty_workspace():
    workspace.ResetWorkspace()


def round_trip(value, device_option=None):
    workspace.FeedBlob("x", value, device_option)
    return workspace.FetchBlob("x")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "?", "q"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_arrays_keep_their_type_and_shape(dtype, shape):
    value = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    fetched = round_trip(value)
    assert (fetched.dtype, fetched.shape) == (value.dtype, shape)
    assert np.array_equal(fetched, value)


def test_arrays_may_be_laid_out_in_any_way():
    plain = np.arange(6, dtype=np.float32).reshape(2, 3)
    unaligned = np.frombuffer(b"." + plain.tobytes(), np.float32, offset=1).reshape(2, 3)
    for value in (plain.T, plain[:, ::2], plain.astype(">f4"), unaligned, np.float32(2), [1.5]):
        assert np.array_equal(round_trip(value), value)


def test_blobs_share_nothing_with_arrays():
    value = np.zeros(2, np.float32)
    round_trip(value)[0] = value[1] = 7
    assert workspace.FetchBlob("x").tolist() == [0, 0]


def test_strings():
    assert round_trip(np.array([["é", ""]])).tolist() == [["é".encode(), b""]]
    assert round_trip(np.array([b"a\0", b"\xff"], object)).tolist() == [b"a\0", b"\xff"]
    assert round_trip("whole") == b"whole"


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: workspace.FetchBlob("absent"), 'no blob named "absent"'),
        (lambda: workspace.FeedBlob("x", np.zeros(1, np.uint64)), "type uint64"),
        (lambda: workspace.FeedBlob("x", np.array([None])), "only bytes or str"),
        (lambda: workspace.RunNet("absent"), 'no net named "absent"'),
        (lambda: workspace.RunNetOnce(b"\x12\x7f\0"), "truncated"),
        (lambda: workspace.RunNetOnce(b"op { \xff }"), "not a valid text net"),
        (lambda: workspace.RunNetOnce(None), "not NoneType"),
        (lambda: workspace.RunOperatorOnce(core.CreateOperator("Relu", "x", "y")), "unfed input"),
        (lambda: workspace.SwitchWorkspace("absent"), "no workspace 'absent'"),
    ],
)
def test_failures_are_runtime_errors(action, message):
    with pytest.raises(RuntimeError, match=message):
        action()


def test_nets_are_created_once_and_run_often():
    doubling = net(("Add", ["x", "x"], "x"))
    assert workspace.CreateNet(doubling, input_blobs=["x"])
    assert not workspace.RunNet("test", allow_fail=True)
    workspace.FeedBlob("x", np.int32(1))
    workspace.RunNet(doubling, 3)
    workspace.RunNetOnce(str(doubling))
    assert workspace.FetchBlobs(["x"]) == [16]
    assert (workspace.Nets(), workspace.Blobs()) == (["test"], ["x"])
    assert "Add" in workspace.RegisteredOperators()


def test_workspaces_are_apart():
    workspace.CreateBlob("outer")
    with workspace.WorkspaceGuard("other"):
        assert (workspace.CurrentWorkspace(), workspace.Blobs()) == ("other", [])
    assert workspace.HasBlob("outer")
    assert isinstance(workspace.FetchBlob("outer"), bytes)


def test_create_operator_makes_each_kind_of_argument():
    op = core.CreateOperator(
        "T",
        "x",
        ["y"],
        engine="E",
        device_option=core.DeviceOption(caffe2_pb2.CUDA, 1),
        random_seed=5,
        a=True,
        b=np.float32(0.5),
        c="s",
        d=(1, 2),
        e=np.ones((1, 1)),
        f=[1, 0.5],
        g=["s"],
        h=net(),
        skipped=None,
    )
    assert [arg.ListFields()[1][0].name for arg in op.arg] == [
        "i",
        "f",
        "s",
        "ints",
        "floats",
        "floats",
        "strings",
        "n",
    ]
    assert op.device_option == caffe2_pb2.DeviceOption(device_type=1, device_id=1, random_seed=5)
    with pytest.raises(ValueError, match="argument a"):
        core.CreateOperator("T", [], [], a={1: 2}.items())


def test_a_run_releases_the_gil():
    workspace.FeedBlob("x", np.zeros((1000, 1000), np.float32))
    workspace.CreateNet(net(*[("MatMul", ["x", "x"], "y")] * 4))
    steps = []
    has_started = threading.Event()

    def run():
        has_started.set()
        workspace.RunNet("test")
        steps.append("run ended")

    # With this interval, only a thread that gives the GIL up lets the other one go on.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)
    thread = threading.Thread(target=run)
    thread.start()
    has_started.wait()
    steps.append("main went on")
    thread.join()
    sys.setswitchinterval(interval)
    assert steps == ["main went on", "run ended"]


def test_a_forked_child_can_run_after_its_parent():
    script = """
import os, numpy as np
from caffe2.python import core, workspace
workspace.FeedBlob("x", np.ones(1 << 20, np.float32))
double = core.CreateOperator("Add", ["x", "x"], "x")
workspace.RunOperatorOnce(double)
if os.fork() == 0:
    workspace.RunOperatorOnce(double)
    print(workspace.FetchBlob("x")[-1])
else:
    os.wait()
"""
    assert python(script) == "4.0\n"


def test_a_cuda_net_runs_with_or_without_a_gpu():
    option = core.DeviceOption(caffe2_pb2.CUDA)
    assert round_trip(np.float32([-1, 2]), option).tolist() == [-1, 2]
    before = c2bridge.cpu_fallbacks()
    workspace.RunNetOnce(
        net(("Relu", "x", "y"), ("Cast", "y", "s", {"to": "string"}), device_option=option)
    )
    assert workspace.FetchBlob("s").tolist() == [b"0.000000", b"2.000000"]
    assert c2bridge.cpu_fallbacks() - before == min(workspace.NumCudaDevices(), 1)
