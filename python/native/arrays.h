// Tensors to and from NumPy, through the buffer protocol, so that one build serves NumPy 1 and 2.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "c2bridge/core/tensor.h"

namespace c2bridge::python {

namespace nb = nanobind;

// Host tensors that view Python's arrays where they can. Use it, and destroy it, with the GIL.
// The tensors must not outlive it.
class ArrayViews {
 public:
  explicit ArrayViews(size_t count);
  ArrayViews(const ArrayViews&) = delete;
  ArrayViews& operator=(const ArrayViews&) = delete;
  ~ArrayViews();

  // Takes anything that numpy.asarray() does, at most `count` times.
  void Add(nb::handle value);
  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  bool TryView(nb::handle value);

  std::vector<Py_buffer> buffers_;
  std::vector<Tensor> tensors_;
};

// The array takes over a host tensor that nothing else refers to. Strings become `bytes` objects.
nb::object ToArray(Tensor tensor);

}  // namespace c2bridge::python
