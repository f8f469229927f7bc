// The ATen operator runs a PyTorch function that its `operator` argument names. Each function is a
// c10 operator, with PyTorch's argument names, that nets reach in no other way.
#pragma once

#include <string>
#include <string_view>

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

// Puts a function's name, or its schema, in their namespace.
inline std::string InAten(std::string_view name) { return Format("c2bridge_aten::{}", name); }

}  // namespace c2bridge
