#include "c2bridge/c10_bridge/cached_call.h"

#include <algorithm>

#include "c2bridge/core/device_backend.h"
#include "c2bridge/core/placement.h"

namespace c2bridge {

CachedCall::CachedCall(const c10::OperatorHandle& op, caffe2::OperatorBase& node)
    : op_(op),
      node_(&node),
      table_(&op.table()),
      binding_(table_->SchemaOrThrow(), node.def()),
      lender_(node) {}

void CachedCall::Run(caffe2::BaseContext& context) {
  const std::scoped_lock lock(mutex_);
  if (const c10::OperatorTable& table = op_.table(); &table != table_) Follow(table);
  if (context.device().is_cpu()) {
    RunOn(context);
    return;
  }
  if (!IsShapeArithmetic()) {
    try {
      RunOn(context);
      return;
    } catch (const c10::UnsupportedOnDevice&) {
      CountCpuFallback(node_->type(), context.device_type());
    }
  }
  RunOn(DefaultContext(c10::kCPU));
}

void CachedCall::RunOn(caffe2::BaseContext& context) {
  const Device device = context.device();
  try {
    PushInputs(device);
    if (kernel_ == nullptr || kernel_ != table_->by_device[static_cast<size_t>(device.type())]) {
      SelectKernel(device.type());
    }
    if (auto* outputs = binding_.preallocated_outputs()) lender_.Lend(table_->traits, *outputs);

    c10::Stack& stack = binding_.stack();
    const size_t argument_count = stack.size();
    kernel_->call({*kernel_, state_, stack, 0, device, &context});
    lender_.Collect(std::span(stack).subspan(argument_count));
  } catch (...) {
    if (auto* outputs = binding_.preallocated_outputs()) lender_.TakeBack(*outputs);
    binding_.Reset();
    throw;
  }
  binding_.Reset();
  lender_.Store();
}

// The operator has been registered or deregistered since the last run.
void CachedCall::Follow(const c10::OperatorTable& table) {
  binding_ = Binding(table.SchemaOrThrow(), node_->def());
  table_ = &table;
  kernel_ = nullptr;
}

void CachedCall::PushInputs(Device device) {
  for (int input = 0; input < node_->InputSize(); ++input) {
    const Tensor& tensor = node_->Inputs()[input]->tensor();
    const bool stays =
        tensor.defined() && (tensor.device() == device ||
                             std::ranges::count(table_->traits.unmoved_inputs, input) != 0);
    binding_.SetInput(input, stays ? tensor : node_->InputOn(input, device));
  }
}

void CachedCall::SelectKernel(DeviceType device) {
  const c10::DispatchKey key = table_->KeyFor(device, binding_.stack());
  if (device != c10::kCPU && table_->Find(key) == nullptr && table_->HasKernelOn(c10::kCPU)) {
    throw c10::UnsupportedOnDevice("no kernel");
  }
  const c10::Kernel& kernel = table_->At(key);
  if (&kernel == kernel_) return;

  // The last kernel's plan may have replaced arguments with its groups.
  if (kernel_ != nullptr && kernel.plan != kernel_->plan) binding_.BindArguments(node_->def());
  auto state = std::ranges::find(states_, kernel.id, &decltype(states_)::value_type::first);
  if (state == states_.end()) state = states_.emplace(state, kernel.id, kernel.NewState());
  state_ = state->second.get();
  kernel_ = &kernel;
}

bool CachedCall::IsShapeArithmetic() const {
  constexpr int64_t kSmall = 64;
  const auto is_small_on_host = [](const Tensor& input) {
    return input.defined() && input.device().is_cpu() && input.numel() <= kSmall &&
           (input.IsType<int64_t>() || input.IsType<int32_t>());
  };
  return table_->traits.placement == c10::Placement::kShapeArithmeticOnHost &&
         node_->InputSize() > 0 &&
         std::ranges::all_of(node_->Inputs(), is_small_on_host, &caffe2::Blob::tensor);
}

}  // namespace c2bridge
