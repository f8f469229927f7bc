#pragma once

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/layout.h"

namespace c2bridge {

// A matrix whose rows are the pieces' rows side by side. Concat writes it and Split reads it.
template <class Pointer>
struct PiecesPlan {
  ScalarType type;
  int64_t rows, columns;
  Pointer whole;
  ArrayRef<Tensor> pieces;  // Each has numel() / rows columns.
};

using ConcatPlan = PiecesPlan<void*>;
using SplitPlan = PiecesPlan<const void*>;

// Where a piece of a Split goes. The plan has counted the write, so any thread may ask.
template <class T>
T* SplitTarget(const Tensor& piece) {
  return static_cast<T*>(const_cast<void*>(piece.read_raw()));
}

// The axis along which pieces lie: `axis` if it is given, and otherwise that of an image's
// channels.
struct PieceAxis {
  static constexpr std::string_view kArguments =
      R"(int? axis=None, bool add_axis=False, str order="NCHW")";
  static PieceAxis Bind(std::optional<int64_t> axis, bool add_axis, const Layout& layout) {
    if (axis) return {*axis, add_axis};
    return {layout.channels_last ? 3 : 1, false};
  }

  int64_t axis;
  bool is_extra;  // Whether the pieces lack this axis.
};

// These serve Int8 tensors too.
ConcatPlan PlanConcat(ArrayRef<Tensor> pieces, const PieceAxis& along, Outputs out);
void ConcatCpu(const ConcatPlan& p, CPUContext& context);

}  // namespace c2bridge
