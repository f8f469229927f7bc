#include "c2bridge/cuda/nvidia/cudnn_algorithms.h"

#include <cudnn.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <span>

namespace c2bridge::inline C2B_VENDOR {
namespace {

constexpr size_t kMaxWorkspaceBytes = size_t{2} << 30U;

void CheckCudnn(cudnnStatus_t status, const char* doing) {
  C2B_CHECK(status == CUDNN_STATUS_SUCCESS, "cuDNN cannot {}: {}", doing,
            cudnnGetErrorString(status));
}

cudnnHandle_t Handle(const GPUContext& context) {
  Lane& lane = context.lane();
  if (lane.cudnn == nullptr) {
    cudnnHandle_t handle = nullptr;
    CheckCudnn(cudnnCreate(&handle), "start");
    CheckCudnn(cudnnSetStream(handle, lane.stream), "take the stream");
    lane.cudnn = handle;
  }
  return static_cast<cudnnHandle_t>(lane.cudnn);
}

template <class Struct>
std::shared_ptr<Struct> Create(cudnnStatus_t (*create)(Struct**),
                               cudnnStatus_t (*destroy)(Struct*)) {
  Struct* created = nullptr;
  CheckCudnn(create(&created), "create a descriptor");
  return {created, destroy};
}

// cuDNN pads both ends alike, and counts elements in 32 bits.
bool CanDescribe(const ConvGeometry& g) {
  const auto is_symmetric = [](const WindowAxis& axis) {
    const int64_t room = axis.input + (2 * axis.head) - axis.reach();
    return axis.head >= 0 && room >= 0 && (room / axis.stride) + 1 == axis.output;
  };
  return std::ranges::all_of(g.window.axes, is_symmetric) &&
         std::max({g.batch * g.in_channels * g.window.Volume(&WindowAxis::input),
                   g.batch * g.out_channels * g.window.Volume(&WindowAxis::output),
                   g.out_channels * g.depth()}) <= INT_MAX;
}

// Of the forward convolution. A 1-D window becomes 2-D.
struct Descriptors {
  explicit Descriptors(const ConvGeometry& g) {
    const auto list = [&](std::initializer_list<int64_t> leading, int64_t WindowAxis::* field) {
      std::vector<int> values(leading.begin(), leading.end());
      for (const WindowAxis& axis : std::span(g.window.axes).last(std::max(g.window.rank, 2))) {
        values.push_back(static_cast<int>(axis.*field));
      }
      return values;
    };
    const cudnnTensorFormat_t format = g.channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    const int rank = std::max(g.window.rank, 2);
    const auto check = [](cudnnStatus_t status) { CheckCudnn(status, "describe the convolution"); };
    check(cudnnSetTensorNdDescriptorEx(input.get(), format, CUDNN_DATA_FLOAT, rank + 2,
                                       list({g.batch, g.in_channels}, &WindowAxis::input).data()));
    check(
        cudnnSetTensorNdDescriptorEx(output.get(), format, CUDNN_DATA_FLOAT, rank + 2,
                                     list({g.batch, g.out_channels}, &WindowAxis::output).data()));
    check(cudnnSetFilterNdDescriptor(
        filter.get(), CUDNN_DATA_FLOAT, format, rank + 2,
        list({g.out_channels, g.in_channels / g.groups}, &WindowAxis::kernel).data()));
    check(cudnnSetConvolutionNdDescriptor(window.get(), rank, list({}, &WindowAxis::head).data(),
                                          list({}, &WindowAxis::stride).data(),
                                          list({}, &WindowAxis::dilation).data(),
                                          CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    check(cudnnSetConvolutionGroupCount(window.get(), static_cast<int>(g.groups)));
    check(cudnnSetConvolutionMathType(window.get(), CUDNN_FMA_MATH));  // The default allows TF32.
  }

  std::shared_ptr<cudnnTensorStruct> input =
      Create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  std::shared_ptr<cudnnTensorStruct> output =
      Create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  std::shared_ptr<cudnnFilterStruct> filter =
      Create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  std::shared_ptr<cudnnConvolutionStruct> window =
      Create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
};

struct Algorithm {
  bool MeasureWorkspace(bool is_transposed, const GPUContext& context) {
    const cudnnStatus_t status =
        is_transposed
            ? cudnnGetConvolutionBackwardDataWorkspaceSize(
                  Handle(context), d.filter.get(), d.output.get(), d.window.get(), d.input.get(),
                  static_cast<cudnnConvolutionBwdDataAlgo_t>(number), &workspace_bytes)
            : cudnnGetConvolutionForwardWorkspaceSize(
                  Handle(context), d.input.get(), d.filter.get(), d.window.get(), d.output.get(),
                  static_cast<cudnnConvolutionFwdAlgo_t>(number), &workspace_bytes);
    return status == CUDNN_STATUS_SUCCESS && workspace_bytes <= kMaxWorkspaceBytes;
  }

  void operator()(const ConvPlan& p, const GPUContext& context) const {
    // From the stream-ordered pool, so all nodes end up using the same memory.
    Tensor workspace;
    if (workspace_bytes > 0)
      workspace = Tensor({static_cast<int64_t>(workspace_bytes)}, c10::kByte, context.device());
    void* memory = workspace ? workspace.write_raw() : nullptr;
    const float one = 1;
    const float zero = 0;
    CheckCudnn(p.geometry.is_transposed
                   ? cudnnConvolutionBackwardData(
                         Handle(context), &one, d.filter.get(), p.filter, d.output.get(), p.x,
                         d.window.get(), static_cast<cudnnConvolutionBwdDataAlgo_t>(number), memory,
                         workspace_bytes, &zero, d.input.get(), p.y)
                   : cudnnConvolutionForward(Handle(context), &one, d.input.get(), p.x,
                                             d.filter.get(), p.filter, d.window.get(),
                                             static_cast<cudnnConvolutionFwdAlgo_t>(number), memory,
                                             workspace_bytes, &zero, d.output.get(), p.y),
               "convolve");
  }

  Descriptors d;
  int number;
  size_t workspace_bytes = 0;
};

}  // namespace

std::vector<LibraryConv> CudnnAlgorithms(const ConvGeometry& geometry, GPUContext& context) {
  if (!CanDescribe(geometry)) return {};
  const Descriptors descriptors(geometry);
  const int count = geometry.is_transposed ? int{CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT}
                                           : int{CUDNN_CONVOLUTION_FWD_ALGO_COUNT};
  std::vector<LibraryConv> algorithms;
  for (int number = 0; number < count; ++number) {
    Algorithm algorithm{descriptors, number};
    if (algorithm.MeasureWorkspace(geometry.is_transposed, context))
      algorithms.emplace_back(algorithm);
  }
  return algorithms;
}

}  // namespace c2bridge::inline C2B_VENDOR
