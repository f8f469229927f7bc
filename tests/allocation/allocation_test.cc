// Counts every allocation in the process, by standing in for glibc's functions.
#include <atomic>
#include <cerrno>
#include <cstddef>

#include "c2bridge/c10_bridge/c10_operator_wrapper.h"
#include "c2bridge/tests/c10_bridge/calls.h"
#include "c2bridge/tests/support/nets.h"

static std::atomic<int64_t> allocations = 0;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}

int posix_memalign(void** data, size_t alignment, size_t bytes) noexcept {
  ++allocations;
  *data = __libc_memalign(alignment, bytes);
  return *data != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

namespace c2bridge::test {
namespace {

int64_t AllocationsIn(caffe2::NetBase& net) {
  const int64_t before = allocations;
  net.RunOrThrow();
  return allocations - before;
}

Tensor Negate(const Tensor& x, const c10::List<double>& /*unused*/,
              const std::optional<c10::List<Tensor>>& outputs) {
  Tensor y = outputs->get(0).defined() ? outputs->get(0) : x.Clone();
  *y.write<float>() = -*x.read<float>();
  return y;
}
const RegisterOperators registrar(
    "t::negate(Tensor x, float[] unused, Tensor[]? _caffe2_preallocated_outputs) -> Tensor",
    Negate);
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU("t::negate", Negate)

// oneDNN allocates inside its own calls, so the net has no convolution.
TEST(SteadyRun, AllocatesNothing) {
  Bench bench;
  bench.Feed("x", "float[2,4,6,6] ~0")
      .Feed("c", "float[4] 1 2 3 4")
      .Feed("w", "float[5,36] ~1")
      .Feed("b", "float[5] ~2");
  bench.Feed("ids", "int64[3] 0 4 1").Feed("lengths", "int32[2] 1 2");
  caffe2::NetBase& net = bench.Create(
      "h = SpatialBN(x c c c c) is_test=1 order=NCHW; h = Relu(h); h = Mul(h c) broadcast=1 axis=1;"
      "p = MaxPool(h) kernel=2 stride=2; p = Transpose(p) axes=[0,1,3,2]; l r = Split(p) "
      "split=[1,3];"
      "j sizes = Concat(r l); j old = Reshape(j) shape=[0,-1]; f = FC(j w b); s = Softmax(f);"
      "e = SparseLengthsSum(w ids lengths); t = Sum(e j e); k = ConstantFill(t) value=1.0;"
      "n = Negate(k) unused=[0.5]; n = Negate(n) unused=[0.5]");
  EXPECT_GT(AllocationsIn(net), 0);
  for (int run = 0; run < 3; ++run) net.RunOrThrow();
  EXPECT_EQ(AllocationsIn(net), 0);
}

}  // namespace
}  // namespace c2bridge::test
