#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/make_kernel.h"
#include "c2bridge/c10_bridge/dispatch/operator_table.h"

namespace c10::inline c2b {

// The place of one name in the dispatcher, which outlives every registration under it.
class OperatorEntry {
 public:
  explicit OperatorEntry(OperatorName name);

  const OperatorName& name() const { return name_; }
  // Has a new address after each registration and deregistration.
  const OperatorTable& table() const { return *table_.load(std::memory_order_acquire); }

 private:
  friend class Dispatcher;

  void Publish();

  OperatorName name_;
  std::atomic<const OperatorTable*> table_ = nullptr;
  std::list<Registration> registrations_;
  std::list<OperatorTable> tables_;  // Old ones stay: a caller may be in one of their kernels.
};

template <class Function>
class TypedOperatorHandle;

// Stays safe to use after the operator is deregistered: calls then throw.
class OperatorHandle {
 public:
  explicit OperatorHandle(const OperatorEntry& entry) : entry_(&entry) {}

  const OperatorName& operator_name() const { return entry_->name(); }
  const OperatorTable& table() const { return entry_->table(); }
  const FunctionSchema& schema() const { return table().SchemaOrThrow(); }
  const OperatorTraits& traits() const { return table().traits; }
  AliasAnalysisKind aliasAnalysis() const { return table().alias_analysis; }
  bool hasKernelForDispatchKey(DispatchKey key) const { return table().Find(key) != nullptr; }

  // Replaces the arguments on top of the stack with the results. A stack with too few values gets
  // the schema's defaults. The first tensor decides the device; without one it is the CPU.
  void callBoxed(Stack& stack) const;
  void callBoxed(Stack* stack) const { callBoxed(*stack); }

  // Throws unless `Function` matches the schema. It may omit trailing arguments that have defaults.
  template <class Function>
  TypedOperatorHandle<Function> typed() const {
    return TypedOperatorHandle<Function>(*this);
  }

  template <class Result, class... Args>
  Result callUnboxed(const std::remove_cvref_t<Args>&... args) const {
    return TypedOperatorHandle<Result(Args...)>::CallUnchecked(*this, args...);
  }

  friend bool operator==(const OperatorHandle&, const OperatorHandle&) = default;

 protected:
  void CheckCallable(const Signature& signature) const;
  // The calling thread's instance.
  static OperatorKernel* StateOf(const Kernel& kernel) {
    return kernel.make_state ? ThreadState(kernel) : nullptr;
  }

 private:
  static OperatorKernel* ThreadState(const Kernel& kernel);

  const OperatorEntry* entry_;
};

template <class Result, class... Args>
class TypedOperatorHandle<Result(Args...)> : public OperatorHandle {
 public:
  explicit TypedOperatorHandle(const OperatorHandle& op) : OperatorHandle(op) {
    CheckCallable({detail::Parameters<Args...>::Types(), detail::Returns<Result>::Types()});
  }

  // Goes straight to a kernel with the same parameter types, and through a stack to any other.
  Result call(const std::remove_cvref_t<Args>&... args) const {
    return CallUnchecked(*this, args...);
  }

  static Result CallUnchecked(const OperatorHandle& op, const std::remove_cvref_t<Args>&... args) {
    using Function = UnboxedFunction<Result, Args...>;
    std::optional<DeviceType> device;
    static_cast<void>(((device = DeviceOf(args)) || ...));
    const Kernel* kernel = op.table().by_device[static_cast<size_t>(device.value_or(kCPU))];
    if (kernel == nullptr || kernel->unboxed == nullptr ||
        *kernel->unboxed_type != typeid(Function)) {
      return CallThroughStack(op, args...);
    }
    return reinterpret_cast<Function*>(kernel->unboxed)(StateOf(*kernel), args...);
  }

 private:
  [[gnu::noinline]] static Result CallThroughStack(const OperatorHandle& op,
                                                   const std::remove_cvref_t<Args>&... args) {
    Stack stack;
    stack.reserve(op.schema().arguments().size() + op.schema().returns().size());
    push(stack, args...);
    op.callBoxed(stack);
    C2B_CHECK(stack.size() == detail::Returns<Result>::kCount,
              "{} cannot be called with this signature", op.schema());
    return detail::Returns<Result>::Read(stack.data());
  }

  template <class T>
  static std::optional<DeviceType> DeviceOf([[maybe_unused]] const T& argument) {
    if constexpr (std::is_same_v<T, at::Tensor>) {
      if (argument.defined()) return argument.device().type();
    } else if constexpr (requires { argument.has_value(); }) {
      if (argument) return DeviceOf(*argument);
    } else if constexpr (requires { at::Tensor(argument[0]).is_same(argument[0]); }) {
      if (!argument.empty()) return DeviceOf(argument[0]);
    }
    return std::nullopt;
  }
};

// One kernel with a state of its own, to keep and call without dispatch, by one thread at a time.
// It stays valid after its registration ends.
class OpKernel {
 public:
  explicit OpKernel(const Kernel& kernel) : kernel_(&kernel), state_(kernel.NewState()) {}

  DispatchKey key() const { return kernel_->key; }
  // As OperatorHandle::callBoxed().
  void call(Stack* stack) const;

 private:
  const Kernel* kernel_;
  std::unique_ptr<OperatorKernel> state_;
};

// All operators by name. Finding and registering take a lock; calls never do.
class Dispatcher {
 public:
  // Ends its registration when it is destroyed.
  using RegistrationHandle = std::unique_ptr<const Registration, void (*)(const Registration*)>;

  static Dispatcher& singleton();

  RegistrationHandle Register(Registration registration);

  std::optional<OperatorHandle> findSchema(const OperatorName& name) const;
  std::optional<OperatorHandle> findSchema(std::string_view name,
                                           std::string_view overload_name) const {
    return findSchema({std::string(name), std::string(overload_name)});
  }
  OperatorHandle findSchemaOrThrow(std::string_view name, std::string_view overload_name) const;
  // Sorted.
  std::vector<OperatorName> getAllOpNames() const;

  static OpKernel lookup(const OperatorHandle& op, DispatchKey key) {
    return OpKernel(op.table().At(key));
  }
  // The kernel that callBoxed() would choose for this stack.
  static OpKernel lookup(const OperatorHandle& op, const Stack* stack);

  static void callBoxed(const OperatorHandle& op, Stack* stack) { op.callBoxed(stack); }
  template <class Result, class... Args>
  static Result callUnboxed(const OperatorHandle& op, const std::remove_cvref_t<Args>&... args) {
    return op.callUnboxed<Result, Args...>(args...);
  }

 private:
  Dispatcher() = default;
  static void Deregister(const Registration* registration);

  mutable std::mutex mutex_;
  std::map<OperatorName, OperatorEntry> entries_;
  size_t kernel_count_ = 0;
};

}  // namespace c10::inline c2b
