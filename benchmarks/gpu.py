"""Times nets in a workspace beside eager PyTorch, on one GPU, in float32 without TF32.

Both get the same weights, must agree on the result, and start with the input on the GPU. PyTorch
runs in inference mode with cudnn.benchmark, and each call ends when the GPU has finished.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from nets import MODELS, Model
from timing import median_ms
from torch.nn import functional

from caffe2.proto import caffe2_pb2
from caffe2.python import core, workspace

Layer = Callable[..., torch.Tensor]


def torch_layer(op: caffe2_pb2.OperatorDef) -> Layer:
    given = {arg.name: arg.i for arg in op.arg}
    kernel, stride, pad = given.get("kernel"), given.get("stride", 1), given.get("pad", 0)
    layers: dict[str, Layer] = {
        "Conv": partial(functional.conv2d, stride=stride, padding=pad, groups=given.get("group")),
        "SpatialBN": lambda x, scale, bias, mean, var: functional.batch_norm(
            x, mean, var, scale, bias
        ),
        "MaxPool": partial(functional.max_pool2d, kernel_size=kernel, stride=stride, padding=pad),
        "AveragePool": partial(functional.adaptive_avg_pool2d, output_size=1),
        "FC": lambda x, w, b: functional.linear(x.flatten(1), w, b),
        "Relu": torch.relu_,
        "Sum": torch.Tensor.add_,
        "Tanh": torch.tanh,
    }
    return layers[op.type]


def in_torch(model: Model) -> Callable[[], torch.Tensor]:
    blobs = {
        name: torch.from_numpy(workspace.FetchBlob(name)).cuda()
        for name in model.predict.external_input
    }
    steps = [(torch_layer(op), list(op.input), op.output[0]) for op in model.predict.op]

    def run() -> torch.Tensor:
        for layer, inputs, output in steps:
            result = blobs[output] = layer(*[blobs[name] for name in inputs])
        torch.cuda.synchronize()
        return result

    return run


def compare(model: Model, batch: int) -> tuple[float, float]:
    on_gpu = core.DeviceOption(caffe2_pb2.CUDA)
    workspace.ResetWorkspace()
    for net in model.init, model.predict:
        net.device_option.CopyFrom(on_gpu)
    workspace.RunNetOnce(model.init)
    workspace.FeedBlob("data", model.sample(batch), on_gpu)
    workspace.CreateNet(model.predict)
    theirs, ours = in_torch(model), partial(workspace.RunNet, model.predict.name)
    ours()
    wanted = theirs().cpu().numpy()
    got = workspace.FetchBlob(model.predict.external_output[0])
    np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4 * np.abs(wanted).max())
    return median_ms(theirs), median_ms(ours)


def main() -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'ms per call':14}{'batch':>6}{'PyTorch':>10}{'c2bridge':>10}{'ratio':>8}")
    for name, build in MODELS.items():
        for batch in 1, 64:
            with torch.inference_mode():
                theirs, ours = compare(build(), batch)
            print(f"{name:14}{batch:6}{theirs:10.4g}{ours:10.4g}{theirs / ours:8.2f}", flush=True)


if __name__ == "__main__":
    main()
