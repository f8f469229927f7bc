"""NetDef and the other messages of caffe2.proto.

The classes are built from the descriptor that the C++ library was compiled with. Unlike protoc's
Python output, that suits every release of the `protobuf` package.
"""

from importlib import resources
from typing import TYPE_CHECKING, Any

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.internal import builder

_file = descriptor_pb2.FileDescriptorSet.FromString(
    resources.files("c2bridge").joinpath("caffe2.desc").read_bytes()
).file[0]
DESCRIPTOR = descriptor_pool.Default().AddSerializedFile(_file.SerializeToString())
builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())

# Scripts write CPU and CUDA for PROTO_CPU and PROTO_CUDA.
for _value in DESCRIPTOR.enum_types_by_name["DeviceTypeProto"].values:
    globals()[_value.name.removeprefix("PROTO_")] = _value.number

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
