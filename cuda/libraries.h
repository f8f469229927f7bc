// What kernels ask of the vendor's libraries, in true float32. None of these adds a bias.
#pragma once

#include <functional>

#include "c2bridge/cuda/context.h"
#include "c2bridge/operators/nn/conv.h"
#include "c2bridge/operators/nn/matmul.h"

namespace c2bridge::inline C2B_VENDOR {

// Returns false, having done nothing, for a problem that the library does not take.
bool LibraryMatMul(const MatMulPlan& plan, GPUContext& context);

using LibraryConv = std::function<void(const ConvPlan&, GPUContext&)>;
// The fastest way that the libraries have for the plan's geometry, or an empty function. The first
// call for a geometry on a device times them on the plan's tensors, and so writes its result.
LibraryConv ChooseLibraryConv(const ConvPlan& plan, GPUContext& context);

}  // namespace c2bridge::inline C2B_VENDOR
