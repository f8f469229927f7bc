#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "c2bridge/core/array_ref.h"
#include "c2bridge/core/error.h"

namespace c2bridge {

inline constexpr int kMaxRank = 12;
// Bounds the product of a shape's non-zero extents, so that no stride or byte count overflows.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

// Wraps a negative axis, and rejects one outside [-rank, rank).
inline int CanonicalAxis(int64_t axis, int rank) {
  C2B_CHECK(axis >= -rank && axis < rank, "axis {} does not exist in {}", axis,
            Counted(rank, "dimension"));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

// The extents of a tensor, held by value. They may be anything until a tensor takes the shape or
// numel() is called; both reject negative and oversized ones.
class Shape {
 public:
  Shape() = default;
  Shape(c10::IntArrayRef extents) { Extend(extents); }
  Shape(std::initializer_list<int64_t> extents) { Extend(extents); }

  int rank() const { return rank_; }
  int64_t numel() const;

  int64_t operator[](int axis) const { return extents_[axis]; }
  int64_t& operator[](int axis) { return extents_[axis]; }
  int64_t back() const { return extents_[rank_ - 1]; }
  // With begin() and end(), a Shape converts to IntArrayRef.
  const int64_t* begin() const { return extents_.data(); }
  const int64_t* end() const { return begin() + rank_; }

  void push_back(int64_t extent) {
    C2B_CHECK(rank_ < kMaxRank, "a tensor has at most {} dimensions", kMaxRank);
    extents_[rank_++] = extent;
  }
  Shape& Extend(c10::IntArrayRef extents) {
    for (const int64_t extent : extents) push_back(extent);
    return *this;
  }

  // Axes [first, last), which the caller has checked.
  Shape Sub(int first, int last) const { return c10::IntArrayRef(begin() + first, begin() + last); }
  // The axes before `axis` and those from it on. Wraps a negative axis and rejects a bad one.
  std::pair<Shape, Shape> SplitAt(int64_t axis) const {
    const int at = CanonicalAxis(axis, rank_);
    return {Sub(0, at), Sub(at, rank_)};
  }
  Shape Append(int64_t extent) const { return Shape(*this).Extend({extent}); }

  bool equals(c10::IntArrayRef other) const {
    if (other.size() != static_cast<size_t>(rank_)) return false;
    // A loop, since std::equal would call memcmp for these few values.
    for (int axis = 0; axis < rank_; ++axis) {
      if (extents_[axis] != other[axis]) return false;
    }
    return true;
  }
  friend bool operator==(const Shape& a, const Shape& b) { return a.equals(b); }

 private:
  std::array<int64_t, kMaxRank> extents_{};
  int rank_ = 0;
};

inline int64_t Shape::numel() const {
  int64_t nonzero = 1;
  bool empty = false;
  for (const int64_t extent : *this) {
    C2B_CHECK(extent >= 0, "the shape {} has a negative extent", *this);
    empty |= extent == 0;
    C2B_CHECK(!__builtin_mul_overflow(nonzero, std::max<int64_t>(extent, 1), &nonzero) &&
                  nonzero <= kMaxElements,
              "the shape {} is past the limit of 2^48 elements", *this);
  }
  return empty ? 0 : nonzero;
}

}  // namespace c2bridge
