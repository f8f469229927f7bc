// Regions of interest: boxes, each in one image of a batch.
#pragma once

#include <cmath>
#include <cstdint>

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/indices.h"

namespace c2bridge {

// An upright box is x1, y1, x2 and y2. A rotated one is its centre's x and y, its width and height,
// and its angle in degrees, anticlockwise.
C2B_HOST_DEVICE constexpr int BoxSize(bool is_rotated) { return is_rotated ? 5 : 4; }

inline constexpr float kRadiansPerDegree = 0.017453292519943295F;

// Rounds toward zero, and is defined for every float: it saturates, and takes NaN as the lowest.
C2B_HOST_DEVICE inline int64_t ToWhole(float value) {
  constexpr float kLimit = 0x1p40F;
  const float raised = value > -kLimit ? value : -kLimit;
  return static_cast<int64_t>(raised < kLimit ? raised : kLimit);
}

// A matrix with a box in each row, after the index of its image. Without that column, every box is
// in the first image.
class Regions {
 public:
  static constexpr const char* kNoSuchImage = "a region is in image {}, but the batch has {}";

  Regions(const Tensor& rois, bool is_rotated, int64_t images)
      : values_(rois.read<float>()), images_(images), box_size_(BoxSize(is_rotated)) {
    if (rois.numel() == 0) return;  // Nets give "no detections" any shape.
    C2B_CHECK(rois.dim() == 2 && (rois.size(1) == box_size_ || rois.size(1) == box_size_ + 1),
              "the regions must be a matrix of {} or {} columns, not {}", box_size_, box_size_ + 1,
              rois);
    size_ = rois.size(0);
    has_images_ = rois.size(1) > box_size_;
  }

  C2B_HOST_DEVICE int64_t size() const { return size_; }
  C2B_HOST_DEVICE int64_t images() const { return images_; }
  C2B_HOST_DEVICE const float* box(int64_t i) const { return row(i) + (has_images_ ? 1 : 0); }
  C2B_HOST_DEVICE int64_t image(int64_t i) const { return has_images_ ? ToWhole(*row(i)) : 0; }

  // On the CPU.
  void CheckImages() const {
    for (int64_t i = 0; i < size_; ++i)
      C2B_CHECK(IndexRange{images_}.Contains(image(i)), kNoSuchImage, image(i), images_);
  }
  // On a device, with a flag for kNoSuchImage. The kernel must skip a region that fails.
  C2B_HOST_DEVICE bool CheckImage(int64_t i, const FaultFlag& flag) const {
    return IndexRange{images_}.Check(image(i), flag);
  }

 private:
  C2B_HOST_DEVICE const float* row(int64_t i) const {
    return values_ + (i * (box_size_ + (has_images_ ? 1 : 0)));
  }

  const float* values_;
  int64_t size_ = 0, images_;
  int box_size_;
  bool has_images_ = false;
};

// How a region is scaled to a feature map, and cut into bins.
struct Binning {
  static constexpr std::string_view kArguments =
      "float spatial_scale=1.0, int pooled_h=1, int pooled_w=1";
  static Binning Bind(float spatial_scale, int64_t rows, int64_t columns) {
    C2B_CHECK(spatial_scale > 0, "spatial_scale must be positive, not {}", spatial_scale);
    C2B_CHECK(rows > 0 && columns > 0, "a region needs at least one bin, not {} by {}", rows,
              columns);
    return {spatial_scale, rows, columns, Shape{rows, columns}.numel()};
  }

  float spatial_scale;
  int64_t rows, columns, count;
};

}  // namespace c2bridge
