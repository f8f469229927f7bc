#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "c2bridge/core/error.h"

namespace c10::inline c2b {

// A read-only view that also binds to a braced list and compares by value.
template <class T>
class ArrayRef : public std::span<const T> {
 public:
  using std::span<const T>::span;
  using const_iterator = typename std::span<const T>::iterator;

  constexpr ArrayRef(std::span<const T> items) : std::span<const T>(items) {}
  constexpr ArrayRef(const std::initializer_list<T>& items)
      : std::span<const T>(items.begin(), items.size()) {}

  const_iterator cbegin() const { return this->begin(); }
  const_iterator cend() const { return this->end(); }
  const T& at(size_t index) const {
    C2B_CHECK(index < this->size(), "a list of {} has no element {}", this->size(), index);
    return (*this)[index];
  }
  std::vector<T> vec() const { return {this->begin(), this->end()}; }
  ArrayRef slice(size_t start, size_t count = std::dynamic_extent) const {
    return this->subspan(start, count);
  }
  bool equals(ArrayRef other) const {
    return std::equal(this->begin(), this->end(), other.begin(), other.end());
  }
  friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
};

using IntArrayRef = ArrayRef<int64_t>;

}  // namespace c10::inline c2b
