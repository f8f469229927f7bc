// Shorthands for the dispatcher's tests.
#pragma once

#include <string>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/dispatch/register_operators.h"
#include "c2bridge/tests/support/tensors.h"

namespace c2bridge::test {

using c10::DispatchKey;
using c10::IValue;
using c10::RegisterOperators;
using c10::Stack;

inline RegisterOperators::Options With() { return RegisterOperators::options(); }

inline bool Exists(std::string_view name) {
  return c10::Dispatcher::singleton().findSchema(c10::parseName(name)).has_value();
}

inline c10::OperatorHandle Find(std::string_view name) {
  const c10::OperatorName parsed = c10::parseName(name);
  return c10::Dispatcher::singleton().findSchemaOrThrow(parsed.name, parsed.overload_name);
}

// The results of a boxed call, as text.
inline std::string Call(std::string_view name, Stack stack = {}) {
  Find(name).callBoxed(stack);
  return Join(stack);
}

}  // namespace c2bridge::test
