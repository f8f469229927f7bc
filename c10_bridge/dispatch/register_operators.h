#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/function_schema.h"
#include "c2bridge/c10_bridge/dispatch/make_kernel.h"
#include "c2bridge/c10_bridge/dispatch/traits.h"

namespace c10::inline c2b {

struct Registration;

// Registers operators for as long as it lives:
//
//   static auto registry = c10::RegisterOperators().op(
//       "my::scale(Tensor x, float by=2.0) -> Tensor",
//       c10::RegisterOperators::options().kernel<ScaleCpu>(c10::DispatchKey::CPU));
//
// Given only a name, the schema is inferred from a kernel; otherwise kernels are checked against
// it. A later kernel for the same key shadows an earlier one, with a warning, until it goes.
class RegisterOperators {
 public:
  class Options {
   public:
    Options();
    Options(Options&&) noexcept;
    Options& operator=(Options&&) noexcept;
    ~Options();

    // A whole schema, or only a name.
    Options&& schema(std::string schema_or_name) &&;
    Options&& schema(FunctionSchema schema) &&;
    Options&& aliasAnalysis(AliasAnalysisKind kind) &&;

    // A class derived from OperatorKernel, with its constructor's arguments.
    template <class Functor, class... Args>
      requires std::is_class_v<Functor>
    Options&& kernel(DispatchKey key, const Args&... args) && {
      static_assert(std::is_base_of_v<OperatorKernel, Functor>,
                    "A kernel functor must derive from c10::OperatorKernel.");
      static_assert(std::is_constructible_v<Functor, const Args&...>,
                    "The kernel functor has no constructor for these arguments.");
      return Add(detail::MakeStatefulKernel<detail::StatefulFunctor<Functor>, Functor,
                                            std::decay_t<const Args>...>(key, args...));
    }
    // A function known at compile time. It takes the schema's arguments, a Stack, or a plan and a
    // context.
    template <auto kFunction>
    Options&& kernel(DispatchKey key) && {
      return Add(detail::MakeKernel<detail::FixedFunction<kFunction>>(key));
    }
    template <class Function, Function* kFunction>
    Options&& kernel(DispatchKey key) && {
      return Add(detail::MakeKernel<detail::FixedFunction<kFunction>>(key));
    }
    // A function pointer or a stateless lambda. The leading pack keeps `kernel<Functor>` away.
    template <int..., class Callable>
    Options&& kernel(DispatchKey key, const Callable& callable) && {
      static_assert(!std::is_class_v<Callable> || std::is_empty_v<Callable>,
                    "A lambda kernel must not capture. Keep state in a functor instead.");
      return AddCallable(key, callable);
    }
    template <class Missing = void, auto..., class... Args>
      requires(!std::is_convertible_v<Args, DispatchKey> && ...)
    Options&& kernel(Args&&... /*args*/) && {
      static_assert(sizeof(Missing*) == 0,
                    "kernel() needs a dispatch key first. For all devices, use catchAllKernel().");
      return std::move(*this);
    }

    // The same forms, for calls that no other kernel matches.
    template <class Functor, class... Args>
      requires std::is_class_v<Functor>
    Options&& catchAllKernel(const Args&... args) && {
      return std::move(*this).kernel<Functor>(DispatchKey::CatchAll, args...);
    }
    template <auto kFunction>
    Options&& catchAllKernel() && {
      return std::move(*this).kernel<kFunction>(DispatchKey::CatchAll);
    }
    template <class Function, Function* kFunction>
    Options&& catchAllKernel() && {
      return std::move(*this).kernel<kFunction>(DispatchKey::CatchAll);
    }
    template <int..., class Callable>
    Options&& catchAllKernel(const Callable& callable) && {
      return std::move(*this).kernel(DispatchKey::CatchAll, callable);
    }

    // A function from the schema's arguments and Outputs to what the kernels take. With one, the
    // schema gains the preallocated outputs, and the operator has shape inference.
    template <auto kPlanner>
    Options&& plan() && {
      return SetPlan(detail::PlanFunctionOf<kPlanner>());
    }

    // See OperatorTraits. `inplace` may be given for several pairs.
    Options&& inplace(int input, int output) &&;
    Options&& unmovedInputs(std::initializer_list<int> inputs) &&;
    Options&& weights(std::initializer_list<int> inputs) &&;
    Options&& placement(Placement placement) &&;
    Options&& traits(const OperatorTraits& traits) &&;

   private:
    friend class RegisterOperators;
    struct Draft;

    template <class Callable>
    Options&& AddCallable(DispatchKey key, const Callable& callable) {
      if constexpr (std::is_pointer_v<Callable>) {
        if (callable == nullptr) return Refuse("the kernel is a null pointer");
      }
      return Add(detail::MakeCallableKernel<std::decay_t<Callable>>(key, callable));
    }
    Options&& Add(Kernel kernel);
    Options&& SetPlan(const PlanFunction& plan);
    // Mistakes are thrown by op(), which knows the operator's name.
    Options&& Refuse(std::string mistake);

    std::unique_ptr<Draft> draft_;
  };

  static Options options() { return {}; }

  RegisterOperators();
  template <class Callable>
  RegisterOperators(const std::string& schema_or_name, Callable&& callable) : RegisterOperators() {
    Add(schema_or_name, std::forward<Callable>(callable));
  }
  RegisterOperators(RegisterOperators&&) noexcept;
  RegisterOperators& operator=(RegisterOperators&&) noexcept;
  ~RegisterOperators();

  // The forms are those of Add(), below.
  template <class... Args>
  RegisterOperators&& op(Args&&... args) && {
    Add(std::forward<Args>(args)...);
    return std::move(*this);
  }
  template <class... Args>
  RegisterOperators& op(Args&&... args) & {
    Add(std::forward<Args>(args)...);
    return *this;
  }

 private:
  void Add(Options&& options);
  void Add(const std::string& schema_or_name, Options&& options = {});
  void Add(FunctionSchema schema, Options&& options = {});
  // A catch-all kernel: a function or a lambda, which here may capture.
  template <class Callable>
    requires(!std::is_same_v<Callable, Options>)
  void Add(const std::string& schema_or_name, const Callable& callable, Options&& options = {}) {
    Add(schema_or_name, options.AddCallable(DispatchKey::CatchAll, callable));
  }

  std::vector<std::unique_ptr<const Registration, void (*)(const Registration*)>> registrations_;
};

}  // namespace c10::inline c2b
