// Erases the types of kernels and plans. These templates only convert; kernel.cc does the work.
#pragma once

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "c2bridge/c10_bridge/dispatch/kernel.h"
#include "c2bridge/c10_bridge/dispatch/parameters.h"

namespace c10::inline c2b::detail {

// A tuple is several returns, and void is none.
template <class R>
struct Returns {
  static constexpr size_t kCount = 1;
  static std::vector<Type> Types() { return {TypeOf<R>()}; }
  static void Push(R&& result, Stack& stack) { stack.emplace_back(std::move(result)); }
  static R Read(IValue* slots) { return Boxing<R>::Unbox(*slots); }
};
template <class... Rs>
struct Returns<std::tuple<Rs...>> {
  static constexpr size_t kCount = sizeof...(Rs);
  static std::vector<Type> Types() { return {TypeOf<Rs>()...}; }
  static void Push(std::tuple<Rs...>&& results, Stack& stack) {
    std::apply([&](Rs&... result) { push(stack, std::move(result)...); }, results);
  }
  static std::tuple<Rs...> Read([[maybe_unused]] IValue* slots) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::tuple<Rs...>(Boxing<Rs>::Unbox(slots[kIndex])...);
    }(std::index_sequence_for<Rs...>());
  }
};
template <>
struct Returns<void> {
  static constexpr size_t kCount = 0;
  static std::vector<Type> Types() { return {}; }
  static void Read(IValue* /*slots*/) {}
};

// The ways to reach what a kernel calls, given its state.
template <auto kFunction>
struct FixedFunction : CallTraits<decltype(kFunction)> {
  static auto& Callable(OperatorKernel* /*state*/) { return *kFunction; }
};
template <class Functor>
struct StatefulFunctor : CallTraits<Functor> {
  static Functor& Callable(OperatorKernel* state) { return *static_cast<Functor*>(state); }
};
template <class Lambda>
struct StatelessLambda : CallTraits<Lambda> {
  static Lambda Callable(OperatorKernel* /*state*/) { return {}; }
};
template <class Value>
struct StoredCallable : CallTraits<Value> {
  struct State final : OperatorKernel {
    explicit State(Value stored) : value(std::move(stored)) {}
    Value value;
  };
  static Value& Callable(OperatorKernel* state) { return static_cast<State*>(state)->value; }
};

template <class Target, class... Ps>
void FillTyped(Kernel& kernel, Parameters<Ps...> /*takes*/) {
  using Result = std::remove_cvref_t<typename Target::Result>;
  static_assert(
      ((!std::is_lvalue_reference_v<Ps> || std::is_const_v<std::remove_reference_t<Ps>>) && ...),
      "Kernels take their arguments by value or by const reference.");
  kernel.signature = [] { return Signature{Parameters<Ps...>::Types(), Returns<Result>::Types()}; };
  kernel.call = [](const KernelCall& call) {
    const auto invoke = [&]() -> Result {
      return Parameters<Ps...>::Apply(Target::Callable(call.state), call.stack.data() + call.first);
    };
    if constexpr (std::is_void_v<Result>) {
      invoke();
    } else {
      Returns<Result>::Push(invoke(), call.stack);
    }
  };
  UnboxedFunction<Result, Ps...>* const unboxed =
      [](OperatorKernel* state, const std::remove_cvref_t<Ps>&... arguments) -> Result {
    return Target::Callable(state)(arguments...);
  };
  kernel.unboxed = reinterpret_cast<void (*)()>(unboxed);
  kernel.unboxed_type = &typeid(UnboxedFunction<Result, Ps...>);
}

template <class Target, class Plan, class Context>
void FillPlanned(Kernel& kernel, Parameters<const Plan&, Context&> /*takes*/) {
  if constexpr (requires { Context::GetDeviceType(); }) {
    kernel.context_device = Context::GetDeviceType();
  }
  kernel.call = CallPlanned;
  kernel.plan_type = &typeid(Plan);
  kernel.run_plan = [](OperatorKernel* state, const void* plan, caffe2::BaseContext& context) {
    Target::Callable(state)(*static_cast<const Plan*>(plan), static_cast<Context&>(context));
  };
}

// A boxed function takes a stack, by pointer or reference, perhaps after its operator or its state.
template <class Target, class StackParameter>
void FillBoxed(Kernel& kernel) {
  kernel.call = [](const KernelCall& call) {
    CallOnOwnStack(call, [&](const OperatorHandle& op, Stack& own) {
      const auto invoke = [&](auto&&... leading) {
        if constexpr (std::is_pointer_v<StackParameter>) {
          Target::Callable(call.state)(leading..., &own);
        } else {
          Target::Callable(call.state)(leading..., own);
        }
      };
      using Takes = typename Target::Takes;
      if constexpr (Takes::kCount == 1) {
        invoke();
      } else if constexpr (std::is_same_v<Takes, Parameters<OperatorKernel*, StackParameter>>) {
        invoke(call.state);
      } else {
        invoke(op);
      }
    });
  };
}

// The last parameter tells the three styles apart: a stack, a context, or anything else.
template <class Target>
Kernel MakeKernel(DispatchKey key) {
  using Last = typename SplitLast<typename Target::Takes>::Last;
  Kernel kernel{.key = key};
  if constexpr (std::is_same_v<Last, Stack*> || std::is_same_v<Last, Stack&>) {
    FillBoxed<Target, Last>(kernel);
  } else if constexpr (std::is_convertible_v<Last, caffe2::BaseContext&>) {
    FillPlanned<Target>(kernel, typename Target::Takes());
  } else {
    FillTyped<Target>(kernel, typename Target::Takes());
  }
  return kernel;
}

template <class Target, class State, class... Args>
Kernel MakeStatefulKernel(DispatchKey key, const Args&... args) {
  Kernel kernel = MakeKernel<Target>(key);
  kernel.make_state = ShareFactory([... args = args] { return std::make_unique<State>(args...); });
  return kernel;
}

template <class Callable>
Kernel MakeCallableKernel(DispatchKey key, const Callable& callable) {
  if constexpr (std::is_empty_v<Callable> && std::is_default_constructible_v<Callable>) {
    return MakeKernel<StatelessLambda<Callable>>(key);
  } else {
    using Target = StoredCallable<Callable>;
    return MakeStatefulKernel<Target, typename Target::State>(key, callable);
  }
}

template <auto kPlanner>
const PlanFunction& PlanFunctionOf() {
  using Plan = typename CallTraits<decltype(kPlanner)>::Result;
  using Split = SplitLast<typename CallTraits<decltype(kPlanner)>::Takes>;
  static_assert(std::is_same_v<typename Split::Last, Outputs>,
                "A plan's last parameter is Outputs.");
  using Takes = typename Split::Leading;

  static constexpr PlanFunction kErased{
      .plan_type = &typeid(Plan),
      .argument_types = Takes::Types,
      .run =
          [](IValue* arguments, Outputs outputs, c2bridge::FunctionRef<void(const void*)> use) {
            const Plan plan = Takes::Apply(*kPlanner, arguments, outputs);
            use(&plan);
          },
      .flops = []([[maybe_unused]] const void* plan) -> std::optional<int64_t> {
        if constexpr (requires(const Plan& counted) { counted.flops(); }) {
          return static_cast<const Plan*>(plan)->flops();
        } else {
          return std::nullopt;
        }
      }};
  return kErased;
}

}  // namespace c10::inline c2b::detail
