// A fully connected layer whose weights are a tensor train (Novikov et al., 2015).
#include <algorithm>

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/cpu/gemm.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/cpu/transpose.h"

namespace c2bridge {
namespace {

// Core i is a matrix of [inputs[i] * ranks[i + 1], ranks[i] * outputs[i]]. The last is stored
// first.
struct TensorTrainPlan {
  IntArrayRef inputs, outputs, ranks;
  int64_t batch, input_width, output_width;
  int64_t largest;  // The most elements that any stage has.
  const float *x, *bias, *cores;
  float* y;
};

TensorTrainPlan PlanTensorTrain(const Tensor& x, const Tensor& bias, const Tensor& cores,
                                IntArrayRef inputs, IntArrayRef outputs, IntArrayRef ranks,
                                Outputs out) {
  C2B_CHECK(x.dim() >= 2, "X needs at least 2 dimensions, not {}", x.dim());
  C2B_CHECK(!inputs.empty() && outputs.size() == inputs.size() && ranks.size() > inputs.size(),
            "each core needs an input size, an output size and a rank on both sides, not {}, {} "
            "and {}",
            inputs, outputs, ranks);
  const int64_t batch = x.size(0), input_width = x.size_from_dim(1);
  int64_t remaining = input_width, produced = 1, weights = 0, largest = x.numel();
  for (size_t i = inputs.size(); i-- > 0;) {
    C2B_CHECK(std::min({inputs[i], outputs[i], ranks[i], ranks[i + 1]}) >= 1,
              "sizes and ranks must be at least 1, not {}, {} and {}", inputs, outputs, ranks);
    weights += Shape{inputs[i], ranks[i + 1], ranks[i], outputs[i]}.numel();
    C2B_CHECK(weights <= cores.numel(), "the cores need more than {}",
              Counted(cores.numel(), "element"));
    const int64_t consumed = inputs[i] * ranks[i + 1];
    C2B_CHECK(remaining % consumed == 0, "rows of {} do not fit inp_sizes {} and tt_ranks {}",
              input_width, inputs, ranks);
    remaining = Shape{remaining / consumed, ranks[i]}.numel();
    produced = Shape{produced, outputs[i]}.numel();
    largest = std::max(largest, Shape{produced, batch, remaining}.numel());
  }
  C2B_CHECK(remaining == 1, "rows of {} do not fit inp_sizes {} and tt_ranks {}", input_width,
            inputs, ranks);
  C2B_CHECK(bias.numel() == produced, "b must have {}, not {}", Counted(produced, "element"), bias);
  return {.inputs = inputs,
          .outputs = outputs,
          .ranks = ranks,
          .batch = batch,
          .input_width = input_width,
          .output_width = produced,
          .largest = largest,
          .x = x.read<float>(),
          .bias = bias.read<float>(),
          .cores = cores.read<float>(),
          .y = out.Make<float>(0, {batch, produced})};
}

void TensorTrainCpu(const TensorTrainPlan& p, CPUContext& /*context*/) {
  const cpu::Scratch<float> product(p.largest), stage(p.largest);
  const float *x = p.x, *core = p.cores;
  int64_t count = p.batch * p.input_width;
  // Each core consumes the innermost axes, and its output axis then moves to the front.
  for (size_t i = p.inputs.size(); i-- > 0;) {
    const int64_t k = p.inputs[i] * p.ranks[i + 1], n = p.ranks[i] * p.outputs[i];
    cpu::Gemm({.m = count / k, .n = n, .k = k, .a = x, .b = core, .c = product.data()});
    count = count / k * n;
    const int64_t rest = count / p.outputs[i];
    cpu::Transpose(rest, p.outputs[i], product.data(), p.outputs[i], stage.data(), rest);
    x = stage.data();
    core += k * n;
  }
  cpu::Transpose(p.output_width, p.batch, x, p.batch, p.y, p.output_width);
  for (int64_t row = 0; row < p.batch; ++row) {
    for (int64_t i = 0; i < p.output_width; ++i) p.y[(row * p.output_width) + i] += p.bias[i];
  }
}

const auto tensor_train = Builtins().op(
    "TT(Tensor X, Tensor b, Tensor cores, int[] inp_sizes, int[] out_sizes, int[] tt_ranks) -> "
    "Tensor Y",
    Options().plan<PlanTensorTrain>().kernel<TensorTrainCpu>(kCPU).weights({1, 2}));

}  // namespace
}  // namespace c2bridge
