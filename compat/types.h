// Storage orders, and conversions between the ways to name types and devices.
#pragma once

#include <cstdint>
#include <string>

#include "c2bridge/compat/names.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/operators/common/layout.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace caffe2::inline c2b {

enum StorageOrder : int { UNKNOWN, NHWC, NCHW };  // NOLINT(performance-enum-size): it is printed.

inline StorageOrder StringToStorageOrder(const std::string& order) {
  return c2bridge::Layout::Bind(order).channels_last ? NHWC : NCHW;
}

inline TensorProto::DataType TypeMetaToDataType(TypeMeta type) {
  return static_cast<TensorProto::DataType>(c2bridge::ScalarTypeToProto(type.toScalarType()));
}
inline TypeMeta DataTypeToTypeMeta(TensorProto::DataType type) {
  return c2bridge::ScalarTypeFromProto(type);
}

inline DeviceTypeProto TypeToProto(DeviceType type) {
  DeviceOption option;
  c2bridge::SetDevice(type, option);
  return static_cast<DeviceTypeProto>(option.device_type());
}

namespace convert {

template <class From, class Target>
C2B_HOST_DEVICE Target To(From value) {
  return static_cast<Target>(value);
}
template <class Target, class From>
C2B_HOST_DEVICE Target Get(From value) {
  return static_cast<Target>(value);
}
inline float16 cpu_float2half_rn(float value) { return value; }
inline float cpu_half2float(float16 value) { return value; }

}  // namespace convert
}  // namespace caffe2::inline c2b
