#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

namespace c2bridge {

// A hash table of positions in an array of keys, which the caller keeps and passes to each call.
// Keys are integers, strings, or floating-point numbers other than NaN.
class KeyTable {
 public:
  static constexpr int64_t kAbsent = -1;

  explicit KeyTable(int64_t capacity = 0) { Reset(capacity); }

  // The calling thread's table for work within one run, after Reset().
  static KeyTable& Temporary(int64_t capacity) {
    thread_local KeyTable table;
    table.Reset(capacity);
    return table;
  }

  // Empties the table, and makes room for `capacity` keys.
  void Reset(int64_t capacity) {
    const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(capacity))) + 1;
    slots_.assign(uint64_t{1} << bits, kAbsent);
    shift_ = 64 - bits;
  }
  int64_t capacity() const { return std::ssize(slots_) / 2; }

  // The position of `key`, or kAbsent.
  template <class Key>
  int64_t Find(const Key* keys, const Key& key) const {
    return slots_[Probe(keys, key)];
  }
  // As Find(), but assigning to the result adds the key or moves it.
  template <class Key>
  int64_t& Entry(const Key* keys, const Key& key) {
    return slots_[Probe(keys, key)];
  }

 private:
  template <class Key>
  static uint64_t BitsOf(const Key& key) {
    if constexpr (std::is_integral_v<Key>) {
      return static_cast<uint64_t>(key);
    } else if constexpr (std::is_floating_point_v<Key>) {
      return std::bit_cast<uint64_t>(static_cast<double>(key) + 0.0);  // Turns -0 into 0.
    } else {
      return std::hash<Key>()(key);
    }
  }

  template <class Key>
  uint64_t Probe(const Key* keys, const Key& key) const {
    // Two rounds, since one leaves keys with certain strides in long clusters.
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15U;
    const uint64_t mixed = BitsOf(key) * kGoldenRatio;
    uint64_t slot = ((mixed ^ (mixed >> 32U)) * kGoldenRatio) >> shift_;
    while (slots_[slot] != kAbsent && keys[slots_[slot]] != key)
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::vector<int64_t> slots_;  // A power of two of them, at most half in use.
  int shift_ = 0;
};

}  // namespace c2bridge
