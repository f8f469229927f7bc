#include "c2bridge/operators/nn/patches.h"

#include <algorithm>
#include <cstring>

#include "c2bridge/core/parallel.h"

namespace c2bridge {
namespace {

// The i in [0, count) for which `start + i * step` lies in [0, extent).
struct Inside {
  Inside(int64_t start, int64_t step, int64_t count, int64_t extent)
      : begin(start >= 0 ? 0 : (step - 1 - start) / step),
        end(start + ((count - 1) * step) < extent ? count : (extent - start + step - 1) / step) {}

  int64_t begin, end;
};

// One channel of an image or, with channels last, a whole image.
struct Plane {
  explicit Plane(const Patches& p)
      : rows(p.rows),
        columns(p.columns),
        channels_last(p.channels_last),
        count(channels_last ? p.images : p.images * p.channels),
        depth(channels_last ? p.channels : 1),
        size(rows.input * columns.input * depth),
        unfolded_size(rows.kernel * columns.kernel * rows.output * columns.output * depth) {}

  // Calls `visit(in the patches, in the image, length, step in the image)` for each run of values
  // that are not padding, in the order of the patches.
  template <class Visitor>
  void ForEachRun(const Visitor& visit) const {
    channels_last ? ForEachRunByPatch(visit) : ForEachRunByTap(visit);
  }

  template <class Visitor>
  void ForEachRunByTap(const Visitor& visit) const {
    for (int64_t tap = 0; tap < rows.kernel * columns.kernel; ++tap) {
      const int64_t top = (tap / columns.kernel * rows.dilation) - rows.head;
      const int64_t left = (tap % columns.kernel * columns.dilation) - columns.head;
      const Inside ys(top, rows.stride, rows.output, rows.input);
      const Inside xs(left, columns.stride, columns.output, columns.input);
      for (int64_t y = ys.begin; y < ys.end && xs.begin < xs.end; ++y) {
        visit((((tap * rows.output) + y) * columns.output) + xs.begin,
              ((top + (y * rows.stride)) * columns.input) + left + (xs.begin * columns.stride),
              xs.end - xs.begin, columns.stride);
      }
    }
  }

  template <class Visitor>
  void ForEachRunByPatch(const Visitor& visit) const {
    for (int64_t row = 0, patch = 0; row < rows.output; ++row) {
      const int64_t top = (row * rows.stride) - rows.head;
      const Inside ys(top, rows.dilation, rows.kernel, rows.input);
      for (int64_t column = 0; column < columns.output; ++column, ++patch) {
        const int64_t left = (column * columns.stride) - columns.head;
        const Inside xs(left, columns.dilation, columns.kernel, columns.input);
        const int64_t adjacent = columns.dilation == 1 ? xs.end - xs.begin : 1;
        for (int64_t y = ys.begin; y < ys.end; ++y) {
          const int64_t row_start = ((top + (y * rows.dilation)) * columns.input) + left;
          for (int64_t x = xs.begin; x < xs.end; x += adjacent) {
            visit(((((patch * rows.kernel) + y) * columns.kernel) + x) * depth,
                  (row_start + (x * columns.dilation)) * depth, adjacent * depth, 1);
          }
        }
      }
    }
  }

  WindowAxis rows, columns;
  bool channels_last;
  int64_t count, depth, size, unfolded_size;
};

// Most runs are so short that starting a vector loop or a call would cost more than they do.
inline void CopyRun(const float* from, int64_t step, int64_t length, float* to) {
  constexpr int64_t kQuad = 4;
  const auto copy_quad = [=](int64_t at) {
    std::memcpy(to + at, from + at, kQuad * sizeof(float));
  };
  if (step != 1 || length < kQuad) {
    for (int64_t i = 0; i < length; ++i) to[i] = from[i * step];
  } else if (length <= 2 * kQuad) {
    copy_quad(0);
    copy_quad(length - kQuad);
  } else {
    std::copy_n(from, length, to);
  }
}

// Unlike with other windows, `kernel_h` alone overrides `kernel` on its axis.
struct TwoAxes {
  static std::string Arguments(std::string_view name, int64_t usual) {
    return Format("int {0}={1}, int? {0}_h=None, int? {0}_w=None", name, usual);
  }
  static TwoAxes Bind(int64_t both, std::optional<int64_t> height, std::optional<int64_t> width) {
    return {PerAxis::Bind({}, std::nullopt, height.value_or(both), width.value_or(both))};
  }

  PerAxis values;
};

struct PatchArguments {
  static std::string Arguments() {
    return Format(R"({}, {}, {}, int pad=0, str order="NCHW")", TwoAxes::Arguments("kernel", 0),
                  TwoAxes::Arguments("stride", 1), TwoAxes::Arguments("dilation", 1));
  }
  static PatchArguments Bind(const TwoAxes& kernel, const TwoAxes& stride, const TwoAxes& dilation,
                             int64_t pad, const Layout& layout) {
    return {WindowArguments::Bind(kernel.values, stride.values, dilation.values,
                                  Padding::Bind({}, pad, {}, {}, {}, {}), 0, layout)};
  }

  Patches Of(const Shape& image) const {
    C2B_CHECK(image.rank() == 4, "the images need 4 dimensions, not {}", image.rank());
    const Window slid = window.Slide(image);
    return {image[0], image[window.layout.channel_axis(image)], window.layout.channels_last,
            slid.axes[1], slid.axes[2]};
  }
  Shape ShapeOf(const Patches& p) const {
    return window.layout.Compose(p.images,
                                 Shape{p.channels, p.rows.kernel, p.columns.kernel}.numel(),
                                 {p.rows.output, p.columns.output});
  }

  WindowArguments window;
};

struct PatchPlan {
  Patches patches;
  const float* x;
  float* y;
};

PatchPlan PlanIm2Col(const Tensor& x, const PatchArguments& arguments, Outputs out) {
  const Patches patches = arguments.Of(x.shape());
  return {patches, x.read<float>(), out.Make<float>(0, arguments.ShapeOf(patches))};
}

PatchPlan PlanCol2Im(const Tensor& x, const Tensor& like, const PatchArguments& arguments,
                     Outputs out) {
  const Patches patches = arguments.Of(like.shape());
  const Shape expected = arguments.ShapeOf(patches);
  C2B_CHECK(x.numel() == expected.numel(), "the patches of {} have the shape {}, not {}",
            like.shape(), expected, x.shape());
  return {patches, x.read<float>(), out.Make<float>(0, like.shape())};
}

void Im2ColCpu(const PatchPlan& p, CPUContext& /*context*/) { Unfold(p.patches, p.x, p.y); }
void Col2ImCpu(const PatchPlan& p, CPUContext& /*context*/) { Fold(p.patches, p.x, p.y); }

const auto patching =
    Builtins()
        .op(Format("Im2Col(Tensor X, {}) -> Tensor Y", PatchArguments::Arguments()),
            Options().plan<PlanIm2Col>().kernel<Im2ColCpu>(kCPU))
        .op(Format("Col2Im(Tensor X, Tensor like, {}) -> Tensor Y", PatchArguments::Arguments()),
            Options().plan<PlanCol2Im>().kernel<Col2ImCpu>(kCPU));

}  // namespace

void Unfold(const Patches& patches, const float* images, float* unfolded) {
  const Plane plane(patches);
  ParallelFor(plane.count, GrainFor(plane.unfolded_size), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const float* x = images + (index * plane.size);
      float* y = unfolded + (index * plane.unfolded_size);
      int64_t done = 0;
      const auto pad_until = [&](int64_t position) {
        if (position - done == 1) {
          y[done] = 0;  // The usual gap, and too short for a call.
        } else if (position > done) {
          std::fill(y + done, y + position, 0.0F);
        }
      };
      plane.ForEachRun([&](int64_t to, int64_t from, int64_t length, int64_t step) {
        pad_until(to);
        done = to + length;
        CopyRun(x + from, step, length, y + to);
      });
      pad_until(plane.unfolded_size);
    }
  });
}

void Fold(const Patches& patches, const float* unfolded, float* images) {
  const Plane plane(patches);
  ParallelFor(plane.count, GrainFor(plane.unfolded_size), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const float* x = unfolded + (index * plane.unfolded_size);
      float* y = images + (index * plane.size);
      std::fill_n(y, plane.size, 0.0F);
      plane.ForEachRun([=](int64_t from, int64_t to, int64_t length, int64_t step) {
        for (int64_t i = 0; i < length; ++i) y[to + (i * step)] += x[from + i];
      });
    }
  });
}

}  // namespace c2bridge
