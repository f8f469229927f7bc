#include "c2bridge/operators/detection/suppression.h"

#include <algorithm>
#include <array>

#include "c2bridge/operators/detection/regions.h"

namespace c2bridge {
namespace {

constexpr auto kIsBetter = [](const Candidate& a, const Candidate& b) { return a.score > b.score; };

struct Corners {
  static Corners Of(const float* box) { return {box[0], box[1], box[2], box[3]}; }

  float x1, y1, x2, y2;
};

// By value and without branches, so that loops over it vectorise.
inline float UprightOverlap(Corners a, Corners b, float extra) {
  const auto shared = [extra](float a_low, float a_high, float b_low, float b_high) {
    const float length =
        (a_high < b_high ? a_high : b_high) - (a_low > b_low ? a_low : b_low) + extra;
    return (length + std::abs(length)) / 2;
  };
  const auto area = [extra](Corners c) { return (c.x2 - c.x1 + extra) * (c.y2 - c.y1 + extra); };
  const float both = shared(a.x1, a.x2, b.x1, b.x2) * shared(a.y1, a.y2, b.y1, b.y2);
  return both / (area(a) + area(b) - both);
}

class Polygon {
 public:
  using Point = std::array<double, 2>;

  void Add(const Point& point) { points_[size_++] = point; }

  // The part where `sign * point[axis] <= limit`.
  Polygon Cut(int axis, double sign, double limit) const {
    Polygon rest;
    for (int i = 0; i < size_; ++i) {
      const Point& from = points_[i];
      const Point& to = after(i);
      const double from_beyond = (sign * from[axis]) - limit;
      const double to_beyond = (sign * to[axis]) - limit;
      if (from_beyond <= 0) rest.Add(from);
      if ((from_beyond <= 0) != (to_beyond <= 0)) {
        const double part = from_beyond / (from_beyond - to_beyond);
        rest.Add({from[0] + (part * (to[0] - from[0])), from[1] + (part * (to[1] - from[1]))});
      }
    }
    return rest;
  }

  double Area() const {
    double twice = 0;
    for (int i = 0; i < size_; ++i)
      twice += (points_[i][0] * after(i)[1]) - (points_[i][1] * after(i)[0]);
    return std::abs(twice) / 2;
  }

 private:
  const Point& after(int i) const { return points_[i + 1 == size_ ? 0 : i + 1]; }

  // Whatever the values, a cut adds at most half as many points again. Four cuts take 4 to 19.
  std::array<Point, 19> points_;
  int size_ = 0;
};

// Cuts `b` along the sides of `a`, in the frame where `a` is upright and centred.
double RotatedIntersection(const float* a, const float* b) {
  const double dx = b[0] - a[0];
  const double dy = b[1] - a[1];
  const auto diagonal = [](const float* box) {
    return std::sqrt((box[2] * box[2]) + (box[3] * box[3]));
  };
  const double reach = (diagonal(a) + diagonal(b)) / 2;
  if ((dx * dx) + (dy * dy) > reach * reach) return 0;

  const auto turned = [](float degrees) {
    const double radians = double{degrees} * kRadiansPerDegree;
    return [cosine = std::cos(radians), sine = std::sin(radians)](double x, double y) {
      return Polygon::Point{(x * cosine) + (y * sine), (y * cosine) - (x * sine)};
    };
  };
  const Polygon::Point centre = turned(-a[4])(dx, dy);
  const auto to_frame = turned(b[4] - a[4]);
  Polygon polygon;
  for (const auto& [x, y] : {Polygon::Point{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}}) {
    const Polygon::Point corner = to_frame(x * b[2], y * b[3]);
    polygon.Add({centre[0] + corner[0], centre[1] + corner[1]});
  }
  const double half_width = std::abs(a[2]) / 2;
  const double half_height = std::abs(a[3]) / 2;
  return polygon.Cut(0, 1, half_width)
      .Cut(0, -1, half_width)
      .Cut(1, 1, half_height)
      .Cut(1, -1, half_height)
      .Area();
}

float RotatedOverlap(const float* a, const float* b) {
  const auto both = static_cast<float>(RotatedIntersection(a, b));
  return both / ((a[2] * a[3]) + (b[2] * b[3]) - both);
}

}  // namespace

// Quantised nets give many equal scores. These two algorithms leave them in Caffe2's order.
void SortBest(std::span<Candidate> candidates, int64_t count) {
  // NOLINTBEGIN(modernize-use-ranges)
  if (count < std::ssize(candidates)) {
    std::partial_sort(candidates.begin(), candidates.begin() + count, candidates.end(), kIsBetter);
  } else {
    std::sort(candidates.begin(), candidates.end(), kIsBetter);
  }
  // NOLINTEND(modernize-use-ranges)
}

float Overlap::operator()(const float* a, const float* b) const {
  return is_rotated ? RotatedOverlap(a, b) : UprightOverlap(Corners::Of(a), Corners::Of(b), extra);
}

bool Survivors::Admit(const float* box) {
  if (overlap_.is_rotated ? SuppressesRotated(box) : SuppressesUpright(box)) return false;
  for (int i = 0; i < BoxSize(overlap_.is_rotated); ++i) column(i)[size_] = box[i];
  ++size_;
  return true;
}

// Here and below, an undefined overlap suppresses too: that of two boxes without area.
bool Survivors::SuppressesUpright(const float* box) const {
  constexpr int64_t kBetweenExits = 32;
  const Corners offered = Corners::Of(box);
  const float *x1 = column(0), *y1 = column(1), *x2 = column(2), *y2 = column(3);
  for (int64_t begin = 0; begin < size_; begin += kBetweenExits) {
    const int64_t end = std::min(begin + kBetweenExits, size_);
    int apart = 0;
    for (int64_t i = begin; i < end; ++i)
      apart += UprightOverlap({x1[i], y1[i], x2[i], y2[i]}, offered, overlap_.extra) <= threshold_;
    if (apart < end - begin) return true;
  }
  return false;
}

bool Survivors::SuppressesRotated(const float* box) const {
  for (int64_t i = 0; i < size_; ++i) {
    const std::array survivor{column(0)[i], column(1)[i], column(2)[i], column(3)[i], column(4)[i]};
    const bool is_apart = RotatedOverlap(survivor.data(), box) <= threshold_;
    if (!is_apart) return true;
  }
  return false;
}

int64_t SoftSuppression::Apply(std::span<Candidate> candidates, const float* boxes,
                               int64_t pitch) const {
  auto end = candidates.end();
  for (auto best = candidates.begin(); best != end; ++best) {
    std::iter_swap(best, std::min_element(best, end, kIsBetter));
    auto kept = best + 1;
    for (Candidate other : std::span(best + 1, end)) {
      const float shared = overlap(boxes + (best->index * pitch), boxes + (other.index * pitch));
      if (is_gaussian && shared != 0) other.score *= std::exp(-shared * shared / sigma);
      if (!is_gaussian && shared > threshold) other.score *= 1 - shared;
      if (other.score >= min_score) *kept++ = other;
    }
    end = kept;
  }
  return end - candidates.begin();
}

}  // namespace c2bridge
