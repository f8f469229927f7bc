// Moving tensors between blobs, on any device. Only ScalarIn() waits for one.
#pragma once

#include <string_view>

#include "c2bridge/core/blob.h"

namespace c2bridge {

// Throws unless the blob, which errors call `name`, holds a tensor.
const Tensor& TensorIn(const caffe2::Blob& blob, std::string_view name);
// The one value of a bool, int32 or int64 tensor.
int64_t ScalarIn(const caffe2::Blob& blob, std::string_view name);

// The blob's tensor, with unspecified values and with memory that nothing else sees.
const Tensor& MakeIn(caffe2::Blob& blob, IntArrayRef shape, ScalarType type, Device device);
// The copy is on the device of `source`.
void CopyInto(caffe2::Blob& blob, const Tensor& source);

// Copies `count` elements between tensors of one type, at offsets that the caller has checked.
void CopyRange(const Tensor& source, int64_t from, const Tensor& target, int64_t to, int64_t count);
// Extends the first axis of `target`, which keeps room to grow.
void AppendRows(const Tensor& target, const Tensor& rows);
// A tensor over the elements of `whole` from `offset` on, which keeps that memory alive.
Tensor ViewOf(const Tensor& whole, int64_t offset, IntArrayRef shape);

// Consecutive entries of a tensor's first axis.
struct Rows {
  // Throws unless the tensor has them.
  Rows(const Tensor& tensor, int64_t first, int64_t count);

  Shape shape;
  int64_t offset;  // In elements.
};

}  // namespace c2bridge
