// Checks of values that flag a fault, so that the net need not wait for the device.
#pragma once

#include <limits>

#include "c2bridge/cuda/queued_backend.h"
#include "c2bridge/operators/elementwise/checks.h"

namespace c2bridge {

template <class T>
struct FiniteElement {
  const T* x;
  FaultFlag flag;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    constexpr T kLargest = std::numeric_limits<T>::max();
    const bool is_finite = x[i] >= -kLargest && x[i] <= kLargest;
    if (!is_finite) flag.Raise(i);
  }
};

template <class Backend>
void RunCheckFinite(const FinitePlan& p, typename Backend::Context& context) {
  VisitType(FinitePlan::Types{}, p.copy.type, [&]<class T> {
    const FiniteElement<T> check{static_cast<const T*>(p.copy.source),
                                 FlagFor(FinitePlan::kFault, context)};
    Backend::ForEach(p.copy.count, check, context);
  });
  if (p.copy.target != nullptr) RunCopy(p.copy, context);
}

template <class Backend>
Builtins RegisterCheckKernels() {
  return Builtins().kernel<RunCheckFinite<Backend>>(Backend::kDevice,
                                                    {"EnforceFinite", "NanCheck"});
}

}  // namespace c2bridge
