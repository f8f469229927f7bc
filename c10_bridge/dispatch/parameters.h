// Maps a function's C++ parameters to a run of values on a stack.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/boxing.h"

namespace c10::inline c2b::detail {

template <class... Ps>
struct Parameters;

// The result and the parameters of a function, a function pointer or a class with one operator().
template <class F>
struct CallTraits : CallTraits<decltype(&F::operator())> {};
template <class R, class... Ps, bool kNoexcept>
struct CallTraits<R (*)(Ps...) noexcept(kNoexcept)> {
  using Result = R;
  using Takes = Parameters<Ps...>;
};
template <class C, class R, class... Ps, bool kNoexcept>
struct CallTraits<R (C::*)(Ps...) noexcept(kNoexcept)> : CallTraits<R (*)(Ps...)> {};
template <class C, class R, class... Ps, bool kNoexcept>
struct CallTraits<R (C::*)(Ps...) const noexcept(kNoexcept)> : CallTraits<R (*)(Ps...)> {};

template <class P>
struct Parameter {
  static constexpr size_t kWidth = 1;
  static void AppendTypes(std::vector<Type>& types) { types.push_back(TypeOf<P>()); }
  static decltype(auto) Read(IValue* slot) {
    if constexpr (Boxable<P>) return Boxing<P>::Unbox(*slot);  // If not, TypeOf() says why.
  }
};

// A group stands for the arguments that its static function Bind() takes, none of them a tensor.
// It replaces the first of them on the stack, so a node binds it once. It must own what it keeps.
template <class Group>
  requires requires { &Group::Bind; }
struct Parameter<Group> {
  using Members = typename CallTraits<decltype(&Group::Bind)>::Takes;

  static constexpr size_t kWidth = Members::kWidth;
  static_assert(kWidth > 0, "A group needs an argument.");
  static void AppendTypes(std::vector<Type>& types) { Members::AppendTypes(types); }
  static const Group& Read(IValue* slots) {
    if (const auto* group = slots->held<Group>()) return *group;
    return Bind(slots);
  }

 private:
  [[gnu::noinline]] static const Group& Bind(IValue* slots) {
    *slots = IValue::Holding(Members::Apply(Group::Bind, slots));
    return *slots->held<Group>();
  }
};

template <class... Ps>
struct Parameters {
  static constexpr size_t kCount = sizeof...(Ps);
  static constexpr size_t kWidth = (Parameter<std::remove_cvref_t<Ps>>::kWidth + ... + 0);

  static void AppendTypes([[maybe_unused]] std::vector<Type>& types) {
    (Parameter<std::remove_cvref_t<Ps>>::AppendTypes(types), ...);
  }
  static std::vector<Type> Types() {
    std::vector<Type> types;
    AppendTypes(types);
    return types;
  }

  // Calls `function` with the values from `slots` on, and then with `extra`.
  template <class Function, class... Extra>
  static decltype(auto) Apply(Function&& function, [[maybe_unused]] IValue* slots, Extra... extra) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) -> decltype(auto) {
      return function(Parameter<std::remove_cvref_t<Ps>>::Read(slots + Offset(kIndex))...,
                      extra...);
    }(std::index_sequence_for<Ps...>());
  }

 private:
  static constexpr size_t Offset(size_t index) {
    constexpr std::array<size_t, kCount> kWidths{Parameter<std::remove_cvref_t<Ps>>::kWidth...};
    size_t offset = 0;
    for (size_t i = 0; i < index; ++i) offset += kWidths[i];
    return offset;
  }
};

// Splits the last parameter off.
template <class Takes, class Front = Parameters<>>
struct SplitLast {
  using Last = void;
};
template <class P, class... Front>
struct SplitLast<Parameters<P>, Parameters<Front...>> {
  using Leading = Parameters<Front...>;
  using Last = P;
};
template <class P, class Next, class... Rest, class... Front>
struct SplitLast<Parameters<P, Next, Rest...>, Parameters<Front...>>
    : SplitLast<Parameters<Next, Rest...>, Parameters<Front..., P>> {};

}  // namespace c10::inline c2b::detail
