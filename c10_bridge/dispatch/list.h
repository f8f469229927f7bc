#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/ivalue.h"
#include "c2bridge/core/array_ref.h"
#include "c2bridge/core/error.h"

namespace c10::inline c2b {

// A list that copies of the handle share. Elements are stored as T, not boxed.
template <class T>
class List {
 public:
  using value_type = T;

  struct Items final : Sequence {
    explicit Items(std::vector<T> initial) : values(std::move(initial)) {}
    size_t size() const override { return values.size(); }
    IValue at(size_t index) const override { return IValue(T(values[index])); }
    std::vector<T> values;
    c2bridge::Ref<Items> lent_copy;  // Of a constant list, reused from call to call.
  };

  List() : List(std::vector<T>()) {}
  List(std::initializer_list<T> values) : List(std::vector<T>(values)) {}
  explicit List(ArrayRef<T> values) : List(values.vec()) {}
  explicit List(std::vector<T> values) : items_(c2bridge::Ref<Items>::Make(std::move(values))) {}
  explicit List(c2bridge::Ref<Items> items) : items_(std::move(items)) {}

  size_t size() const { return values().size(); }
  bool empty() const { return values().empty(); }
  auto begin() const { return values().begin(); }
  auto end() const { return values().end(); }

  decltype(auto) operator[](size_t index) const {
    C2B_CHECK(index < size(), "a list of {} has no element {}", size(), index);
    return values()[index];
  }
  T get(size_t index) const { return (*this)[index]; }
  // Moves the element out.
  T extract(size_t index) const { return std::move((*this)[index]); }
  void set(size_t index, T value) const { (*this)[index] = std::move(value); }

  void push_back(T value) const { values().push_back(std::move(value)); }
  template <class... Args>
  void emplace_back(Args&&... args) const {
    values().emplace_back(std::forward<Args>(args)...);
  }
  void pop_back() const { values().pop_back(); }
  void reserve(size_t count) const { values().reserve(count); }
  void resize(size_t count) const { values().resize(count); }
  void clear() const { values().clear(); }

  std::vector<T> vec() const { return values(); }
  // A list with elements of its own.
  List copy() const { return List(vec()); }

  std::vector<T>& values() const { return items_->values; }
  const c2bridge::Ref<Items>& items() const { return items_; }

  friend bool operator==(const List& a, const List& b) { return a.values() == b.values(); }

 private:
  c2bridge::Ref<Items> items_;
};

}  // namespace c10::inline c2b
