// caffe2::Tensor. Until mid-2018 it was a template over the context, whose copies had values of
// their own. Code of that time needs C2BRIDGE_CAFFE2_2018 even if it compiles without: TensorCPU
// and TensorCUDA are otherwise one class of handles, as in Caffe2 1.x.
#pragma once

#include <type_traits>
#include <vector>

#include "c2bridge/compat/enforce.h"
#include "c2bridge/core/operator.h"

namespace caffe2 {

class CUDAContext;
class HIPContext;

inline namespace c2b {

#ifdef C2BRIDGE_CAFFE2_2018

// Not from the context's class, which may be incomplete.
template <class Context>
inline constexpr DeviceType kDeviceTypeOf = CPU;
template <>
inline constexpr DeviceType kDeviceTypeOf<CUDAContext> = CUDA;
template <>
inline constexpr DeviceType kDeviceTypeOf<HIPContext> = HIP;

// Always defined, always on its context's type of device, and copied with its values.
template <class Context>
class Tensor : public at::Tensor {
 public:
  static constexpr DeviceType kDeviceType = kDeviceTypeOf<Context>;

  Tensor() : at::Tensor(kDeviceType) {}
  explicit Tensor(const std::vector<TIndex>& shape) : at::Tensor(shape, kDeviceType) {}
  template <std::integral Extent>
  explicit Tensor(const std::vector<Extent>& shape) : at::Tensor(shape, kDeviceType) {}
  template <class T>
  Tensor(const std::vector<TIndex>& shape, const std::vector<T>& values,
         const BaseContext* /*context*/)
      : at::Tensor(shape, c2bridge::kScalarTypeOf<T>, kDeviceType) {
    CAFFE_ENFORCE_EQ(std::ssize(values), numel());
    c2bridge::CopyElements(scalar_type(), numel(), values.data(), CPU, write_raw(), device());
  }
  template <class T>
    requires std::is_arithmetic_v<T>
  Tensor(T value, const BaseContext* context)
      : Tensor(std::vector<TIndex>(), std::vector<T>{value}, context) {}
  template <class Source>
  explicit Tensor(const Tensor<Source>& source, const BaseContext* /*context*/ = nullptr)
      : Tensor() {
    Assign(source);
  }
  Tensor(const Tensor& source) : at::Tensor(kDeviceType) { Assign(source); }
  Tensor(Tensor&& source) : Tensor() { swap(source); }  // NOLINT(*-noexcept-move-*)
  Tensor& operator=(Tensor source) {
    swap(source);
    return *this;
  }
  ~Tensor() = default;

  Tensor Clone() const { return *this; }  // NOLINT(bugprone-derived-method-shadowing-base-method)
  // Callers may name the contexts, which the tensors know anyway.
  template <class... Contexts>
  void CopyFrom(const at::Tensor& source, const BaseContext* context = nullptr) const {
    at::Tensor::CopyFrom(source, /*async=*/context != nullptr);
  }
  void swap(Tensor& other) noexcept { std::swap<at::Tensor>(*this, other); }

 private:
  void Assign(const at::Tensor& source) {
    source.scalar_type() == c10::ScalarType::Undefined ? ResizeLike(source) : CopyFrom(source);
  }
};

template <class Context>
  requires std::is_class_v<Context>
struct TensorClassOf<Context> {
  using type = Tensor<Context>;
};

using TensorCPU = Tensor<CPUContext>;
using TensorCUDA = Tensor<CUDAContext>;
using TensorHIP = Tensor<HIPContext>;

#else

using Tensor = at::Tensor;
using TensorCPU = Tensor;
using TensorCUDA = Tensor;
using TensorHIP = Tensor;

#endif

inline bool BlobIsTensorType(const Blob& blob, DeviceType type) {
  return blob.tensor().defined() && blob.tensor().GetDeviceType() == type;
}

inline const at::Tensor& BlobGetTensor(const Blob& blob, DeviceType type) {
  CAFFE_ENFORCE(BlobIsTensorType(blob, type), "the blob holds ", ToString(blob));
  return blob.tensor();
}

inline at::Tensor* BlobGetMutableTensor(Blob* blob, DeviceType type) {
  return BlobIsTensorType(*blob, type) ? blob->GetMutable<at::Tensor>() : &blob->TensorOn(type);
}

inline at::Tensor* BlobGetMutableTensor(Blob* blob, IntArrayRef shape, TensorOptions options) {
  at::Tensor& tensor = blob->TensorOn(options.device());
  tensor.Reset(shape, options.dtype().toScalarType());
  return &tensor;
}

inline at::Tensor* BlobSetTensor(Blob* blob, at::Tensor tensor) {
  blob->SetTensor(std::move(tensor));
  return blob->GetMutable<at::Tensor>();
}

inline void ReinitializeTensor(at::Tensor* tensor, IntArrayRef shape, TensorOptions options) {
  if (!tensor->defined() || tensor->device() != options.device())
    *tensor = at::Tensor(options.device());
  tensor->Reset(shape, options.dtype().toScalarType());
}

}  // namespace c2b
}  // namespace caffe2
