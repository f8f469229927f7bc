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
#include <optional>
#include <string>
#include <string_view>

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
  // `schema` has no namespace. A bare name adds kernels to a schema that another file gives.
  Builtins&& op(std::string_view schema, Options&& options) &&;

 private:
  c10::RegisterOperators registrar_;
};

}  // namespace c2bridge
