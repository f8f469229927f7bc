#pragma once

#include <algorithm>
#include <cstring>

#include "c2bridge/operators/common/element_bits.h"
#include "c2bridge/operators/common/random.h"
#include "c2bridge/operators/fill/fills.h"

namespace c2bridge {

template <class T>
struct FillElement {
  T value;
  const T* value_on_device;  // Wins if it is not null.
  T* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    y[i] = value_on_device != nullptr ? *value_on_device : value;
  }
};

template <class Backend>
void RunConstantFill(const ConstantFillPlan& p, typename Backend::Context& context) {
  if (p.type == c10::kString) {  // Only the host can have made such an output.
    std::fill_n(static_cast<std::string*>(p.y), p.count, *static_cast<const std::string*>(p.value));
    return;
  }
  VisitElementBits(p.type, [&]<class T> {
    FillElement<T> fill{0, p.value_is_on_host ? nullptr : static_cast<const T*>(p.value),
                        static_cast<T*>(p.y)};
    if (p.value_is_on_host) std::memcpy(&fill.value, p.value, sizeof(T));
    Backend::ForEach(p.count, fill, context);
  });
}

struct RandomElement {
  RandomFillPlan p;
  RandomStream random;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    p.y[i] = p.offset + (p.scale * (p.is_normal ? random.Normal(i) : random.Uniform(i)));
  }
};

template <class Backend>
void RunRandomFill(const RandomFillPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.count, RandomElement{p, RandomStream(context.NextRandomKey())}, context);
}

template <class Backend>
Builtins RegisterFillKernels() {
  return Builtins()
      .kernel<RunConstantFill<Backend>>(Backend::kDevice, {"ConstantFill"})
      .template kernel<RunRandomFill<Backend>>(
          Backend::kDevice, {"UniformFill", "GaussianFill", "XavierFill", "MSRAFill"});
}

}  // namespace c2bridge
