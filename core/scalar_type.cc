#include "c2bridge/core/scalar_type.h"

#include <algorithm>

#include "c2bridge/core/error.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::TensorProto;

struct Spelling {
  const char* name;
  TensorProto::DataType proto;
};

// In the order of ScalarType.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"float", TensorProto::FLOAT},
    {"double", TensorProto::DOUBLE},
    {"float16", TensorProto::FLOAT16},
    {"int8", TensorProto::INT8},
    {"int16", TensorProto::INT16},
    {"int32", TensorProto::INT32},
    {"int64", TensorProto::INT64},
    {"uint8", TensorProto::UINT8},
    {"uint16", TensorProto::UINT16},
    {"bool", TensorProto::BOOL},
    {"string", TensorProto::STRING},
    {"untyped", TensorProto::UNDEFINED},
});

}  // namespace

void detail::FailScalarType(ScalarType given, c10::ArrayRef<ScalarType> accepted) {
  Fail("{} is not among the supported types: {}", given, Join(accepted));
}

ScalarType ScalarTypeFromProto(int64_t data_type) {
  if (data_type == TensorProto::BYTE) return c10::kByte;
  const auto* found = std::ranges::find(kSpellings, data_type, &Spelling::proto);
  C2B_CHECK(found != kSpellings.end() && data_type != TensorProto::UNDEFINED,
            "{} is not the number of a tensor's data type", data_type);
  return static_cast<ScalarType>(found - kSpellings.begin());
}

int ScalarTypeToProto(ScalarType type) { return kSpellings.at(static_cast<size_t>(type)).proto; }

}  // namespace c2bridge

namespace c10::inline c2b {

const char* toString(ScalarType type) {
  return c2bridge::kSpellings.at(static_cast<size_t>(type)).name;
}

}  // namespace c10::inline c2b
