// The other way across the bridge: makes a legacy class callable through the dispatcher.
#pragma once

#include <memory>
#include <string>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/dispatch/register_operators.h"
#include "c2bridge/core/operator_base.h"
#include "c2bridge/core/workspace.h"

namespace c2bridge {

// Runs a class on an OperatorDef and a private workspace, which it makes from a call's arguments.
// The instance is kept while the arguments stay the same. An argument that is None is left out, so
// the class's own default applies. A `Tensor[]` return has as many tensors as are preallocated.
class LegacyKernel final : public c10::OperatorKernel {
 public:
  using Creator = std::unique_ptr<caffe2::OperatorBase> (*)(const caffe2::OperatorDef&,
                                                            caffe2::Workspace*);

  LegacyKernel(DeviceType device, Creator create) : device_(device), create_(create) {}

  void operator()(const c10::OperatorHandle& op, c10::Stack* stack);

 private:
  DeviceType device_;
  Creator create_;
  caffe2::Workspace workspace_;
  std::string serialized_def_;
  std::unique_ptr<caffe2::OperatorBase> instance_;
};

// Both append the preallocated outputs to the schema.
c10::RegisterOperators RegisterLegacySchema(c10::FunctionSchema (*schema)());
c10::RegisterOperators RegisterLegacyKernel(c10::FunctionSchema (*schema)(), DeviceType device,
                                            LegacyKernel::Creator create);

}  // namespace c2bridge

// All of these go at global scope, and the operator's name is `_caffe2::Name`. The class comes
// last.

#define C10_DECLARE_EXPORT_CAFFE2_OP_TO_C10(Name) \
  namespace caffe2::c10_schemas {                 \
  ::c10::FunctionSchema Name();                   \
  }

#define C2B_DEFINE_LEGACY_SCHEMA(Name, ...)             \
  namespace caffe2::c10_schemas {                       \
  ::c10::FunctionSchema Name() { return __VA_ARGS__; }  \
  }                                                     \
  static const auto C2B_UNIQUE_NAME(c2bridge_schema_) = \
      ::c2bridge::RegisterLegacySchema(::caffe2::c10_schemas::Name);

#define C2B_EXPORT_LEGACY_KERNEL(device, Name, ...)                                       \
  C10_DECLARE_EXPORT_CAFFE2_OP_TO_C10(Name)                                               \
  static const auto C2B_UNIQUE_NAME(c2bridge_kernel_) = ::c2bridge::RegisterLegacyKernel( \
      ::caffe2::c10_schemas::Name, device, ::caffe2::DefaultCreator<__VA_ARGS__>);

#define C10_EXPORT_CAFFE2_OP_TO_C10_SCHEMA_ONLY(Name, schema) \
  C2B_DEFINE_LEGACY_SCHEMA(Name, ::c10::parseSchema(schema))
#define C10_EXPORT_CAFFE2_OP_TO_C10_CPU_KERNEL_ONLY(Name, ...) \
  C2B_EXPORT_LEGACY_KERNEL(::c10::kCPU, Name, __VA_ARGS__)
#define C10_EXPORT_CAFFE2_OP_TO_C10_CPU(Name, schema, ...) \
  C10_EXPORT_CAFFE2_OP_TO_C10_SCHEMA_ONLY(Name, schema)    \
  C10_EXPORT_CAFFE2_OP_TO_C10_CPU_KERNEL_ONLY(Name, __VA_ARGS__)
#define C10_EXPORT_CAFFE2_OP_TO_C10_CUDA(Name, ...) \
  C2B_EXPORT_LEGACY_KERNEL(::c10::kCUDA, Name, __VA_ARGS__)
#define C10_EXPORT_CAFFE2_OP_TO_C10_HIP(Name, ...) \
  C2B_EXPORT_LEGACY_KERNEL(::c10::kHIP, Name, __VA_ARGS__)
