import importlib.util
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import MODEL, NETS, ROOT, demo_image, net, python

from caffe2.python import workspace

EXPECTED = json.loads((MODEL / "expected.json").read_text())
needs_cuda = pytest.mark.skipif(not workspace.NumCudaDevices(), reason="no CUDA device")


@pytest.mark.parametrize("device", [None, pytest.param("cuda:0", marks=needs_cuda)])
def test_the_demo_net_gives_caffe2s_answers_to_many_threads(device):
    predictor = workspace.Predictor(*(path.read_bytes() for path in NETS), device=device)
    assert (predictor.input_names, predictor.output_names) == (["data"], ["softmax"])
    names = list(EXPECTED) * 8
    with ThreadPoolExecutor(4) as pool:
        singly = list(pool.map(lambda name: predictor.run([demo_image(name)])[0][0], names))
    (batched,) = predictor.run({"data": np.concatenate(list(map(demo_image, names)))})
    for scores in (singly, batched):
        np.testing.assert_allclose(scores, [EXPECTED[name] for name in names], rtol=1e-3, atol=1e-6)


def test_inputs_are_not_written_and_results_are_not_reused():
    predictor = workspace.Predictor(b"", net(("Relu", "x", "x")))
    value = np.float32([-1, 1])
    (first,) = predictor.run([value])
    predictor.run([value * 5])
    assert (value.tolist(), first.tolist()) == ([-1, 1], [0, 1])


def test_a_saved_model_opens():
    predictor = workspace.Predictor.from_saved_model(ROOT / "tests/models/exported.minidb")
    assert (predictor.input_names, predictor.output_names) == (["z", "a"], ["y"])
    assert predictor.run([np.float32([[1, 1]]), np.float32([[2, 3]])])[0].tolist() == [[9]]
    for path, message in (
        (ROOT / "tests/models/blobs.minidb", "no nets"),
        (NETS[0], "not a saved model"),
    ):
        with pytest.raises(RuntimeError, match=message):
            workspace.Predictor.from_saved_model(path)


def test_a_saved_model_may_have_a_name_and_a_default_input():
    predictor = workspace.Predictor.from_saved_model(ROOT / "tests/models/named.minidb")
    x = np.float32([1])
    assert predictor.run({"x": x})[0].tolist() == [6]
    assert predictor.run({"x": x, "h": x})[0].tolist() == [2]


def test_bad_calls_are_explained():
    predictor = workspace.Predictor(b"", net(("Add", ["a", "b"], "y")))
    for inputs, message in [({}, '2 unfed inputs: "a", "b"'), ({b"c": 0}, 'does not read "c"')]:
        with pytest.raises(RuntimeError, match=message):
            predictor.run(inputs)
    with pytest.raises(RuntimeError, match="cannot use cuda:99"):
        workspace.Predictor(b"", b"", device="cuda:99")


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
@pytest.mark.parametrize(
    "modules", ["torch, caffe2.python.workspace", "caffe2.python.workspace, torch"]
)
def test_pytorch_shares_the_process(modules):
    script = f"""
import {modules}
import sys
ws = caffe2.python.workspace
predictor = ws.Predictor(*(open(path, "rb").read() for path in sys.argv[1:]))
image = torch.nn.functional.conv2d(torch.ones(1, 1, 28, 28), torch.ones(1, 1, 1, 1))
print(torch.from_numpy(predictor.run([image.numpy()])[0]).sum().round(decimals=3).item())
"""
    assert python(script, *NETS) == "1.0\n"
