#pragma once

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/ivalue.h"
#include "c2bridge/core/error.h"

namespace c10::inline c2b {

// A map in insertion order that copies of the handle share.
template <class Key, class Value>
class Dict {
 public:
  class Entry {
   public:
    Entry(Key key, Value value) : key_(std::move(key)), value_(std::move(value)) {}
    const Key& key() const { return key_; }
    const Value& value() const { return value_; }
    void setValue(Value value) { value_ = std::move(value); }

   private:
    Key key_;
    Value value_;
  };
  using iterator = typename std::vector<Entry>::iterator;

  struct Items final : Sequence {
    size_t size() const override { return 2 * entries.size(); }
    IValue at(size_t index) const override {
      const Entry& entry = entries[index / 2];
      return index % 2 == 0 ? IValue(entry.key()) : IValue(entry.value());
    }
    std::vector<Entry> entries;
    std::unordered_map<Key, std::ptrdiff_t> positions;
  };

  Dict() : items_(c2bridge::Ref<Items>::Make()) {}
  explicit Dict(c2bridge::Ref<Items> items) : items_(std::move(items)) {}

  size_t size() const { return items_->entries.size(); }
  bool empty() const { return size() == 0; }
  iterator begin() const { return items_->entries.begin(); }
  iterator end() const { return items_->entries.end(); }

  iterator find(const Key& key) const {
    const auto found = items_->positions.find(key);
    return found == items_->positions.end() ? end() : begin() + found->second;
  }
  bool contains(const Key& key) const { return find(key) != end(); }
  Value at(const Key& key) const {
    const auto found = find(key);
    C2B_CHECK(found != end(), "the dict has no key {}", key);
    return found->value();
  }

  // Keeps the value that `key` already has.
  std::pair<iterator, bool> insert(Key key, Value value) const {
    const auto [position, is_new] = items_->positions.emplace(key, end() - begin());
    if (is_new) items_->entries.emplace_back(std::move(key), std::move(value));
    return {begin() + position->second, is_new};
  }
  std::pair<iterator, bool> insert_or_assign(Key key, Value value) const {
    const auto result = insert(std::move(key), value);
    result.first->setValue(std::move(value));
    return result;
  }
  size_t erase(const Key& key) const {
    auto next = find(key);
    if (next == end()) return 0;
    items_->positions.erase(key);
    for (next = items_->entries.erase(next); next != end(); ++next)
      --items_->positions[next->key()];
    return 1;
  }
  void clear() const {
    items_->entries.clear();
    items_->positions.clear();
  }

  const c2bridge::Ref<Items>& items() const { return items_; }

 private:
  c2bridge::Ref<Items> items_;
};

}  // namespace c10::inline c2b
