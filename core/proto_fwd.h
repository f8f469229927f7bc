// Lets headers name the messages without parsing Protocol Buffers.
#pragma once

namespace caffe2 {

class Argument;
class DeviceOption;
class NetDef;
class OperatorDef;
class TensorProto;

}  // namespace caffe2
