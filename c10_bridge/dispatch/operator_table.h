#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/function_schema.h"
#include "c2bridge/c10_bridge/dispatch/kernel.h"
#include "c2bridge/c10_bridge/dispatch/traits.h"

namespace c10::inline c2b {

// What one RegisterOperators::op() adds to an operator.
struct Registration {
  OperatorName name;
  std::optional<FunctionSchema> schema;  // Missing where only a name was given.
  std::optional<AliasAnalysisKind> alias_analysis;
  const PlanFunction* plan = nullptr;
  std::vector<Kernel> kernels;
  OperatorTraits traits;
};

// An operator as its registrations make it at one moment. A table never changes and is never
// freed, so a caller may use it, or keep one of its kernels, without a lock.
struct OperatorTable {
  // Throws if the registrations, oldest first, disagree.
  OperatorTable(const OperatorEntry& entry, std::span<const Registration* const> registrations);
  OperatorTable(const OperatorTable&) = delete;
  OperatorTable& operator=(const OperatorTable&) = delete;
  ~OperatorTable() = default;

  // Throws once the operator has been deregistered.
  const FunctionSchema& SchemaOrThrow() const {
    C2B_CHECK(schema, "{} is no longer registered", name);
    return *schema;
  }
  // The narrowest kernel that covers `key`, or null.
  const Kernel* Find(const DispatchKey& key) const;
  // As Find(), but a miss is an error that names the operator, the key and the keys that exist.
  const Kernel& At(const DispatchKey& key) const;
  // For any element types.
  bool HasKernelOn(DeviceType device) const;
  // The key of a call on `device`, with as much detail as the kernels need.
  DispatchKey KeyFor(DeviceType device, std::span<const IValue> arguments) const;

  OperatorName name;
  std::optional<FunctionSchema> schema;  // Missing while the operator does not exist.
  AliasAnalysisKind alias_analysis = AliasAnalysisKind::CONSERVATIVE;
  const PlanFunction* plan = nullptr;
  OperatorTraits traits;
  std::vector<Kernel> kernels;  // One per key: the newest.
  // Find() in advance. All null if any kernel's key has element types.
  std::array<const Kernel*, kDeviceTypeCount> by_device{};
  bool dispatches_on_types = false;
};

}  // namespace c10::inline c2b
