// Embedding bags: sums and means over runs of given lengths, for each way to store a table.
#include "c2bridge/operators/segment/bags.h"

namespace c2bridge {
namespace {

using enum BagReduction;

constexpr int kUnquantized = 0;

template <int kBits>
Table TableOf(const Tensor& data) {
  if constexpr (kBits == kUnquantized) {
    return Table::Plain(data);
  } else {
    C2B_CHECK(data.dim() == 2, "fused rows must form a matrix, not {}", data);
    return Table::Fused(data, {kBits});
  }
}

BagPlan PlanBags(const Table& table, const Tensor& data, const Tensor* weights,
                 const Tensor* indices, const Tensor& lengths, BagReduction reduction,
                 Outputs out) {
  BagPlan plan = PlanPicks(table, weights, indices, reduction);
  MakeBags(plan, data, lengths, out);
  return plan;
}

// The weights come second among the inputs. `Weights` is one Tensor, or nothing.
template <BagReduction kReduction, class... Weights>
struct Plans {
  static BagPlan Dense(const Tensor& data, const Weights&... weights, const Tensor& lengths,
                       Outputs out) {
    return PlanBags(Table::Plain(data), data, {&weights...}, nullptr, lengths, kReduction, out);
  }

  template <int kBits>
  static BagPlan Sparse(const Tensor& data, const Weights&... weights, const Tensor& indices,
                        const Tensor& lengths, Outputs out) {
    return PlanBags(TableOf<kBits>(data), data, {&weights...}, &indices, lengths, kReduction, out);
  }

  template <int kBits>
  static BagPlan Pruned(const Tensor& data, const Weights&... weights, const Tensor& indices,
                        const Tensor& lengths, const Tensor& mapping, Outputs out) {
    BagPlan plan = Sparse<kBits>(data, weights..., indices, lengths, out);
    plan.map = RowMap::Of(mapping);
    return plan;
  }

  static BagPlan WithAffines(const Tensor& data, const Weights&... weights, const Tensor& indices,
                             const Tensor& lengths, const Tensor& scale_bias, Outputs out) {
    return PlanBags(Table::WithAffines(data, scale_bias), data, {&weights...}, &indices, lengths,
                    kReduction, out);
  }
};

template <auto kPlanner>
Options Bags(std::initializer_list<int> parameters) {
  return Options().plan<kPlanner>().template kernel<BagsCpu>(kCPU).weights(parameters);
}

template <BagReduction kReduction, class... Weights>
Builtins RegisterForEachStorage(std::string_view reducer) {
  using P = Plans<kReduction, Weights...>;
  constexpr int kExtra = 3 + sizeof...(Weights);
  const char* weights = sizeof...(Weights) == 0 ? "" : "Tensor weights, ";
  const auto sparse = [&](std::string_view storage, std::string_view extra = "") {
    return Format("SparseLengths{}{}(Tensor data, {}Tensor indices, Tensor lengths{}) -> Tensor Y",
                  reducer, storage, weights, extra);
  };
  const auto pruned = [&](std::string_view storage) { return sparse(storage, ", Tensor mapping"); };
  return Builtins()
      .op(Format("Lengths{}(Tensor data, {}Tensor lengths) -> Tensor Y", reducer, weights),
          Bags<P::Dense>({}))
      .op(sparse(""), Bags<P::template Sparse<kUnquantized>>({0}))
      .op(sparse("Fused8BitRowwise"), Bags<P::template Sparse<8>>({0}))
      .op(sparse("Fused4BitRowwise"), Bags<P::template Sparse<4>>({0}))
      .op(sparse("Fused2BitRowwise"), Bags<P::template Sparse<2>>({0}))
      .op(pruned("8BitRowwiseSparse"), Bags<P::template Pruned<8>>({0, kExtra}))
      .op(pruned("4BitRowwiseSparse"), Bags<P::template Pruned<4>>({0, kExtra}))
      .op(pruned("2BitRowwiseSparse"), Bags<P::template Pruned<2>>({0, kExtra}))
      .op(sparse("8BitsRowwise", ", Tensor scale_bias"), Bags<P::WithAffines>({0, kExtra}));
}

const auto sums = RegisterForEachStorage<kSum>("Sum");
const auto means = RegisterForEachStorage<kMean>("Mean");
const auto weighted_sums = RegisterForEachStorage<kSum, Tensor>("WeightedSum");
const auto other_bags =
    Builtins()
        .op("SparseLengthsWeightedMean8BitsRowwise(Tensor data, Tensor weights, Tensor indices, "
            "Tensor lengths, Tensor scale_bias) -> Tensor Y",
            Bags<Plans<kMean, Tensor>::WithAffines>({0, 4}))
        .op("SparseLengthsPositionalWeightedSum(Tensor data, Tensor weights, Tensor indices, "
            "Tensor lengths) -> Tensor Y",
            Bags<Plans<kPositionalSum, Tensor>::Sparse<kUnquantized>>({0, 1}));

}  // namespace
}  // namespace c2bridge
