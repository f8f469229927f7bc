// NumPy's .npy format, for arrays of numbers.
#pragma once

#include <string>
#include <string_view>

#include "c2bridge/core/tensor.h"

namespace c2bridge::cli {

bool IsNpy(std::string_view bytes);
// Takes either byte order, and Fortran order too.
Tensor DecodeNpy(std::string_view bytes);
std::string EncodeNpy(const Tensor& tensor);

}  // namespace c2bridge::cli
