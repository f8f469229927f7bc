#ifndef __HIP_PLATFORM_AMD__
#include <cub/device/device_scan.cuh>
#endif

#include "c2bridge/cuda/launch.cuh"

namespace c2bridge::inline C2B_VENDOR {
namespace {

// One block, in which each thread takes a run of the values.
__global__ void __launch_bounds__(kBlockSize)
    RunningSumKernel(int64_t count, const int32_t* values, int64_t* sums) {
  __shared__ std::array<int64_t, kBlockSize> run_totals;
  const int64_t begin = count * threadIdx.x / kBlockSize;
  const int64_t end = count * (threadIdx.x + 1) / kBlockSize;
  int64_t total = 0;
  for (int64_t i = begin; i < end; ++i) total += values[i];
  run_totals[threadIdx.x] = total;
  __syncthreads();
  if (begin == end) return;
  total = 0;
  for (unsigned run = 0; run < threadIdx.x; ++run) total += run_totals[run];
  for (int64_t i = begin; i < end; ++i) sums[i] = total += values[i];
}

#ifndef __HIP_PLATFORM_AMD__
void RunningSumWithCub(int64_t count, const int32_t* values, int64_t* sums, GPUContext& context) {
  size_t bytes = 0;
  const auto scan = [&](void* workspace) {
    CheckGpu(
        cub::DeviceScan::InclusiveScanInit(workspace, bytes, values, sums, ::cuda::std::plus<>(),
                                           int64_t{0}, count, context.stream()),
        "sum the lengths");
  };
  scan(nullptr);  // Only measures.
  scan(Tensor({static_cast<int64_t>(bytes)}, c10::kByte, context.device()).write_raw());
}
#endif

}  // namespace

void GpuQueue::RunningSum(int64_t count, const int32_t* values, int64_t* sums, Context& context) {
#ifndef __HIP_PLATFORM_AMD__
  // CUB launches twice, which pays only for many values.
  constexpr int64_t kMany = 4096;
  if (count >= kMany && UsesVendorLibraries())
    return RunningSumWithCub(count, values, sums, context);
#endif
  RunningSumKernel<<<1, kBlockSize, 0, context.stream()>>>(count, values, sums);
}

}  // namespace c2bridge::inline C2B_VENDOR
