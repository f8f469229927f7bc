#include "c2bridge/operators/sequence/lengths.h"

#include <algorithm>
#include <type_traits>

namespace c2bridge {

CheckedLengths::CheckedLengths(const Tensor& tensor) : host_(tensor.OnHost()), values_(host_) {
  if (size() == 0) return;
  VisitType(Types{}, host_.scalar_type(), [&]<class T> {
    const T* values = host_.read<T>();
    T shortest = values[0], longest = values[0];
    uint64_t total = 0;  // It may wrap only where a check below fails.
    for (const T length : ArrayRef<T>(values, host_.numel())) {
      shortest = std::min(shortest, length);
      longest = std::max(longest, length);
      total += static_cast<std::make_unsigned_t<T>>(length);
    }
    shortest_ = shortest;
    longest_ = longest;
    total_ = static_cast<int64_t>(total);
  });
  C2B_CHECK(shortest_ >= 0, "a length cannot be negative, but one is {}", shortest_);
  CheckEachWithin(INT32_MAX);
}

int64_t ReadCount(const Tensor& tensor) {
  C2B_CHECK(tensor.numel() == 1, "expected a tensor of one integer, not {}", tensor);
  const Tensor host = tensor.OnHost();
  return Indices(host)[0];
}

}  // namespace c2bridge
