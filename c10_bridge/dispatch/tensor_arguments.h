#pragma once

#include <span>

#include "c2bridge/c10_bridge/dispatch/list.h"

namespace c10::inline c2b {

// Visits the defined tensors among `arguments` in order, those in lists too.
template <class Visitor>
void ForEachTensor(std::span<const IValue> arguments, const Visitor& visit) {
  for (const IValue& argument : arguments) {
    if (argument.isTensor() && argument.toTensor().defined()) visit(argument.toTensor());
    if (!argument.isList()) continue;
    const Sequence& items = argument.sequence(IValue::Tag::kList);
    for (size_t i = 0; i < items.size(); ++i) {
      const IValue item = items.at(i);
      if (!item.isTensor() && !item.isNone()) break;
      if (item.isTensor() && item.toTensor().defined()) visit(item.toTensor());
    }
  }
}

}  // namespace c10::inline c2b
