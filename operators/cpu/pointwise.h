#pragma once

#include <memory>

#include "c2bridge/operators/cpu/convolution.h"

namespace c2bridge::cpu {

// For a pointwise geometry with channels first: the filter times each image, both as they are
// stored. oneDNN would reorder the input and the output.
std::unique_ptr<ConvAlgorithm> PointwiseConvolution();

}  // namespace c2bridge::cpu
