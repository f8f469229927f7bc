#include "c2bridge/c10_bridge/dispatch/kernel.h"

#include <algorithm>
#include <iterator>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/dispatch/function_schema.h"
#include "c2bridge/c10_bridge/dispatch/tensor_arguments.h"
#include "c2bridge/core/context.h"
#include "c2bridge/core/device_backend.h"

namespace c10::inline c2b {
namespace {

using at::Tensor;

bool IsVariadic(const FunctionSchema& schema) {
  return schema.returns().size() == 1 && schema.returns()[0].type().is_list();
}

// A node does all this for its kernel. A direct caller may have passed anything.
caffe2::BaseContext& PrepareDirectCall(const KernelCall& call, std::span<IValue> arguments) {
  const FunctionSchema& schema = *call.kernel.schema;
  const OperatorTraits& traits = call.kernel.entry->table().traits;
  IValue& preallocated = call.stack.back();
  const List<Tensor> outputs =
      preallocated.isNone() ? List<Tensor>() : preallocated.toTensorList().copy();
  if (!IsVariadic(schema)) outputs.resize(schema.returns().size());

  int input = 0;
  ForEachTensor(arguments, [&](const Tensor& tensor) {
    C2B_CHECK(
        tensor.device() == call.device || std::ranges::count(traits.unmoved_inputs, input) != 0,
        "{} runs on {}, but input {} is on {}", schema.operator_name(), call.device, input,
        tensor.device());
    for (size_t output = 0; output < outputs.size(); ++output) {
      const bool may_stay = tensor.is_same(outputs[output]) && traits.inplace &&
                            traits.inplace(input, static_cast<int>(output));
      if (tensor.is_alias_of(outputs[output]) && !may_stay) outputs.set(output, {});
    }
    ++input;
  });
  preallocated = outputs;

  caffe2::BaseContext& context = c2bridge::DefaultContext(call.device);
  context.SwitchToDevice();
  return context;
}

}  // namespace

std::shared_ptr<const StateFactory> ShareFactory(StateFactory factory) {
  return std::make_shared<const StateFactory>(std::move(factory));
}

void CallPlanned(const KernelCall& call) {
  Stack& stack = call.stack;
  const std::span<IValue> arguments(&stack[call.first], stack.size() - call.first - 1);
  caffe2::BaseContext& context =
      call.context != nullptr ? *call.context : PrepareDirectCall(call, arguments);
  std::vector<Tensor>& tensors = Boxing<List<Tensor>>::Typed(stack.back()).values;

  const Outputs outputs(tensors, arguments, call.device);
  call.kernel.plan->run(arguments.data(), outputs, [&](const void* plan) {
    if (!outputs.all_empty()) call.kernel.run_plan(call.state, plan, context);
  });
  if (call.context == nullptr) context.CheckLaunches();

  if (IsVariadic(*call.kernel.schema)) {
    stack.push_back(stack.back());
    return;
  }
  for (size_t i = 0; i < call.kernel.schema->returns().size(); ++i) {
    const bool is_made = i < tensors.size() && tensors[i].defined();
    is_made ? stack.emplace_back(std::move(tensors[i])) : stack.emplace_back();
  }
}

void CallOnOwnStack(const KernelCall& call,
                    c2bridge::FunctionRef<void(const OperatorHandle&, Stack&)> function) {
  thread_local Stack spare;  // Taken while in use, since kernels may call kernels.
  Stack own = std::exchange(spare, {});
  own.assign(call.stack.begin() + static_cast<std::ptrdiff_t>(call.first), call.stack.end());
  function(OperatorHandle(*call.kernel.entry), own);

  const FunctionSchema& schema = *call.kernel.schema;
  C2B_CHECK(own.size() == schema.returns().size(), "the kernel of {} left {} on the stack, not {}",
            schema.operator_name(), c2bridge::Counted(own.size(), "value"),
            schema.returns().size());
  std::ranges::move(own, std::back_inserter(call.stack));
  own.clear();
  spare = std::move(own);
}

}  // namespace c10::inline c2b
