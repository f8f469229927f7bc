#pragma once

#include <string_view>
#include <utility>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"

namespace c2bridge::cli {

// The first result of a built-in operator, given its leading arguments.
inline Tensor CallBuiltin(std::string_view name, c10::Stack stack) {
  c10::Dispatcher::singleton().findSchemaOrThrow(Format("c2bridge::{}", name), "").callBoxed(stack);
  return std::move(stack.front()).toTensor();
}

inline Tensor CastTo(ScalarType type, const Tensor& tensor) {
  return tensor.scalar_type() == type ? tensor
                                      : CallBuiltin("Cast", {tensor, ScalarTypeToProto(type)});
}

}  // namespace c2bridge::cli
