// Convolutions that take less time than oneDNN needs to start one.
#pragma once

#include <memory>

#include "c2bridge/operators/cpu/convolution.h"

namespace c2bridge::cpu {

bool IsSmallConvolution(const ConvGeometry& geometry);

// A matrix product with the image's patches, whose places it looks up in a table.
std::unique_ptr<ConvAlgorithm> SmallConvolution(const ConvGeometry& geometry);

}  // namespace c2bridge::cpu
