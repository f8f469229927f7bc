// ATen functions that run along an axis, or over bags of rows.
#include <algorithm>
#include <cmath>
#include <functional>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/aten/functions.h"
#include "c2bridge/operators/common/indices.h"
#include "c2bridge/operators/cpu/vector_math.h"

namespace c2bridge {
namespace {

using Numbers = TypeList<float, double, int32_t, int64_t>;

// x is [outer, length, inner].
struct AxisPlan {
  ScalarType type;
  int64_t outer, length, inner;
  const void* x;
  void* y;
  int64_t* positions = nullptr;

  // Calls `visit(line, first)` for each line along the axis, which starts at element `first`.
  template <class Visitor>
  void ForEachLine(const Visitor& visit) const {
    ParallelFor(outer * inner, GrainFor(length), [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line)
        visit(line, (line / inner * length * inner) + (line % inner));
    });
  }
};

AxisPlan AlongAxis(const Tensor& x, int axis) {
  CheckType(Numbers{}, x.scalar_type());
  return {x.scalar_type(), x.size_to_dim(axis), x.size(axis), x.size_from_dim(axis + 1),
          x.read_raw()};
}

AxisPlan PlanCumsum(const Tensor& x, int64_t dim, Outputs out) {
  AxisPlan plan = AlongAxis(x, x.canonical_axis_index(dim));
  plan.y = out.Make(0, x.IsType<int32_t>() ? c10::kLong : x.scalar_type(), x.shape());
  return plan;
}

void CumsumCpu(const AxisPlan& p, CPUContext& /*context*/) {
  VisitType(Numbers{}, p.type, [&]<class T> {
    using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;  // Integers wrap.
    using Result = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
    p.ForEachLine([&](int64_t /*line*/, int64_t first) {
      Sum sum = 0;
      for (int64_t i = first; i < first + (p.length * p.inner); i += p.inner) {
        sum += static_cast<Sum>(static_cast<const T*>(p.x)[i]);
        static_cast<Result*>(p.y)[i] = static_cast<Result>(sum);
      }
    });
  });
}

AxisPlan PlanExtreme(const Tensor& x, std::optional<int64_t> dim, bool keepdim, Outputs out) {
  CheckType(Numbers{}, x.scalar_type());
  AxisPlan plan{x.scalar_type(), 1, x.numel(), 1, x.read_raw()};
  Shape result;
  if (dim) {
    const int axis = x.canonical_axis_index(*dim);
    plan = AlongAxis(x, axis);
    result = x.shape().Sub(0, axis);
    if (keepdim) result.push_back(1);
    result.Extend(x.shape().Sub(axis + 1, x.dim()));
  }
  C2B_CHECK(plan.length != 0, "there are no values to choose from");
  plan.y = out.Make(0, x.scalar_type(), result);
  plan.positions = out.Make<int64_t>(1, result);
  return plan;
}

// The first NaN wins, and otherwise the first of the best values.
template <class IsBetter>
void ExtremeCpu(const AxisPlan& p, CPUContext& /*context*/) {
  VisitType(Numbers{}, p.type, [&]<class T> {
    p.ForEachLine([&](int64_t line, int64_t first) {
      const T* values = static_cast<const T*>(p.x) + first;
      int64_t best = 0;
      for (int64_t i = 1; i < p.length && !std::isnan(values[best * p.inner]); ++i) {
        const T value = values[i * p.inner];
        if (std::isnan(value) || IsBetter()(value, values[best * p.inner])) best = i;
      }
      static_cast<T*>(p.y)[line] = values[best * p.inner];
      if (p.positions != nullptr) p.positions[line] = best;
    });
  });
}

enum class BagMode : uint8_t { kSum, kMean, kMax };

struct BagPlan {
  BagMode mode;
  int64_t bags, width, skipped_row;
  IndexRange rows;
  Indices indices, offsets;
  const float *table, *weights;
  float* y;

  int64_t Start(int64_t bag) const { return bag < offsets.size() ? offsets[bag] : indices.size(); }
};

BagPlan PlanEmbeddingBag(const Tensor& table, const Tensor& indices, const Tensor& offsets,
                         const Tensor* weights, int64_t mode, bool include_last_offset,
                         std::optional<int64_t> padding_idx, bool /*scale_grad_by_freq*/,
                         bool /*sparse*/, Outputs out) {
  C2B_CHECK(table.dim() == 2 && indices.dim() == 1 && offsets.dim() == 1,
            "weight must be 2-D, and indices and offsets 1-D");
  C2B_CHECK(mode >= 0 && mode <= 2, "mode must be 0 (sum), 1 (mean) or 2 (max), not {}", mode);
  C2B_CHECK(weights == nullptr || (mode == 0 && weights->numel() == indices.numel()),
            "per_sample_weights needs mode 0 and one value for each index");
  const int64_t bags = offsets.numel() - (include_last_offset ? 1 : 0);
  C2B_CHECK(bags >= 0, "include_last_offset needs at least one offset");
  const IndexRange wrapping{table.size(0), /*wraps=*/true};
  C2B_CHECK(!padding_idx || wrapping.Contains(*padding_idx),
            "padding_idx {} is not a row of weight", *padding_idx);
  // The other results served only the gradient.
  for (int index = 1; index < out.size(); ++index) out.Make<int64_t>(index, {0});
  return {.mode = static_cast<BagMode>(mode),
          .bags = bags,
          .width = table.size(1),
          .skipped_row = padding_idx ? wrapping.Position(*padding_idx) : -1,
          .rows = {table.size(0)},
          .indices = Indices(indices),
          .offsets = Indices(offsets),
          .table = table.read<float>(),
          .weights = weights != nullptr ? weights->read<float>() : nullptr,
          .y = out.Make<float>(0, {bags, table.size(1)})};
}

void ReduceBag(const BagPlan& p, int64_t bag) {
  const int64_t width = p.width;
  float* y = p.y + (bag * width);
  std::fill_n(y, width, 0.0F);
  int64_t count = 0;
  for (int64_t i = p.Start(bag); i < p.Start(bag + 1); ++i) {
    if (p.indices[i] == p.skipped_row) continue;
    const float* row = p.table + (p.indices[i] * width);
    if (p.mode == BagMode::kMax && count != 0) {
      for (int64_t j = 0; j < width; ++j) y[j] = std::max(y[j], row[j]);
    } else if (p.weights == nullptr) {
      cpu::Combine(cpu::Combination::kAdd, width, y, 1, row, 1, y);
    } else {
      const float weight = p.weights[i];
      for (int64_t j = 0; j < width; ++j) y[j] += weight * row[j];
    }
    ++count;
  }
  if (p.mode != BagMode::kMean || count == 0) return;
  for (int64_t j = 0; j < width; ++j) y[j] /= static_cast<float>(count);
}

void EmbeddingBagCpu(const BagPlan& p, CPUContext& /*context*/) {
  p.rows.Check(p.indices);
  for (int64_t i = 0; i < p.offsets.size(); ++i) {
    C2B_CHECK(p.Start(i) >= 0 && p.Start(i) <= p.Start(i + 1),
              "offsets must rise from 0 to at most {}, but entry {} is {}", p.indices.size(), i,
              p.Start(i));
  }
  ParallelFor(p.bags, GrainFor(p.width * (1 + (p.indices.size() / p.bags))),
              [&](int64_t begin, int64_t end) {
                for (int64_t bag = begin; bag < end; ++bag) ReduceBag(p, bag);
              });
}

std::string ExtremeSchema(std::string_view name) {
  return InAten(Format(
      "{}(Tensor self, int? dim=None, bool keepdim=False) -> (Tensor values, Tensor? indices)",
      name));
}

const auto accumulation =
    c10::RegisterOperators()
        .op(InAten("cumsum(Tensor self, int dim) -> Tensor"),
            Options().plan<PlanCumsum>().kernel<CumsumCpu>(kCPU))
        .op(ExtremeSchema("max"),
            Options().plan<PlanExtreme>().kernel<ExtremeCpu<std::greater<>>>(kCPU))
        .op(ExtremeSchema("min"),
            Options().plan<PlanExtreme>().kernel<ExtremeCpu<std::less<>>>(kCPU))
        .op(InAten("embedding_bag(Tensor weight, Tensor indices, Tensor offsets, "
                   "Tensor? per_sample_weights, int mode=0, bool include_last_offset=False, "
                   "int? padding_idx=None, bool scale_grad_by_freq=False, bool sparse=False) "
                   "-> (Tensor output, Tensor? offset2bag, Tensor? bag_size, Tensor? max_indices)"),
            Options().plan<PlanEmbeddingBag>().kernel<EmbeddingBagCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
