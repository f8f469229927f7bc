// Operators that map each element by itself. A functor's fields are the schema's float arguments,
// in order; `Types` lists the element types that it takes, if they are more than float.
#pragma once

#include <type_traits>
#include <utility>

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

template <class Functor>
constexpr auto TypesOfFunctor() {
  if constexpr (requires { typename Functor::Types; }) {
    return typename Functor::Types{};
  } else {
    return TypeList<float>{};
  }
}

template <class Functor>
struct UnaryPlan {
  Functor f;
  ScalarType type;
  int64_t count;
  const void* x;
  void* y;
};

template <class Functor>
UnaryPlan<Functor> PlanUnary(const Functor& f, const Tensor& x, Outputs out) {
  CheckType(TypesOfFunctor<Functor>(), x.scalar_type());
  return {f, x.scalar_type(), x.numel(), x.read_raw(), out.Make(0, x.scalar_type(), x.shape())};
}

template <class Functor, class = std::make_index_sequence < std::is_empty_v<Functor>
                                     ? 0
                                     : sizeof(Functor) / sizeof(float) >> struct UnaryPlanner;

template <class Functor, size_t... kField>
struct UnaryPlanner<Functor, std::index_sequence<kField...>> {
  template <size_t>
  using Field = float;

  static UnaryPlan<Functor> Plan(const Tensor& x, Field<kField>... fields, Outputs out) {
    return PlanUnary(Functor{fields...}, x, out);
  }
};

template <class Functor, class Backend>
void RunUnary(const UnaryPlan<Functor>& p, typename Backend::Context& context) {
  VisitType(TypesOfFunctor<Functor>(), p.type, [&]<class T> {
    Backend::Map(p.f, p.count, static_cast<const T*>(p.x), static_cast<T*>(p.y), context);
  });
}

// An operator that checks its arguments, or has some that are not floats, brings its own plan.
template <class Functor, class Backend, auto kPlanner>
Options UnaryPlannedBy() {
  return Options()
      .plan<kPlanner>()
      .template kernel<RunUnary<Functor, Backend>>(Backend::kDevice)
      .inplace(0, 0);
}

template <class Functor, class Backend>
Options Unary() {
  return Options()
      .plan<UnaryPlanner<Functor>::Plan>()
      .template kernel<RunUnary<Functor, Backend>>(Backend::kDevice)
      .inplace(0, 0);
}

}  // namespace c2bridge
