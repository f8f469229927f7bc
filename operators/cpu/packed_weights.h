#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "c2bridge/core/function_ref.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge::cpu {

// A node's pointer to a weight that has been rearranged for a kernel. Packs are immutable, and all
// nodes and threads that want the same weight in the same format share one.
class PackedWeights {
 public:
  struct Source {
    const float* data;
    int64_t count;
    Stamp stamp;
  };

  // The pack of `source` as it is now. `format` must identify all that `pack` depends on besides
  // the source; `pack` fills `count` floats, and is called only if there is no such pack yet.
  const float* Get(const Source& source, const std::string& format, int64_t count,
                   FunctionRef<void(float*)> pack);

  struct Pack;

 private:
  std::shared_ptr<const Pack> pack_;
};

}  // namespace c2bridge::cpu
