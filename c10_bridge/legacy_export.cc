#include "c2bridge/c10_bridge/legacy_export.h"

#include <algorithm>
#include <span>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/tensor_arguments.h"
#include "c2bridge/core/library.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/core/scope_exit.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using c10::IValue;

void SetValue(const IValue& value, const c10::Type& type, caffe2::Argument& argument) {
  const auto append = [&]<class T>(auto* field) {
    for (const T item : value.to<c10::List<T>>()) field->Add(item);
  };
  if (type.is("bool")) {
    argument.set_i(value.toBool() ? 1 : 0);
  } else if (type.is("int")) {
    argument.set_i(value.toInt());
  } else if (type.is("float")) {
    argument.set_f(value.to<float>());
  } else if (type.is("str")) {
    argument.set_s(value.toStringRef());
  } else if (type.is("bool[]")) {
    append.operator()<bool>(argument.mutable_ints());
  } else if (type.is("int[]")) {
    append.operator()<int64_t>(argument.mutable_ints());
  } else if (type.is("float[]")) {
    append.operator()<float>(argument.mutable_floats());
  } else {
    C2B_CHECK(type.is("str[]"), "a legacy operator cannot take the argument {} of type {}",
              argument.name(), type);
    for (const std::string& item : value.to<c10::List<std::string>>()) argument.add_strings(item);
  }
}

caffe2::OperatorDef MakeDef(const c10::FunctionSchema& schema, std::span<const IValue> arguments,
                            size_t inputs, size_t outputs) {
  caffe2::OperatorDef def;
  def.set_type(schema.name().substr(schema.name().rfind(':') + 1));
  for (size_t i = 0; i < inputs; ++i) def.add_input(Format("input {}", i));
  for (size_t i = 0; i < outputs; ++i) def.add_output(Format("output {}", i));
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::Argument& declared = schema.arguments()[i];
    if (declared.is_input() || arguments[i].isNone()) continue;
    caffe2::Argument& argument = *def.add_arg();
    argument.set_name(declared.name());
    SetValue(arguments[i], declared.type().Required(), argument);
  }
  return def;
}

c10::RegisterOperators Register(c10::FunctionSchema (*schema)(),
                                c10::RegisterOperators::Options options) {
  c10::RegisterOperators registrar;
  GuardRegistration(
      [&] { registrar.op(schema().WithPreallocatedOutputs(true), std::move(options)); });
  return registrar;
}

}  // namespace

void LegacyKernel::operator()(const c10::OperatorHandle& op, c10::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const bool returns_list = schema.returns().size() == 1 && schema.returns()[0].type().is_list();
  std::vector<Tensor> outputs =
      c10::pop(stack).toOptional<std::vector<Tensor>>().value_or(std::vector<Tensor>());
  if (outputs.empty()) outputs.resize(schema.returns().size());
  std::vector<Tensor> inputs;
  c10::ForEachTensor(*stack, [&](const Tensor& input) { inputs.push_back(input); });

  caffe2::OperatorDef def = MakeDef(schema, *stack, inputs.size(), outputs.size());
  const auto on_device = std::ranges::find(inputs, device_, &Tensor::GetDeviceType);
  SetDevice(on_device != inputs.end() ? on_device->device() : Device(device_),
            *def.mutable_device_option());
  const AtScopeExit keep_no_tensors([&] {
    for (const auto* names : {&def.input(), &def.output()}) {
      for (const std::string& name : *names) workspace_.CreateBlob(name)->Reset();
    }
  });
  for (int i = 0; i < def.input_size(); ++i)
    workspace_.CreateBlob(def.input(i))->SetTensor(inputs[i]);
  for (int i = 0; i < def.output_size(); ++i)
    workspace_.CreateBlob(def.output(i))->SetTensor(std::move(outputs[i]));

  if (std::string serialized = def.SerializeAsString(); serialized != serialized_def_) {
    instance_ = create_(def, &workspace_);
    serialized_def_ = std::move(serialized);
  }
  C2B_CHECK(instance_->Run(), "{} returned false", schema.operator_name());

  for (int i = 0; i < def.output_size(); ++i) outputs[i] = instance_->OutputBlob(i)->TakeTensor();
  stack->clear();
  if (returns_list) {
    stack->emplace_back(std::move(outputs));
    return;
  }
  outputs.resize(schema.returns().size());
  for (Tensor& output : outputs) stack->push_back(output ? IValue(std::move(output)) : IValue());
}

c10::RegisterOperators RegisterLegacySchema(c10::FunctionSchema (*schema)()) {
  return Register(schema, {});
}

c10::RegisterOperators RegisterLegacyKernel(c10::FunctionSchema (*schema)(), DeviceType device,
                                            LegacyKernel::Creator create) {
  return Register(schema,
                  c10::RegisterOperators::options().kernel<LegacyKernel>(device, device, create));
}

}  // namespace c2bridge
