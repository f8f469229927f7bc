// The loops of CpuBackend, for a device with a queue. Nothing here needs a GPU's compiler, so the
// tests' device runs the same element functions that a GPU does.
#pragma once

#include <cstdint>

#include "c2bridge/core/device_backend.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/walk.h"

namespace c2bridge {

inline FaultFlag FlagFor(const char* pattern, const BaseContext& context) {
  return {&BackendFor(context.device()).Faults(context.device()), pattern, &context};
}

template <class Functor, class T>
struct MapElement {
  Functor f;
  const T* x;
  T* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const { y[i] = f(x[i]); }
};

template <class Functor, class T>
struct BroadcastElement {
  Functor f;
  Walk<2> walk;
  const T *a, *b;
  T* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const Walk<2>::Offsets offsets = walk.OffsetsOf(i);
    y[i] = f(a[offsets[0]], b[offsets[1]]);
  }
};

template <class T>
struct RejectZeroElement {
  const T* values;
  FaultFlag flag;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    if (values[i] == 0) flag.Raise();
  }
};

// `Queue` has Context, kDevice, ForEach(), and RunningSum(count, int32 values, int64 sums,
// context).
template <class Queue>
struct QueuedBackend : Queue {
  template <class Functor, class T>
  static void Map(const Functor& f, int64_t count, const T* x, T* y,
                  typename Queue::Context& context) {
    Queue::ForEach(count, MapElement<Functor, T>{f, x, y}, context);
  }

  template <class Functor, class T>
  static void Broadcast(const Functor& f, const Walk<2>& walk, const T* a, const T* b, T* y,
                        typename Queue::Context& context) {
    Queue::ForEach(walk.count, BroadcastElement<Functor, T>{f, walk, a, b, y}, context);
  }

  template <class T>
  static void RejectZero(int64_t count, const T* values, const char* message,
                         typename Queue::Context& context) {
    Queue::ForEach(count, RejectZeroElement<T>{values, FlagFor(message, context)}, context);
  }
};

}  // namespace c2bridge
