#include "c2bridge/operators/nn/pool.h"

#include "c2bridge/operators/cpu/pooling.h"

namespace c2bridge {
namespace {

bool AllAre(const Shape& values, int64_t wanted) {
  return std::ranges::count(values, wanted) == values.rank();
}

template <bool kIsMax>
PoolPlan PlanPool(const Tensor& x, const WindowArguments& arguments, bool global_pooling,
                  bool count_include_pad, Outputs out) {
  const Layout& layout = arguments.layout;
  C2B_CHECK(AllAre(arguments.dilations, 1), "a pool cannot be dilated");
  const Shape spatial = layout.Spatial(x.shape());
  C2B_CHECK(spatial.numel() > 0, "the image has no pixels");

  Window window;
  Shape y_extents;
  if (global_pooling) {
    C2B_CHECK(AllAre(arguments.strides, 1) && AllAre(arguments.pads, 0),
              "global_pooling does not go with strides or pads");
    window = {.rank = 1};
    window.axes.back() = {.input = spatial.numel(), .kernel = spatial.numel()};
    while (y_extents.rank() < spatial.rank()) y_extents.push_back(1);
  } else {
    window = arguments.Slide(x.shape());
    y_extents = window.Extents(&WindowAxis::output);
    for (int i = 0; i < arguments.pads.rank(); ++i) {
      C2B_CHECK(arguments.pads[i] < arguments.kernels[i % arguments.kernels.rank()],
                "pads {} must be smaller than the kernel, {}", arguments.pads, arguments.kernels);
    }
  }
  const int64_t channels = x.size(layout.channel_axis(x.shape()));
  return {.is_max = kIsMax,
          .counts_padding = count_include_pad,
          .planes = layout.channels_last ? x.size(0) : x.size(0) * channels,
          .depth = layout.channels_last ? channels : 1,
          .window = window,
          .x = x.read<float>(),
          .y = out.Make<float>(0, layout.Compose(x.size(0), channels, y_extents))};
}

PoolPlan PlanMaxPool(const Tensor& x, const WindowArguments& arguments, bool global_pooling,
                     Outputs out) {
  return PlanPool<true>(x, arguments, global_pooling, false, out);
}

void PoolCpu(const PoolPlan& p, CPUContext& /*context*/) { cpu::Pool(p); }

std::string Schema(std::string_view name, std::string_view more = "") {
  return Format("{}(Tensor X, {}, bool global_pooling=False{}) -> Tensor Y", name,
                WindowArguments::Arguments(), more);
}

const auto pools = Builtins()
                       .op(Schema("MaxPool"), Options().plan<PlanMaxPool>().kernel<PoolCpu>(kCPU))
                       .op(Schema("AveragePool", ", bool count_include_pad=False"),
                           Options().plan<PlanPool<false>>().kernel<PoolCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
