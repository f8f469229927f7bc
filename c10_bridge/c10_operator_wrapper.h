// Offers c10 operators to nets.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "c2bridge/c10_bridge/cached_call.h"
#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/wrapper_creator.h"
#include "c2bridge/core/operator.h"

namespace caffe2::inline c2b {

// A node that runs a c10 operator: it pushes the node's inputs, its named arguments and its
// preallocated outputs on a cached stack, calls a cached kernel, and writes the results back to
// the blobs. Binding says how arguments are matched.
template <class Context>
class C10OperatorWrapper final : public Operator<Context> {
 public:
  // `def` is an OperatorDef or a SharedOperatorDef.
  template <class Def>
  C10OperatorWrapper(const c10::OperatorHandle& op, const Def& def, Workspace* workspace)
      : Operator<Context>(def, workspace), call_(op, *this) {}

  bool RunOnDevice() override {
    call_.Run(this->context_);
    return true;
  }

 protected:
  std::string InputRole(int index) const override { return call_.InputRole(index); }

 private:
  c2bridge::CachedCall call_;
};

// The operator is looked up when a node is created.
template <class Context>
OperatorCreator createC10OperatorWrapper(c2bridge::LateOperatorHandle op) {
  return c2bridge::WrapperCreator{std::move(op),
                                  [](const c10::OperatorHandle& found, const SharedOperatorDef& def,
                                     Workspace* workspace) -> std::unique_ptr<OperatorBase> {
                                    return std::make_unique<C10OperatorWrapper<Context>>(found, def,
                                                                                         workspace);
                                  }};
}

}  // namespace caffe2::inline c2b

// `op` is anything that a LateOperatorHandle takes. A semicolon is optional. The CUDA and HIP forms
// need the header of their context.
#define REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU(op, Name) \
  REGISTER_CPU_OPERATOR_CREATOR(Name, ::caffe2::createC10OperatorWrapper<::caffe2::CPUContext>(op))
#define REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CUDA(op, Name) \
  REGISTER_CUDA_OPERATOR_CREATOR(Name,                           \
                                 ::caffe2::createC10OperatorWrapper<::caffe2::CUDAContext>(op))
#define REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_HIP(op, Name) \
  REGISTER_HIP_OPERATOR_CREATOR(Name, ::caffe2::createC10OperatorWrapper<::caffe2::HIPContext>(op))

#define C10_EXPORT_C10_OP_TO_CAFFE2_CPU REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU
#define C10_EXPORT_C10_OP_TO_CAFFE2_CUDA REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CUDA
#define C10_EXPORT_C10_OP_TO_CAFFE2_HIP REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_HIP
