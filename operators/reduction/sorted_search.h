#pragma once

#include <cstdint>

namespace c2bridge {

// How many of [0, size) satisfy `is_before`, given that those come first. Unlike
// std::partition_point it does not branch on the answers, and it stays in range whatever they are.
template <class Predicate>
int64_t CountLeading(int64_t size, const Predicate& is_before) {
  if (size == 0) return 0;
  int64_t first = 0;
  for (; size > 1; size -= size / 2) first += is_before(first + (size / 2)) ? size / 2 : 0;
  return first + (is_before(first) ? 1 : 0);
}

}  // namespace c2bridge
