// CUDAContext or HIPContext, as vendor.h decides. Our own code calls both GPUContext.
#pragma once

#include "c2bridge/core/context.h"
#include "c2bridge/cuda/lane.h"

struct cublasContext;

namespace caffe2 {

class C2B_GPU_CONTEXT final : public BaseContext {
 public:
  // A negative index means the calling thread's current device.
  explicit C2B_GPU_CONTEXT(int index = -1);
  explicit C2B_GPU_CONTEXT(c10::Device device) : BaseContext(device) {}
  explicit C2B_GPU_CONTEXT(const DeviceOption& option) : BaseContext(c2bridge::kGPU, option) {}

  static constexpr c10::DeviceType GetDeviceType() { return c2bridge::kGPU; }

  void SwitchToDevice() override { lane(); }
  void CheckLaunches() override { c2bridge::CheckGpu(C2B_GPU(GetLastError)(), "launch a kernel"); }

  int device_id() const { return device().index(); }
  // These belong to the calling thread.
  c2bridge::Lane& lane() const { return c2bridge::Lane::Current(device_id()); }
  c2bridge::GpuStream stream() const { return lane().stream; }
#ifdef __HIP_PLATFORM_AMD__
  hipStream_t hip_stream() const { return stream(); }
#else
  cudaStream_t cuda_stream() const { return stream(); }
  int cuda_gpu_id() const { return device_id(); }
  cublasContext* cublas_handle() const;
#endif
};

}  // namespace caffe2

namespace c2bridge::inline C2B_VENDOR {
using GPUContext = caffe2::C2B_GPU_CONTEXT;
}
