#include "c2bridge/c10_bridge/dispatch/dispatcher.h"

#include <algorithm>
#include <utility>

#include "c2bridge/c10_bridge/dispatch/tensor_arguments.h"
#include "c2bridge/core/logging.h"

namespace c10::inline c2b {
namespace {

// Returns where the arguments start.
size_t CompleteArguments(const FunctionSchema& schema, Stack& stack) {
  const std::vector<Argument>& arguments = schema.arguments();
  while (stack.size() < arguments.size()) {
    const Argument& missing = arguments[stack.size()];
    C2B_CHECK(missing.default_value(), "the call lacks the argument {} of {}", missing.name(),
              schema);
    stack.push_back(*missing.default_value());
  }
  return stack.size() - arguments.size();
}

Device DeviceOfCall(std::span<const IValue> arguments) {
  if (!arguments.empty() && arguments[0].isTensor() && arguments[0].toTensor().defined()) {
    return arguments[0].toTensor().device();
  }
  std::optional<Device> first;
  ForEachTensor(arguments,
                [&](const at::Tensor& tensor) { first = first.value_or(tensor.device()); });
  return first.value_or(kCPU);
}

const Kernel& KernelForCall(const OperatorTable& table, DeviceType device,
                            std::span<const IValue> arguments) {
  if (const Kernel* kernel = table.by_device[static_cast<size_t>(device)]) return *kernel;
  return table.At(table.KeyFor(device, arguments));
}

void CallAndDropArguments(const KernelCall& call) {
  const auto end = static_cast<std::ptrdiff_t>(call.stack.size());
  call.kernel.call(call);
  call.stack.erase(call.stack.begin() + static_cast<std::ptrdiff_t>(call.first),
                   call.stack.begin() + end);
}

}  // namespace

OperatorEntry::OperatorEntry(OperatorName name) : name_(std::move(name)) { Publish(); }

void OperatorEntry::Publish() {
  std::vector<const Registration*> registrations;
  for (const Registration& registration : registrations_) registrations.push_back(&registration);
  table_.store(&tables_.emplace_back(*this, registrations), std::memory_order_release);
}

void OperatorHandle::callBoxed(Stack& stack) const {
  const OperatorTable& current = table();
  const size_t first = CompleteArguments(current.SchemaOrThrow(), stack);
  const std::span<const IValue> arguments = std::span(stack).subspan(first);
  const Device device = DeviceOfCall(arguments);
  const Kernel& kernel = KernelForCall(current, device.type(), arguments);
  CallAndDropArguments({kernel, StateOf(kernel), stack, first, device, nullptr});
}

void OperatorHandle::CheckCallable(const Signature& signature) const {
  const FunctionSchema& declared = schema();
  const auto& arguments = declared.arguments();
  const auto given =
      std::span(arguments).first(std::min(signature.arguments.size(), arguments.size()));
  C2B_CHECK(std::ranges::equal(signature.arguments, given, {}, {}, &Argument::type) &&
                std::ranges::all_of(
                    std::span(arguments).subspan(given.size()),
                    [](const Argument& rest) { return rest.default_value().has_value(); }) &&
                std::ranges::equal(signature.returns, declared.returns(), {}, {}, &Argument::type),
            "cannot call {} as ({}) -> ({})", declared, c2bridge::Join(signature.arguments),
            c2bridge::Join(signature.returns));
}

OperatorKernel* OperatorHandle::ThreadState(const Kernel& kernel) {
  thread_local std::vector<std::unique_ptr<OperatorKernel>> states;
  if (kernel.id >= states.size() || !states[kernel.id]) {
    auto state = kernel.NewState();  // First, since a constructor may call other kernels.
    states.resize(std::max(states.size(), kernel.id + 1));
    states[kernel.id] = std::move(state);
  }
  return states[kernel.id].get();
}

void OpKernel::call(Stack* stack) const {
  const size_t first = CompleteArguments(*kernel_->schema, *stack);
  const Device device = DeviceOfCall(std::span(*stack).subspan(first));
  C2B_CHECK(!kernel_->context_device || kernel_->context_device == device.type(),
            "the {} kernel of {} cannot run on {}", key(), kernel_->schema->operator_name(),
            device);
  CallAndDropArguments({*kernel_, state_.get(), *stack, first, device, nullptr});
}

Dispatcher& Dispatcher::singleton() {
  static auto& dispatcher = *new Dispatcher;  // Static registrars use it until the very end.
  return dispatcher;
}

Dispatcher::RegistrationHandle Dispatcher::Register(Registration registration) {
  const std::scoped_lock lock(mutex_);
  OperatorEntry& entry = entries_.try_emplace(registration.name, registration.name).first->second;
  const OperatorTable& earlier = entry.table();
  C2B_CHECK(earlier.schema || registration.schema || registration.plan != nullptr ||
                std::ranges::any_of(registration.kernels,
                                    [](const Kernel& kernel) {
                                      return kernel.signature != nullptr ||
                                             kernel.plan_type != nullptr;
                                    }),
            "it needs a schema, or a kernel with C++ parameters to infer one from");
  for (Kernel& kernel : registration.kernels) kernel.id = kernel_count_++;

  const Registration& added = entry.registrations_.emplace_back(std::move(registration));
  try {
    entry.Publish();
  } catch (const Error&) {
    entry.registrations_.pop_back();
    throw;
  }
  for (const Kernel& kernel : added.kernels) {
    if (std::ranges::count(earlier.kernels, kernel.key, &Kernel::key) != 0) {
      c2bridge::Warn(c2bridge::Format("a new {} kernel of {} shadows the earlier one", kernel.key,
                                      added.name));
    }
  }
  return {&added, Deregister};
}

void Dispatcher::Deregister(const Registration* registration) {
  Dispatcher& self = singleton();
  const std::scoped_lock lock(self.mutex_);
  OperatorEntry& entry = self.entries_.at(registration->name);
  entry.registrations_.remove_if([&](const Registration& each) { return &each == registration; });
  try {
    entry.Publish();
  } catch (const Error&) {
    // The rest agreed only through the one that left, as a kernel does through its plan.
    entry.table_.store(&entry.tables_.front(), std::memory_order_release);
  }
}

std::optional<OperatorHandle> Dispatcher::findSchema(const OperatorName& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end() || !found->second.table().schema) return std::nullopt;
  return OperatorHandle(found->second);
}

OperatorHandle Dispatcher::findSchemaOrThrow(std::string_view name,
                                             std::string_view overload_name) const {
  const OperatorName wanted{std::string(name), std::string(overload_name)};
  const std::optional<OperatorHandle> op = findSchema(wanted);
  C2B_CHECK(op, "the c10 operator {} is not registered", wanted);
  return *op;
}

std::vector<OperatorName> Dispatcher::getAllOpNames() const {
  const std::scoped_lock lock(mutex_);
  std::vector<OperatorName> names;
  for (const auto& [name, entry] : entries_) {
    if (entry.table().schema) names.push_back(name);
  }
  return names;
}

OpKernel Dispatcher::lookup(const OperatorHandle& op, const Stack* stack) {
  const OperatorTable& table = op.table();
  const auto arguments =
      std::span(*stack).last(std::min(stack->size(), table.SchemaOrThrow().arguments().size()));
  return OpKernel(KernelForCall(table, DeviceOfCall(arguments).type(), arguments));
}

}  // namespace c10::inline c2b
