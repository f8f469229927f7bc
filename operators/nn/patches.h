// Im2Col and Col2Im: between images and the patches that a window sees of them.
#pragma once

#include "c2bridge/operators/nn/window.h"

namespace c2bridge {

// With channels first, patches are [images, channels, kernel rows and columns, output rows and
// columns]. With channels last they are [images, output..., kernel..., channels].
struct Patches {
  int64_t images, channels;
  bool channels_last;
  WindowAxis rows, columns;
};

// Both run on the CPU. Padding gives zeros, and patches that overlap add up.
void Unfold(const Patches& patches, const float* images, float* unfolded);
void Fold(const Patches& patches, const float* unfolded, float* images);

}  // namespace c2bridge
