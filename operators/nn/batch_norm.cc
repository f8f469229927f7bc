#include "c2bridge/operators/nn/batch_norm.h"

#include <optional>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/cpu/normalization.h"
#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge {
namespace {

BatchNormPlan PlanSpatialBn(const Tensor& x, const Tensor& scale, const Tensor& bias,
                            const Tensor& mean, const Tensor& variance, const Tensor* sums,
                            const Tensor* squares, std::optional<bool> is_test, float epsilon,
                            float momentum, int64_t num_batches, const Layout& layout,
                            Outputs out) {
  // Old nets omit is_test, and their outputs tell.
  const bool is_training = !is_test.value_or(out.size() == 1);
  C2B_CHECK(out.size() == (is_training ? 5 : 1),
            "it takes 1 output in test mode and 5 in training, not {}", out.size());
  const bool has_sums = is_training && num_batches > 1;
  C2B_CHECK(!has_sums || squares != nullptr, "num_batches needs the sums as inputs 5 and 6");

  const ChannelView view = layout.View(x.shape());
  const auto per_channel = [&](const Tensor& values) {
    C2B_CHECK(values.numel() == view.channels, "X has {}, but a parameter is {}",
              Counted(view.channels, "channel"), values);
    return values.read<float>();
  };
  return {.view = view,
          .is_training = is_training,
          .epsilon = epsilon,
          .momentum = momentum,
          .samples = Shape{view.outer, view.inner, has_sums ? num_batches : 1}.numel(),
          .x = x.read<float>(),
          .scale = per_channel(scale),
          .bias = per_channel(bias),
          .mean = per_channel(mean),
          .variance = per_channel(variance),
          .given_sums = has_sums ? per_channel(*sums) : nullptr,
          .given_squares = has_sums ? per_channel(*squares) : nullptr,
          .y = out.Make<float>(0, x.shape()),
          .running_mean = out.Make<float>(1, {view.channels}),
          .running_variance = out.Make<float>(2, {view.channels}),
          .saved_mean = out.Make<float>(3, {view.channels}),
          .saved_inverse_std = out.Make<float>(4, {view.channels})};
}

// Adds to the sums of channels [begin, end), in memory order for either layout.
void SumChannels(const BatchNormPlan& p, int64_t begin, int64_t end, ChannelSums* sums) {
  const auto [outer, channels, inner] = p.view;
  for (int64_t row = 0; row < outer; ++row) {
    for (int64_t channel = begin; channel < end; ++channel) {
      ChannelSums total = sums[channel];
      for (const double value : std::span(p.x + (((row * channels) + channel) * inner), inner)) {
        total.values += value;
        total.squares += value * value;
      }
      sums[channel] = total;
    }
  }
}

void SpatialBnCpu(const BatchNormPlan& p, CPUContext& /*context*/) {
  const int64_t channels = p.view.channels;
  const cpu::Scratch<ChannelSums> sums(p.is_training ? channels : 0);
  if (p.is_training && p.given_sums == nullptr) {
    std::fill_n(sums.data(), channels, ChannelSums{});
    ParallelFor(channels, GrainFor(p.samples),
                [&](int64_t begin, int64_t end) { SumChannels(p, begin, end, sums.data()); });
  }
  const cpu::Scratch<float> factors(channels);
  const cpu::Scratch<float> offsets(channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    if (p.given_sums != nullptr) sums[channel] = {p.given_sums[channel], p.given_squares[channel]};
    const Affine affine =
        p.is_training ? p.FromBatch(channel, sums[channel]) : p.FromEstimates(channel);
    factors[channel] = affine.factor;
    offsets[channel] = affine.offset;
  }
  cpu::ScaleChannels(p.view, p.x, factors.data(), offsets.data(), p.y);
}

const auto batch_norm = Builtins().op(
    "SpatialBN(Tensor X, Tensor scale, Tensor bias, Tensor mean, Tensor var, Tensor? sums, "
    "Tensor? sumsq, bool? is_test=None, float epsilon=1e-5, float momentum=0.9, "
    R"(int num_batches=1, str order="NCHW") -> (Tensor Y, Tensor? running_mean, )"
    "Tensor? running_var, Tensor? saved_mean, Tensor? saved_inv_std)",
    Options()
        .plan<PlanSpatialBn>()
        .kernel<SpatialBnCpu>(kCPU)
        .inplace(0, 0)
        .inplace(3, 1)
        .inplace(4, 2)
        .weights({1, 2, 3, 4}));

}  // namespace
}  // namespace c2bridge
