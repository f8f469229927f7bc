#pragma once

#include <array>
#include <string>

#include "c2bridge/operators/cpu/packed_weights.h"
#include "c2bridge/operators/int8/conv.h"

namespace c2bridge::cpu {

// A node's Int8 convolution, with exact 32-bit sums. It keeps the packed filter.
class Int8Convolution {
 public:
  void Run(const Int8ConvPlan& plan);

 private:
  std::array<int64_t, 6> packed_for_{};  // What `format_` spells.
  std::string format_;
  PackedWeights filter_;
};

}  // namespace c2bridge::cpu
