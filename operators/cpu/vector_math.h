// Element-wise loops over floats, on the calling thread. A result may be one of its operands.
#pragma once

#include <cstdint>

namespace c2bridge::cpu {

enum class Combination : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kAddRelu,
  kLeak,  // a >= 0 ? a : a * b
};

// y[i] = a[i * a_step] combined with b[i * b_step]. Each step is 0 or 1, and not both are 0.
void Combine(Combination combination, int64_t count, const float* a, int64_t a_step, const float* b,
             int64_t b_step, float* y);

// These keep NaN.
void Clip(int64_t count, const float* x, float low, float high, float* y);
void Sigmoid(int64_t count, const float* x, float* y);
void Tanh(int64_t count, const float* x, float* y);

}  // namespace c2bridge::cpu
