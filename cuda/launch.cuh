// Launching kernels, and the back end of the families that are written once for all devices.
#pragma once

#include <algorithm>
#include <cstdint>

#include "c2bridge/cuda/context.h"
#include "c2bridge/cuda/queued_backend.h"

namespace c2bridge::inline C2B_VENDOR {

inline constexpr int kBlockSize = 256;

// Kernels loop over what is left of a larger problem.
inline unsigned GridFor(int64_t blocks) {
  return static_cast<unsigned>(std::min<int64_t>(blocks, 1 << 24));
}

template <class Body>
__global__ void __launch_bounds__(kBlockSize) ForEachKernel(int64_t count, Body body) {
  const int64_t step = int64_t{gridDim.x} * kBlockSize;
  for (int64_t i = (int64_t{blockIdx.x} * kBlockSize) + threadIdx.x; i < count; i += step) body(i);
}

struct GpuQueue {
  using Context = GPUContext;
  static constexpr DeviceType kDevice = kGPU;

  template <class Body>
  static void ForEach(int64_t count, const Body& body, Context& context) {
    if (count == 0) return;
    ForEachKernel<<<GridFor((count + kBlockSize - 1) / kBlockSize), kBlockSize, 0,
                    context.stream()>>>(count, body);
  }

  static void RunningSum(int64_t count, const int32_t* values, int64_t* sums, Context& context);
};

// Memory is saturated only by loads of 16 bytes, so the hottest loops take four floats at a time.
template <class... Pointers>
bool FormQuads(int64_t count, const Pointers*... pointers) {
  return count % 4 == 0 && ((reinterpret_cast<uintptr_t>(pointers) % sizeof(float4) == 0) && ...);
}

template <class Functor>
struct OnQuads {
  Functor f;

  template <class... Quads>
  C2B_HOST_DEVICE float4 operator()(Quads... quads) const {
    return {f(quads.x...), f(quads.y...), f(quads.z...), f(quads.w...)};
  }
};

struct GpuBackend : QueuedBackend<GpuQueue> {
  template <class Functor, class T>
  static void Map(const Functor& f, int64_t count, const T* x, T* y, Context& context) {
    if constexpr (std::is_same_v<T, float>) {
      if (FormQuads(count, x, y)) {
        return QueuedBackend::Map(OnQuads<Functor>{f}, count / 4,
                                  reinterpret_cast<const float4*>(x), reinterpret_cast<float4*>(y),
                                  context);
      }
    }
    QueuedBackend::Map(f, count, x, y, context);
  }

  template <class Functor, class T>
  static void Broadcast(const Functor& f, const Walk<2>& walk, const T* a, const T* b, T* y,
                        Context& context) {
    if constexpr (std::is_same_v<T, float>) {
      if (walk.rank == 1 && walk.inner_strides() == Walk<2>::Offsets{1, 1} &&
          FormQuads(walk.count, a, b, y)) {
        Walk<2> quads;
        quads.AddAxis(walk.count / 4, {1, 1});
        return QueuedBackend::Broadcast(
            OnQuads<Functor>{f}, quads, reinterpret_cast<const float4*>(a),
            reinterpret_cast<const float4*>(b), reinterpret_cast<float4*>(y), context);
      }
    }
    QueuedBackend::Broadcast(f, walk, a, b, y, context);
  }
};

}  // namespace c2bridge::inline C2B_VENDOR
