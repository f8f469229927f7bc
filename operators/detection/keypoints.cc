// Keypoints from the heatmaps of Mask R-CNN.
#include <algorithm>
#include <array>
#include <cmath>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/cpu/normalization.h"
#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge {
namespace {

// y is [regions, 4, keypoints]: each keypoint's x, y, score and probability.
struct KeypointPlan {
  int64_t regions, keypoints, side, box_pitch;
  bool has_probability;
  const float *heatmaps, *boxes;
  float* y;
};

KeypointPlan PlanKeypoints(const Tensor& heatmaps, const Tensor& boxes, bool should_output_softmax,
                           Outputs out) {
  C2B_CHECK(heatmaps.dim() == 4 && heatmaps.size(2) == heatmaps.size(3) && heatmaps.size(2) >= 2,
            "heatmaps must be 4-D, square and at least 2 by 2, unlike {}", heatmaps);
  C2B_CHECK(boxes.dim() == 2 && boxes.size(0) == heatmaps.size(0) && boxes.size(1) >= 4,
            "boxes must have {} of at least 4 values, unlike {}", Counted(heatmaps.size(0), "row"),
            boxes);
  return {.regions = heatmaps.size(0),
          .keypoints = heatmaps.size(1),
          .side = heatmaps.size(2),
          .box_pitch = boxes.size(1),
          .has_probability = should_output_softmax,
          .heatmaps = heatmaps.read<float>(),
          .boxes = boxes.read<float>(),
          .y = out.Make<float>(0, {heatmaps.size(0), 4, heatmaps.size(1)})};
}

// The first maximum. Most blocks hold nothing higher, and a test for that vectorises.
int64_t FindPeak(const float* values, int64_t count) {
  constexpr int64_t kBlock = 64;
  int64_t peak = 0;
  float highest = -INFINITY;
  for (int64_t begin = 0; begin < count; begin += kBlock) {
    const int64_t end = std::min(begin + kBlock, count);
    int higher = 0;
    for (int64_t i = begin; i < end; ++i) higher += values[i] > highest;
    for (int64_t i = begin; i < end && higher > 0; ++i) {
      if (values[i] > highest) highest = values[peak = i];
    }
  }
  return peak;
}

struct Summit {
  std::array<float, 2> offset;
  float score;
};

// The top of the quadratic through a pixel and its neighbours, which are mirrored at the edges.
Summit Refine(const float* map, int64_t side, int64_t row, int64_t column) {
  const auto at = [&](int down, int right) {
    const auto step = [&](int64_t from, int by) {
      return from + by < 0 || from + by >= side ? from - by : from + by;
    };
    return map[(step(row, down) * side) + step(column, right)];
  };
  const float slope_x = (at(0, 1) - at(0, -1)) / 2;
  const float slope_y = (at(1, 0) - at(-1, 0)) / 2;
  const float xx = at(0, -1) - (2 * at(0, 0)) + at(0, 1);
  const float yy = at(-1, 0) - (2 * at(0, 0)) + at(1, 0);
  const float xy = (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / 4;
  const float determinant = (xx * yy) - (xy * xy);
  constexpr float kFlat = 1e-4F;
  if (std::abs(determinant) < kFlat) return {{0, 0}, at(0, 0)};

  float dx = ((xy * slope_y) - (yy * slope_x)) / determinant;
  float dy = ((xy * slope_x) - (xx * slope_y)) / determinant;
  constexpr float kFarthest = 1.5F;  // The rim of the neighbours.
  const float excess = std::max({std::abs(dx) / kFarthest, std::abs(dy) / kFarthest, 1.0F});
  dx /= excess;
  dy /= excess;
  const float curve = (xx * dx * dx) + (2 * xy * dx * dy) + (yy * dy * dy);
  return {{dx, dy}, at(0, 0) + (slope_x * dx) + (slope_y * dy) + (curve / 2)};
}

void KeypointsCpu(const KeypointPlan& p, CPUContext& /*context*/) {
  const int64_t pixels = p.side * p.side;
  ParallelFor(p.regions * p.keypoints, GrainFor(pixels), [&](int64_t begin, int64_t end) {
    const cpu::Scratch<float> probabilities(pixels);
    for (int64_t i = begin; i < end; ++i) {
      const float* map = p.heatmaps + (i * pixels);
      const float* box = p.boxes + (i / p.keypoints * p.box_pitch);
      float* y = p.y + (i / p.keypoints * 4 * p.keypoints) + (i % p.keypoints);
      const int64_t peak = FindPeak(map, pixels);
      const std::array pixel{peak % p.side, peak / p.side};
      const Summit summit = Refine(map, p.side, pixel[1], pixel[0]);
      for (int axis = 0; axis < 2; ++axis) {
        const float length = std::max(box[axis + 2] - box[axis], 1.0F);
        const float position = static_cast<float>(pixel[axis]) + 0.5F + summit.offset[axis];
        y[axis * p.keypoints] = box[axis] + (position * length / static_cast<float>(p.side));
      }
      y[2 * p.keypoints] = summit.score;
      if (p.has_probability) cpu::Softmax(1, pixels, map, probabilities.data());
      y[3 * p.keypoints] = p.has_probability ? probabilities[peak] : 0;
    }
  });
}

const auto keypoints = Builtins().op(
    "HeatmapMaxKeypoint(Tensor heatmaps, Tensor boxes, bool should_output_softmax=False) -> "
    "Tensor keypoints",
    Options().plan<PlanKeypoints>().kernel<KeypointsCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
