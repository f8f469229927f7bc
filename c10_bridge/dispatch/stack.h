// A boxed call takes its arguments from the top of a stack, and leaves its results there.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/boxing.h"
#include "c2bridge/c10_bridge/dispatch/ivalue.h"

namespace c10::inline c2b {

using Stack = std::vector<IValue>;

template <class... Values>
void push(Stack& stack, Values&&... values) {
  (stack.emplace_back(std::forward<Values>(values)), ...);
}

// Value `index` of the top `count`.
inline IValue& peek(Stack& stack, size_t index, size_t count) {
  C2B_CHECK(index < count && count <= stack.size(), "the stack has {}, not {}",
            c2bridge::Counted(stack.size(), "value"), count);
  return stack[stack.size() - count + index];
}

inline void drop(Stack& stack, size_t count) {
  if (count > 0) stack.resize(&peek(stack, 0, count) - stack.data());
}

inline IValue pop(Stack& stack) {
  IValue top = std::move(peek(stack, 0, 1));
  stack.pop_back();
  return top;
}

// The last variable gets the top value.
template <class First, class... Rest>
void pop(Stack& stack, First& first, Rest&... rest) {
  if constexpr (sizeof...(Rest) > 0) pop(stack, rest...);
  first = pop(stack).to<First>();
}

template <class... Values>
void push(Stack* stack, Values&&... values) {
  push(*stack, std::forward<Values>(values)...);
}
template <class... Variables>
auto pop(Stack* stack, Variables&... variables) {
  return pop(*stack, variables...);
}
inline void drop(Stack* stack, size_t count) { drop(*stack, count); }

}  // namespace c10::inline c2b
