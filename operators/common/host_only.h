// Operators that need no kernel apart from their plan.
#pragma once

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

// The plan of an operator that has done all its work by then.
struct Finished {};

inline void DoNothing(const Finished& /*plan*/, BaseContext& /*context*/) {}

template <auto kFunction,
          class Takes = typename c10::detail::SplitLast<
              typename c10::detail::CallTraits<decltype(kFunction)>::Takes>::Leading>
struct DataDependentPlanner;

template <auto kFunction, class... Parameters>
struct DataDependentPlanner<kFunction, c10::detail::Parameters<Parameters...>> {
  static Finished Plan(Parameters... arguments, Outputs out) {
    if (out.device().type() == c10::kMeta)
      Fail<c10::UnknownValues>("the shapes depend on the values");
    kFunction(arguments..., out);
    return {};
  }
};

// For an operator whose output shapes come only from doing its work, such as Unique. `kFunction`
// has a plan's parameters, returns nothing, and runs on the CPU. Shape inference answers "unknown".
template <auto kFunction>
Options DataDependent() {
  return Options().plan<DataDependentPlanner<kFunction>::Plan>().template kernel<DoNothing>(kCPU);
}

}  // namespace c2bridge
