#pragma once

#include <algorithm>
#include <cstdint>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/walk.h"

namespace c2bridge {

// The loops behind families that are written once for all devices, in `-inl.h` files.
// cuda/queued_backend.h has the same members.
struct CpuBackend {
  using Context = CPUContext;
  static constexpr DeviceType kDevice = kCPU;

  // Calls `body(i)` for each i in [0, count).
  template <class Body>
  static void ForEach(int64_t count, const Body& body, Context& /*context*/) {
    ParallelFor(count, GrainFor(1), [&](int64_t begin, int64_t end) {
      const Body local = body;  // So that the compiler knows that no store changes it.
      for (int64_t i = begin; i < end; ++i) local(i);
    });
  }

  // y[i] = f(x[i]), through `f.OnCpu(count, x, y)` where the functor has one for T.
  template <class Functor, class T>
  static void Map(const Functor& f, int64_t count, const T* x, T* y, Context& /*context*/) {
    ParallelFor(count, GrainFor(1), [&](int64_t begin, int64_t end) {
      if constexpr (requires { f.OnCpu(count, x, y); }) {
        f.OnCpu(end - begin, x + begin, y + begin);
      } else {
        std::transform(x + begin, x + end, y + begin, f);
      }
    });
  }

  // y = f(a, b) along `walk`, through `f.OnCpu(count, a, a_step, b, b_step, y)` where the functor
  // has one for T. Each step is 0 or 1.
  template <class Functor, class T>
  static void Broadcast(const Functor& f, const Walk<2>& walk, const T* a, const T* b, T* y,
                        Context& /*context*/) {
    const int64_t a_step = walk.inner_strides()[0];
    const int64_t b_step = walk.inner_strides()[1];
    const auto run = [&](int64_t index, const Walk<2>::Offsets& offsets, int64_t length) {
      const T* a_run = a + offsets[0];
      const T* b_run = b + offsets[1];
      if constexpr (requires { f.OnCpu(length, a, a_step, b, b_step, y); }) {
        constexpr int64_t kWorthACall = 8;
        if (length >= kWorthACall) return f.OnCpu(length, a_run, a_step, b_run, b_step, y + index);
      }
      for (int64_t i = 0; i < length; ++i) y[index + i] = f(a_run[i * a_step], b_run[i * b_step]);
    };
    ParallelFor(walk.count, GrainFor(1),
                [&](int64_t begin, int64_t end) { walk.ForEachRun(begin, end, run); });
  }

  // Fails with `message`, a literal, if any of the values is zero.
  template <class T>
  static void RejectZero(int64_t count, const T* values, const char* message,
                         Context& /*context*/) {
    C2B_CHECK(std::find(values, values + count, T{0}) == values + count, message);
  }
};

}  // namespace c2bridge
