// Reading, writing and building messages.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "c2bridge/compat/enforce.h"
#include "c2bridge/core/argument.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace caffe2::inline c2b {

using google::protobuf::Message;
using google::protobuf::MessageLite;

// The readers take either format. They log the cause and return false if they fail.
bool ReadProtoFromFile(const std::string& path, Message* message);
inline bool ReadProtoFromBinaryFile(const std::string& path, Message* message) {
  return ReadProtoFromFile(path, message);
}
inline bool ReadProtoFromTextFile(const std::string& path, Message* message) {
  return ReadProtoFromFile(path, message);
}
inline bool ParseProtoFromLargeString(const std::string& bytes, Message* message) {
  return message->ParseFromString(bytes);
}

// These throw if they fail.
void WriteProtoToBinaryFile(const Message& message, const std::string& path);
void WriteProtoToTextFile(const Message& message, const std::string& path);

inline std::string ProtoDebugString(const Message& message) { return message.DebugString(); }

template <class T>
Argument MakeArgument(const std::string& name, const T& value) {
  Argument argument;
  argument.set_name(name);
  if constexpr (std::is_floating_point_v<T>) {
    argument.set_f(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    argument.set_i(static_cast<int64_t>(value));
  } else if constexpr (std::is_convertible_v<T, std::string>) {
    argument.set_s(value);
  } else if constexpr (std::is_same_v<T, NetDef>) {
    *argument.mutable_n() = value;
  } else if constexpr (std::is_floating_point_v<typename T::value_type>) {
    argument.mutable_floats()->Add(value.begin(), value.end());
  } else if constexpr (std::is_integral_v<typename T::value_type>) {
    argument.mutable_ints()->Add(value.begin(), value.end());
  } else {
    argument.mutable_strings()->Add(value.begin(), value.end());
  }
  return argument;
}

// Null if there is none and none is to be created.
Argument* GetMutableArgument(const std::string& name, bool create_if_missing, OperatorDef* def);
// Throws if there is none.
const Argument& GetArgument(const OperatorDef& def, const std::string& name);

template <class T>
void AddArgument(const std::string& name, const T& value, OperatorDef* def) {
  *GetMutableArgument(name, true, def) = MakeArgument(name, value);
}

template <class Inputs = std::initializer_list<std::string>,
          class Outputs = std::initializer_list<std::string>,
          class Arguments = std::initializer_list<Argument>>
  requires(!std::is_same_v<Arguments, DeviceOption>)
OperatorDef CreateOperatorDef(const std::string& type, const std::string& name,
                              const Inputs& inputs, const Outputs& outputs,
                              const Arguments& arguments,
                              const DeviceOption& device = DeviceOption(),
                              const std::string& engine = "") {
  OperatorDef def;
  def.set_type(type);
  def.set_name(name);
  for (const std::string_view input : inputs) def.add_input(std::string(input));
  for (const std::string_view output : outputs) def.add_output(std::string(output));
  for (const Argument& argument : arguments) *def.add_arg() = argument;
  if (device.has_device_type()) *def.mutable_device_option() = device;
  if (!engine.empty()) def.set_engine(engine);
  return def;
}

template <class Inputs = std::initializer_list<std::string>,
          class Outputs = std::initializer_list<std::string>>
OperatorDef CreateOperatorDef(const std::string& type, const std::string& name,
                              const Inputs& inputs, const Outputs& outputs,
                              const DeviceOption& device = DeviceOption(),
                              const std::string& engine = "") {
  return CreateOperatorDef(type, name, inputs, outputs, std::vector<Argument>(), device, engine);
}

}  // namespace caffe2::inline c2b
