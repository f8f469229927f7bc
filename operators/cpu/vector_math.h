// Element-wise loops over floats, on the calling thread. A result may be one of its operands.
#pragma once

#include <cstdint>

#include "c2bridge/core/half.h"

namespace c2bridge::cpu {

enum class Combination : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kAddRelu,
  kLeak,     // a >= 0 ? a : a * b
  kLarger,   // a < b ? b : a
  kSmaller,  // a > b ? b : a
  kGate,     // a * sigmoid(b)
};

enum class Algebraic : uint8_t {
  kAbs,
  kCeil,
  kCube,
  kFloor,
  kNegative,
  kReciprocal,
  kRsqrt,
  kSign,
  kSoftsign,
  kSqr,
  kSqrt,
};

// y[i] = a[i * a_step] combined with b[i * b_step]. Each step is 0 or 1, and not both are 0.
void Combine(Combination combination, int64_t count, const float* a, int64_t a_step, const float* b,
             int64_t b_step, float* y);

// y = a_weight * a + b_weight * b.
void AddWeighted(int64_t count, float a_weight, const float* a, float b_weight, const float* b,
                 float* y);

// y = x * weights + biases.
void MultiplyAdd(int64_t count, const float* x, const float* weights, const float* biases,
                 float* y);

void Apply(Algebraic function, int64_t count, const float* x, float* y);

// These keep NaN.
void HardSigmoid(int64_t count, const float* x, float alpha, float beta, float* y);
void Widen(int64_t count, const c10::Half* x, float* y);
// Clips to [-limit, limit] first.
void Narrow(int64_t count, const float* x, float limit, c10::Half* y);
void Clip(int64_t count, const float* x, float low, float high, float* y);
void Sigmoid(int64_t count, const float* x, float* y);
void Tanh(int64_t count, const float* x, float* y);

}  // namespace c2bridge::cpu
