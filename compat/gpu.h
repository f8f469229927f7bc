// What users' GPU operators are written with. Link c2bridge::cuda or c2bridge::hip.
#pragma once

#include <algorithm>

#include "c2bridge/compat/enforce.h"
#include "c2bridge/core/device_backend.h"
#include "c2bridge/cuda/context.h"

namespace caffe2::inline c2b {

inline constexpr int CAFFE_CUDA_NUM_THREADS = 128;
inline constexpr int CAFFE_MAXIMUM_NUM_BLOCKS = 4096;

// At least one, since an empty grid cannot be launched.
inline int CAFFE_GET_BLOCKS(int64_t count) {
  const int64_t blocks = (count + CAFFE_CUDA_NUM_THREADS - 1) / CAFFE_CUDA_NUM_THREADS;
  return static_cast<int>(std::clamp<int64_t>(blocks, 1, CAFFE_MAXIMUM_NUM_BLOCKS));
}

inline int NumCudaDevices() { return c2bridge::DeviceCount(c10::kCUDA); }
inline bool HasCudaGPU() { return NumCudaDevices() > 0; }

}  // namespace caffe2::inline c2b

#define CUDA_1D_KERNEL_LOOP(i, count)                                           \
  for (size_t i = (size_t{blockIdx.x} * blockDim.x) + threadIdx.x; i < (count); \
       i += size_t{blockDim.x} * gridDim.x)
#define CUDA_ENFORCE(call) ::c2bridge::CheckGpu(call, "do " #call)
#define CUDA_CHECK CUDA_ENFORCE
#define C10_CUDA_KERNEL_LAUNCH_CHECK() \
  ::c2bridge::CheckGpu(C2B_GPU(GetLastError)(), "launch a kernel")

#define CAFFE_HIP_NUM_THREADS CAFFE_CUDA_NUM_THREADS
#define HIP_1D_KERNEL_LOOP CUDA_1D_KERNEL_LOOP
#define HIP_ENFORCE CUDA_ENFORCE
