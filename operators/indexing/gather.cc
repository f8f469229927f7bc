#include "c2bridge/operators/indexing/gather.h"

#include <algorithm>
#include <optional>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/common/element_bits.h"

namespace c2bridge {
namespace {

GatherPlan PlanGather(const Tensor& data, const Tensor& indices, int64_t signed_axis,
                      bool match_outer, std::optional<bool> wrap_indices, Outputs out) {
  const int axis = data.canonical_axis_index(signed_axis);
  const Shape outer = data.shape().Sub(0, axis);
  const Shape block = data.shape().Sub(axis + 1, data.dim());
  C2B_CHECK(
      !match_outer || (axis >= 1 && indices.dim() >= axis && indices.shape().Sub(0, axis) == outer),
      "with match_outer, axis must be 1 or more, and the shape of indices must start with {}",
      outer);
  const Shape picks = indices.shape().Sub(match_outer ? axis : 0, indices.dim());
  return {.type = data.scalar_type(),
          .outer = outer.numel(),
          .picks = picks.numel(),
          .block = block.numel(),
          .index_stride = match_outer ? picks.numel() : 0,
          .range = {.size = data.size(axis), .wraps = wrap_indices.value_or(signed_axis == 0)},
          .indices = Indices(indices),
          .data = data.read_raw(),
          .y = out.Make(0, data.scalar_type(), Shape(outer).Extend(picks).Extend(block))};
}

GatherPlan PlanBatchGather(const Tensor& data, const Tensor& indices, bool match_outer,
                           Outputs out) {
  return PlanGather(data, indices, 1, match_outer, false, out);
}

template <class T>
void GatherBlocks(const GatherPlan& p, int64_t begin, int64_t end) {
  T* y = static_cast<T*>(p.y) + (begin * p.block);
  for (int64_t outer = begin / p.picks; outer * p.picks < end; ++outer) {
    const T* data = static_cast<const T*>(p.data) + (outer * p.range.size * p.block);
    const int64_t last = std::min(p.picks, end - (outer * p.picks));
    for (int64_t pick = std::max<int64_t>(begin - (outer * p.picks), 0); pick < last; ++pick) {
      const int64_t position = p.range.Position(p.indices[(outer * p.index_stride) + pick]);
      if (p.block == 1) {
        *y++ = data[position];
      } else {
        y = std::copy_n(data + (position * p.block), p.block, y);
      }
    }
  }
}

void GatherCpu(const GatherPlan& p, CPUContext& /*context*/) {
  p.range.Check(p.indices);
  VisitMovableType(p.type, [&]<class T> {
    ParallelFor(p.outer * p.picks, GrainFor(p.block),
                [&](int64_t begin, int64_t end) { GatherBlocks<T>(p, begin, end); });
  });
}

const auto gather =
    Builtins()
        .op("Gather(Tensor data, Tensor indices, int axis=0, bool match_outer=False, "
            "bool? wrap_indices=None) -> Tensor Y",
            Options().plan<PlanGather>().kernel<GatherCpu>(kCPU).placement(
                c10::Placement::kShapeArithmeticOnHost))
        .op("BatchGather(Tensor data, Tensor indices, bool match_outer=False) -> Tensor Y",
            Options().plan<PlanBatchGather>().kernel<GatherCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
