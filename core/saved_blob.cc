#include "c2bridge/core/saved_blob.h"

#include <algorithm>
#include <utility>

#include "c2bridge/core/placement.h"
#include "c2bridge/core/tensor_proto.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

constexpr const char* kChunkSeparator = "#%";
constexpr const char* kTensorType = "Tensor";
constexpr const char* kInt8Type = "Int8TensorCPU";
constexpr const char* kStringType = "std::string";

void WriteQuantized(const Tensor& tensor, c10::Quantization quantization,
                    caffe2::QTensorProto& proto) {
  caffe2::TensorProto plain;
  WriteChunk(tensor, 0, tensor.numel(), plain);
  proto.mutable_dims()->Swap(plain.mutable_dims());
  proto.mutable_data()->Swap(plain.mutable_int32_data());
  proto.set_data_type(plain.data_type());
  proto.set_precision(8);
  proto.set_is_signed(false);
  proto.set_scale(quantization.scale);
  proto.set_bias(quantization.zero_point);
}

caffe2::TensorProto ValuesOf(caffe2::QTensorProto& proto) {
  caffe2::TensorProto plain;
  plain.mutable_dims()->Swap(proto.mutable_dims());
  plain.mutable_int32_data()->Swap(proto.mutable_data());
  plain.set_data_type(proto.data_type());
  return plain;
}

}  // namespace

void SaveBlob(const caffe2::Blob& blob, const std::string& name, int64_t chunk_size,
              caffe2::db::Transaction& transaction) {
  caffe2::BlobProto proto;
  proto.set_name(name);
  if (blob.IsType<std::string>()) {
    proto.set_type(kStringType);
    proto.set_content(blob.Get<std::string>());
    return transaction.Put(name, proto.SerializeAsString());
  }
  C2B_CHECK(blob.tensor().defined(), "cannot save {}, which holds {}", Quoted(name), blob);
  const Tensor tensor = blob.tensor().OnHost();
  if (const auto quantization = tensor.quantization()) {
    proto.set_type(kInt8Type);
    WriteQuantized(tensor, *quantization, *proto.mutable_qtensor());
    return transaction.Put(name, proto.SerializeAsString());
  }

  proto.set_type(kTensorType);
  proto.mutable_tensor()->set_name(name);
  SetDevice(blob.tensor().device(), *proto.mutable_tensor()->mutable_device_detail());
  std::string record;
  // An empty tensor is one empty chunk.
  for (int64_t begin = 0, chunk = 0; begin < tensor.numel() || chunk == 0; ++chunk) {
    const int64_t end = begin + std::min(chunk_size, tensor.numel() - begin);
    WriteChunk(tensor, std::exchange(begin, end), end, *proto.mutable_tensor());
    C2B_CHECK(proto.SerializeToString(&record), "a chunk of {} is past the limit of 2 GiB",
              Quoted(name));
    transaction.Put(Format("{}{}{}", name, kChunkSeparator, chunk), record);
  }
}

std::string BlobNameOf(const std::string& key) { return key.substr(0, key.find(kChunkSeparator)); }

void BlobAssembler::Add(const std::string& record) {
  caffe2::BlobProto proto;
  C2B_CHECK(proto.ParseFromString(record), "a record is damaged");
  C2B_CHECK(!text_ && !(tensor_ && proto.type() == kStringType), "it is stored twice");
  if (proto.type() == kStringType) {
    text_ = std::move(*proto.mutable_content());
    return;
  }
  const bool is_quantized = proto.type() == kInt8Type;
  C2B_CHECK(is_quantized || proto.type() == kTensorType, "blobs of the type {} cannot be loaded",
            Quoted(proto.type()));
  if (is_quantized) *proto.mutable_tensor() = ValuesOf(*proto.mutable_qtensor());
  if (!tensor_) tensor_ = TensorFor(proto.tensor());
  const ElementRange range = ReadChunk(proto.tensor(), tensor_);
  ranges_.emplace(range.begin, range.end);
  saved_option_ = proto.tensor().device_detail().SerializeAsString();
  if (is_quantized) {
    tensor_.set_quantization({{static_cast<float>(proto.qtensor().scale()),
                               static_cast<int32_t>(proto.qtensor().bias())}});
  }
}

void BlobAssembler::CheckComplete() const {
  if (text_) return;
  int64_t covered = 0;
  for (const auto& [begin, end] : ranges_) {
    C2B_CHECK(begin >= covered, "element {} is stored twice", begin);
    if (begin > covered) break;
    covered = end;
  }
  C2B_CHECK(covered == tensor_.numel(), "the chunk of {} from element {} on is missing", tensor_,
            covered);
}

Device BlobAssembler::saved_device() const {
  caffe2::DeviceOption option;
  return option.ParseFromString(saved_option_) ? ResolveDevice(option) : c10::kCPU;
}

void BlobAssembler::MoveInto(caffe2::Blob& blob, Device device) && {
  if (text_) {
    *blob.GetMutable<std::string>() = std::move(*text_);
    return;
  }
  const bool stays = device.is_cpu() || tensor_.IsType<std::string>() || tensor_.quantization();
  blob.SetTensor(stays ? std::move(tensor_) : std::exchange(tensor_, {}).CopyTo(device));
}

}  // namespace c2bridge
