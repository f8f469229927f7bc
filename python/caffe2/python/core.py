"""Builds operators and device options."""

from collections.abc import Iterable
from typing import Any

from caffe2.proto import caffe2_pb2
from caffe2.python import utils

# DataType.FLOAT, DataType.INT32 and so on, for the arguments `dtype` and `to`.
DataType = caffe2_pb2.TensorProto.DataType

BlobNames = str | bytes | Iterable[Any]


def _names(blobs: BlobNames) -> list[str]:
    listed = [blobs] if isinstance(blobs, str | bytes) else blobs
    return [name.decode() if isinstance(name, bytes) else str(name) for name in listed]


def DeviceOption(
    device_type: int,
    device_id: int = 0,
    random_seed: int | None = None,
    node_name: str | None = None,
    numa_node_id: int | None = None,
    extra_info: Iterable[str] | None = None,
) -> caffe2_pb2.DeviceOption:
    return caffe2_pb2.DeviceOption(
        device_type=device_type,
        device_id=device_id,
        random_seed=random_seed,
        node_name=node_name,
        numa_node_id=numa_node_id,
        extra_info=extra_info,
    )


def CreateOperator(
    operator_type: str,
    inputs: BlobNames,
    outputs: BlobNames,
    name: str = "",
    control_input: BlobNames | None = None,
    device_option: caffe2_pb2.DeviceOption | None = None,
    arg: Iterable[caffe2_pb2.Argument] | None = None,
    engine: str | None = None,
    debug_info: str | None = None,
    **kwargs: Any,
) -> caffe2_pb2.OperatorDef:
    """An OperatorDef. Keywords other than None become its arguments, but for `random_seed`."""
    op = caffe2_pb2.OperatorDef(
        type=operator_type,
        name=name,
        input=_names(inputs),
        output=_names(outputs),
        control_input=_names(control_input or []),
        device_option=device_option,
        arg=arg,
        engine=engine,
        debug_info=debug_info,
    )
    if (seed := kwargs.pop("random_seed", None)) is not None:
        op.device_option.random_seed = seed
    op.arg.extend(
        utils.MakeArgument(key, value) for key, value in kwargs.items() if value is not None
    )
    return op
