// The first tests are the faults of Caffe2's own wrapper, one each.
#include <thread>

#include "c2bridge/c10_bridge/c10_operator_wrapper.h"
#include "c2bridge/tests/c10_bridge/calls.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

using Preallocated = std::optional<c10::List<Tensor>>;

// Resolved when a node is created, so each test registers an operator of its own under this name.
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU("t::wrapped", Wrapped)
C10_EXPORT_C10_OP_TO_CAFFE2_CPU("t::wrapped.overload", WrappedOverload);

template <int kValue>
Tensor Constant(const Tensor& /*x*/) {
  return T(Format("int32[] {}", kValue));
}

// Reverses x into a longer output, and so would go wrong in place.
Tensor ReverseTwice(const Tensor& x, const Preallocated& preallocated) {
  const int64_t count = x.numel();
  Tensor y = preallocated->get(0).defined() ? preallocated->get(0) : Tensor(c10::kCPU);
  y.Resize(2 * count);
  for (int64_t i = 0; i < 2 * count; ++i)
    y.mutable_data<float>()[i] = x.data<float>()[count - 1 - (i % count)];
  return y;
}

TEST(Wrapper, RunsAgainAfterAFailure) {
  Bench bench;
  bench.Feed("a", "float[1] 1").CreateBlob("b")->GetMutable<std::string>();
  caffe2::NetBase& net = bench.Create("y = Sum(a b)");
  EXPECT_ERROR(net.Run(), "input \"b\" holds std::string, not a tensor");
  bench.Feed("b", "float[1] 2");
  net.Run();
  bench.Feed("b", "float[2] 2 2");
  EXPECT_ERROR(net.Run(), "one type and shape");
  EXPECT_TENSOR(bench["y"], "float[1] 3");
  bench.Feed("b", "float[1] 5");
  net.Run();
  EXPECT_TENSOR(bench["y"], "float[1] 6");
}

TEST(Wrapper, FollowsTheElementTypeAndTheRegistrations) {
  auto base = RegisterOperators().op(
      "t::wrapped",
      With().kernel<Constant<1>>({c10::kCPU, {c10::kFloat}}).kernel<Constant<2>>(c10::kCPU));
  Bench bench;
  caffe2::NetBase& net = bench.Feed("x", "float[0]").Create("y = Wrapped(x)");
  const auto result = [&] { return net.Run() ? *bench["y"].read<int>() : 0; };
  EXPECT_EQ(result(), 1);
  bench.Feed("x", "bool[0]");
  EXPECT_EQ(result(), 2);
  auto shadow = RegisterOperators().op("t::wrapped", With().kernel<Constant<3>>(c10::kCPU));
  EXPECT_EQ(result(), 3);
  shadow = {};
  EXPECT_EQ(result(), 2);
  base = {};
  EXPECT_ERROR(result(), "t::wrapped is no longer registered");
}

TEST(Wrapper, BindsEveryTypeThatAnArgumentCanHold) {
  std::string seen;
  const RegisterOperators registrar(
      "t::wrapped(int i, float f, bool b, str s, int[] is, float[] fs, bool[] bs, str[] ss, NetDef "
      "n, NetDef[] ns, "
      "TensorProto t, TensorProto[] ts, QTensorProto[] qs, Any any, int? absent, int other=7, str "
      "engine='') -> ()",
      [&](Stack* stack) {
        seen = Join(std::span(*stack).first(8)) + "; " + Join(std::span(*stack).last(4));
        seen += Format("; {} {} {} {} {}", (*stack)[8].to<caffe2::NetDef>().name(),
                       (*stack)[9].toList().size(), (*stack)[10].to<caffe2::TensorProto>().name(),
                       (*stack)[11].toList().size(), (*stack)[12].toList().size());
        stack->clear();
      });
  caffe2::OperatorDef def =
      Op("= Wrapped() i=9007199254740993 f=2 b=1 s=w is=[1] fs=[0.5] bs=[0,2] ss=[a] any=[1.5] n= "
         "ns= t= ts= qs=");
  def.set_engine("FAST");
  def.mutable_arg(9)->mutable_n()->set_name("net");
  def.mutable_arg(10)->add_nets();
  def.mutable_arg(11)->mutable_t()->set_name("tensor");
  def.mutable_arg(12)->add_tensors();
  def.mutable_arg(13)->add_qtensors();
  Bench().RunOperatorOnce(def);
  EXPECT_EQ(
      seen,
      R"(9007199254740993, 2.0, True, "w", [1], [0.5], [False, True], ["a"]; [1.5], None, 7, "FAST"; net 1 tensor 1 1)");
}

struct CountedGroup {
  static CountedGroup Bind(int64_t a, int64_t b) { return {a - b, ++binds}; }
  static inline int binds = 0;
  int64_t difference, ordinal;
};
CountedGroup PlanWithGroup(const CountedGroup& group, c10::Outputs out) {
  *out.MakeOnHost<int64_t>(0, {}) = group.difference;
  return group;
}

TEST(Wrapper, ResolvesArgumentsOnce) {
  const auto registrar = RegisterOperators().op(
      "t::wrapped(int a, int b) -> Tensor",
      With().plan<PlanWithGroup>().catchAllKernel(
          [](const CountedGroup& /*plan*/, caffe2::BaseContext& /*context*/) {}));
  Bench bench;
  const int before = CountedGroup::binds;
  caffe2::NetBase& net = bench.Create("y = Wrapped() b=2 a=7");
  for (int run = 0; run < 3; ++run) net.Run();
  EXPECT_EQ(CountedGroup::binds - before, 1);
  EXPECT_TENSOR(bench["y"], "int64[] 5");
}

TEST(Wrapper, AKernelCannotChangeItsNodesArguments) {
  const RegisterOperators registrar(
      "t::wrapped(int[] given, int[] other=[1]) -> Tensor",
      [](const c10::List<int64_t>& given, const c10::List<int64_t>& other) {
        given.push_back(0);
        other.push_back(0);
        return T(Format("int32[2] {} {}", given.size(), other.size()));
      });
  Bench bench;
  caffe2::NetBase& net = bench.Create("y = Wrapped() given=[1,2]");
  for (int run = 0; run < 3; ++run) net.Run();
  EXPECT_TENSOR(bench["y"], "int32[2] 3 2");
}

TEST(Wrapper, NeverLendsAnOutputThatIsAnInput) {
  const RegisterOperators registrar("t::wrapped", ReverseTwice);
  Bench bench;
  bench.Feed("x", "float[2] 1 2").Run("x = Wrapped(x)");
  EXPECT_TENSOR(bench["x"], "float[4] 2 1 2 1");

  bench.Feed("x", "float[2] 1 2").CreateBlob("y")->SetTensor(bench["x"].Alias());
  bench.Run("y = Wrapped(x)");
  EXPECT_TENSOR(bench["x"], "float[2] 1 2");
  EXPECT_TENSOR(bench["y"], "float[4] 2 1 2 1");
}

TEST(Wrapper, WorksInPlaceWhereThatIsDeclared) {
  const RegisterOperators registrar(
      "t::wrapped(Tensor(a!) x, Tensor[]? _caffe2_preallocated_outputs) -> Tensor(a!)",
      [](const Tensor& /*x*/, const Preallocated& outputs) { return outputs->get(0); });
  Bench bench;
  const void* memory = bench.Feed("x", "float[1] -1")["x"].read_raw();
  bench.Run("x = Relu(x); x = Wrapped(x); x = Reshape(x) shape=[1,1]");
  EXPECT_EQ(bench["x"].read_raw(), memory);
}

TEST(Wrapper, DispatchesWithoutTensorInputs) {
  const auto registrar = RegisterOperators().op(
      "t::wrapped.overload", With().kernel(c10::kCPU, [] { return T("bool[] 1"); }));
  EXPECT_TENSOR(Bench().Run("y = WrappedOverload()")["y"], "bool[] 1");
}

TEST(Wrapper, ExplainsMistakes) {
  Bench bench;
  bench.Feed("x", "float[0]");
  EXPECT_ERROR(bench.Create("y = Wrapped(x)"),
               "operator 0 (Wrapped): the c10 operator t::wrapped is not registered");
  const RegisterOperators registrar(
      "t::wrapped(Tensor x, int n) -> Tensor[]",
      [](const Tensor& x, int64_t n) { return std::vector(n, n == 3 ? Tensor() : x); });
  EXPECT_ERROR(bench.Create("y = Wrapped(x)"), "argument n is required");
  EXPECT_ERROR(bench.Create("y = Wrapped(x) n=word"), "argument n must be an int");
  EXPECT_ERROR(bench.Run("y = Wrapped(x) n=2"),
               "returned 2 tensors for 1 output\n  x = \"x\" float[0]; n = 2");
  EXPECT_ERROR(bench.Run("a b c = Wrapped(x) n=3"), "no tensor for output 0");
  const RegisterOperators number("t::wrapped.overload", [] { return 0.5; });
  EXPECT_ERROR(bench.Create("y = WrappedOverload()"), "a net can hold only tensors");
}

TEST(Wrapper, FillsRequiredOptionalAndListedInputsInOrder) {
  const RegisterOperators registrar(
      "t::wrapped", [](const Tensor& a, const std::optional<Tensor>& b,
                       const c10::List<Tensor>& rest, const Tensor& last) {
        return T(Format("int32[4] {} {} {} {}", a.numel(), b ? b->numel() : 0, rest.size(),
                        last.numel()));
      });
  Bench bench;
  bench.Feed("p", "float[1] ~0").Feed("q", "float[2] ~0").Feed("r", "float[3] ~0");
  EXPECT_TENSOR(bench.Run("y = Wrapped(p r)")["y"], "int32[4] 1 0 0 3");
  EXPECT_TENSOR(bench.Run("y = Wrapped(p q p p r)")["y"], "int32[4] 1 2 2 3");
  EXPECT_ERROR(bench.Create("y = Wrapped(p)"), "at least 2 inputs, not 1");
}

TEST(Wrapper, AReturnedInputDoesNotTieTwoBlobsTogether) {
  const RegisterOperators registrar("t::wrapped", [](const Tensor& x) { return std::tuple(x, x); });
  Bench bench;
  bench.Feed("x", "float[1] -1").Run("a b = Wrapped(x); a = Relu(a); b = Scale(b) scale=2.0");
  EXPECT_TENSOR(bench["x"], "float[1] -1");
  EXPECT_TENSOR(bench["a"], "float[1] 0");
}

struct CallCounter final : c10::OperatorKernel {
  Tensor operator()() { return T(Format("int32[] {}", ++calls)); }
  int calls = 0;
};

TEST(Wrapper, EachNodeHasItsOwnFunctorAndThreadsTakeTurns) {
  const auto registrar =
      RegisterOperators().op("t::wrapped", With().kernel<CallCounter>(c10::kCPU));
  Bench bench;
  caffe2::NetBase& net = bench.Create("a = Wrapped(); b = Wrapped()");
  const auto run_first_node = [&] {
    for (int run = 0; run < 500; ++run) net.GetOperators()[0]->Run();
  };
  std::thread other(run_first_node);
  run_first_node();
  other.join();
  net.Run();
  EXPECT_TENSOR(bench["a"], "int32[] 1001");
  EXPECT_TENSOR(bench["b"], "int32[] 1");
}

}  // namespace
}  // namespace c2bridge::test
