// A convolution with other filters at each position.
#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/common/walk.h"
#include "c2bridge/operators/cpu/gemm.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/nn/window.h"

namespace c2bridge {
namespace {

struct LocalPlan {
  int64_t images, groups;
  int64_t channels, filters;  // In each group.
  bool channels_last;
  Window window;
  const float *x, *w;
  const float* bias;  // May be null.
  float* y;
};

LocalPlan PlanLocallyConnected(const Tensor& x, const Tensor& w, const Tensor* bias,
                               const WindowArguments& arguments, int64_t group, Outputs out) {
  const Layout& layout = arguments.layout;
  const Window window = arguments.Slide(x.shape());
  const Shape positions = window.Extents(&WindowAxis::output);
  const int64_t channels = x.size(layout.channel_axis(x.shape()));
  C2B_CHECK(w.dim() == x.dim() + window.rank, "the filter needs {} dimensions, not {}",
            x.dim() + window.rank, w.dim());
  const int64_t filters = w.size(window.rank);
  C2B_CHECK(group >= 1 && channels % group == 0 && filters % group == 0,
            "{} and {} cannot form {} groups", Counted(channels, "channel"),
            Counted(filters, "filter"), group);
  const Shape expected = Shape(positions).Extend(
      layout.Compose(filters, channels / group, window.Extents(&WindowAxis::kernel)));
  C2B_CHECK(w.shape() == expected, "the filter must have the shape {}, not {}", expected,
            w.shape());
  C2B_CHECK(bias == nullptr || bias->shape() == positions.Append(filters),
            "the bias must have the shape {}", positions.Append(filters));
  return {.images = x.size(0),
          .groups = group,
          .channels = channels / group,
          .filters = filters / group,
          .channels_last = layout.channels_last,
          .window = window,
          .x = x.read<float>(),
          .w = w.read<float>(),
          .bias = bias != nullptr ? bias->read<float>() : nullptr,
          .y = out.Make<float>(0, layout.Compose(x.size(0), filters, positions))};
}

constexpr int64_t kPadding = -1;

// Writes the pixel that each tap of the kernel reads for one position of the result.
void FindPixels(const Window& window, int64_t position, int64_t* pixels) {
  const auto& [depth, height, width] = window.axes;
  const int64_t left = (TakeDigit(position, width.output) * width.stride) - width.head;
  const int64_t top = (TakeDigit(position, height.output) * height.stride) - height.head;
  const int64_t front = (position * depth.stride) - depth.head;
  for (int64_t z = front; z < front + depth.reach(); z += depth.dilation) {
    for (int64_t y = top; y < top + height.reach(); y += height.dilation) {
      for (int64_t x = left; x < left + width.reach(); x += width.dilation) {
        const bool is_inside =
            std::min({x, y, z}) >= 0 && z < depth.input && y < height.input && x < width.input;
        *pixels++ = is_inside ? (((z * height.input) + y) * width.input) + x : kPadding;
      }
    }
  }
}

// Writes what a group sees of each image, in the order of a filter's values.
void GatherPatches(const LocalPlan& p, int64_t group, std::span<const int64_t> pixels, float* to) {
  const int64_t volume = p.window.Volume(&WindowAxis::input);
  const int64_t depth = p.groups * p.channels;
  for (int64_t image = 0; image < p.images; ++image) {
    const float* x = p.x + (image * volume * depth);
    if (p.channels_last) {
      for (const int64_t pixel : pixels) {
        to = pixel == kPadding
                 ? std::fill_n(to, p.channels, 0.0F)
                 : std::copy_n(x + (pixel * depth) + (group * p.channels), p.channels, to);
      }
      continue;
    }
    for (int64_t channel = group * p.channels; channel < (group + 1) * p.channels; ++channel) {
      for (const int64_t pixel : pixels)
        *to++ = pixel == kPadding ? 0 : x[(channel * volume) + pixel];
    }
  }
}

void ConnectPositions(const LocalPlan& p, int64_t begin, int64_t end) {
  const int64_t positions = p.window.Volume(&WindowAxis::output);
  const int64_t taps = p.channels == 0 ? 0 : p.window.Volume(&WindowAxis::kernel);
  const int64_t length = taps * p.channels;
  const int64_t all_filters = p.groups * p.filters;
  const int64_t filter_step = p.channels_last ? 1 : positions;
  const int64_t position_step = p.channels_last ? all_filters : 1;
  const cpu::Scratch<int64_t> pixels(taps);
  const cpu::Scratch<float> patches(Shape{p.images, length}.numel());
  const cpu::Scratch<float> sums(p.images * p.filters);
  for (int64_t position = begin; position < end; ++position) {
    if (taps > 0) FindPixels(p.window, position, pixels.data());
    for (int64_t group = 0; group < p.groups; ++group) {
      const int64_t first = (position * all_filters) + (group * p.filters);
      GatherPatches(p, group, std::span(pixels.data(), taps), patches.data());
      cpu::Gemm({.m = p.images,
                 .n = p.filters,
                 .k = length,
                 .a_is_transposed = false,
                 .b_is_transposed = true,
                 .a = patches.data(),
                 .b = p.w + (first * length),
                 .bias = p.bias != nullptr ? p.bias + first : nullptr,
                 .c = sums.data()});
      float* y = p.y + (position * position_step) + (group * p.filters * filter_step);
      for (int64_t image = 0; image < p.images; ++image) {
        for (int64_t i = 0; i < p.filters; ++i)
          y[(image * all_filters * positions) + (i * filter_step)] = sums[(image * p.filters) + i];
      }
    }
  }
}

void LocallyConnectedCpu(const LocalPlan& p, CPUContext& /*context*/) {
  const int64_t weights = p.groups * p.filters * p.channels * p.window.Volume(&WindowAxis::kernel);
  ParallelFor(p.window.Volume(&WindowAxis::output), GrainFor(weights) / p.images,
              [&](int64_t begin, int64_t end) { ConnectPositions(p, begin, end); });
}

Builtins Register(std::string_view name) {
  return Builtins().op(
      Format("{}(Tensor X, Tensor filter, Tensor? bias, {}, int group=1) -> Tensor Y", name,
             WindowArguments::Arguments()),
      Options().plan<PlanLocallyConnected>().kernel<LocallyConnectedCpu>(kCPU).weights({1, 2}));
}

const std::array locally_connected{Register("LC"), Register("LC1D"), Register("LC2D"),
                                   Register("LC3D")};

}  // namespace
}  // namespace c2bridge
