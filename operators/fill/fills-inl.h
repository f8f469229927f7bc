#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "c2bridge/operators/common/element_bits.h"
#include "c2bridge/operators/common/random.h"
#include "c2bridge/operators/fill/fills.h"

namespace c2bridge {

// Writes the value to every `step`th element.
template <class T>
struct SpreadElement {
  T value;
  const T* value_on_device;  // Wins if it is not null.
  T* y;
  int64_t step;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    y[i * step] = value_on_device != nullptr ? *value_on_device : value;
  }
};

template <class T>
struct FillElement {
  T value;
  T* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const { y[i] = value; }
};

template <class Backend, class T>
void FillEvery(int64_t step, const ConstantFillPlan& p, typename Backend::Context& context) {
  T value = 0;
  if (p.value_is_on_host) std::memcpy(&value, p.value, sizeof(T));
  T* y = static_cast<T*>(p.y);
  if (p.value_is_on_host && step == 1) {
    Backend::ForEach(p.count, FillElement<T>{value, y}, context);
    return;
  }
  const T* value_on_device = p.value_is_on_host ? nullptr : static_cast<const T*>(p.value);
  Backend::ForEach((p.count + step - 1) / step, SpreadElement<T>{value, value_on_device, y, step},
                   context);
}

template <class Backend>
void RunConstantFill(const ConstantFillPlan& p, typename Backend::Context& context) {
  if (p.type == c10::kString) {  // Only the host can have made such an output.
    std::fill_n(static_cast<std::string*>(p.y), p.count, *static_cast<const std::string*>(p.value));
    return;
  }
  VisitElementBits(p.type, [&]<class T> { FillEvery<Backend, T>(1, p, context); });
}

template <class Backend>
void RunDiagonalFill(const DiagonalFillPlan& p, typename Backend::Context& context) {
  VisitElementBits(p.fill.type, [&]<class T> {
    Backend::ForEach(p.fill.count, FillElement<T>{0, static_cast<T*>(p.fill.y)}, context);
    FillEvery<Backend, T>(p.step, p.fill, context);
  });
}

template <class T>
struct RangeElement {
  RangePlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    if constexpr (std::is_integral_v<T>) {
      using Bits = std::make_unsigned_t<T>;  // The product may overflow, though the sum fits.
      static_cast<T*>(p.y)[i] =
          static_cast<T>(static_cast<Bits>(p.whole_start) +
                         (static_cast<Bits>(i) * static_cast<Bits>(p.whole_step)));
    } else {
      static_cast<T*>(p.y)[i] =
          static_cast<T>(p.start) + (static_cast<T>(i) * static_cast<T>(p.step));
    }
  }
};

template <class Backend>
void RunRange(const RangePlan& p, typename Backend::Context& context) {
  VisitType(RangeTypes{}, p.type,
            [&]<class T> { Backend::ForEach(p.count, RangeElement<T>{p}, context); });
}

struct RandomIntegerElement {
  RandomIntegerPlan p;
  RandomStream random;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    // One draw has 24 bits, too few for every int32.
    const double fraction = random.Uniform(2 * i) + (random.Uniform((2 * i) + 1) * 0x1p-24);
    p.y[i] = static_cast<int32_t>(p.min +
                                  static_cast<int64_t>(fraction * static_cast<double>(p.choices)));
  }
};

template <class Backend>
void RunRandomIntegers(const RandomIntegerPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.count, RandomIntegerElement{p, RandomStream(context.NextRandomKey())},
                   context);
}

template <class T>
struct RandomElement {
  RandomFillPlan p;
  RandomStream random;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    static_cast<T*>(p.y)[i] =
        p.offset + (p.scale * (p.is_normal ? random.Normal(i) : random.Uniform(i)));
  }
};

template <class Backend>
void RunRandomFill(const RandomFillPlan& p, typename Backend::Context& context) {
  VisitType(TypeList<float, Half>{}, p.type, [&]<class T> {
    Backend::ForEach(p.count, RandomElement<T>{p, RandomStream(context.NextRandomKey())}, context);
  });
}

template <class Backend>
Builtins RegisterFillKernels() {
  return Builtins()
      .kernel<RunConstantFill<Backend>>(Backend::kDevice, {"ConstantFill", "Float16ConstantFill"})
      .template kernel<RunDiagonalFill<Backend>>(Backend::kDevice, {"DiagonalFill"})
      .template kernel<RunRange<Backend>>(Backend::kDevice, {"Range", "RangeFill"})
      .template kernel<RunRandomIntegers<Backend>>(Backend::kDevice, {"UniformIntFill"})
      .template kernel<RunRandomFill<Backend>>(
          Backend::kDevice,
          {"UniformFill", "Float16UniformFill", "GaussianFill", "XavierFill", "MSRAFill"});
}

}  // namespace c2bridge
