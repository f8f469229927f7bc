#include "c2bridge/operators/indexing/embedding_bag.h"

#include <numeric>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/bag_sum.h"

namespace c2bridge {
namespace {

EmbeddingBagPlan PlanSparseLengthsSum(const Tensor& table, const Tensor& indices,
                                      const Tensor& lengths, Outputs out) {
  CheckType(TypeList<float, Half>{}, table.scalar_type());
  C2B_CHECK(table.dim() >= 1, "data needs at least 1 dimension");
  C2B_CHECK(indices.dim() == 1 && lengths.dim() == 1, "indices and lengths must be 1-D");
  Shape result = table.shape();
  result[0] = lengths.numel();
  return {.bags = lengths.numel(),
          .width = table.size_from_dim(1),
          .rows = {table.size(0)},
          .is_half = table.IsType<Half>(),
          .table = table.read_raw(),
          .indices = Indices(indices),
          .lengths = lengths.read<int32_t>(),
          .y = out.Make<float>(0, result)};
}

void CheckLengths(const EmbeddingBagPlan& p) {
  int64_t total = 0;
  for (const int32_t length : std::span(p.lengths, p.bags)) {
    C2B_CHECK(length >= 0, EmbeddingBagPlan::kNegativeLength, length);
    total += length;
  }
  C2B_CHECK(total == p.indices.size(), EmbeddingBagPlan::kWrongTotal, total, p.indices.size());
}

void SparseLengthsSumCpu(const EmbeddingBagPlan& p, CPUContext& /*context*/) {
  CheckLengths(p);
  p.rows.Check(p.indices);
  const int64_t per_bag = p.width * (1 + (p.indices.size() / p.bags));
  ParallelFor(p.bags, GrainFor(per_bag), [&](int64_t begin, int64_t end) {
    cpu::SumBags(p, begin, end, std::accumulate(p.lengths, p.lengths + begin, int64_t{0}));
  });
}

const auto embedding_bags = Builtins().op(
    "SparseLengthsSum(Tensor data, Tensor indices, Tensor lengths) -> Tensor Y",
    Options().plan<PlanSparseLengthsSum>().kernel<SparseLengthsSumCpu>(kCPU).weights({0}));

}  // namespace
}  // namespace c2bridge
