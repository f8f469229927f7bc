#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "c2bridge/core/function_ref.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge::cpu {

// A node's pointer to a weight that has been rearranged for a kernel. Packs are immutable, and all
// nodes and threads that want the same weight in the same format share one.
class PackedWeights {
 public:
  struct Source {
    template <class T>
    Source(const T* values, int64_t count, Stamp stamp_of_values)
        : bytes(std::as_bytes(std::span(values, count))), stamp(stamp_of_values) {}

    std::span<const std::byte> bytes;
    Stamp stamp;
  };

  // The pack of `source` as it is now. `format` must identify all that `pack` depends on besides
  // the source; `pack` fills `count` values, and is called only if there is no such pack yet.
  template <class T = float, class Packer>
  const T* Get(const Source& source, const std::string& format, int64_t count, const Packer& pack) {
    const auto fill = [&](const Tensor& values) { pack(values.write<T>()); };
    return Values(source, format, kScalarTypeOf<T>, count, fill).template read<T>();
  }

  struct Pack;

 private:
  const Tensor& Values(const Source& source, const std::string& format, ScalarType type,
                       int64_t count, FunctionRef<void(const Tensor&)> fill);

  std::shared_ptr<const Pack> pack_;
};

}  // namespace c2bridge::cpu
