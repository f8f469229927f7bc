#pragma once

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

// A matrix whose rows are the pieces' rows side by side. Concat writes it and Split reads it.
template <class Pointer>
struct PiecesPlan {
  ScalarType type;
  int64_t rows, columns;
  Pointer whole;
  ArrayRef<Tensor> pieces;  // Each has numel() / rows columns.
};

using ConcatPlan = PiecesPlan<void*>;
using SplitPlan = PiecesPlan<const void*>;

// Where a piece of a Split goes. The plan has counted the write, so any thread may ask.
template <class T>
T* SplitTarget(const Tensor& piece) {
  return static_cast<T*>(const_cast<void*>(piece.read_raw()));
}

}  // namespace c2bridge
