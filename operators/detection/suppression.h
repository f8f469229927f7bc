// Non-maximum suppression: of boxes that overlap, only the best stays.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge {

struct Candidate {
  // NaN ranks last, so that candidates can be sorted.
  static Candidate Of(float score, int64_t index) {
    return {std::isnan(score) ? -INFINITY : score, index};
  }

  float score;
  int64_t index;
};

// Brings the `count` best to the front, in order.
void SortBest(std::span<Candidate> candidates, int64_t count);

// The intersection of two boxes, divided by their union.
struct Overlap {
  float operator()(const float* a, const float* b) const;

  bool is_rotated;
  float extra;  // As in BoxCoder.
};

// The boxes that have survived so far. They must be offered best first.
class Survivors {
 public:
  Survivors(Overlap overlap, float threshold, int64_t capacity)
      : overlap_(overlap), threshold_(threshold), capacity_(capacity), columns_(5 * capacity) {}

  bool is_full() const { return size_ == capacity_; }
  // Keeps the box unless it overlaps a survivor by more than the threshold.
  bool Admit(const float* box);

 private:
  bool SuppressesUpright(const float* box) const;
  bool SuppressesRotated(const float* box) const;
  float* column(int index) const { return columns_.data() + (index * capacity_); }

  Overlap overlap_;
  float threshold_;
  int64_t capacity_, size_ = 0;
  cpu::Scratch<float> columns_;  // One for each coordinate, so that comparisons vectorise.
};

// Soft-NMS (Bodla et al., 2017) lowers the scores of overlapping boxes instead.
struct SoftSuppression {
  // Brings the survivors to the front, best first and with their new scores, and returns how many
  // there are. A candidate's box is at `boxes + index * pitch`.
  int64_t Apply(std::span<Candidate> candidates, const float* boxes, int64_t pitch) const;

  Overlap overlap;
  bool is_gaussian;  // Otherwise scores fall linearly, for overlaps above the threshold.
  float threshold, sigma, min_score;
};

}  // namespace c2bridge
