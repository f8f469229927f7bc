#pragma once

#include <optional>

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/indices.h"

namespace c2bridge {

// The shape of a fill: an argument, the shape of the first input, or that input's values.
struct FillShape {
  static constexpr std::string_view kArguments =
      "int[] shape=[], int[] extra_shape=[], bool input_as_shape=False";
  static FillShape Bind(IntArrayRef shape, IntArrayRef extra_shape, bool input_as_shape) {
    return {shape, extra_shape, input_as_shape};
  }

  Shape For(const Tensor* input) const {
    if (input == nullptr) {
      C2B_CHECK(extra.rank() == 0 && !input_as_shape,
                "extra_shape and input_as_shape need an input");
      return given;
    }
    C2B_CHECK(given.rank() == 0, "the shape is given both as an argument and by an input");
    return (input_as_shape ? ReadExtents(*input) : Shape(input->shape())).Extend(extra);
  }

  Shape given, extra;
  bool input_as_shape;
};

}  // namespace c2bridge
