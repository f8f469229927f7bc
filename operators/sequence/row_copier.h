#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "c2bridge/c10_bridge/dispatch/outputs.h"
#include "c2bridge/core/tensor.h"
#include "c2bridge/operators/common/element_bits.h"

namespace c2bridge {

// Writes runs of rows of any element type on the CPU. The caller has checked every position.
class RowCopier {
 public:
  RowCopier(const Tensor& source, int64_t row_size, void* target)
      : type_(source.scalar_type()),
        row_size_(row_size),
        row_bytes_(row_size * static_cast<int64_t>(source.itemsize())),
        source_(static_cast<const std::byte*>(source.read_raw())),
        target_(static_cast<std::byte*>(target)) {}

  // Makes an output like `source`, but with `extents` in place of the first `axes` axes, which are
  // those that count rows.
  static RowCopier IntoOutput(c10::Outputs out, int index, const Tensor& source, int axes,
                              Shape extents) {
    C2B_CHECK(source.dim() >= axes, "the data needs at least {}, not {}",
              Counted(axes, "dimension"), source.dim());
    const Shape row = source.shape().Sub(axes, source.dim());
    return {source, row.numel(), out.Make(index, source.scalar_type(), extents.Extend(row))};
  }

  // The same target, with rows from another tensor of the same type.
  RowCopier From(const Tensor& source) const { return {source, row_size_, target_}; }

  int64_t row_size() const { return row_size_; }
  bool is_in_place() const { return source_ == target_; }

  void Copy(int64_t to, int64_t from, int64_t rows = 1) const {
    const std::byte* source = source_ + (from * row_bytes_);
    std::byte* target = target_ + (to * row_bytes_);
    const int64_t bytes = rows * row_bytes_;
    // Rows are often single numbers, for which a call would cost more than the copy.
    if (bytes == sizeof(uint32_t)) {
      std::memcpy(target, source, sizeof(uint32_t));
    } else if (bytes == sizeof(uint64_t)) {
      std::memcpy(target, source, sizeof(uint64_t));
    } else if (type_ == c10::kString) {
      std::copy_n(reinterpret_cast<const std::string*>(source), rows * row_size_,
                  reinterpret_cast<std::string*>(target));
    } else if (bytes != 0) {
      std::memcpy(target, source, bytes);
    }
  }

  // Writes one row `times` times over.
  void Repeat(int64_t to, int64_t from, int64_t times) const {
    if (times == 0) return;
    Copy(to, from);
    RowCopier within_target = *this;
    within_target.source_ = target_;
    for (int64_t done = 1; done < times; done *= 2)
      within_target.Copy(to + done, to, std::min(done, times - done));
  }

  // Gives each element the low bytes of `bits`. Strings become empty.
  void Fill(int64_t to, int64_t rows, uint64_t bits = 0) const {
    if (rows * row_bytes_ == 0) return;
    std::byte* target = target_ + (to * row_bytes_);
    if (type_ == c10::kString) {
      std::fill_n(reinterpret_cast<std::string*>(target), rows * row_size_, std::string());
    } else if (bits == 0) {
      std::memset(target, 0, rows * row_bytes_);
    } else {
      VisitElementBits(type_, [&]<class T> {
        std::fill_n(reinterpret_cast<T*>(target), rows * row_size_, static_cast<T>(bits));
      });
    }
  }

 private:
  ScalarType type_;
  int64_t row_size_, row_bytes_;
  const std::byte* source_;
  std::byte* target_;
};

}  // namespace c2bridge
