#pragma once

#include "c2bridge/operators/nn/matmul.h"

namespace c2bridge::cpu {

// On all threads, if the product is large enough and no parallel loop is running.
void Gemm(const Product& product);

}  // namespace c2bridge::cpu
