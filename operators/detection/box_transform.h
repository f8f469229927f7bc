// Moving and resizing boxes by the deltas that a net predicts.
#pragma once

#include <array>
#include <cmath>

#include "c2bridge/operators/detection/regions.h"

namespace c2bridge {

// Upright or rotated; see BoxSize().
using Box = std::array<float, 5>;

struct BoxCoder {
  static constexpr float kMaxLogGrowth = 4.1351666F;  // From 16 pixels to 1000.
  static constexpr std::string_view kArguments =
      "bool angle_bound_on=True, int angle_bound_lo=-90, int angle_bound_hi=90, "
      "float clip_angle_thresh=1.0, bool legacy_plus_one=True";
  static BoxCoder Bind(bool bounds_angle, int64_t lowest_angle, int64_t highest_angle,
                       float clip_angle, bool legacy_plus_one);
  // This coder, for one kind of box.
  BoxCoder For(bool rotated) const;

  // `box` moved by `delta`, and clipped to an image.
  C2B_HOST_DEVICE Box Decode(const Box& box, const Box& delta, float height, float width) const {
    Box result{};
    if (is_rotated) result[4] = Bounded(box[4] + (delta[4] / kRadiansPerDegree));
    for (int axis = 0; axis < 2; ++axis) {
      const float old_size = Size(box, axis);
      const float centre = (delta[axis] * old_size) + Centre(box, axis);
      const float size =
          expf(delta[axis + 2] > kMaxLogGrowth ? kMaxLogGrowth : delta[axis + 2]) * old_size;
      const float limit = (axis == 0 ? width : height) - extra;
      if (!is_rotated) {
        result[axis] = Clipped(centre - (size / 2), limit);
        result[axis + 2] = Clipped(centre + (size / 2) - extra, limit);
      } else if (fabsf(result[4]) <= clip_angle) {
        const float low = Clipped(centre - ((size - extra) / 2), limit);
        const float high = Clipped(centre + ((size - extra) / 2), limit);
        result[axis] = (low + high) / 2;
        result[axis + 2] = high - low + extra;
      } else {
        result[axis] = centre;
        result[axis + 2] = size;
      }
    }
    return result;
  }

  // Along x, axis 0, or y, axis 1.
  C2B_HOST_DEVICE float Size(const Box& box, int axis) const {
    return is_rotated ? box[axis + 2] : box[axis + 2] - box[axis] + extra;
  }
  C2B_HOST_DEVICE float Centre(const Box& box, int axis) const {
    return is_rotated ? box[axis] : box[axis] + (Size(box, axis) / 2);
  }

  C2B_HOST_DEVICE float Bounded(float angle) const {
    if (!bounds_angle) return angle;
    if (angle < lowest_angle) return angle + (highest_angle - lowest_angle);
    return angle > highest_angle ? angle - (highest_angle - lowest_angle) : angle;
  }
  C2B_HOST_DEVICE static float Clipped(float position, float limit) {
    const float below = position > limit ? limit : position;
    return below < 0 ? 0 : below;
  }

  bool is_rotated, bounds_angle;
  float lowest_angle, highest_angle;
  float clip_angle;  // A box that is turned further than this is not clipped.
  float extra;       // 1 if a box includes the pixel at its far corner, and otherwise 0.
};

struct BoxTransformPlan {
  // A region in the pixels of the original image.
  struct Source {
    Box box;
    float height, width;  // Of that image.
    float rescale;        // For the results.
  };

  C2B_HOST_DEVICE Source SourceOf(int64_t region) const {
    const float* info = image_info + (3 * regions.image(region));
    const float scale = info[2];
    Box box{};
    for (int i = 0; i < 4; ++i) box[i] = regions.box(region)[i] / scale;
    if (coder.is_rotated) box[4] = regions.box(region)[4];
    return {box, truncf((info[0] / scale) + 0.5F), truncf((info[1] / scale) + 0.5F),
            applies_scale ? scale : 1};
  }

  // Writes the boxes of one region, for classes [first, last).
  C2B_HOST_DEVICE void Transform(int64_t region, int64_t first, int64_t last) const {
    const Source from = SourceOf(region);
    for (int64_t label = first; label < last; ++label) {
      const int64_t at = ((region * classes) + label) * BoxSize(coder.is_rotated);
      Box delta{};
      for (int i = 0; i < 4; ++i) delta[i] = deltas[at + i] / weights[i];
      if (coder.is_rotated) delta[4] = deltas[at + 4];
      const Box result = coder.Decode(from.box, delta, from.height, from.width);
      for (int i = 0; i < 4; ++i) y[at + i] = result[i] * from.rescale;
      if (coder.is_rotated) y[at + 4] = result[4];
    }
  }

  BoxCoder coder;
  Regions regions;
  int64_t classes;
  std::array<float, 4> weights;
  bool applies_scale;
  const float *deltas, *image_info;
  float* y;
  float* counts;  // Of the regions in each image. May be null.
};

}  // namespace c2bridge
