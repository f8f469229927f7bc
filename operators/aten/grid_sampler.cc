// ATen's grid_sampler, for images: reads each at the points of its grid, which run from -1 to 1.
#include <algorithm>
#include <array>
#include <cmath>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/aten/functions.h"

namespace c2bridge {
namespace {

enum class Outside : uint8_t { kZeros, kBorder, kReflection };

struct GridSamplerPlan {
  int64_t images, channels, height, width, points;
  bool is_nearest, aligns_corners;
  Outside outside;
  const float *x, *grid;
  float* y;
};

GridSamplerPlan PlanGridSampler(const Tensor& x, const Tensor& grid, int64_t interpolation_mode,
                                int64_t padding_mode, bool align_corners, Outputs out) {
  C2B_CHECK(x.dim() == 4 && grid.dim() == 4 && grid.size(0) == x.size(0) && grid.size(3) == 2,
            "input must be [N,C,H,W], and grid [N,rows,columns,2]");
  C2B_CHECK(x.size(2) > 0 && x.size(3) > 0, "the images have no pixels");
  C2B_CHECK(interpolation_mode == 0 || interpolation_mode == 1,
            "interpolation_mode must be 0 (bilinear) or 1 (nearest), not {}", interpolation_mode);
  C2B_CHECK(padding_mode >= 0 && padding_mode <= 2,
            "padding_mode must be 0 (zeros), 1 (border) or 2 (reflection), not {}", padding_mode);
  return {.images = x.size(0),
          .channels = x.size(1),
          .height = x.size(2),
          .width = x.size(3),
          .points = grid.size(1) * grid.size(2),
          .is_nearest = interpolation_mode == 1,
          .aligns_corners = align_corners,
          .outside = static_cast<Outside>(padding_mode),
          .x = x.read<float>(),
          .grid = grid.read<float>(),
          .y = out.Make<float>(0, {x.size(0), x.size(1), grid.size(1), grid.size(2)})};
}

// A pixel along one axis, and its share of a sample. One outside the image has none.
struct Tap {
  int64_t position = 0;
  float weight = 0;
};

std::array<Tap, 2> TapsAt(const GridSamplerPlan& p, float coordinate, int64_t extent) {
  const auto last = static_cast<float>(extent - 1);
  const float start = p.aligns_corners ? 0 : -0.5F;
  const float span = last - (2 * start);
  float from_start = (coordinate + 1) / 2 * span;
  if (p.outside == Outside::kReflection)
    from_start = span == 0 ? 0 : std::abs(std::remainder(from_start, 2 * span));
  float at = start + from_start;
  if (p.outside != Outside::kZeros) at = std::clamp(at, 0.0F, last);
  if (p.is_nearest) at = std::nearbyint(at);

  const auto tap = [&](float position, float weight) {
    const bool is_inside = position >= 0 && position <= last;
    return is_inside ? Tap{std::min(static_cast<int64_t>(position), extent - 1), weight} : Tap{};
  };
  const float before = std::floor(at);
  return {tap(before, 1 - (at - before)), tap(before + 1, at - before)};
}

void Sample(const GridSamplerPlan& p, int64_t index) {
  const auto columns = TapsAt(p, p.grid[2 * index], p.width);
  const auto rows = TapsAt(p, p.grid[(2 * index) + 1], p.height);
  const int64_t first_plane = index / p.points * p.channels;
  for (int64_t plane = first_plane; plane < first_plane + p.channels; ++plane) {
    float sum = 0;
    for (const Tap& row : rows) {
      const float* pixels = p.x + (((plane * p.height) + row.position) * p.width);
      for (const Tap& column : columns) {
        const float weight = row.weight * column.weight;
        if (weight != 0) sum += weight * pixels[column.position];
      }
    }
    p.y[(plane * p.points) + (index % p.points)] = sum;
  }
}

void GridSamplerCpu(const GridSamplerPlan& p, CPUContext& /*context*/) {
  ParallelFor(p.images * p.points, GrainFor(4 * p.channels), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) Sample(p, index);
  });
}

// Nets from before `align_corners` existed had it on.
const auto grid_sampler = c10::RegisterOperators().op(
    InAten("grid_sampler(Tensor input, Tensor grid, int interpolation_mode=0, int padding_mode=0, "
           "bool align_corners=True) -> Tensor"),
    Options().plan<PlanGridSampler>().kernel<GridSamplerCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
