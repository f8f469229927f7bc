#include "c2bridge/c10_bridge/dispatch/function_schema.h"

#include <ostream>
#include <set>

#include "c2bridge/core/error.h"

namespace c10::inline c2b {
namespace {

std::string ArgumentText(const Argument& argument) {
  std::string text = argument.type().str();
  if (!argument.alias().empty()) {
    text.insert(std::min(text.find_first_of("[?"), text.size()), '(' + argument.alias() + ')');
  }
  if (!argument.name().empty()) text += ' ' + argument.name();
  if (const auto& value = argument.default_value()) text += '=' + ToString(*value);
  return text;
}

std::string ListText(const std::vector<Argument>& arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    text += (text.empty() ? "" : ", ") + ArgumentText(argument);
  }
  return '(' + text + ')';
}

}  // namespace

FunctionSchema::FunctionSchema(std::string name, std::string overload_name,
                               std::vector<Argument> arguments, std::vector<Argument> returns)
    : name_{std::move(name), std::move(overload_name)},
      arguments_(std::move(arguments)),
      returns_(std::move(returns)) {
  std::set<std::string_view> names;
  for (const Argument& argument : arguments_) {
    C2B_CHECK(argument.name().empty() || names.insert(argument.name()).second,
              "{} has two arguments named {}", name_, argument.name());
    if (argument.name() != kPreallocatedOutputs) continue;
    C2B_CHECK(&argument == &arguments_.back(), "{} must be the last argument of {}",
              kPreallocatedOutputs, name_);
    C2B_CHECK(argument.type().is("Tensor[]?"), "{} of {} must have the type Tensor[]?, not {}",
              kPreallocatedOutputs, name_, argument.type());
    has_preallocated_outputs_ = true;
  }
}

FunctionSchema FunctionSchema::WithPreallocatedOutputs(bool wanted) const {
  std::vector<Argument> arguments = arguments_;
  if (has_preallocated_outputs_) arguments.pop_back();
  if (wanted)
    arguments.emplace_back(kPreallocatedOutputs, Type("Tensor[]?"), std::nullopt, IValue());
  return {name(), overload_name(), std::move(arguments), returns_};
}

bool operator==(const FunctionSchema& a, const FunctionSchema& b) {
  return ToString(a) == ToString(b);
}

std::string ToString(const OperatorName& name) {
  return name.overload_name.empty() ? name.name : name.name + '.' + name.overload_name;
}

std::string ToString(const FunctionSchema& schema) {
  const auto& returns = schema.returns();
  const bool is_bare = returns.size() == 1 && !returns[0].type().str().starts_with('(');
  return c2bridge::Format("{}{} -> {}", schema.operator_name(), ListText(schema.arguments()),
                          is_bare ? ArgumentText(returns[0]) : ListText(returns));
}

std::ostream& operator<<(std::ostream& out, const OperatorName& name) {
  return out << ToString(name);
}

std::ostream& operator<<(std::ostream& out, const FunctionSchema& schema) {
  return out << ToString(schema);
}

}  // namespace c10::inline c2b
