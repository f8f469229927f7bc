#include "c2bridge/core/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <exception>

#include "c2bridge/core/error.h"

namespace c2bridge {
namespace {

// A forked child would wait forever for the parent's workers, so they are ended before a fork.
// Both processes start new ones when they next need them.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);

}  // namespace

int NumThreads() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

void SetNumThreads(int count) {
  constexpr int kMaxThreads = 1024;
  C2B_CHECK(count >= 1 && count <= kMaxThreads, "the number of threads must be 1 to {}, not {}",
            kMaxThreads, count);
  omp_set_num_threads(count);
}

void detail::RunInParallel(int64_t count, int64_t max_parts,
                           FunctionRef<void(int64_t, int64_t)> body) {
  if (NumThreads() == 1) {
    body(0, count);
    return;
  }
  std::exception_ptr failure;
  // The whole team starts even for fewer parts: libgomp ends the threads that a smaller one omits.
#pragma omp parallel default(none) shared(count, max_parts, body, failure)
  {
    const int64_t parts = std::min<int64_t>(omp_get_num_threads(), max_parts);
    const int64_t part = omp_get_thread_num();
    try {
      if (part < parts) body(count * part / parts, count * (part + 1) / parts);
    } catch (...) {
#pragma omp critical(c2bridge_parallel_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace c2bridge
