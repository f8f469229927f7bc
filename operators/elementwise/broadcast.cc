#include "c2bridge/operators/elementwise/broadcast.h"

#include <algorithm>

namespace c2bridge {
namespace {

// With leading 1s up to `rank`.
Shape Widened(const Shape& shape, int rank) {
  Shape wide;
  for (int axis = shape.rank(); axis < rank; ++axis) wide.push_back(1);
  return wide.Extend(shape);
}

// B's shape, with the trailing 1s that put it at the rule's axis of A.
Shape AlignLegacy(const Shape& a, const Shape& b, int64_t axis) {
  if (b.numel() == 1) return {};
  if (axis == -1) axis = a.rank() - b.rank();
  C2B_CHECK(axis >= 0 && axis <= a.rank() - b.rank(),
            "B's shape {} does not fit in A's, {}, at axis {}", b, a, axis);
  // Only the 1s at either end of B stretch.
  int first = 0;
  int last = b.rank();
  while (b[first] == 1) ++first;
  while (b[last - 1] == 1) --last;
  const int start = static_cast<int>(axis);
  C2B_CHECK(b.Sub(first, last) == a.Sub(start + first, start + last),
            "B's shape {} does not match A's, {}, from axis {} on", b, a, axis);
  Shape aligned = b;
  while (start + aligned.rank() < a.rank()) aligned.push_back(1);
  return aligned;
}

BinaryPlan PlanWalk(const Tensor& a, const Tensor& b, const Walk<2>& walk, ScalarType type,
                    const Shape& result, Outputs out) {
  C2B_CHECK(a.scalar_type() == b.scalar_type(), "the operands must have one type, not {} and {}",
            a.scalar_type(), b.scalar_type());
  return {.type = a.scalar_type(),
          .walk = walk,
          .a = a.read_raw(),
          .b = b.read_raw(),
          .b_count = b.numel(),
          .y = out.Make(0, type, result)};
}

}  // namespace

BroadcastRule BroadcastRule::Bind(bool broadcast, int64_t axis, std::string_view axis_str,
                                  std::string_view order) {
  if (!broadcast || axis_str.empty()) return {broadcast, axis};
  C2B_CHECK(axis == -1, "axis and axis_str cannot both be given");
  const size_t position = order.find(axis_str);
  C2B_CHECK(axis_str.size() == 1 && position != std::string_view::npos,
            "axis_str must be one letter of the order {}, not {}", Quoted(order), Quoted(axis_str));
  return {broadcast, static_cast<int64_t>(position)};
}

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  const int rank = std::max(a.rank(), b.rank());
  Shape result = Widened(a, rank);
  const Shape other = Widened(b, rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    C2B_CHECK(other[axis] == 1 || other[axis] == result[axis],
              "the shapes {} and {} do not broadcast", a, b);
  }
  return result;
}

Walk<2> BroadcastWalk(const Shape& a, const Shape& b, const Shape& result) {
  Walk<2> walk;
  if (const int64_t count = result.numel(); count == 0 || a == b) {
    walk.AddAxis(count, {1, 1});
    return walk;
  }
  const auto strides_of = [&](const Shape& shape) {
    const Shape wide = Widened(shape, result.rank());
    Shape strides = StridesOf(wide);
    for (int axis = 0; axis < wide.rank(); ++axis) strides[axis] *= wide[axis] == 1 ? 0 : 1;
    return strides;
  };
  const Shape a_strides = strides_of(a);
  const Shape b_strides = strides_of(b);
  for (int axis = 0; axis < result.rank(); ++axis) {
    walk.AddAxis(result[axis], {a_strides[axis], b_strides[axis]});
  }
  return walk;
}

std::string BinarySchema(std::string_view name) {
  return Format("{}(Tensor A, Tensor B, {}) -> Tensor C", name, BroadcastRule::kArguments);
}

BinaryPlan PlanBroadcast(const Tensor& a, const Tensor& b, const BroadcastRule& rule, Outputs out) {
  return PlanBroadcastTo(a.scalar_type(), a, b, rule, out);
}

BinaryPlan PlanBroadcastTo(ScalarType type, const Tensor& a, const Tensor& b,
                           const BroadcastRule& rule, Outputs out) {
  if (rule.is_legacy || a.shape() == b.shape()) {
    const Shape aligned = rule.is_legacy ? AlignLegacy(a.shape(), b.shape(), rule.axis) : b.shape();
    return PlanWalk(a, b, BroadcastWalk(a.shape(), aligned, a.shape()), type, a.shape(), out);
  }
  const Shape result = BroadcastShapes(a.shape(), b.shape());
  return PlanWalk(a, b, BroadcastWalk(a.shape(), b.shape(), result), type, result, out);
}

BinaryPlan PlanPerRow(const Tensor& a, const Tensor& b, Outputs out) {
  C2B_CHECK(a.dim() >= 1 && b.numel() == a.size(0), "expected one value for each row of {}, not {}",
            a, b);
  const Shape whole{b.numel(), a.shape().Sub(1, a.dim()).numel()};
  return PlanWalk(a, b, BroadcastWalk(whole, {b.numel(), 1}, whole), a.scalar_type(), a.shape(),
                  out);
}

BinaryPlan PlanPerChannel(const Tensor& a, const Tensor& b, const Layout& layout, Outputs out) {
  const ChannelView view = layout.View(a.shape());
  C2B_CHECK(b.numel() == 1 || b.numel() == view.channels,
            "expected one value, or one for each of {}, not {}", Counted(view.channels, "channel"),
            b);
  const Shape whole{view.outer, view.channels, view.inner};
  return PlanWalk(a, b, BroadcastWalk(whole, {b.numel(), 1}, whole), a.scalar_type(), a.shape(),
                  out);
}

}  // namespace c2bridge
