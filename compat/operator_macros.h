// What the body of a legacy operator class is written with.
#pragma once

#include <type_traits>
#include <utility>

#include "c2bridge/compat/tensor.h"
#include "c2bridge/core/operator.h"

#define USE_OPERATOR_BASE_FUNCTIONS            \
  using OperatorBase::GetRepeatedArgument;     \
  using OperatorBase::GetSingleArgument;       \
  using OperatorBase::HasArgument;             \
  using OperatorBase::HasSingleArgumentOfType; \
  using OperatorBase::InputBlob;               \
  using OperatorBase::InputIsTensorType;       \
  using OperatorBase::InputIsType;             \
  using OperatorBase::InputSize;               \
  using OperatorBase::IsInputOutputAlias;      \
  using OperatorBase::OutputBlob;              \
  using OperatorBase::OutputSize;              \
  using OperatorBase::OutputTensor;            \
  using OperatorBase::OutputTensorCopyFrom;    \
  using OperatorBase::OutputTensorOrUndefined; \
  using OperatorBase::SetOutputTensor

#define USE_OPERATOR_FUNCTIONS(context)        \
  USE_OPERATOR_BASE_FUNCTIONS;                 \
  using ::caffe2::Operator<context>::context_; \
  using ::caffe2::Operator<context>::Input;    \
  using ::caffe2::Operator<context>::Output
#define USE_OPERATOR_CONTEXT_FUNCTIONS USE_OPERATOR_FUNCTIONS(Context)

#define USE_SIMPLE_CTOR_DTOR(Class) \
  template <class... Args>          \
  explicit Class(Args&&... args) : ::caffe2::Operator<Context>(std::forward<Args>(args)...) {}

#define INPUT_TAGS(...) enum InputTags { __VA_ARGS__ }
#define OUTPUT_TAGS(...) enum OutputTags { __VA_ARGS__ }

#define OP_SINGLE_ARG(type, name, member, default_value) \
  member(::caffe2::OperatorBase::GetSingleArgument<type>(name, (default_value)))

#define USE_DISPATCH_HELPER                  \
  template <class Choices, class... Earlier> \
  friend struct ::caffe2::DispatchHelper

namespace caffe2::inline c2b {

// DispatchHelper<TensorTypes<float, int>>::call(this, Input(0)) calls this->DoRunWithType<T>() for
// the input's type, after any `Earlier` template arguments. Likewise with the other lists.
template <class... Types>
struct TensorTypes {};
template <class... Types>
struct TensorTypes2 {};  // For DoRunWithType2().
template <int... kValues>
struct FixedValues {};  // For DoRunWithValue(), which gets -1 for any other value.
// Last in a list of types: any other type goes to DoRunWithOtherType().
struct GenericTensorImplementation {};

template <class Choices, class... Earlier>
struct DispatchHelper;

template <template <class...> class List, class... Types, class... Earlier>
struct DispatchHelper<List<Types...>, Earlier...> {
  template <class Op>
  static bool call(Op* op, TypeMeta type) {
    bool result = false;
    const bool is_listed = ((Accepts<Types>(type) && (result = Run<Types>(op), true)) || ...);
    C2B_CHECK(is_listed, "the operator does not support tensors of {}", type.name());
    return result;
  }
  template <class Op>
  static bool call(Op* op, const at::Tensor& tensor) {
    return call(op, tensor.dtype());
  }
  template <class Op>
  static bool call(Op* op, const Blob& blob) {
    return call(op, blob.Get<at::Tensor>());
  }

 private:
  template <class T>
  static constexpr bool kIsGeneric = std::is_same_v<T, GenericTensorImplementation>;

  template <class T>
  static bool Accepts([[maybe_unused]] TypeMeta type) {
    if constexpr (kIsGeneric<T>) {
      return true;
    } else {
      return type.Match<T>();
    }
  }

  template <class T, class Op>
  static bool Run(Op* op) {
    constexpr bool kIsSecond = std::is_same_v<List<>, TensorTypes2<>>;
    if constexpr (kIsGeneric<T> && kIsSecond) {
      return op->template DoRunWithOtherType2<Earlier...>();
    } else if constexpr (kIsGeneric<T>) {
      return op->template DoRunWithOtherType<Earlier...>();
    } else if constexpr (kIsSecond) {
      return op->template DoRunWithType2<Earlier..., T>();
    } else {
      return op->template DoRunWithType<Earlier..., T>();
    }
  }
};

template <int... kValues, class... Earlier>
struct DispatchHelper<FixedValues<kValues...>, Earlier...> {
  template <class Op>
  static bool call(Op* op, [[maybe_unused]] int64_t value) {
    bool result = false;
    const bool is_listed = ((value == kValues &&
                             (result = op->template DoRunWithValue<Earlier..., kValues>(), true)) ||
                            ...);
    return is_listed ? result : op->template DoRunWithValue<Earlier..., -1>();
  }
};

}  // namespace caffe2::inline c2b
