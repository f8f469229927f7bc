#include "c2bridge/operators/nn/softmax.h"

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/cpu/normalization.h"

namespace c2bridge {
namespace {

SoftmaxPlan PlanSoftmax(const Tensor& x, int64_t axis, Outputs out) {
  const auto [outer, inner] = x.shape().SplitAt(axis);
  return {outer.numel(), inner.numel(), x.read<float>(), out.Make<float>(0, x.shape())};
}

void SoftmaxCpu(const SoftmaxPlan& p, CPUContext& /*context*/) {
  constexpr int64_t kPasses = 4;
  ParallelFor(p.rows, GrainFor(kPasses * p.columns), [&](int64_t begin, int64_t end) {
    cpu::Softmax(end - begin, p.columns, p.x + (begin * p.columns), p.y + (begin * p.columns));
  });
}

const auto softmax =
    Builtins().op("Softmax(Tensor X, int axis=1) -> Tensor Y",
                  Options().plan<PlanSoftmax>().kernel<SoftmaxCpu>(kCPU).inplace(0, 0));

}  // namespace
}  // namespace c2bridge
