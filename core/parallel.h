// Threads come from OpenMP, the pool that oneDNN uses too. A forked child can keep using them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "c2bridge/core/function_ref.h"

namespace c2bridge {

// How many threads the calling thread's kernels use. The default is OMP_NUM_THREADS, or all cores.
int NumThreads();
void SetNumThreads(int count);

namespace detail {
void RunInParallel(int64_t count, int64_t max_parts, FunctionRef<void(int64_t, int64_t)> body);
}

// Calls `body(begin, end)` on ranges that cover [0, count): at most one per thread, and each of at
// least `grain` items. An exception from any of them is thrown here, once all have ended.
template <class Body>
void ParallelFor(int64_t count, int64_t grain, const Body& body) {
  grain = std::max<int64_t>(grain, 1);
  if (count / 2 >= grain) {
    detail::RunInParallel(count, count / grain, body);
  } else if (count > 0) {
    body(int64_t{0}, count);
  }
}

// The grain for items that each touch about `elements` values: enough to pay for waking a thread.
inline int64_t GrainFor(int64_t elements) {
  constexpr int64_t kElementsPerThread = 16384;
  return kElementsPerThread / std::max<int64_t>(elements, 1);
}

}  // namespace c2bridge
