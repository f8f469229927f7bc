#include "c2bridge/operators/fill/fills.h"

#include <cmath>
#include <type_traits>

#include "c2bridge/operators/common/data_type_argument.h"
#include "c2bridge/operators/cpu/backend.h"
#include "c2bridge/operators/fill/fill_shape.h"
#include "c2bridge/operators/fill/fills-inl.h"

namespace c2bridge {
namespace {

template <class T>
T ValueAs(const c10::IValue& value) {
  if (value.isNone()) return T{};
  if constexpr (std::is_same_v<T, std::string>) {
    return value.toStringRef();
  } else if constexpr (std::is_same_v<T, bool>) {
    return value.toDouble() != 0;
  } else if constexpr (std::is_integral_v<T>) {
    const double wide = value.toDouble();
    C2B_CHECK(value.isInt() || (std::trunc(wide) == wide && std::abs(wide) < 0x1p63),
              "the value {} is not an integer", value);
    const int64_t whole = value.isInt() ? value.toInt() : static_cast<int64_t>(wide);
    C2B_CHECK(std::in_range<T>(whole), "the value {} does not fit in {}", whole, kScalarTypeOf<T>);
    return static_cast<T>(whole);
  } else {
    return static_cast<T>(static_cast<float>(value.toDouble()));
  }
}

// `value` and `dtype`, as a host tensor of one element. Without a dtype, an int means int64.
struct Constant {
  static Constant Bind(const c10::IValue& value, const DataTypeArgument& dtype) {
    const Tensor tensor({1}, dtype.type.value_or(value.isInt() ? c10::kLong : c10::kFloat));
    VisitType(AllTypes{}, tensor.scalar_type(),
              [&]<class T> { *tensor.write<T>() = ValueAs<T>(value); });
    return {tensor};
  }
  Tensor tensor;
};

ConstantFillPlan PlanConstantFill(const Tensor* like, const Tensor* given, const FillShape& shape,
                                  const Constant& constant, Outputs out) {
  const Tensor& value = given != nullptr ? *given : constant.tensor;
  const ScalarType type = constant.tensor.scalar_type();
  C2B_CHECK(value.numel() == 1 && value.scalar_type() == type,
            "expected one value of type {}, not {}", type, value);
  const Shape result = shape.For(like);
  return {.type = type,
          .count = result.numel(),
          .value = value.read_raw(),
          .value_is_on_host = value.device().is_cpu(),
          .y = out.Make(0, type, result)};
}

RandomFillPlan PlanRandom(bool is_normal, float offset, float scale, const Shape& shape,
                          Outputs out) {
  return {is_normal, offset, scale, shape.numel(), out.Make<float>(0, shape)};
}

RandomFillPlan PlanUniformFill(const Tensor* like, const Tensor* low, const Tensor* high,
                               const FillShape& shape, float min, float max, Outputs out) {
  Shape result = shape.For(like);
  if (low == nullptr) {
    C2B_CHECK(min < max, "min must be below max, not {} and {}", min, max);
  } else {
    C2B_CHECK(high != nullptr && low->numel() == 1 && high->numel() == 1,
              "min and max must both be inputs, of one element each");
    min = *low->OnHost().read<float>();
    max = *high->OnHost().read<float>();
    if (min > max && result.rank() > 0) result[0] = 0;  // No value lies between them.
  }
  return PlanRandom(false, min, max - min, result, out);
}

RandomFillPlan PlanGaussianFill(const Tensor* like, const FillShape& shape, float mean, float std,
                                Outputs out) {
  C2B_CHECK(std >= 0, "std must not be negative, as {} is", std);
  return PlanRandom(true, mean, std, shape.For(like), out);
}

// The number of elements for each position of `axis`.
float Fan(const Shape& shape, int axis) {
  C2B_CHECK(axis < shape.rank(), "the shape {} needs at least {}", shape,
            Counted(axis + 1, "dimension"));
  return static_cast<float>(shape.numel()) / static_cast<float>(shape[axis]);
}

RandomFillPlan PlanXavierFill(const Tensor* like, const FillShape& shape, Outputs out) {
  const Shape result = shape.For(like);
  const float bound = std::sqrt(3 / Fan(result, 0));
  return PlanRandom(false, -bound, 2 * bound, result, out);
}

RandomFillPlan PlanMsraFill(const Tensor* like, const FillShape& shape, Outputs out) {
  const Shape result = shape.For(like);
  return PlanRandom(true, 0, std::sqrt(2 / Fan(result, 1)), result, out);
}

std::string Schema(std::string_view name, std::string_view inputs, std::string_view arguments) {
  return Format("{}(Tensor? like{}, {}{}) -> Tensor Y", name, inputs, FillShape::kArguments,
                arguments);
}

const auto fills =
    Builtins()
        .op(Schema("ConstantFill", ", Tensor? value_input", ", Any value=None, Any dtype=None"),
            Options().plan<PlanConstantFill>().unmovedInputs({0}))
        .op(Schema("UniformFill", ", Tensor? min_input, Tensor? max_input",
                   ", float min=0.0, float max=1.0"),
            Options().plan<PlanUniformFill>().unmovedInputs({0, 1, 2}))
        .op(Schema("GaussianFill", "", ", float mean=0.0, float std=1.0"),
            Options().plan<PlanGaussianFill>().unmovedInputs({0}))
        .op(Schema("XavierFill", "", ""), Options().plan<PlanXavierFill>().unmovedInputs({0}))
        .op(Schema("MSRAFill", "", ""), Options().plan<PlanMsraFill>().unmovedInputs({0}));
const auto fill_kernels = RegisterFillKernels<CpuBackend>();

}  // namespace
}  // namespace c2bridge
