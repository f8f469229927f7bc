// Files in kernels/ instantiate for the test device what files in cuda/ do for a GPU.
#pragma once

#include <functional>
#include <numeric>

#include "c2bridge/cuda/queued_backend.h"
#include "c2bridge/tests/support/test_device.h"

namespace c2bridge::test {

struct TestQueue {
  using Context = TestContext;
  static constexpr DeviceType kDevice = kTestDevice.type();

  template <class Body>
  static void ForEach(int64_t count, const Body& body, Context& /*context*/) {
    Context::Enqueue([=] {
      for (int64_t i = 0; i < count; ++i) body(i);
    });
  }

  static void RunningSum(int64_t count, const int32_t* values, int64_t* sums,
                         Context& /*context*/) {
    Context::Enqueue(
        [=] { std::inclusive_scan(values, values + count, sums, std::plus(), int64_t{0}); });
  }
};

using TestBackend = QueuedBackend<TestQueue>;

}  // namespace c2bridge::test
