// Fills whose values are an argument: how an init net stores weights.
#include <algorithm>
#include <type_traits>

#include "c2bridge/operators/common/copy.h"
#include "c2bridge/operators/common/data_type_argument.h"
#include "c2bridge/operators/fill/fill_shape.h"

namespace c2bridge {
namespace {

using GivenTypes = TypeList<float, double, int16_t, int32_t, int64_t, bool, std::string>;

template <class T>
Tensor TensorOf(const c10::IValue& values) {
  if constexpr (std::is_same_v<T, float>) {
    // Shares the list's memory, since this may be most of a model.
    c10::IValue slot = values;
    const auto list = c10::Boxing<ArrayRef<float>>::Unbox(slot);
    const Tensor tensor({std::ssize(list)}, kCPU);
    tensor.ShareExternalPointer(const_cast<float*>(list.data()), 0, [slot](void* /*data*/) {});
    return tensor;
  } else {
    using Stored = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
    const auto list = values.to<std::vector<Stored>>();
    const Tensor tensor({std::ssize(list)}, kScalarTypeOf<T>);
    T* next = tensor.write<T>();
    for (const Stored& value : list) {
      *next = static_cast<T>(value);
      if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        C2B_CHECK(*next == value, "the value {} does not fit in {}", value, kScalarTypeOf<T>);
      }
      ++next;
    }
    return tensor;
  }
}

// `values`, as a host tensor of type T.
template <class T>
struct Values {
  static Values Bind(const c10::IValue& values) { return {TensorOf<T>(values)}; }
  Tensor tensor;
};

// `values` and `dtype`.
struct TypedValues {
  static TypedValues Bind(const c10::IValue& values, const DataTypeArgument& dtype) {
    TypedValues typed;
    VisitType(GivenTypes{}, dtype.type.value_or(c10::kFloat),
              [&]<class T> { typed.tensor = TensorOf<T>(values); });
    return typed;
  }
  Tensor tensor;
};

// `values`, where its one string holds the bytes.
struct ByteValues {
  static ByteValues Bind(ArrayRef<std::string> values) {
    C2B_CHECK(values.size() == 1, "values must hold 1 string, not {}", values.size());
    const Tensor tensor({std::ssize(values[0])}, c10::kByte);
    std::ranges::copy(values[0], tensor.write<uint8_t>());
    return {tensor};
  }
  Tensor tensor;
};

template <class Given>
CopyPlan PlanGivenFill(const Tensor* input, const FillShape& shape, const Given& values,
                       Outputs out) {
  return PlanCopyAs(values.tensor, shape.For(input), out);
}

template <class Given>
Options GivenFill() {
  return Options().plan<PlanGivenFill<Given>>().template catchAllKernel<RunCopy>().unmovedInputs(
      {0});
}

std::string Schema(std::string_view name, std::string_view more = "") {
  return Format("{}(Tensor? like, {}, Any values=[]{}) -> Tensor Y", name, FillShape::kArguments,
                more);
}

const auto given_fills =
    Builtins()
        .op(Schema("GivenTensorFill", ", Any dtype=None"), GivenFill<TypedValues>())
        .op(Schema("GivenTensorDoubleFill"), GivenFill<Values<double>>())
        .op(Schema("GivenTensorBoolFill"), GivenFill<Values<bool>>())
        .op(Schema("GivenTensorStringFill"), GivenFill<Values<std::string>>())
        .op(Schema("GivenTensorInt16Fill"), GivenFill<Values<int16_t>>())
        .op(Format(
                "GivenTensorByteStringToUInt8Fill(Tensor? like, {}, str[] values=[]) -> Tensor Y",
                FillShape::kArguments),
            GivenFill<ByteValues>())
        .op(Schema("GivenTensorIntFill"), GivenFill<Values<int32_t>>())
        .op(Schema("GivenTensorInt64Fill"), GivenFill<Values<int64_t>>());

}  // namespace
}  // namespace c2bridge
