#include "c2bridge/operators/nn/window.h"

#include <algorithm>

namespace c2bridge {
namespace {

// Far above any real net, and low enough that no product of settings and extents overflows.
constexpr int64_t kMaxSetting = 1 << 14;

Shape Bounded(const Shape& values) {
  C2B_CHECK(
      std::ranges::all_of(values, [](int64_t v) { return v >= -kMaxSetting && v <= kMaxSetting; }),
      "a window's sizes, strides and pads must be within {}, unlike {}", kMaxSetting, values);
  return values;
}

// `given`, or `count` times the lowest value that it may have.
Shape Completed(std::string_view name, Shape given, int count, int64_t lowest) {
  if (given.rank() == 0) {
    while (given.rank() < count) given.push_back(lowest);
  }
  C2B_CHECK(count == 0 || given.rank() == count, "expected {} {}, not {}", count, name, given);
  C2B_CHECK(std::ranges::all_of(given, [&](int64_t value) { return value >= lowest; }),
            "{} must be at least {}, unlike {}", name, lowest, given);
  return given;
}

void FindOutput(PaddingRule rule, int64_t tail, WindowAxis& axis) {
  const int64_t room = axis.input + axis.head + tail - axis.reach();
  if (rule == PaddingRule::kSame) {
    C2B_CHECK(axis.dilation == 1, "legacy_pad=2 does not go with dilation");
    axis.output = (axis.input + axis.stride - 1) / axis.stride;
    axis.head = axis.tail() / 2;
  } else if (rule == PaddingRule::kCaffePooling) {
    // Caffe pads both ends by the head, rounds up, and drops a window that starts in the padding.
    const int64_t span = axis.input + (2 * axis.head) - axis.kernel;
    axis.output = (span > 0 ? (span + axis.stride - 1) / axis.stride : span / axis.stride) + 1;
    if (axis.head > 0 && (axis.output - 1) * axis.stride >= axis.input + axis.head) --axis.output;
    C2B_CHECK(axis.output >= 1, "a kernel of {} is too large for an extent of {}", axis.kernel,
              axis.input);
  } else {
    // Caffe2 rounds toward zero, and so lets one window overhang under this rule.
    C2B_CHECK(room >= 0 || (rule == PaddingRule::kValid && room > -axis.stride),
              "a kernel that spans {} is too large for a padded extent of {}", axis.reach(),
              room + axis.reach());
    axis.output = (room / axis.stride) + 1;
  }
}

// Calls `finish(i, axis)` for each axis i, which has the arguments and the image's extent as input.
template <class Finish>
Window MakeWindow(const WindowArguments& given, const Shape& image, const Finish& finish) {
  const Shape kernels = Completed("kernels", given.kernels, 0, 1);
  C2B_CHECK(kernels.rank() > 0, "the argument kernel is required");
  // `kernel=2` means a square, but serves a sequence too.
  const bool is_square = kernels.rank() == 2 && kernels[0] == kernels[1];
  const int rank = is_square && image.rank() == 3 ? 1 : kernels.rank();
  C2B_CHECK(image.rank() == rank + 2, "a {}-D window needs X with {} dimensions, not {}", rank,
            rank + 2, image.rank());
  const Shape extents = given.layout.Spatial(image);
  Window window{.rank = rank};
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = window.axes[kMaxWindowRank - rank + i];
    axis = {.input = extents[i],
            .kernel = given.kernels[i],
            .stride = given.strides[i],
            .dilation = given.dilations[i],
            .head = given.pads[i]};
    finish(i, axis);
  }
  return window;
}

}  // namespace

Shape Window::Extents(int64_t WindowAxis::* extent) const {
  Shape extents;
  for (int i = kMaxWindowRank - rank; i < kMaxWindowRank; ++i) extents.push_back(axes[i].*extent);
  return extents;
}

std::string PerAxis::Arguments(std::string_view name) {
  return Format("int[] {0}s=[], int? {0}=None, int? {0}_h=None, int? {0}_w=None", name);
}

PerAxis PerAxis::Bind(IntArrayRef list, std::optional<int64_t> both, std::optional<int64_t> height,
                      std::optional<int64_t> width) {
  if (!list.empty()) return {Bounded(list)};
  if (both) return {Bounded({*both, *both})};
  return {height && width ? Bounded({*height, *width}) : Shape()};
}

Padding Padding::Bind(IntArrayRef list, std::optional<int64_t> all, std::optional<int64_t> top,
                      std::optional<int64_t> left, std::optional<int64_t> bottom,
                      std::optional<int64_t> right) {
  if (!list.empty()) return {Bounded(list)};
  if (all) return {Bounded({*all, *all, *all, *all})};
  return {top && left && bottom && right ? Bounded({*top, *left, *bottom, *right}) : Shape()};
}

std::string WindowArguments::Arguments() {
  return Format(R"({}, {}, {}, {}, int legacy_pad=0, str order="NCHW")",
                PerAxis::Arguments("kernel"), PerAxis::Arguments("stride"),
                PerAxis::Arguments("dilation"), Padding::kArguments);
}

WindowArguments WindowArguments::Bind(const PerAxis& kernel, const PerAxis& stride,
                                      const PerAxis& dilation, const Padding& padding,
                                      int64_t legacy_pad, const Layout& layout) {
  const int rank = kernel.values.rank();
  C2B_CHECK(rank <= kMaxWindowRank, "a window has at most {} axes, not {}", kMaxWindowRank, rank);
  C2B_CHECK(legacy_pad >= 0 && legacy_pad <= 3, "legacy_pad must be 0 to 3, not {}", legacy_pad);
  const auto rule = static_cast<PaddingRule>(legacy_pad);
  C2B_CHECK(rule == PaddingRule::kExplicit || rule == PaddingRule::kCaffePooling ||
                std::ranges::count(padding.values, 0) == padding.values.rank(),
            "legacy_pad={} decides the padding, so pads cannot be given", legacy_pad);
  return {.kernels = kernel.values,
          .strides = Completed("strides", stride.values, rank, 1),
          .dilations = Completed("dilations", dilation.values, rank, 1),
          .pads = Completed("pads", padding.values, 2 * rank, 0),
          .rule = rule,
          .layout = layout};
}

Window WindowArguments::Slide(const Shape& image) const {
  return MakeWindow(*this, image, [&](int i, WindowAxis& axis) {
    FindOutput(rule, pads[kernels.rank() + i], axis);
  });
}

Window WindowArguments::SlideBackward(const Shape& image, const Shape& growth) const {
  const Shape adjs = Completed("adjs", growth, kernels.rank(), 0);
  return MakeWindow(*this, image, [&](int i, WindowAxis& axis) {
    C2B_CHECK(adjs[i] < axis.stride, "adj must be below the stride of {}, not {}", axis.stride,
              adjs[i]);
    axis.dilation = 1;  // Caffe2 ignores it here.
    axis.output = axis.input;
    axis.input = ((axis.output - 1) * axis.stride) + axis.kernel + adjs[i] - axis.head -
                 pads[kernels.rank() + i];
    C2B_CHECK(axis.input >= 1, "the pads leave nothing of the output");
  });
}

}  // namespace c2bridge
