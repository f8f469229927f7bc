#include "c2bridge/c10_bridge/dispatch/operator_table.h"

#include <algorithm>
#include <ranges>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/dispatch/tensor_arguments.h"
#include "c2bridge/core/type_name.h"

namespace c10::inline c2b {
namespace {

using c2bridge::Format;
using c2bridge::Join;
using Registrations = std::span<const Registration* const>;

std::vector<Type> TypesOf(const std::vector<Argument>& arguments) {
  std::vector<Type> types;
  types.reserve(arguments.size());
  for (const Argument& argument : arguments) types.push_back(argument.type());
  return types;
}

// Arguments are named _0, _1 and so on, but a last `Tensor[]?` is the preallocated outputs.
FunctionSchema InferSchema(const OperatorName& name, const Signature& signature) {
  std::vector<Argument> arguments;
  std::vector<Argument> returns;
  arguments.reserve(signature.arguments.size());
  returns.reserve(signature.returns.size());
  for (const Type& type : signature.arguments)
    arguments.emplace_back(Format("_{}", arguments.size()), type);
  for (const Type& type : signature.returns) returns.emplace_back("", type);
  const bool preallocates = !arguments.empty() && arguments.back().type().is("Tensor[]?");
  if (preallocates) arguments.pop_back();
  return FunctionSchema(name.name, name.overload_name, std::move(arguments), std::move(returns))
      .WithPreallocatedOutputs(preallocates);
}

// Schemas that are written out must agree, the preallocated outputs aside. Without one, the
// oldest kernel with C++ parameters decides.
std::optional<FunctionSchema> CommonSchema(Registrations registrations) {
  std::optional<FunctionSchema> common;
  bool preallocates = false;
  for (const Registration* registration : registrations) {
    preallocates |= registration->plan != nullptr;
    if (!registration->schema) continue;
    preallocates |= registration->schema->has_preallocated_outputs();
    FunctionSchema bare = registration->schema->WithPreallocatedOutputs(false);
    C2B_CHECK(!common || *common == bare, "the schema {} differs from the registered one, {}", bare,
              *common);
    common = std::move(bare);
  }
  if (common) return common->WithPreallocatedOutputs(preallocates);
  for (const Registration* registration : registrations) {
    for (const Kernel& kernel : registration->kernels) {
      if (kernel.signature != nullptr) return InferSchema(registration->name, kernel.signature());
    }
  }
  return std::nullopt;
}

void CheckSignature(const FunctionSchema& schema, const Signature& signature) {
  // A kernel may ignore the preallocated outputs.
  std::vector<Type> arguments = TypesOf(schema.arguments());
  if (schema.has_preallocated_outputs() && signature.arguments.size() < arguments.size()) {
    arguments.pop_back();
  }
  C2B_CHECK(signature.arguments == arguments && signature.returns == TypesOf(schema.returns()),
            "the kernel's signature, ({}) -> ({}), does not match the schema {}",
            Join(signature.arguments), Join(signature.returns), schema);
}

void CheckPlan(const FunctionSchema& schema, const PlanFunction& plan) {
  const FunctionSchema bare = schema.WithPreallocatedOutputs(false);
  C2B_CHECK(plan.argument_types() == TypesOf(bare.arguments()),
            "the plan's parameters, ({}), do not match the schema {}", Join(plan.argument_types()),
            bare);
  const auto& returns = schema.returns();
  C2B_CHECK(std::ranges::all_of(returns,
                                [&](const Argument& result) {
                                  return result.is_input() &&
                                         (returns.size() == 1 || !result.type().is_list());
                                }),
            "an operator with a plan returns tensors or one Tensor[], unlike {}", bare);
}

// Links `kernel` to the newest plan of its type. Returns false while the operator has no plan.
bool LinkToPlan(Kernel& kernel, Registrations registrations) {
  const PlanFunction* other = nullptr;
  for (const Registration* registration : std::views::reverse(registrations)) {
    if (registration->plan == nullptr) continue;
    other = registration->plan;
    if (*other->plan_type == *kernel.plan_type) {
      kernel.plan = other;
      return true;
    }
  }
  C2B_CHECK(other == nullptr, "the kernel takes a {}, but the plan makes a {}",
            c2bridge::TypeName(*kernel.plan_type), c2bridge::TypeName(*other->plan_type));
  return false;
}

std::optional<AliasAnalysisKind> CommonAliasAnalysis(Registrations registrations) {
  std::optional<AliasAnalysisKind> common;
  for (const Registration* registration : registrations) {
    if (!registration->alias_analysis) continue;
    C2B_CHECK(!common || common == registration->alias_analysis,
              "the alias analysis differs from the registered one");
    common = registration->alias_analysis;
  }
  return common;
}

// `Tensor(a!) x -> Tensor(a!)` is a way to declare work in place.
void AllowAnnotatedInplace(const FunctionSchema& schema, OperatorTraits& traits) {
  const auto is_written = [](const Argument& result) { return result.alias().ends_with('!'); };
  if (traits.inplace || std::ranges::none_of(schema.returns(), is_written)) return;
  std::vector<Argument> inputs = schema.arguments();
  std::erase_if(inputs, [](const Argument& argument) { return !argument.is_input(); });
  traits.inplace = [=, returns = schema.returns()](size_t input, size_t output) {
    return input < inputs.size() && output < returns.size() && is_written(returns[output]) &&
           inputs[input].alias() == returns[output].alias();
  };
}

}  // namespace

OperatorTable::OperatorTable(const OperatorEntry& entry, Registrations registrations)
    : name(entry.name()),
      schema(CommonSchema(registrations)),
      alias_analysis(CommonAliasAnalysis(registrations).value_or(AliasAnalysisKind::CONSERVATIVE)) {
  if (!schema) return;
  for (const Registration* registration : registrations) {
    traits.Merge(registration->traits);
    if (registration->plan != nullptr) {
      plan = registration->plan;
      CheckPlan(*schema, *plan);
    }
    for (Kernel kernel : registration->kernels) {
      if (kernel.signature != nullptr) CheckSignature(*schema, kernel.signature());
      if (kernel.plan_type != nullptr && !LinkToPlan(kernel, registrations)) continue;
      kernel.schema = &*schema;
      kernel.entry = &entry;
      std::erase_if(kernels, [&](const Kernel& older) { return older.key == kernel.key; });
      kernels.push_back(std::move(kernel));
    }
  }
  AllowAnnotatedInplace(*schema, traits);

  dispatches_on_types = std::ranges::any_of(
      kernels, [](const Kernel& kernel) { return !kernel.key.types().empty(); });
  for (size_t device = 0; device < by_device.size() && !dispatches_on_types; ++device) {
    by_device[device] = Find(static_cast<DeviceType>(device));
  }
}

const Kernel* OperatorTable::Find(const DispatchKey& key) const {
  const Kernel* best = nullptr;
  for (const Kernel& kernel : kernels) {
    if (kernel.key.Covers(key) &&
        (best == nullptr || kernel.key.narrowness() > best->key.narrowness())) {
      best = &kernel;
    }
  }
  return best;
}

const Kernel& OperatorTable::At(const DispatchKey& key) const {
  if (const Kernel* kernel = Find(key)) return *kernel;
  std::vector<DispatchKey> keys;
  keys.reserve(kernels.size());
  for (const Kernel& kernel : kernels) keys.push_back(kernel.key);
  c2bridge::Fail("{} has no kernel for {}; it has {}", SchemaOrThrow().operator_name(), key,
                 keys.empty() ? "none" : "kernels for " + Join(keys));
}

bool OperatorTable::HasKernelOn(DeviceType device) const {
  return std::ranges::any_of(kernels, [&](const Kernel& kernel) {
    return kernel.key.is_catch_all() || kernel.key.device() == device;
  });
}

DispatchKey OperatorTable::KeyFor(DeviceType device, std::span<const IValue> arguments) const {
  DispatchKey key = device;
  if (!dispatches_on_types) return key;
  ForEachTensor(arguments, [&](const at::Tensor& tensor) {
    if (key.types().size() < DispatchKey::kMaxTypes) key.Narrow(tensor.scalar_type());
  });
  return key;
}

}  // namespace c10::inline c2b
