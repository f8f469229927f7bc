// Kernels over neighbouring pixels or channels, one element of the result at a time.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "c2bridge/cuda/queued_backend.h"
#include "c2bridge/operators/nn/bilinear.h"
#include "c2bridge/operators/nn/lrn.h"
#include "c2bridge/operators/nn/pool.h"
#include "c2bridge/operators/nn/resample.h"

namespace c2bridge {

struct PoolElement {
  PoolPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const WindowAxis& z_axis = p.window.axes[0];
    const WindowAxis& y_axis = p.window.axes[1];
    const WindowAxis& x_axis = p.window.axes[2];
    int64_t plane = i;
    const int64_t channel = TakeDigit(plane, p.depth);
    const Span xs(x_axis, TakeDigit(plane, x_axis.output));
    const Span ys(y_axis, TakeDigit(plane, y_axis.output));
    const Span zs(z_axis, TakeDigit(plane, z_axis.output));

    float result = p.is_max ? -FLT_MAX : 0;
    for (int64_t z = zs.begin; z < zs.end; ++z) {
      for (int64_t y = ys.begin; y < ys.end; ++y) {
        const float* row =
            p.x + (((((plane * z_axis.input) + z) * y_axis.input) + y) * x_axis.input * p.depth) +
            channel;
        for (int64_t x = xs.begin; x < xs.end; ++x) {
          result = p.is_max ? fmaxf(result, row[x * p.depth]) : result + row[x * p.depth];
        }
      }
    }
    const int64_t count =
        p.counts_padding ? p.window.Volume(&WindowAxis::kernel) : zs.size() * ys.size() * xs.size();
    p.y[i] = p.is_max ? result : result / static_cast<float>(std::max<int64_t>(count, 1));
  }
};

template <class Backend>
void RunPool(const PoolPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.planes * p.window.Volume(&WindowAxis::output) * p.depth, PoolElement{p},
                   context);
}

struct ResampleElement {
  ResamplePlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    int64_t plane = i;
    const int64_t channel = TakeDigit(plane, p.depth);
    const int64_t column = p.columns.Source(TakeDigit(plane, p.columns.output));
    const int64_t row = p.rows.Source(TakeDigit(plane, p.rows.output));
    plane = p.SourceFrame(plane);
    p.y[i] = row == AxisMap::kOutside || column == AxisMap::kOutside
                 ? p.fill
                 : p.x[(((((plane * p.rows.input) + row) * p.columns.input) + column) * p.depth) +
                       channel];
  }
};

template <class Backend>
void RunResample(const ResamplePlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.planes * p.frames.output * p.rows.output * p.columns.output * p.depth,
                   ResampleElement{p}, context);
}

struct BilinearElement {
  BilinearPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    int64_t plane = i;
    const Blend across = p.columns.Source(TakeDigit(plane, p.columns.output));
    const Blend down = p.rows.Source(TakeDigit(plane, p.rows.output));
    const float* above = p.x + (((plane * p.rows.input) + down.low) * p.columns.input);
    const float* below = p.x + (((plane * p.rows.input) + down.high) * p.columns.input);
    p.y[i] = down.Of(across.Of(above[across.low], above[across.high]),
                     across.Of(below[across.low], below[across.high]));
  }
};

template <class Backend>
void RunBilinear(const BilinearPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.planes * p.rows.output * p.columns.output, BilinearElement{p}, context);
}

struct LrnElement {
  LrnPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t channel = i / p.view.inner % p.view.channels;
    float squares = 0;
    for (int64_t step = -std::min(p.before, channel);
         step <= std::min(p.after, p.view.channels - 1 - channel); ++step) {
      const float neighbour = p.x[i + (step * p.view.inner)];
      squares += neighbour * neighbour;
    }
    const float scale = p.bias + (p.weight * squares);
    if (p.scale != nullptr) p.scale[i] = scale;
    p.y[i] = p.x[i] * powf(scale, -p.beta);
  }
};

template <class Backend>
void RunLrn(const LrnPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.view.count(), LrnElement{p}, context);
}

template <class Backend>
Builtins RegisterImageKernels() {
  constexpr DeviceType kDevice = Backend::kDevice;
  return Builtins()
      .template kernel<RunPool<Backend>>(
          kDevice, {"MaxPool", "MaxPool1D", "MaxPool2D", "MaxPool3D", "AveragePool",
                    "AveragePool1D", "AveragePool2D", "AveragePool3D"})
      .template kernel<RunResample<Backend>>(
          kDevice, {"PadImage", "ResizeNearest", "ResizeNearest3D", "UpsampleNearest"})
      .template kernel<RunBilinear<Backend>>(kDevice, {"UpsampleBilinear"})
      .template kernel<RunLrn<Backend>>(kDevice, {"LRN"});
}

}  // namespace c2bridge
