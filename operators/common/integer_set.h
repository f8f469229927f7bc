#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace c2bridge {

// A hash set in one allocation, for at most `capacity` keys.
class IntegerSet {
 public:
  explicit IntegerSet(size_t capacity)
      : slots_(std::bit_ceil((3 * capacity) + 2)), shift_(std::countl_zero(slots_.size() - 1)) {}

  bool Contains(uint64_t key) const { return key == 0 ? has_zero_ : slots_[SlotOf(key)] == key; }
  // Whether the key is new.
  bool Insert(uint64_t key) {
    return key == 0 ? !std::exchange(has_zero_, true)
                    : std::exchange(slots_[SlotOf(key)], key) != key;
  }

 private:
  // The slot that has the key, or else the free one where it belongs.
  size_t SlotOf(uint64_t key) const {
    size_t slot = (key * 0x9E3779B97F4A7C15U) >> shift_;
    while (slots_[slot] != 0 && slots_[slot] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::vector<uint64_t> slots_;  // 0 marks a free one.
  int shift_;
  bool has_zero_ = false;
};

}  // namespace c2bridge
