// Comparisons, logic and operations on bits.
#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/elementwise/broadcast.h"

namespace c2bridge {

using ComparedTypes = TypeList<float, double, int32_t, int64_t, bool>;
using BitTypes = TypeList<int32_t, int64_t, bool>;

// Compilers vectorise loops over bytes, but not over bools.
template <class T>
using BoolAsByte = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class Function, class T, class Result>
struct PairElement {
  Walk<2> walk;
  const T *a, *b;
  Result* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const Walk<2>::Offsets offsets = walk.OffsetsOf(i);
    y[i] = Function()(a[offsets[0]], b[offsets[1]]);
  }
};

// A loop for each pair of steps, so that all three vectorise.
template <class Function, class T, class Result>
void PairRun(int64_t count, const T* a, int64_t a_step, const T* b, int64_t b_step, Result* y) {
  if (a_step == b_step) {
    for (int64_t i = 0; i < count; ++i) y[i] = Function()(a[i], b[i]);
  } else if (b_step == 0) {
    const T fixed = *b;
    for (int64_t i = 0; i < count; ++i) y[i] = Function()(a[i], fixed);
  } else {
    const T fixed = *a;
    for (int64_t i = 0; i < count; ++i) y[i] = Function()(fixed, b[i]);
  }
}

// Not a template, so that the walk is compiled once and not for each function and type.
inline void ForEachRunInParallel(
    const Walk<2>& walk, FunctionRef<void(int64_t, const Walk<2>::Offsets&, int64_t)> visit) {
  ParallelFor(walk.count, GrainFor(1),
              [&](int64_t begin, int64_t end) { walk.ForEachRun(begin, end, visit); });
}

template <class Function, class Types, class Backend>
void RunPairs(const BinaryPlan& p, typename Backend::Context& context) {
  VisitType(Types{}, p.type, [&]<class Element> {
    using T = BoolAsByte<Element>;
    using Result = std::conditional_t<std::is_same_v<Types, ComparedTypes>, uint8_t, T>;
    const auto* a = static_cast<const T*>(p.a);
    const auto* b = static_cast<const T*>(p.b);
    auto* y = static_cast<Result*>(p.y);
    if constexpr (Backend::kDevice == kCPU) {
      const Walk<2>::Offsets steps = p.walk.inner_strides();
      const auto run = [&](int64_t index, const Walk<2>::Offsets& at, int64_t length) {
        PairRun<Function>(length, a + at[0], steps[0], b + at[1], steps[1], y + index);
      };
      ForEachRunInParallel(p.walk, run);
    } else {
      Backend::ForEach(p.walk.count, PairElement<Function, T, Result>{p.walk, a, b, y}, context);
    }
  });
}

template <class Types>
BinaryPlan PlanPairs(const Tensor& a, const Tensor& b, const BroadcastRule& rule, Outputs out) {
  CheckType(Types{}, a.scalar_type());
  return PlanBroadcastTo(std::is_same_v<Types, ComparedTypes> ? c10::kBool : a.scalar_type(), a, b,
                         rule, out);
}

// Comparisons give bools; the rest keep their operands' type.
template <class Function, class Types, class Backend>
Options Pairwise() {
  return Options()
      .plan<PlanPairs<Types>>()
      .template kernel<RunPairs<Function, Types, Backend>>(Backend::kDevice)
      .placement(c10::Placement::kShapeArithmeticOnHost);
}

// Asks a question of each element, and answers with a byte.
struct PredicatePlan {
  ScalarType type;
  int64_t count;
  const void* x;
  void* y;
};

template <class T>
struct PredicateElement {
  const BoolAsByte<T>* x;
  uint8_t* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    if constexpr (std::is_same_v<T, bool>) {
      y[i] = x[i] == 0;
    } else {
      y[i] = __builtin_isnan(x[i]) != 0;
    }
  }
};

template <class Types, ScalarType kResult>
PredicatePlan PlanPredicate(const Tensor& x, Outputs out) {
  CheckType(Types{}, x.scalar_type());
  return {x.scalar_type(), x.numel(), x.read_raw(), out.Make(0, kResult, x.shape())};
}

// Not for bools, and IsNaN for the rest.
template <class Backend>
void RunPredicate(const PredicatePlan& p, typename Backend::Context& context) {
  VisitType(TypeList<float, double, bool>{}, p.type, [&]<class T> {
    Backend::ForEach(
        p.count,
        PredicateElement<T>{static_cast<const BoolAsByte<T>*>(p.x), static_cast<uint8_t*>(p.y)},
        context);
  });
}

template <class Backend>
Builtins RegisterComparisons() {
  using Bool = TypeList<bool>;
  return Builtins()
      .op(BinarySchema("EQ"), Pairwise<std::equal_to<>, ComparedTypes, Backend>())
      .op(BinarySchema("NE"), Pairwise<std::not_equal_to<>, ComparedTypes, Backend>())
      .op(BinarySchema("LT"), Pairwise<std::less<>, ComparedTypes, Backend>())
      .op(BinarySchema("LE"), Pairwise<std::less_equal<>, ComparedTypes, Backend>())
      .op(BinarySchema("GT"), Pairwise<std::greater<>, ComparedTypes, Backend>())
      .op(BinarySchema("GE"), Pairwise<std::greater_equal<>, ComparedTypes, Backend>())
      .op(BinarySchema("And"), Pairwise<std::bit_and<>, Bool, Backend>().inplace(0, 0))
      .op(BinarySchema("Or"), Pairwise<std::bit_or<>, Bool, Backend>().inplace(0, 0))
      .op(BinarySchema("Xor"), Pairwise<std::bit_xor<>, Bool, Backend>().inplace(0, 0))
      .op(BinarySchema("BitwiseAnd"), Pairwise<std::bit_and<>, BitTypes, Backend>().inplace(0, 0))
      .op(BinarySchema("BitwiseOr"), Pairwise<std::bit_or<>, BitTypes, Backend>().inplace(0, 0))
      .op(BinarySchema("BitwiseXor"), Pairwise<std::bit_xor<>, BitTypes, Backend>().inplace(0, 0))
      .op("Not(Tensor X) -> Tensor Y", Options()
                                           .plan<PlanPredicate<Bool, c10::kBool>>()
                                           .kernel<RunPredicate<Backend>>(Backend::kDevice)
                                           .inplace(0, 0)
                                           .placement(c10::Placement::kShapeArithmeticOnHost))
      .op("IsNaN(Tensor X) -> Tensor Y",
          Options()
              .plan<PlanPredicate<TypeList<float, double>, c10::kByte>>()
              .kernel<RunPredicate<Backend>>(Backend::kDevice));
}

}  // namespace c2bridge
