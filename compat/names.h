// The names that legacy code expects in the namespaces c10, at, torch and caffe2.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <ostream>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/dispatch/register_operators.h"
#include "c2bridge/core/tensor.h"

namespace c10::inline c2b {

using std::make_optional;
using std::make_unique;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;
using IntList = IntArrayRef;
using C10Tensor = at::Tensor;

// A schema that is built by hand names its types through these.
struct TensorType {
  static Type get() { return TypeOf<at::Tensor>(); }
};
using DynamicType = TensorType;
struct IntType {
  static Type get() { return TypeOf<int64_t>(); }
};
struct FloatType {
  static Type get() { return TypeOf<double>(); }
};
struct BoolType {
  static Type get() { return TypeOf<bool>(); }
};
struct StringType {
  static Type get() { return TypeOf<std::string>(); }
};
struct ListType {
  static Type create(const Type& element) { return element.List(); }
  static Type ofTensors() { return create(TensorType::get()); }
  static Type ofInts() { return create(IntType::get()); }
  static Type ofFloats() { return create(FloatType::get()); }
  static Type ofBools() { return create(BoolType::get()); }
};
struct OptionalType {
  static Type create(const Type& element) { return element.Optional(); }
  static Type ofTensor() { return create(TensorType::get()); }
};

template <class... Values>
std::string str(const Values&... values) {
  std::ostringstream text;
  static_cast<void>((text << ... << values));
  return text.str();
}

inline std::ostream& operator<<(std::ostream& out, DeviceType type) {
  return out << ToString(type);
}
inline std::ostream& operator<<(std::ostream& out, Device device) {
  return out << ToString(device);
}
inline std::ostream& operator<<(std::ostream& out, ScalarType type) {
  return out << ToString(type);
}
template <class T>
std::ostream& operator<<(std::ostream& out, ArrayRef<T> values) {
  return out << '[' << c2bridge::Join(values) << ']';
}

// DeviceOption::device_type() is a number, as CPU and CUDA once were.
constexpr bool operator==(DeviceType type, int number) { return static_cast<int>(type) == number; }

}  // namespace c10::inline c2b

namespace at {

using namespace c10;  // NOLINT(google-build-using-namespace)

inline namespace c2b {

using TensorList = c10::ArrayRef<Tensor>;

inline Tensor empty(c10::IntArrayRef shape, c10::TensorOptions options = {}) {
  return {shape, options.dtype().toScalarType(), options.device()};
}
inline Tensor empty_like(const Tensor& other) { return empty(other.sizes(), other.options()); }

}  // namespace c2b
}  // namespace at

namespace torch {

using at::Tensor;
using c10::Dict;
using c10::DispatchKey;
using c10::IValue;
using c10::List;
using c10::OperatorKernel;
using c10::RegisterOperators;

namespace jit {
using c10::drop;
using c10::IValue;
using c10::parseSchema;
using c10::peek;
using c10::pop;
using c10::push;
using c10::Stack;
}  // namespace jit

}  // namespace torch

// One by one, since c10::Argument would clash with caffe2::Argument after `using namespace caffe2`.
namespace caffe2::inline c2b {

using std::make_unique;
using std::set;
using std::shared_ptr;
using std::string;
using std::unique_ptr;
using std::vector;

using at::empty;
using c10::ArrayRef;
using c10::BoolType;
using c10::C10Tensor;
using c10::CPUTensorId;
using c10::CUDATensorId;
using c10::Device;
using c10::DeviceType;
using c10::DispatchKey;
using c10::FloatType;
using c10::FunctionSchema;
using c10::IntArrayRef;
using c10::IntType;
using c10::IValue;
using c10::ListType;
using c10::OptionalType;
using c10::StringType;
using c10::TensorOptions;
using c10::TensorType;
using std::to_string;

using TIndex = int64_t;
using float16 = c10::Half;
using EnforceNotMet = c10::Error;
template <class Key, class Value>
using CaffeMap = std::map<Key, Value>;

inline constexpr DeviceType CPU = c10::kCPU;
inline constexpr DeviceType CUDA = c10::kCUDA;
inline constexpr DeviceType HIP = c10::kHIP;

inline std::ostream& operator<<(std::ostream& out, TypeMeta type) { return out << type.name(); }

template <class... Values>
std::string MakeString(const Values&... values) {
  return c10::str(values...);
}

namespace detail {
inline constexpr const char* PREALLOCATED_OUTPUT_ARGNAME = c10::kPreallocatedOutputs;
}

}  // namespace caffe2::inline c2b

// Types need no registration here, and all symbols are exported.
#define CAFFE_KNOWN_TYPE(...)
#define CAFFE2_API
#define CAFFE2_EXPORT
#define C10_EXPORT
#define TORCH_API
#define CAFFE2_UNUSED [[maybe_unused]]
#define C10_UNUSED [[maybe_unused]]

#define C10_DISABLE_COPY_AND_ASSIGN(Class) \
  Class(const Class&) = delete;            \
  Class& operator=(const Class&) = delete
#define DISABLE_COPY_AND_ASSIGN C10_DISABLE_COPY_AND_ASSIGN
