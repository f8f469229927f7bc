#include <atomic>
#include <thread>

#include "c2bridge/c10_bridge/c10_operator_wrapper.h"
#include "c2bridge/core/library.h"
#include "c2bridge/tests/c10_bridge/calls.h"
#include "c2bridge/tests/support/devices.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

template <int64_t kValue>
int64_t Returns(const Tensor& /*a*/, const std::vector<Tensor>& /*more*/) {
  return kValue;
}

struct Counter final : c10::OperatorKernel {
  int64_t operator()() { return ++calls; }
  int64_t calls = 0;
};

TEST(Dispatcher, ChoosesTheNarrowestKey) {
  const auto registrar = RegisterOperators().op(
      "t::op", With()
                   .catchAllKernel<Returns<0>>()
                   .kernel<Returns<1>>(c10::kCPU)
                   .kernel<Returns<2>>({c10::kCPU, {c10::kFloat}})
                   .kernel<Returns<3>>({c10::kCPU, {c10::kFloat, c10::kInt}}));
  const auto op = Find("t::op").typed<int64_t(const Tensor&, const std::vector<Tensor>&)>();
  EXPECT_EQ(op.call(T("float[0]", kTestDevice), {}), 0);
  EXPECT_EQ(op.call(T("int32[0]"), {}), 1);
  EXPECT_EQ(op.call(T("float[0]"), {T("float[0]")}), 2);
  EXPECT_EQ(op.call(T("float[0]"), {T("int32[0]")}), 3);
}

TEST(Dispatcher, AMissNamesTheOperatorTheKeyAndTheKeysThatExist) {
  const auto registrar = RegisterOperators().op(
      "t::op",
      With().kernel<Returns<1>>(DispatchKey::CUDA).kernel<Returns<2>>({c10::kCPU, {c10::kFloat}}));
  EXPECT_ERROR(Call("t::op", {T("bool[0]"), std::vector<Tensor>()}),
               "t::op has no kernel for CPU(bool); it has kernels for CUDA, CPU(float)");
}

TEST(Dispatcher, ListsOperatorsAndChecksCalls) {
  const RegisterOperators registrar("t::op(int a, int b=2) -> int",
                                    [](int64_t a, int64_t b) { return a - b; });
  EXPECT_EQ(std::ranges::count(c10::Dispatcher::singleton().getAllOpNames(),
                               c10::OperatorName{"t::op", ""}),
            1);
  EXPECT_EQ(Call("t::op", {"stays below", 5, 1}), R"("stays below", 4)");
  EXPECT_EQ(Call("t::op", {5}), "3");
  EXPECT_EQ(
      (c10::Dispatcher::singleton().callUnboxed<int64_t, int64_t, int64_t>(Find("t::op"), 9, 1)),
      8);
  EXPECT_ERROR(Call("t::op"), "lacks the argument a");
  EXPECT_ERROR(Call("t::op", {"five"}), "int, not str");
  EXPECT_ERROR(Find("t::op").typed<int64_t(double)>(), "cannot call t::op");
}

TEST(Dispatcher, GivesEachThreadAndEachLookupItsOwnState) {
  auto registrar = RegisterOperators().op("t::count", With().kernel<Counter>(c10::kCPU));
  EXPECT_EQ(Call("t::count"), "1");
  std::thread([] { EXPECT_EQ(Call("t::count"), "1"); }).join();
  EXPECT_EQ(Find("t::count").typed<int64_t()>().call(), 2);

  const c10::OpKernel kept =
      c10::Dispatcher::singleton().lookup(Find("t::count"), DispatchKey::CPU);
  registrar = {};
  Stack stack;
  kept.call(&stack);
  kept.call(&stack);
  EXPECT_EQ(Join(stack), "1, 2");
}

TEST(Dispatcher, ADirectCallNeverLosesAnInputToItsOutput) {
  const Tensor x = T("int32[2,2] 1 2 3 4");
  Stack stack{x, std::vector<int64_t>(), std::vector{x}};
  Find("c2bridge::Transpose").callBoxed(stack);
  EXPECT_TENSOR(stack.at(0).toTensor(), "int32[2,2] 1 3 2 4");
  EXPECT_TENSOR(x, "int32[2,2] 1 2 3 4");
  EXPECT_ERROR(Call("c2bridge::Add", {x, x.CopyTo(kTestDevice)}), "input 1 is on test:0");
}

REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU("t::churn", Churn)

// scripts/sanitize runs this under ThreadSanitizer.
TEST(Dispatcher, CallsGoOnWhileOthersRegisterDeregisterAndLoad) {
  const auto kernel = [](int value) {
    return RegisterOperators("t::churn() -> Tensor",
                             [text = Format("int32[] {}", value)] { return T(text); });
  };
  const RegisterOperators base = kernel(0);
  std::atomic<bool> is_done = false;
  std::atomic<int> calls = 0;
  const auto keep_calling = [&] {
    const auto op = Find("t::churn").typed<Tensor()>();
    Bench bench;
    caffe2::NetBase& net = bench.Create("y = Churn()");
    for (; !is_done; ++calls) {
      net.RunOrThrow();
      EXPECT_LE(*bench["y"].read<int>() + *op.call().read<int>(), 2);
    }
  };
  std::thread first(keep_calling);
  std::thread second(keep_calling);
  testing::internal::CaptureStderr();
  for (int round = 0; round < 100; ++round) {
    const RegisterOperators shadow = kernel(1);
    if (round == 50) LoadOperatorLibrary(LibraryFolder() / "libtest_good.so");
    for (const int seen = calls; calls == seen;) std::this_thread::yield();
  }
  testing::internal::GetCapturedStderr();
  is_done = true;
  first.join();
  second.join();
  EXPECT_EQ(Call("library::answer"), "42");
}

TEST(OperatorLibrary, ABadOneIsAnErrorEachTime) {
  EXPECT_ERROR(LoadOperatorLibrary("absent.so"), "\"absent.so\": no such file");
  EXPECT_ERROR(LoadOperatorLibrary("README.md"), "cannot load the operator library \"README.md\"");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_ERROR(LoadOperatorLibrary(LibraryFolder() / "libtest_faulty.so"),
                 "cannot register library::faulty");
  }
}

}  // namespace
}  // namespace c2bridge::test
