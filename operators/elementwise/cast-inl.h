#pragma once

#include <string>
#include <type_traits>

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/data_type_argument.h"

namespace c2bridge {

using NumberTypes =
    TypeList<float, double, Half, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, bool>;

struct CastPlan {
  ScalarType from, to;
  int64_t count;
  const void* x;
  void* y;
};

inline CastPlan PlanCast(const Tensor& x, const DataTypeArgument& to, Outputs out) {
  CheckType(NumberTypes{}, x.scalar_type());
  const ScalarType type = to.type.value_or(c10::kFloat);
  return {x.scalar_type(), type, x.numel(), x.read_raw(), out.Make(0, type, x.shape())};
}

template <class From, class To>
struct CastElement {
  const From* x;
  To* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    // A float reaches a narrow integer through int32, and so wraps alike on every device.
    constexpr bool kWraps = std::is_integral_v<To> && !std::is_same_v<To, bool> &&
                            sizeof(To) < sizeof(int32_t) && !std::is_integral_v<From>;
    using Step = std::conditional_t<std::is_same_v<To, Half>, float,
                                    std::conditional_t<kWraps, int32_t, To>>;
    y[i] = static_cast<To>(static_cast<Step>(x[i]));
  }
};

template <class Backend>
void RunCast(const CastPlan& p, typename Backend::Context& context) {
  VisitType(NumberTypes{}, p.from, [&]<class From> {
    const auto* x = static_cast<const From*>(p.x);
    if (p.to == c10::kString) {  // Only the host can have made such an output.
      auto* y = static_cast<std::string*>(p.y);
      for (int64_t i = 0; i < p.count; ++i) y[i] = std::to_string(+x[i]);
      return;
    }
    VisitType(NumberTypes{}, p.to, [&]<class To> {
      Backend::ForEach(p.count, CastElement<From, To>{x, static_cast<To*>(p.y)}, context);
    });
  });
}

template <class Backend>
Builtins RegisterCast() {
  return Builtins().op("Cast(Tensor X, Any to=None) -> Tensor Y",
                       Options()
                           .plan<PlanCast>()
                           .kernel<RunCast<Backend>>(Backend::kDevice)
                           .placement(c10::Placement::kShapeArithmeticOnHost));
}

}  // namespace c2bridge
