#include "c2bridge/core/blob.h"

#include "c2bridge/core/type_name.h"

namespace caffe2 {

std::string Blob::TypeName() const {
  if (tensor_.defined()) return "Tensor";
  return object_ ? c2bridge::TypeName(*object_type_) : "nothing";
}

void Blob::FailType(const std::type_info& wanted) const {
  c2bridge::Fail("the blob holds {}, not {}", *this,
                 wanted == typeid(at::Tensor) ? "a tensor" : c2bridge::TypeName(wanted));
}

std::string ToString(const Blob& blob) {
  return blob.tensor().defined() ? ToString(blob.tensor()) : blob.TypeName();
}

}  // namespace caffe2
