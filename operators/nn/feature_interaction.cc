// The dot products of chosen pairs among n features. Index i * n + j names features i and j.
#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/indices.h"
#include "c2bridge/operators/cpu/gemm.h"
#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge {
namespace {

struct InteractionPlan {
  int64_t batch, width;
  Indices pairs;
  ArrayRef<Tensor> features;
  float* y;
};

InteractionPlan PlanInteraction(const Tensor& indices, ArrayRef<Tensor> features, Outputs out) {
  C2B_CHECK(!features.empty(), "it takes at least 2 inputs, not 1");
  for (const Tensor& feature : features) {
    CheckType(TypeList<float>{}, feature.scalar_type());
    C2B_CHECK(feature.shape() == features[0].shape(),
              "the features must have one shape, not {} and {}", features[0].shape(),
              feature.shape());
  }
  const int64_t batch = features[0].size(0);
  return {batch, features[0].size_from_dim(1), Indices(indices), features,
          out.Make<float>(0, Shape{batch}.Extend(indices.shape()))};
}

void InteractionCpu(const InteractionPlan& p, CPUContext& /*context*/) {
  const int64_t n = std::ssize(p.features), picks = p.pairs.size();
  IndexRange{n * n}.Check(p.pairs);
  ParallelFor(p.batch, GrainFor(n * p.width), [&](int64_t begin, int64_t end) {
    const cpu::Scratch<float> stacked(n * p.width), products(n * n);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t i = 0; i < n; ++i) {
        std::copy_n(p.features[i].read<float>() + (row * p.width), p.width,
                    stacked.data() + (i * p.width));
      }
      cpu::Gemm({.m = n,
                 .n = n,
                 .k = p.width,
                 .b_is_transposed = true,
                 .a = stacked.data(),
                 .b = stacked.data(),
                 .c = products.data()});
      for (int64_t i = 0; i < picks; ++i) p.y[(row * picks) + i] = products[p.pairs[i]];
    }
  });
}

const auto interaction =
    Builtins().op("ConcatBatchMatMulBatchGatherOp(Tensor indices, Tensor[] features) -> Tensor Y",
                  Options().plan<PlanInteraction>().kernel<InteractionCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
