// Tensors to and from TensorProto, whole or a run of elements at a time.
#pragma once

#include <cstdint>

#include "c2bridge/core/proto_fwd.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge {

// Elements [begin, end) of a host tensor, with its whole shape.
void WriteChunk(const Tensor& tensor, int64_t begin, int64_t end, caffe2::TensorProto& proto);

// A host tensor of the message's type and shape, with unspecified values.
Tensor TensorFor(const caffe2::TensorProto& proto);

struct ElementRange {
  int64_t begin, end;
};
// Fills the message's segment of `tensor`, or all of it if there is none, and returns that range.
ElementRange ReadChunk(const caffe2::TensorProto& proto, const Tensor& tensor);

}  // namespace c2bridge
