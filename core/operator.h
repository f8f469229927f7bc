#pragma once

#include "c2bridge/core/context.h"
#include "c2bridge/core/operator_base.h"
#include "c2bridge/core/operator_registry.h"

namespace caffe2::inline c2b {

// The class that Input() and Output() return. Code from 2018 needs a template, and specialises it.
template <class Context>
struct TensorClassOf {
  using type = at::Tensor;
};

// The base of operators written as classes: override RunOnDevice().
template <class Context>
class Operator : public OperatorBase {
  using ContextTensor = typename TensorClassOf<Context>::type;

 public:
  Operator(const OperatorDef& def, Workspace* workspace)
      : OperatorBase(def, workspace), context_(device_option()) {
    context_.SwitchToDevice();
  }
  Operator(const SharedOperatorDef& def, Workspace* workspace)
      : OperatorBase(def, workspace), context_(device_option()) {
    context_.SwitchToDevice();
  }

  // Queues the work on the context's device.
  virtual bool RunOnDevice() = 0;

  bool Run(int /*stream_id*/ = 0) final { return RunAndWait(); }
  bool RunAsync(int /*stream_id*/ = 0) final {
    CountIfFallback();
    context_.SwitchToDevice();
    const bool succeeded = RunOnDevice();
    context_.CheckLaunches();
    return succeeded;
  }
  c10::Device device() const final { return context_.device(); }
  bool RunsIn(const void* context) const final {
    return context == static_cast<const BaseContext*>(&context_);
  }

  const ContextTensor& Input(int index) {
    return static_cast<const ContextTensor&>(InputOn(index, context_.device()));
  }
  const at::Tensor& Input(int index, c10::DeviceType type) {
    return OperatorBase::Input<at::Tensor>(index, type);
  }
  ContextTensor* Output(int index) {
    return static_cast<ContextTensor*>(&OutputOn(index, context_.device()));
  }
  at::Tensor* Output(int index, c10::DeviceType type) {
    return OperatorBase::Output<at::Tensor>(index, type);
  }
  ContextTensor* Output(int index, c10::IntArrayRef shape, c10::TensorOptions options) {
    return static_cast<ContextTensor*>(OutputTensor(index, shape, options));
  }
  template <std::integral Count>
  ContextTensor* Output(int index, Count count, c10::TensorOptions options) {
    return Output(index, c2bridge::Shape{static_cast<int64_t>(count)}, options);
  }
  using OperatorBase::Input;
  using OperatorBase::Output;

  Context* getContext() { return &context_; }

 protected:
  Context context_;
};

}  // namespace caffe2::inline c2b
