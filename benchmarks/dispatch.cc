// The cost of a call through the dispatcher. This one source builds against c2bridge and libtorch.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/op_registration/op_registration.h>
#include <benchmark/benchmark.h>

#if __has_include(<c10/core/InferenceMode.h>)
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>
// Without it, libtorch's calls would also pass through autograd.
static const c10::InferenceMode inference;
#endif

#include <cstdlib>
#include <thread>
#include <vector>

namespace {

at::Tensor Choose(const at::Tensor& a, const at::Tensor& b, int64_t which) {
  return which == 0 ? a : b;
}

const auto registry = c10::RegisterOperators().op(
    "bench::choose(Tensor a, Tensor b, int which) -> Tensor",
    c10::RegisterOperators::options().kernel<decltype(Choose), &Choose>(c10::DispatchKey::CPU));

c10::OperatorHandle Operator() {
  return c10::Dispatcher::singleton().findSchemaOrThrow("bench::choose", "");
}

void Boxed(benchmark::State& state) {
  const c10::OperatorHandle op = Operator();
  const at::Tensor a = at::empty({1});
  const at::Tensor b = at::empty({1});
  std::vector<c10::IValue> stack;
  for ([[maybe_unused]] auto iteration : state) {
    stack.emplace_back(a);
    stack.emplace_back(b);
    stack.emplace_back(int64_t{1});
    op.callBoxed(&stack);
    stack.clear();
  }
}
BENCHMARK(Boxed);

void Typed(benchmark::State& state) {
  const auto op = Operator().typed<at::Tensor(const at::Tensor&, const at::Tensor&, int64_t)>();
  const at::Tensor a = at::empty({1});
  const at::Tensor b = at::empty({1});
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(op.call(a, b, 1));
}
BENCHMARK(Typed);

}  // namespace

int main(int argc, char** argv) {
  // Reference counts cost more once a process has had a second thread.
  if (std::getenv("THREADED") != nullptr) std::thread([] {}).join();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
