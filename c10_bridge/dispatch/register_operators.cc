#include "c2bridge/c10_bridge/dispatch/register_operators.h"

#include <algorithm>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/core/library.h"
#include "c2bridge/core/operator_error.h"

namespace c10::inline c2b {

using c2bridge::Format;
using Options = RegisterOperators::Options;

struct Options::Draft {
  Registration registration;
  std::optional<std::string> schema_or_name;
  std::string first_mistake;

  bool is_named() const { return schema_or_name || registration.schema; }

  Registration Finish() && {
    C2B_CHECK(is_named(), "a registration needs a schema or a name");
    const std::string text = schema_or_name.value_or("");
    if (text.find('(') != std::string::npos) registration.schema = parseSchema(text);
    registration.name =
        registration.schema ? registration.schema->operator_name() : parseName(text);
    C2B_CHECK(first_mistake.empty(), "cannot register {}: {}", registration.name, first_mistake);
    return std::move(registration);
  }
};

Options::Options() : draft_(std::make_unique<Draft>()) {}
Options::Options(Options&&) noexcept = default;
Options& Options::operator=(Options&&) noexcept = default;
Options::~Options() = default;

Options&& Options::schema(std::string schema_or_name) && {
  if (draft_->is_named()) return Refuse("the schema is given twice");
  draft_->schema_or_name = std::move(schema_or_name);
  return std::move(*this);
}

Options&& Options::schema(FunctionSchema schema) && {
  if (draft_->is_named()) return Refuse("the schema is given twice");
  draft_->registration.schema = std::move(schema);
  return std::move(*this);
}

Options&& Options::aliasAnalysis(AliasAnalysisKind kind) && {
  if (draft_->registration.alias_analysis) return Refuse("aliasAnalysis is given twice");
  draft_->registration.alias_analysis = kind;
  return std::move(*this);
}

Options&& Options::inplace(int input, int output) && {
  auto& allowed = draft_->registration.traits.inplace;
  allowed = [=, earlier = allowed](int i, int o) {
    return (i == input && o == output) || (earlier && earlier(i, o));
  };
  return std::move(*this);
}

Options&& Options::unmovedInputs(std::initializer_list<int> inputs) && {
  return std::move(*this).traits({.unmoved_inputs = inputs});
}

Options&& Options::weights(std::initializer_list<int> inputs) && {
  return std::move(*this).traits({.weights = inputs});
}

Options&& Options::placement(Placement placement) && {
  return std::move(*this).traits({.placement = placement});
}

Options&& Options::traits(const OperatorTraits& traits) && {
  draft_->registration.traits.Merge(traits);
  return std::move(*this);
}

Options&& Options::Add(Kernel kernel) {
  std::vector<Kernel>& kernels = draft_->registration.kernels;
  if (std::ranges::count(kernels, kernel.key, &Kernel::key) != 0) {
    return Refuse(Format("two kernels have the key {}", kernel.key));
  }
  if (kernel.context_device &&
      (kernel.key.is_catch_all() || kernel.key.device() != *kernel.context_device)) {
    return Refuse(
        Format("a kernel with a {} context has the key {}", *kernel.context_device, kernel.key));
  }
  kernels.push_back(std::move(kernel));
  return std::move(*this);
}

Options&& Options::SetPlan(const PlanFunction& plan) {
  if (draft_->registration.plan != nullptr) return Refuse("the plan is given twice");
  draft_->registration.plan = &plan;
  return std::move(*this);
}

Options&& Options::Refuse(std::string mistake) {
  if (draft_->first_mistake.empty()) draft_->first_mistake = std::move(mistake);
  return std::move(*this);
}

RegisterOperators::RegisterOperators() = default;
RegisterOperators::RegisterOperators(RegisterOperators&&) noexcept = default;
RegisterOperators& RegisterOperators::operator=(RegisterOperators&&) noexcept = default;
RegisterOperators::~RegisterOperators() = default;

void RegisterOperators::Add(Options&& options) {
  const Options taken = std::move(options);
  c2bridge::GuardRegistration([&] {
    Registration registration = std::move(*taken.draft_).Finish();
    const OperatorName name = registration.name;
    try {
      registrations_.push_back(Dispatcher::singleton().Register(std::move(registration)));
    } catch (const Error&) {
      c2bridge::RethrowAt(Format("cannot register {}", name));
    }
  });
}

void RegisterOperators::Add(const std::string& schema_or_name, Options&& options) {
  Add(std::move(options).schema(schema_or_name));
}

void RegisterOperators::Add(FunctionSchema schema, Options&& options) {
  Add(std::move(options).schema(std::move(schema)));
}

}  // namespace c10::inline c2b
