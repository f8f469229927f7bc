// What is known about an operator besides how to run it. c10_bridge/analysis.h reads these, and
// falls back on the operator's plan or decomposition where one is missing.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "c2bridge/core/proto_fwd.h"
#include "c2bridge/core/tensor.h"

namespace c10::inline c2b {

struct Cost {
  uint64_t flops = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  uint64_t params_bytes = 0;

  Cost& operator+=(const Cost& other) {
    flops += other.flops;
    bytes_read += other.bytes_read;
    bytes_written += other.bytes_written;
    params_bytes += other.params_bytes;
    return *this;
  }
};

// The names of the blobs that hold a gradient: `dense`, or else `indices` and `values`. All are
// empty where there is none.
struct GradientBlobs {
  std::string dense;
  std::string indices;
  std::string values;
};

enum class Placement : uint8_t {
  kOnDevice,
  // A node whose inputs are all small integer tensors on the host runs there, so that arithmetic
  // on shapes never waits for a GPU.
  kShapeArithmeticOnHost,
};

struct OperatorTraits {
  using Tensors = ArrayRef<at::Tensor>;
  // The inputs are meta tensors, or host tensors where their values are known.
  using Inference = std::function<std::vector<at::Tensor>(const caffe2::OperatorDef&, Tensors)>;
  using CostModel = std::function<Cost(const caffe2::OperatorDef&, Tensors)>;
  // Given the gradients of the outputs, returns the operators that compute those of the inputs,
  // and names them in its last argument, which has an entry per input.
  using GradientMaker = std::function<std::vector<caffe2::OperatorDef>(
      const caffe2::OperatorDef&, const std::vector<GradientBlobs>&, std::vector<GradientBlobs>&)>;
  // Operators that together write the node's outputs. Other blobs that they write are private.
  using Decomposition = std::function<std::vector<caffe2::OperatorDef>(const caffe2::OperatorDef&)>;

  Inference inference;
  CostModel cost;
  GradientMaker gradient;
  Decomposition decomposition;
  // Whether an output may be given the memory of an input.
  std::function<bool(int input, int output)> inplace;
  // Inputs that are not copied to the node's device, such as those that only the plan looks at.
  std::vector<int> unmoved_inputs;
  // Inputs that hold parameters rather than data.
  std::vector<int> weights;
  Placement placement = Placement::kOnDevice;

  // Takes every trait that `later` has.
  void Merge(const OperatorTraits& later);
};

}  // namespace c10::inline c2b
