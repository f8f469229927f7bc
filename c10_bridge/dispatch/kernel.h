// Kernels and plans with their types erased, as the dispatcher keeps them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <typeinfo>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/dispatch_key.h"
#include "c2bridge/c10_bridge/dispatch/outputs.h"
#include "c2bridge/c10_bridge/dispatch/stack.h"
#include "c2bridge/core/context.h"
#include "c2bridge/core/function_ref.h"

namespace c10::inline c2b {

class FunctionSchema;
class OperatorEntry;
class OperatorHandle;
struct Kernel;

// The base of kernels that have state. Each node of a net, and each thread that calls the
// dispatcher, gets an instance of its own, so the state needs no lock.
class OperatorKernel {
 public:
  OperatorKernel() = default;
  OperatorKernel(const OperatorKernel&) = default;
  OperatorKernel& operator=(const OperatorKernel&) = default;
  virtual ~OperatorKernel() = default;
};

struct Signature {
  std::vector<Type> arguments;
  std::vector<Type> returns;
};

// Checks the arguments, sizes the outputs, and describes the work for a kernel on any device.
struct PlanFunction {
  const std::type_info* plan_type;
  std::vector<Type> (*argument_types)();
  // The plan lives until `use` returns.
  void (*run)(IValue* arguments, Outputs outputs, c2bridge::FunctionRef<void(const void*)> use);
  // Nothing unless the plan has a method flops().
  std::optional<int64_t> (*flops)(const void* plan);
};

// The kernel reads its arguments from `stack`, from `first` on, and pushes its results above
// them. The arguments stay, so a node fills in its constant ones only once.
struct KernelCall {
  const Kernel& kernel;
  OperatorKernel* state;
  Stack& stack;
  size_t first;
  Device device;
  caffe2::BaseContext* context;  // Null outside a net.
};

using StateFactory = std::function<std::unique_ptr<OperatorKernel>()>;
std::shared_ptr<const StateFactory> ShareFactory(StateFactory factory);

struct Kernel {
  DispatchKey key = DispatchKey::CatchAll;
  void (*call)(const KernelCall&) = nullptr;
  // Null for a kernel without state.
  std::shared_ptr<const StateFactory> make_state;

  // For a kernel with C++ parameters. `unboxed` is an UnboxedFunction of them.
  Signature (*signature)() = nullptr;
  void (*unboxed)() = nullptr;
  const std::type_info* unboxed_type = nullptr;

  // For a kernel that takes a plan.
  const std::type_info* plan_type = nullptr;
  void (*run_plan)(OperatorKernel*, const void* plan, caffe2::BaseContext&) = nullptr;
  std::optional<DeviceType> context_device;  // Where its context is of one device's class.

  // Set by the dispatcher.
  size_t id = 0;
  const PlanFunction* plan = nullptr;
  const FunctionSchema* schema = nullptr;
  const OperatorEntry* entry = nullptr;

  std::unique_ptr<OperatorKernel> NewState() const {
    return make_state ? (*make_state)() : nullptr;
  }
};

template <class Result, class... Parameters>
using UnboxedFunction = Result(OperatorKernel*, const std::remove_cvref_t<Parameters>&...);

// Kernel::call for a kernel that takes a plan.
void CallPlanned(const KernelCall& call);
// Runs `function` on a stack that holds only copies of the arguments, for it to pop.
void CallOnOwnStack(const KernelCall& call,
                    c2bridge::FunctionRef<void(const OperatorHandle&, Stack&)> function);

}  // namespace c10::inline c2b
