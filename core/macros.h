#pragma once

// Marks a function that GPU kernels call too.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#if defined(__CUDACC__) || defined(__HIP__)
#define C2B_HOST_DEVICE __host__ __device__
#else
#define C2B_HOST_DEVICE
#endif

#define C2B_CONCAT_EXPANDED(a, b) a##b
#define C2B_CONCAT(a, b) C2B_CONCAT_EXPANDED(a, b)
#define C2B_UNIQUE_NAME(prefix) C2B_CONCAT(prefix, __COUNTER__)
