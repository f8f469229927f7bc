#include "c2bridge/core/tensor_proto.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <type_traits>

#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::TensorProto;

// The field that holds values of type T. All the narrow types share one.
template <class T>
auto* MutableField(TensorProto& proto) {
  if constexpr (std::is_same_v<T, float>) {
    return proto.mutable_float_data();
  } else if constexpr (std::is_same_v<T, double>) {
    return proto.mutable_double_data();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return proto.mutable_int64_data();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return proto.mutable_string_data();
  } else {
    return proto.mutable_int32_data();
  }
}

// float16 is stored as its bits.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, c10::Half>, uint16_t, T>;

void CheckCount(size_t found, size_t wanted) {
  C2B_CHECK(found == wanted, "a stored tensor has {} where its shape needs {}",
            Counted(found, "value"), wanted);
}

void ReadBfloat16(const std::string& bytes, std::span<float> values) {
  CheckCount(bytes.size() / 2, values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    uint16_t high = 0;
    std::memcpy(&high, &bytes[2 * i], sizeof high);
    values[i] = std::bit_cast<float>(uint32_t{high} << 16U);
  }
}

template <class T>
void ReadValues(const TensorProto& proto, std::span<T> values) {
  if constexpr (std::is_same_v<T, float>) {
    if (proto.data_format() == TensorProto::FMT_BFLOAT16)
      return ReadBfloat16(proto.raw_data(), values);
  }
  C2B_CHECK(proto.data_format() == TensorProto::FMT_PROTOBUF,
            "a stored tensor has the unknown format {}", proto.data_format());
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (!proto.byte_data().empty()) {
      CheckCount(proto.byte_data().size() / sizeof(T), values.size());
      std::memcpy(values.data(), proto.byte_data().data(), values.size_bytes());
      return;
    }
  }
  const auto& field = *MutableField<T>(const_cast<TensorProto&>(proto));
  CheckCount(field.size(), values.size());
  std::ranges::transform(field, values.begin(),
                         [](const auto& value) { return static_cast<T>(value); });
}

}  // namespace

void WriteChunk(const Tensor& tensor, int64_t begin, int64_t end, TensorProto& proto) {
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  proto.set_data_type(static_cast<TensorProto::DataType>(ScalarTypeToProto(tensor.scalar_type())));
  proto.mutable_segment()->set_begin(begin);
  proto.mutable_segment()->set_end(end);
  VisitType(AllTypes{}, tensor.scalar_type(), [&]<class T> {
    const auto* values = static_cast<const Stored<T>*>(tensor.read_raw());
    MutableField<T>(proto)->Assign(values + begin, values + end);
  });
}

Tensor TensorFor(const TensorProto& proto) {
  return {IntArrayRef(proto.dims().data(), proto.dims().size()),
          ScalarTypeFromProto(proto.data_type())};
}

ElementRange ReadChunk(const TensorProto& proto, const Tensor& tensor) {
  C2B_CHECK(std::ranges::equal(proto.dims(), tensor.shape()) &&
                ScalarTypeFromProto(proto.data_type()) == tensor.scalar_type(),
            "the chunks of {} differ in type or shape", tensor);
  const ElementRange range = proto.has_segment()
                                 ? ElementRange{proto.segment().begin(), proto.segment().end()}
                                 : ElementRange{0, tensor.numel()};
  C2B_CHECK(range.begin >= 0 && range.begin <= range.end && range.end <= tensor.numel(),
            "{} has no elements {} to {}", tensor, range.begin, range.end);
  VisitType(AllTypes{}, tensor.scalar_type(), [&]<class T> {
    auto* values = static_cast<Stored<T>*>(tensor.write_raw());
    ReadValues(proto, std::span(values + range.begin, values + range.end));
  });
  return range;
}

}  // namespace c2bridge
