// Element-wise loops over floats, on the calling thread, that are right to a few units in the last
// place for any argument. A result may be one of its operands.
#pragma once

#include <cstdint>

namespace c2bridge::cpu {

enum class Transcendental : uint8_t {
  kAcos,
  kAsin,
  kAtan,
  kCbrt,
  kCos,
  kCosh,
  kErf,
  kExp,
  kFastGelu,
  kGelu,
  kLog,
  kLog1p,
  kLogit,
  kMish,
  kSin,
  kSinh,
  kSoftplus,
  kSwish,
  kTan,
};

// The tanh approximation of Gelu is x * sigmoid(linear * x + cubic * x^3).
inline constexpr float kFastGeluLinear = 1.5957691F;
inline constexpr float kFastGeluCubic = 0.044715F * kFastGeluLinear;

void Apply(Transcendental function, int64_t count, const float* x, float* y);

// y = scale * (x < 0 ? alpha * (e^x - 1) : x).
void Elu(int64_t count, const float* x, float alpha, float scale, float* y);

// y[i] = pow(a[i * a_step], b[i * b_step]). Each step is 0 or 1.
void Pow(int64_t count, const float* a, int64_t a_step, const float* b, int64_t b_step, float* y);

// With b = max(x + shift, floor): y = (b^power - 1) / power, or log(b) where the power is 0.
void BoxCox(int64_t count, const float* x, const float* power, const float* shift, float floor,
            float* y);

}  // namespace c2bridge::cpu
