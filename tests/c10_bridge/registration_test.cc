#include "c2bridge/tests/c10_bridge/calls.h"

namespace c2bridge::test {
namespace {

constexpr const char* kSchema = "t::op(int x) -> int";

int64_t Double(int64_t x) { return 2 * x; }
void BoxedDouble(Stack* stack) { c10::push(stack, 2 * c10::pop(stack).toInt()); }
void BoxedWithState(c10::OperatorKernel* /*state*/, Stack* stack) { BoxedDouble(stack); }
void BoxedWithHandle(const c10::OperatorHandle& op, Stack* stack) {
  EXPECT_EQ(op.schema().name(), "t::op");
  BoxedDouble(stack);
}

class Multiply final : public c10::OperatorKernel {
 public:
  explicit Multiply(int64_t factor) : factor_(factor) {}
  int64_t operator()(int64_t x) const { return factor_ * x; }

 private:
  int64_t factor_;
};

void ExpectDoubles(const RegisterOperators& /*alive*/) {
  EXPECT_EQ(Call("t::op", {21}), "42");
  EXPECT_EQ(Find("t::op").typed<int64_t(int64_t)>().call(4), 8);
}

TEST(Registration, TakesEveryStyleOfKernelWithAKeyOrWithout) {
  const auto check = [](RegisterOperators::Options&& options) {
    ExpectDoubles(RegisterOperators().op(kSchema, std::move(options)));
  };
  const auto lambda = [](int64_t x) { return 2 * x; };
  constexpr DispatchKey kKey = DispatchKey::CPU;
  check(With().kernel<Multiply>(kKey, 2));
  check(With().kernel<decltype(Double), &Double>(kKey));
  check(With().kernel<&Double>(kKey));
  check(With().kernel(kKey, &Double));
  check(With().kernel(kKey, lambda));
  check(With().kernel<&BoxedDouble>(kKey));
  check(With().kernel<&BoxedWithHandle>(kKey));
  check(With().kernel(kKey, &BoxedWithState));
  check(With().catchAllKernel<Multiply>(2));
  check(With().catchAllKernel<decltype(Double), &Double>());
  check(With().catchAllKernel(&Double));
  check(With().catchAllKernel(lambda));
  check(With().catchAllKernel<&BoxedDouble>());
}

TEST(Registration, TakesEveryFormOfOp) {
  const int64_t factor = 2;
  ExpectDoubles(RegisterOperators().op(With().schema(kSchema).catchAllKernel(&Double)));
  ExpectDoubles(RegisterOperators().op(With().catchAllKernel(&Double).schema("t::op")));
  ExpectDoubles(
      RegisterOperators().op(With().schema(c10::parseSchema(kSchema)).catchAllKernel(&Double)));
  ExpectDoubles(RegisterOperators().op("t::op", &Double));
  ExpectDoubles(RegisterOperators().op("t::op", [=](int64_t x) { return factor * x; }));
  ExpectDoubles(RegisterOperators("t::op", &Double));
  ExpectDoubles(RegisterOperators(
      kSchema, [product = std::vector{factor}](int64_t x) { return product[0] * x; }));
}

TEST(Registration, InfersASchemaAndPassesEveryType) {
  using Table = c10::Dict<std::string, c10::List<int64_t>>;
  const RegisterOperators registrar("t::op.all", [](const Tensor& t, std::optional<double> d,
                                                    const std::vector<std::string>& words,
                                                    Table table, std::tuple<bool, int64_t> pair,
                                                    const c10::List<std::optional<Tensor>>& list) {
    table.insert(words[0], {std::get<1>(pair), std::ssize(list)});
    return std::tuple(std::vector{t}, d, table, std::string("text"));
  });
  EXPECT_EQ(ToString(Find("t::op.all").schema()),
            "t::op.all(Tensor _0, float? _1, str[] _2, Dict(str, int[]) _3, (bool, int) _4, "
            "Tensor?[] _5) -> "
            "(Tensor[], float?, Dict(str, int[]), str)");
  EXPECT_EQ(Call("t::op.all", {T("float[1] 1"), IValue(), std::vector<std::string>{"k"}, Table(),
                               std::tuple<bool, int64_t>(true, 7), c10::List<IValue>{IValue()}}),
            R"([float[1]], None, {"k": [7, 1]}, "text")");
  EXPECT_FALSE(Exists("t::op"));
}

TEST(Registration, RefusesMisuseAndLeavesNothingBehind) {
  const auto add = [](RegisterOperators::Options&& options) {
    return RegisterOperators().op(std::move(options));
  };
  constexpr auto kPure = c10::AliasAnalysisKind::PURE_FUNCTION;
  EXPECT_ERROR(add(With().catchAllKernel(&Double)), "needs a schema or a name");
  EXPECT_ERROR(add(With().schema("t::op")), "needs a schema, or a kernel");
  EXPECT_ERROR(add(With().schema("t::op").catchAllKernel(&BoxedDouble)),
               "needs a schema, or a kernel");
  EXPECT_ERROR(add(With().schema(kSchema).schema(kSchema)), "t::op: the schema is given twice");
  EXPECT_ERROR(add(With().schema(kSchema).aliasAnalysis(kPure).aliasAnalysis(kPure)),
               "given twice");
  EXPECT_ERROR(add(With().schema(kSchema).kernel(c10::kCPU, &Double).kernel(c10::kCPU, &Double)),
               "two kernels have the key CPU");
  EXPECT_ERROR(add(With().schema(kSchema).catchAllKernel(decltype (&Double)())), "null pointer");
  EXPECT_ERROR(add(With().schema("t::op(float x) -> int").catchAllKernel(&Double)),
               "(int) -> (int), does not match");
  EXPECT_ERROR(add(With().schema("t::op(int x) -> ()").catchAllKernel(&Double)), "does not match");
  EXPECT_ERROR(add(With()
                       .schema("t::op")
                       .kernel(c10::kCPU, &Double)
                       .kernel(c10::kCUDA, [](double x) { return x; })),
               "does not match");
  EXPECT_FALSE(Exists("t::op"));

  const RegisterOperators first = add(With().schema(kSchema).aliasAnalysis(kPure));
  EXPECT_ERROR(add(With().schema("t::op(int y) -> int")), "differs from the registered one");
  EXPECT_ERROR(add(With().schema(kSchema).aliasAnalysis(c10::AliasAnalysisKind::FROM_SCHEMA)),
               "alias analysis differs");
  EXPECT_EQ(Find("t::op").aliasAnalysis(), kPure);
}

TEST(Registration, ASchemaWaitsForKernelsAndEndsWithItsLastRegistrar) {
  auto schema = RegisterOperators().op(kSchema);
  const c10::OperatorHandle op = Find("t::op");
  EXPECT_ERROR(Call("t::op", {1}), "no kernel for CPU; it has none");
  ExpectDoubles(RegisterOperators().op("t::op", With().kernel<&BoxedDouble>(c10::kCPU)));
  EXPECT_ERROR(Call("t::op", {1}), "it has none");
  schema = {};
  EXPECT_FALSE(Exists("t::op"));
  EXPECT_ERROR(op.schema(), "no longer registered");
}

TEST(Registration, TheNewestKernelWinsWithAWarningUntilItGoes) {
  const auto times = [](int64_t factor) {
    return RegisterOperators().op(kSchema, With().kernel<Multiply>(c10::kCPU, factor));
  };
  const RegisterOperators oldest = times(1);
  testing::internal::CaptureStderr();
  RegisterOperators middle = times(2);
  RegisterOperators newest = times(3);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("CPU kernel of t::op shadows"),
            std::string::npos);
  EXPECT_EQ(Call("t::op", {1}), "3");
  middle = {};
  EXPECT_EQ(Call("t::op", {1}), "3");
  newest = {};
  EXPECT_EQ(Call("t::op", {1}), "1");
}

struct CountPlan {
  int64_t count;
  int64_t* y;
};
CountPlan PlanCount(const Tensor& x, int64_t extra, c10::Outputs out) {
  return {x.numel() + extra, out.Make<int64_t>(0, {})};
}
void CountCpu(const CountPlan& plan, caffe2::CPUContext& /*context*/) { *plan.y = plan.count; }

TEST(Registration, MatchesPlansAndKernelsInEitherOrder) {
  const char* schema = "t::count(Tensor x, int extra=10) -> Tensor y";
  const auto kernel = RegisterOperators().op("t::count", With().kernel<CountCpu>(c10::kCPU));
  EXPECT_FALSE(Exists("t::count"));
  const auto plan = RegisterOperators().op(schema, With().plan<PlanCount>());
  EXPECT_TRUE(Find("t::count").schema().has_preallocated_outputs());
  EXPECT_TENSOR(Find("t::count").typed<Tensor(const Tensor&)>().call(T("float[2] 0 0")),
                "int64[] 12");

  EXPECT_ERROR(RegisterOperators().op("t::other(Tensor x) -> Tensor", With().plan<PlanCount>()),
               "plan's parameters, (Tensor, int)");
  EXPECT_ERROR(RegisterOperators().op("t::count", With().kernel<CountCpu>(c10::kCUDA)),
               "cpu context has the key CUDA");
  EXPECT_ERROR(RegisterOperators().op(
                   "t::count", With().kernel(c10::kHIP, [](const int& /*plan*/,
                                                           caffe2::BaseContext& /*context*/) {})),
               "the kernel takes a int");
}

}  // namespace
}  // namespace c2bridge::test
