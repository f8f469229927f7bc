#pragma once

#include "c2bridge/operators/cpu/transcendental.h"
#include "c2bridge/operators/cpu/vector_math.h"

namespace c2bridge::functors {

// A base for a functor without fields, which names the loop that takes its floats on the CPU.
template <auto kFunction>
struct Vectorized {
  static void OnCpu(int64_t n, const float* x, float* y) { cpu::Apply(kFunction, n, x, y); }
};

}  // namespace c2bridge::functors
