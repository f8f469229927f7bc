// The bridge as it was spelt in early 2019, when a kernel took its output tensors as parameters.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/c10_operator_wrapper.h"
#include "c2bridge/c10_bridge/legacy_export.h"
#include "c2bridge/compat/tensor.h"

namespace c2bridge::compat {

// Adapts such an operator to the one wrapper. Its last `output_count` tensors are the outputs. Its
// other arguments, in order, take the names and defaults of `parameters`.
LateOperatorHandle WithOutputParameters(const std::string& type, LateOperatorHandle op,
                                        int output_count, std::vector<c10::Argument> parameters);

// What C10_REGISTER_KERNEL starts: a kernel and a key, in either order.
class KernelRegistration {
 public:
  explicit KernelRegistration(const c10::OperatorHandle& op)
      : name_(ToString(op.operator_name())) {}

  template <auto kFunction>
  KernelRegistration&& kernel() && {
    options_for_ = [](c10::DispatchKey key) {
      return c10::RegisterOperators::options().kernel<kFunction>(key);
    };
    return std::move(*this);
  }
  template <class Function, Function* kFunction>
  KernelRegistration&& kernel() && {
    return std::move(*this).kernel<kFunction>();
  }
  template <class Function>
  KernelRegistration&& kernel(Function* function) && {
    options_for_ = [=](c10::DispatchKey key) {
      return c10::RegisterOperators::options().kernel(key, function);
    };
    return std::move(*this);
  }
  KernelRegistration&& dispatchKey(c10::DispatchKey key) && {
    key_ = key;
    return std::move(*this);
  }

  operator c10::RegisterOperators() &&;

 private:
  std::string name_;
  std::function<c10::RegisterOperators::Options(c10::DispatchKey)> options_for_;
  std::optional<c10::DispatchKey> key_;
};

// Registers a schema for the rest of the process.
c10::OperatorHandle DefineSchema(const c10::FunctionSchema& schema);

}  // namespace c2bridge::compat

namespace caffe2::inline c2b {

// `Parameter` has `type`, name() and default_value().
template <class Parameter>
struct ParameterHelper {
  static c10::Argument Declaration() {
    using Value = typename Parameter::type;
    return {Parameter::name(), c10::TypeOf<Value>(), std::nullopt,
            c10::IValue(Value(Parameter::default_value()))};
  }
};

template <class... Helpers>
std::vector<c10::Argument> DeclarationsOf() {
  return {Helpers::Declaration()...};
}

}  // namespace caffe2::inline c2b

#define C10_DECLARE_OP_SCHEMA(Name) const ::c10::OperatorHandle& Name();
#define C10_DEFINE_OP_SCHEMA(Name, ...)                                                    \
  const ::c10::OperatorHandle& Name() {                                                    \
    static const ::c10::OperatorHandle op = ::c2bridge::compat::DefineSchema(__VA_ARGS__); \
    return op;                                                                             \
  }                                                                                        \
  [[maybe_unused]] static const ::c10::OperatorHandle& C2B_UNIQUE_NAME(c2bridge_schema_) = Name();

#define C10_REGISTER_KERNEL(op)                                             \
  static const ::c10::RegisterOperators C2B_UNIQUE_NAME(c2bridge_kernel_) = \
      ::c2bridge::compat::KernelRegistration(op())

// The schema says whether the inputs are a list, so the four forms are one.
#define REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_PARAMETERS(op, Name, output_count, ...) \
  REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU(                                               \
      ::c2bridge::compat::WithOutputParameters(#Name, op, output_count,                        \
                                               ::caffe2::DeclarationsOf<__VA_ARGS__>()),       \
      Name)
#define REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_ARRAY_INPUT \
  REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_PARAMETERS
#define REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_ARRAY_INPUT_AND_PARAMETERS \
  REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_PARAMETERS

// (op, Name, output_count) is of that family. (op, Name), from March 2019, is today's CPU form.
#define C2B_FOURTH(a, b, c, chosen, ...) chosen
#define REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH(...)                               \
  C2B_FOURTH(__VA_ARGS__, REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_PARAMETERS, \
             REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU, )(__VA_ARGS__)

// The export of a class to c10, until June 2019. `inputs` and `outputs` are vectors of
// c10::Argument.
#define C10_DECLARE_CAFFE2_OPERATOR C10_DECLARE_EXPORT_CAFFE2_OP_TO_C10
#define C10_REGISTER_CAFFE2_OPERATOR_CPU(Name, inputs, outputs, ...)                        \
  C2B_DEFINE_LEGACY_SCHEMA(Name, ::c10::FunctionSchema("_caffe2::" #Name, inputs, outputs)) \
  C10_EXPORT_CAFFE2_OP_TO_C10_CPU_KERNEL_ONLY(Name, __VA_ARGS__)
#define C10_REGISTER_CAFFE2_OPERATOR_CUDA C10_EXPORT_CAFFE2_OP_TO_C10_CUDA
#define C10_REGISTER_CAFFE2_OPERATOR_HIP C10_EXPORT_CAFFE2_OP_TO_C10_HIP
