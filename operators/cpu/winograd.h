// Winograd's F(4x4, 3x3): 36 products for 16 outputs, where the definition takes 144.
//
// Results differ from the definition's by up to 4e-6 of the largest output. A NaN or an infinity in
// the input turns all outputs of the tiles that touch it into NaN.
#pragma once

#include <memory>

#include "c2bridge/operators/cpu/convolution.h"

namespace c2bridge::cpu {

// Whether it applies, and beats the direct method. The packed filter is four times as large, so it
// needs enough tiles to pay for reading that.
bool WinogradPays(const ConvGeometry& geometry);

std::unique_ptr<ConvAlgorithm> WinogradConvolution();

}  // namespace c2bridge::cpu
