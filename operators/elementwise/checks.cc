// Operators that stop a net whose values are wrong, or that force values into a form.
#include "c2bridge/operators/elementwise/checks.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/common/indices.h"
#include "c2bridge/operators/cpu/vector_math.h"

namespace c2bridge {
namespace {

FinitePlan PlanEnforceFinite(const Tensor& x, Outputs /*out*/) {
  CheckType(FinitePlan::Types{}, x.scalar_type());
  return {{.type = x.scalar_type(), .count = x.numel(), .source = x.read_raw()}};
}

// The other inputs were only for Caffe2's log.
FinitePlan PlanNanCheck(const Tensor& x, ArrayRef<Tensor> /*others*/, Outputs out) {
  CheckType(FinitePlan::Types{}, x.scalar_type());
  return {PlanCopyAs(x, x.shape(), out)};
}

void CheckFiniteCpu(const FinitePlan& p, CPUContext& context) {
  VisitType(FinitePlan::Types{}, p.copy.type, [&]<class T> {
    const T* x = static_cast<const T*>(p.copy.source);
    const auto is_finite = [](T value) { return std::abs(value) <= std::numeric_limits<T>::max(); };
    ParallelFor(p.copy.count, GrainFor(1), [&](int64_t begin, int64_t end) {
      int all_finite = 1;  // Without an early exit, the loop vectorises.
      for (int64_t i = begin; i < end; ++i) all_finite &= is_finite(x[i]) ? 1 : 0;
      C2B_CHECK(all_finite, FinitePlan::kFault, std::find_if_not(x, x + end, is_finite) - x);
    });
  });
  if (p.copy.target != nullptr) RunCopy(p.copy, context);
}

using AssertedTypes = TypeList<bool, int32_t, int64_t>;

struct AssertPlan {
  const Tensor* x;
  std::string_view message;
};

AssertPlan PlanAssert(const Tensor& x, std::string_view message, Outputs /*out*/) {
  CheckType(AssertedTypes{}, x.scalar_type());
  return {&x, message};
}

void AssertCpu(const AssertPlan& p, CPUContext& /*context*/) {
  VisitType(AssertedTypes{}, p.x->scalar_type(), [&]<class T> {
    const T* x = p.x->read<T>();
    const int64_t first = std::find(x, x + p.x->numel(), T{0}) - x;
    C2B_CHECK(first == p.x->numel(), "the assertion fails for element {}{}{}", first,
              p.message.empty() ? "" : ": ", p.message);
  });
}

CopyPlan PlanEnsureDense(const Tensor& x, Outputs out) {
  C2B_CHECK(x.dim() >= 1, "the input needs at least 1 dimension");
  return PlanCopyAs(x, x.shape(), out);
}

struct EnsureClippedPlan {
  CopyPlan copy;
  std::optional<Indices> rows;  // If only these are clipped.
  IndexRange range;
  float min, max;
};

EnsureClippedPlan PlanEnsureClipped(const Tensor& x, const Tensor* indices,
                                    const Tensor* /*gradient*/, float min, float max, Outputs out) {
  CheckType(TypeList<float>{}, x.scalar_type());
  EnsureClippedPlan p{.copy = PlanCopyAs(x, x.shape(), out), .min = min, .max = max};
  if (indices != nullptr) {
    p.rows.emplace(*indices);
    p.range = {x.size(0)};
  }
  return p;
}

void EnsureClippedCpu(const EnsureClippedPlan& p, CPUContext& context) {
  const auto* x = static_cast<const float*>(p.copy.source);
  auto* y = static_cast<float*>(p.copy.target);
  if (!p.rows) {
    return ParallelFor(p.copy.count, GrainFor(1), [&](int64_t begin, int64_t end) {
      cpu::Clip(end - begin, x + begin, p.min, p.max, y + begin);
    });
  }
  p.range.Check(*p.rows);
  RunCopy(p.copy, context);
  const int64_t width = p.copy.count / p.range.size;
  for (int64_t i = 0; i < p.rows->size(); ++i) {
    float* row = y + ((*p.rows)[i] * width);
    cpu::Clip(width, row, p.min, p.max, row);
  }
}

const auto checks =
    Builtins()
        .op("EnforceFinite(Tensor X) -> ()",
            Options().plan<PlanEnforceFinite>().kernel<CheckFiniteCpu>(kCPU))
        .op("NanCheck(Tensor X, Tensor[] others) -> Tensor Y",
            Options().plan<PlanNanCheck>().kernel<CheckFiniteCpu>(kCPU).inplace(0, 0))
        .op(R"(Assert(Tensor X, str error_msg="") -> ())",
            Options().plan<PlanAssert>().kernel<AssertCpu>(kCPU))
        .op("EnsureDense(Tensor X) -> Tensor Y", Copying<PlanEnsureDense>())
        .op("EnsureClipped(Tensor X, Tensor? indices, Tensor? gradient, float min=-3.4028234e38, "
            "float max=3.4028234e38) -> Tensor Y",
            Options().plan<PlanEnsureClipped>().kernel<EnsureClippedCpu>(kCPU).inplace(0, 0));

}  // namespace
}  // namespace c2bridge
