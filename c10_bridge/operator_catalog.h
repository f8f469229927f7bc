// Operators by the types that nets call them, with their traits.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/dispatch/traits.h"

namespace c2bridge {

// Adds traits to a type, as OPERATOR_SCHEMA and REGISTER_GRADIENT do for a class.
void AddTraits(const std::string& type, const c10::OperatorTraits& traits);

// `name` is a type, such as "Relu", or a c10 name, such as "c2bridge::Relu".
std::optional<c10::OperatorHandle> FindC10Operator(std::string_view name);
std::optional<c10::OperatorTraits> FindTraits(std::string_view name);

// Every name that FindTraits() knows, sorted.
std::vector<std::string> NamesWithTraits();

}  // namespace c2bridge
