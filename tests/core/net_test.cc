#include "c2bridge/core/db.h"
#include "c2bridge/core/operator.h"
#include "c2bridge/proto/file_io.h"
#include "c2bridge/tests/support/nets.h"
#include "c2bridge/tests/support/temporary_folder.h"

namespace c2bridge::test {
namespace {

template <int kAnswer>
class Answer final : public caffe2::Operator<caffe2::CPUContext> {
 public:
  using Operator::Operator;
  bool RunOnDevice() override {
    *Output(0, {}, c10::dtype<int>())->template mutable_data<int>() = kAnswer;
    return GetSingleArgument<bool>("succeeds", true);
  }
};
REGISTER_CPU_OPERATOR(Answer, Answer<1>)
REGISTER_CPU_OPERATOR_WITH_ENGINE(Answer, FAST, Answer<2>)

TEST(Workspace, AChildSeesItsParentAndKeepsNewBlobs) {
  Bench parent;
  parent.Feed("x", "float[1] -1");
  Bench child(&parent);
  child.Run("y = Relu(x); x = Scale(x) scale=2.0");
  EXPECT_EQ(Join(child.Blobs()) + '|' + Join(child.LocalBlobs()) + '|' + Join(parent.Blobs()),
            "x, y|y|x");
  EXPECT_TENSOR(parent["x"], "float[1] -2");
  child.CreateLocalBlob("x");
  EXPECT_TRUE(child.GetBlob("x")->empty());

  const Bench narrow(&parent, {{"renamed", "x"}});
  EXPECT_TRUE(narrow.GetBlob("renamed") == parent.GetBlob("x") && !narrow.HasBlob("x"));
}

TEST(Workspace, KeepsANetUnlessItsReplacementWorks) {
  Bench bench;
  bench.Create("y = Answer()");
  EXPECT_ERROR(bench.CreateNet(Net("y = Answer()")), "already has a net");
  EXPECT_ERROR(bench.Create("y = Nonesuch()"), "unknown");
  bench.RemoveBlob("y");
  EXPECT_TRUE(bench.RunNet("test"));
  EXPECT_ERROR(bench.RunNet("other"), "no net named \"other\"");
}

TEST(Net, CanBeCreatedBeforeItsInputsAreFilled) {
  Bench bench;
  bench.CreateBlob("x");
  caffe2::NetBase& net = bench.Create("y = Relu(x)");
  EXPECT_ERROR(net.Run(), "input \"x\" was never fed");
  bench.Feed("x", "float[1] 3");
  *bench.GetBlob("y")->GetMutable<std::string>() = "replace me";
  EXPECT_TRUE(net.Run());
  EXPECT_TENSOR(bench["y"], "float[1] 3");
}

TEST(Net, ReportsAllUnknownOperatorsAndAllUnfedInputs) {
  EXPECT_ERROR(Bench().Create("a = Foo(); b = Relu(a); c = Bar(b); d = Foo()"),
               R"(2 unknown operators: "Bar", "Foo")");
  EXPECT_ERROR(Bench().Create("a = Add(x y); z = Add(a z)"),
               R"(net "test" has 3 unfed inputs: "x", "y", "z")");
}

TEST(Net, AnErrorHasItsPlaceAndOperandsAndKeepsEarlierResults) {
  Bench bench;
  bench.Feed("x", "float[1,3] 1 2 3").Feed("w", "float[1,2] 1 2").Feed("b", "float[1] 0");
  EXPECT_ERROR(
      bench.Run("h = Relu(x); y = FC(h w b) axis=1"),
      "net \"test\", operator 1 (FC): X has 3 features from axis 1 on, but W expects 2\n"
      R"(  X = "h" float[1,3]; W = "w" float[1,2]; b = "b" float[1]; axis = 1; writes "y")");
  EXPECT_TENSOR(bench["h"], "float[1,3] 1 2 3");
  EXPECT_ERROR(bench.Create("h = Relu(x); y = Relu(h h)"), "operator 1 (Relu): it takes 1 input");
}

TEST(Net, PassesOnALegacyOperatorsFalse) {
  Bench bench;
  EXPECT_FALSE(bench.Create("y = Answer() succeeds=0").Run());
  EXPECT_ERROR(bench.Run("y = Answer() succeeds=0"),
               "operator 0 (Answer): the operator returned false");
}

TEST(Net, TakesEnginesAndNetTypesAsHints) {
  for (const auto& [engine, answer] :
       {std::pair{"CUDNN", "int32[] 1"}, {"NNPACK,FAST", "int32[] 2"}}) {
    caffe2::NetDef net = Net("y = Answer()");
    net.set_type("async_scheduling");
    net.mutable_op(0)->set_engine(engine);
    Bench bench;
    bench.RunNetOnce(net);
    EXPECT_TENSOR(bench["y"], answer);
  }
}

TEST(Arguments, AreCheckedForKindAndRange) {
  const caffe2::OperatorDef def = Op("= Any() big=300 half=0.5 list=[1,2] words=[a,b]");
  const caffe2::ArgumentHelper arguments(def);
  EXPECT_EQ(arguments.GetSingleArgument<float>("big", 0), 300);
  EXPECT_EQ(arguments.GetRepeatedArgument<int>("list"), (std::vector{1, 2}));
  EXPECT_EQ(Join(arguments.GetRepeatedArgument<std::string>("words")), "a, b");
  EXPECT_EQ(arguments.GetSingleArgument<std::string>("absent", "default"), "default");
  EXPECT_ERROR(arguments.GetSingleArgument<uint8_t>("big", 0), "big is out of range");
  EXPECT_ERROR(arguments.GetSingleArgument<int>("half", 0), "half must be an int, not 0.5");
}

TEST(MiniDb, WritesItsFormatAndReadsRoundAndRound) {
  using namespace std::string_literals;
  namespace db = caffe2::db;
  const TemporaryFolder folder;
  const std::string path = folder / "records";
  db::CreateDB("minidb", path, db::NEW)->NewTransaction()->Put("a", "one");
  db::CreateDB("minidb", path, db::WRITE)->NewTransaction()->Put("bb", "");
  const std::string bytes = "\1\0\0\0\3\0\0\0aone\2\0\0\0\0\0\0\0bb"s;
  EXPECT_EQ(ReadFile(path, 100), bytes);

  WriteFile(path, bytes + '\n');
  const db::DBReader reader("minidb", path);
  std::string all;
  for (std::string key, value; all.size() < 9; all += key + value) reader.Read(&key, &value);
  EXPECT_EQ(all, "aonebbaone");

  WriteFile(path, bytes.substr(0, 10));
  EXPECT_ERROR(db::CreateDB("minidb", path, db::READ), "truncated");
  EXPECT_ERROR(db::CreateDB("leveldb", path, db::READ), "unknown database type");
}

}  // namespace
}  // namespace c2bridge::test
