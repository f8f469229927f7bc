// What every operator file includes.
//
// An operator is a schema, a plan and a kernel per device:
//
//   ScalePlan PlanScale(const Tensor& x, float scale, Outputs out);
//   void ScaleCpu(const ScalePlan& plan, CPUContext& context);
//   const auto scale = Builtins().op(
//       "Scale(Tensor X, float scale=1.0) -> Tensor Y",
//       Options().plan<PlanScale>().kernel<ScaleCpu>(kCPU).inplace(0, 0));
//
// The plan checks its operands and sizes the outputs, for every device and for shape inference,
// so it never reads or offsets a data pointer. Its parameters follow the schema:
//
//   Tensor    const Tensor&         int, float, bool   int64_t, double or float, bool
//   Tensor?   const Tensor*         str                std::string_view
//   Tensor[]  ArrayRef<Tensor>      int[], str[]       IntArrayRef, ArrayRef<std::string>
//   T?        std::optional<T>      float[]            ArrayRef<float> or ArrayRef<double>
//   Any       const c10::IValue&    several in a row   const G&, made once by `static G G::Bind()`
//
// Trailing returns of type `Tensor?` are outputs that a net may omit, and a lone `Tensor[]` stands
// for any number. A kernel with state is a class derived from c10::OperatorKernel; each node has
// its own. A kernel that takes `BaseContext&` may be registered for any device.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "c2bridge/c10_bridge/dispatch/outputs.h"
#include "c2bridge/c10_bridge/dispatch/register_operators.h"
#include "c2bridge/core/context.h"
#include "c2bridge/core/error.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge {

using c10::Half;
using c10::kCPU;
using c10::Outputs;
using caffe2::BaseContext;
using caffe2::CPUContext;
using Options = c10::RegisterOperators::Options;

// Registers each operator as `c2bridge::Name`, and offers it to nets as `Name`, as
// REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU does. A GPU's library offers it on that device.
class Builtins {
 public:
  // `schema` has no namespace.
  Builtins&& op(std::string_view schema, Options&& options) && {
    Add(schema, std::move(options));
    return std::move(*this);
  }

  // Adds one kernel, a function or a class, to operators whose schemas and plans are given
  // elsewhere.
  template <auto kFunction>
  Builtins&& kernel(DeviceType device, std::initializer_list<std::string_view> names) && {
    for (const std::string_view name : names) Add(name, Options().kernel<kFunction>(device));
    return std::move(*this);
  }
  template <class Functor>
  Builtins&& kernel(DeviceType device, std::initializer_list<std::string_view> names) && {
    for (const std::string_view name : names) Add(name, Options().kernel<Functor>(device));
    return std::move(*this);
  }

 private:
  void Add(std::string_view schema, Options&& options);

  c10::RegisterOperators registrar_;
};

}  // namespace c2bridge
