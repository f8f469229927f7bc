// How two operands of different shapes line up.
#pragma once

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/layout.h"
#include "c2bridge/operators/common/walk.h"

namespace c2bridge {

// NumPy's rule, or with `broadcast=1` Caffe2's older one: B matches a run of A's axes.
struct BroadcastRule {
  static constexpr std::string_view kArguments =
      R"(bool broadcast=False, int axis=-1, str axis_str="", str order="NCHW")";
  static BroadcastRule Bind(bool broadcast, int64_t axis, std::string_view axis_str,
                            std::string_view order);

  bool is_legacy;
  int64_t axis;  // Where that run starts; -1 puts it at the end.
};

struct BinaryPlan {
  ScalarType type;  // Of the operands.
  Walk<2> walk;
  const void* a;
  const void* b;
  int64_t b_count;
  void* y;
};

// The shape to which NumPy's rule broadcasts both.
Shape BroadcastShapes(const Shape& a, const Shape& b);
// The shapes of `a` and `b` are aligned with the end of `result`, and broadcast to it.
Walk<2> BroadcastWalk(const Shape& a, const Shape& b, const Shape& result);

// The schema of an operator with two operands and a BroadcastRule.
std::string BinarySchema(std::string_view name);

BinaryPlan PlanBroadcast(const Tensor& a, const Tensor& b, const BroadcastRule& rule, Outputs out);
// With a result of another type than the operands'.
BinaryPlan PlanBroadcastTo(ScalarType type, const Tensor& a, const Tensor& b,
                           const BroadcastRule& rule, Outputs out);
// B holds one value for each position of A's first axis.
BinaryPlan PlanPerRow(const Tensor& a, const Tensor& b, Outputs out);
// B holds one value, or one for each channel of A.
BinaryPlan PlanPerChannel(const Tensor& a, const Tensor& b, const Layout& layout, Outputs out);

}  // namespace c2bridge
