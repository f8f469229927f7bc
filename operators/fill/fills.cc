#include "c2bridge/operators/fill/fills.h"

#include <algorithm>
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

struct HalfConstant : Constant {
  static HalfConstant Bind(const c10::IValue& value) {
    return {Constant::Bind(value, {c10::kHalf})};
  }
};

ConstantFillPlan PlanHalfConstantFill(IntArrayRef shape, const HalfConstant& constant,
                                      Outputs out) {
  return PlanConstantFill(nullptr, nullptr, {.given = shape}, constant, out);
}

DiagonalFillPlan PlanDiagonalFill(const Tensor* like, const FillShape& shape,
                                  const Constant& constant, Outputs out) {
  C2B_CHECK(!constant.tensor.IsType<std::string>(), "a diagonal cannot hold strings");
  const Shape result = shape.For(like);
  C2B_CHECK(result.rank() == 2 ||
                (result.rank() > 2 && std::ranges::count(result, result[0]) == result.rank()),
            "the shape must have 2 dimensions, or more that are all equal, not {}", result);
  const ConstantFillPlan fill =
      PlanConstantFill(nullptr, nullptr, {.given = result}, constant, out);
  int64_t step = 0;
  for (const int64_t stride : StridesOf(result)) step += stride;
  return {fill, step};
}

template <class T>
T OnlyValueOf(const Tensor& tensor) {
  C2B_CHECK(tensor.numel() == 1, "expected one value, not {}", tensor);
  return *tensor.OnHost().read<T>();
}

// As in Caffe2, and unlike in NumPy, integers that count down leave out a last, partial step, and
// give `start` if `stop` is less than one step above it.
template <class T>
int64_t RangeLength(T start, T stop, T step) {
  C2B_CHECK(step != 0, "the step must not be 0");
  constexpr const char* kTooLong = "the range from {} to {} is too long";
  if constexpr (std::is_integral_v<T>) {
    int64_t span = 0;
    C2B_CHECK(!__builtin_sub_overflow(stop, start, &span) && span != INT64_MIN, kTooLong, start,
              stop);
    return std::max<int64_t>((span / step) + (span % step > 0 ? 1 : 0), 0);
  } else {
    const T length = std::max<T>(std::ceil((stop - start) / step), 0);
    C2B_CHECK(length <= static_cast<T>(kMaxElements), kTooLong, start, stop);
    return static_cast<int64_t>(length);
  }
}

// A lone input is the stop.
RangePlan PlanRange(const Tensor& first, const Tensor* second, const Tensor* third, Outputs out) {
  RangePlan p{.type = first.scalar_type()};
  VisitType(RangeTypes{}, p.type, [&]<class T> {
    const T start = second != nullptr ? OnlyValueOf<T>(first) : 0;
    const T step = third != nullptr ? OnlyValueOf<T>(*third) : 1;
    p.count = RangeLength(start, OnlyValueOf<T>(second != nullptr ? *second : first), step);
    if constexpr (std::is_integral_v<T>) {
      p.whole_start = start;
      p.whole_step = step;
    } else {
      p.start = start;
      p.step = step;
    }
  });
  p.y = out.Make(0, p.type, {p.count});
  return p;
}

RangePlan PlanRangeFill(const Tensor* like, const FillShape& shape, Outputs out) {
  const Shape result = shape.For(like);
  return {.type = c10::kFloat,
          .count = result.numel(),
          .start = 0,
          .step = 1,
          .y = out.Make<float>(0, result)};
}

RandomFillPlan PlanRandom(bool is_normal, float offset, float scale, const Shape& shape,
                          Outputs out, ScalarType type = c10::kFloat) {
  return {is_normal, offset, scale, shape.numel(), type, out.Make(0, type, shape)};
}

// Inputs replace the arguments `min` and `max`, and may empty the result.
template <class T>
void ReadBounds(const Tensor* low, const Tensor* high, T& min, T& max, Shape& result) {
  if (low == nullptr) {
    C2B_CHECK(min < max, "min must be below max, not {} and {}", min, max);
  } else {
    C2B_CHECK(high != nullptr, "min and max must both be inputs, of one element each");
    min = OnlyValueOf<T>(*low);
    max = OnlyValueOf<T>(*high);
    if (min > max && result.rank() > 0) result[0] = 0;  // No value lies between them.
  }
}

RandomFillPlan PlanUniformFill(const Tensor* like, const Tensor* low, const Tensor* high,
                               const FillShape& shape, float min, float max, Outputs out) {
  Shape result = shape.For(like);
  ReadBounds(low, high, min, max, result);
  return PlanRandom(false, min, max - min, result, out);
}

RandomFillPlan PlanHalfUniformFill(IntArrayRef shape, float min, float max, Outputs out) {
  C2B_CHECK(min < max, "min must be below max, not {} and {}", min, max);
  return PlanRandom(false, min, max - min, shape, out, c10::kHalf);
}

RandomIntegerPlan PlanUniformIntFill(const Tensor* like, const Tensor* low, const Tensor* high,
                                     const FillShape& shape, int min, int max, Outputs out) {
  Shape result = shape.For(like);
  ReadBounds(low, high, min, max, result);
  return {min, int64_t{max} - min + 1, result.numel(), out.Make<int32_t>(0, result)};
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
        .op(Schema("UniformIntFill", ", Tensor? min_input, Tensor? max_input",
                   ", int min=0, int max=1"),
            Options().plan<PlanUniformIntFill>().unmovedInputs({0, 1, 2}))
        .op("Float16ConstantFill(int[] shape=[], Any value=None) -> Tensor Y",
            Options().plan<PlanHalfConstantFill>())
        .op("Float16UniformFill(int[] shape=[], float min=0.0, float max=1.0) -> Tensor Y",
            Options().plan<PlanHalfUniformFill>())
        .op(Schema("DiagonalFill", "", ", Any value=None, Any dtype=None"),
            Options().plan<PlanDiagonalFill>().unmovedInputs({0}))
        .op("Range(Tensor start, Tensor? stop, Tensor? step) -> Tensor Y",
            Options().plan<PlanRange>().unmovedInputs({0, 1, 2}))
        .op(Schema("RangeFill", "", ""), Options().plan<PlanRangeFill>().unmovedInputs({0}))
        .op(Schema("GaussianFill", "", ", float mean=0.0, float std=1.0"),
            Options().plan<PlanGaussianFill>().unmovedInputs({0}))
        .op(Schema("XavierFill", "", ""), Options().plan<PlanXavierFill>().unmovedInputs({0}))
        .op(Schema("MSRAFill", "", ""), Options().plan<PlanMsraFill>().unmovedInputs({0}));
const auto fill_kernels = RegisterFillKernels<CpuBackend>();

}  // namespace
}  // namespace c2bridge
