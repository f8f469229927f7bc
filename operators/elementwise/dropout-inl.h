#pragma once

#include "c2bridge/operators/common/copy.h"
#include "c2bridge/operators/common/random.h"

namespace c2bridge {

struct DropoutPlan {
  CopyPlan copy;  // All that is done in test mode.
  bool is_test;
  float ratio;
  bool* mask;  // Null if the node omits it.
};

inline DropoutPlan PlanDropout(const Tensor& x, float ratio, bool is_test, Outputs out) {
  CheckType(TypeList<float>{}, x.scalar_type());
  C2B_CHECK(ratio >= 0 && ratio < 1, "ratio must be at least 0 and below 1, not {}", ratio);
  return {.copy = PlanCopyAs(x, x.shape(), out),
          .is_test = is_test,
          .ratio = ratio,
          .mask = out.Make<bool>(1, is_test ? Shape{0} : x.shape())};
}

struct DropElement {
  DropoutPlan p;
  RandomStream random;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const bool is_kept = random.Uniform(i) >= p.ratio;
    const float factor = is_kept ? 1 / (1 - p.ratio) : 0;
    static_cast<float*>(p.copy.target)[i] = static_cast<const float*>(p.copy.source)[i] * factor;
    if (p.mask != nullptr) p.mask[i] = is_kept;
  }
};

template <class Backend>
void RunDropout(const DropoutPlan& p, typename Backend::Context& context) {
  if (p.is_test) {
    RunCopy(p.copy, context);
  } else {
    Backend::ForEach(p.copy.count, DropElement{p, RandomStream(context.NextRandomKey())}, context);
  }
}

template <class Backend>
Builtins RegisterDropout() {
  return Builtins().op(
      "Dropout(Tensor X, float ratio=0.5, bool is_test=False) -> (Tensor Y, Tensor? mask)",
      Options().plan<PlanDropout>().kernel<RunDropout<Backend>>(Backend::kDevice).inplace(0, 0));
}

}  // namespace c2bridge
