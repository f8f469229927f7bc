// The portable matrix product, for where no vendor library serves. A problem has
//
//   int64_t batches, m, n, k;
//   float A(batch, row, step), B(batch, step, column);
//   void Store(batch, row, column, float value);
//
// so a convolution is one whose B reads patches of an image.
#pragma once

#include "c2bridge/cuda/launch.cuh"

namespace c2bridge::inline C2B_VENDOR {

inline constexpr int kTileSide = 64;
inline constexpr int kTileDepth = 16;
inline constexpr int kThreadsPerSide = 16;
inline constexpr int kPerThread = kTileSide / kThreadsPerSide;
static_assert(kThreadsPerSide * kThreadsPerSide == kBlockSize);

template <int kRows, int kColumns>
using Grid = std::array<std::array<float, kColumns>, kRows>;

C2B_HOST_DEVICE inline int64_t TilesFor(int64_t extent) {
  return (extent + kTileSide - 1) / kTileSide;
}

template <class Problem>
__device__ void MultiplyTile(const Problem& p, int64_t batch, int64_t top, int64_t left) {
  __shared__ Grid<kTileDepth, kTileSide + 1> a;  // The padding spreads a column over the banks.
  __shared__ Grid<kTileDepth, kTileSide> b;
  const int across = static_cast<int>(threadIdx.x) % kThreadsPerSide;
  const int down = static_cast<int>(threadIdx.x) / kThreadsPerSide;

  Grid<kPerThread, kPerThread> sums{};
  for (int64_t first = 0; first < p.k; first += kTileDepth) {
    __syncthreads();
    for (int i = 0; i < kTileSide; i += kThreadsPerSide) {
      const int64_t row = top + down + i;
      const int64_t column = left + across + i;
      a[across][down + i] = row < p.m && first + across < p.k ? p.A(batch, row, first + across) : 0;
      b[down][across + i] =
          column < p.n && first + down < p.k ? p.B(batch, first + down, column) : 0;
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < kTileDepth; ++step) {
#pragma unroll
      for (int i = 0; i < kPerThread * kPerThread; ++i) {
        sums[i / kPerThread][i % kPerThread] +=
            a[step][down + (i / kPerThread * kThreadsPerSide)] *
            b[step][across + (i % kPerThread * kThreadsPerSide)];
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kPerThread * kPerThread; ++i) {
    const int64_t row = top + down + (i / kPerThread * kThreadsPerSide);
    const int64_t column = left + across + (i % kPerThread * kThreadsPerSide);
    if (row < p.m && column < p.n)
      p.Store(batch, row, column, sums[i / kPerThread][i % kPerThread]);
  }
}

template <class Problem>
__global__ void __launch_bounds__(kBlockSize) TiledProductKernel(Problem p, int64_t tiles) {
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    int64_t batch = tile;
    const int64_t left = TakeDigit(batch, TilesFor(p.n)) * kTileSide;
    const int64_t top = TakeDigit(batch, TilesFor(p.m)) * kTileSide;
    MultiplyTile(p, batch, top, left);
  }
}

template <class Problem>
void TiledProduct(const Problem& problem, GPUContext& context) {
  const int64_t tiles = problem.batches * TilesFor(problem.m) * TilesFor(problem.n);
  TiledProductKernel<<<GridFor(tiles), kBlockSize, 0, context.stream()>>>(problem, tiles);
}

}  // namespace c2bridge::inline C2B_VENDOR
