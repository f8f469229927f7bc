#include <sstream>

#include "c2bridge/tests/c10_bridge/calls.h"

namespace c2bridge::test {
namespace {

TEST(Schema, PrintsAsItWasWritten) {
  for (
      const char* text : {
          "a::b() -> ()",
          "a::b.c(Tensor x, Tensor? y, Tensor[] z) -> (Tensor p, Tensor? q)",
          R"(a::b(int i=-9007199254740993, float f=0.5, bool b=True, str s="a\"b", int[]? l=None) -> Tensor[])",
          "a::b(float[] f=[1.0, 1e-05], Dict(str, int[]) d, (int, bool)? t) -> ((int, int)[])",
          "a::b(Tensor(a!) x, Tensor[]? _caffe2_preallocated_outputs=None) -> Tensor(a!)",
      }) {
    EXPECT_EQ(ToString(c10::parseSchema(text)), text);
  }
}

TEST(Schema, AcceptsOtherSpellings) {
  EXPECT_EQ(
      ToString(c10::parseSchema(" a::b ( int[2] k , *,\n float e = 1, str s='x' )->( Tensor y ) ")),
      R"(a::b(int[] k, float e=1.0, str s="x") -> Tensor y)");
}

TEST(Schema, SaysWhereItIsWrong) {
  EXPECT_ERROR(c10::parseSchema("a::b(Tensr x) -> ()"), "expected a type");
  EXPECT_ERROR(c10::parseSchema("a::b(int x) Tensor"), "expected `->` at column 13");
  EXPECT_ERROR(c10::parseSchema("a::b(int x=None) -> ()"), "expected an int");
  EXPECT_ERROR(c10::parseSchema("a::b(str x='open) -> ()"), "expected `'`");
  EXPECT_ERROR(c10::parseSchema("a::b(int x, int x) -> ()"), "two arguments named x");
  EXPECT_ERROR(c10::parseSchema("a::b(" + std::string(100000, '(')), "less nesting");
  EXPECT_ERROR(c10::parseSchema("a::b(Tensor[]? _caffe2_preallocated_outputs, int x) -> ()"),
               "must be the last");
  EXPECT_ERROR(c10::parseSchema("a::b(Tensor[] _caffe2_preallocated_outputs) -> ()"),
               "must have the type Tensor[]?");
}

TEST(IValue, ChecksItsKind) {
  EXPECT_EQ(sizeof(IValue), 16);
  EXPECT_EQ(IValue(3).toDouble(), 3.0);
  EXPECT_TRUE(IValue(true).isBool() && IValue("s").isString() &&
              IValue(std::optional<int64_t>()).isNone());
  EXPECT_TRUE(IValue(std::vector<int64_t>{1}).isIntList() && !IValue(std::vector{0.5}).isIntList());
  EXPECT_ERROR(IValue(0.5).toInt(), "expected a value of type int, not float");
}

TEST(IValue, SharesContainersAndConvertsTheirElements) {
  const c10::List<int64_t> list{1, 2};
  const IValue boxed = list;
  list.push_back(3);
  EXPECT_EQ(ToString(boxed), "[1, 2, 3]");
  EXPECT_EQ(boxed.toDoubleList().get(2), 3.0);
  EXPECT_ERROR(list.get(3), "no element 3");

  const c10::Dict<std::string, int64_t> dict;
  for (const char* key : {"c", "a", "b"}) dict.insert(key, key[0] - 'a');
  dict.erase("c");
  dict.insert_or_assign("b", 7);
  EXPECT_EQ(ToString(IValue(dict)), R"({"a": 0, "b": 7})");
  EXPECT_EQ((IValue(dict).to<c10::Dict<std::string, double>>().at("b")), 7.0);
}

TEST(IValue, ACopyOfABorrowedTensorOwnsIt) {
  Tensor tensor = T("float[1] 5");
  IValue borrowed;
  borrowed.Borrow(tensor);
  EXPECT_TRUE(tensor.is_unique());
  const IValue copy = borrowed;
  tensor = {};
  EXPECT_TENSOR(copy.toTensor(), "float[1] 5");
}

TEST(DispatchKey, HasEverySpellingAndPrints) {
  static_assert(c10::TensorTypeId::CPUTensorId == DispatchKey::CPU &&
                c10::CUDATensorId() == DispatchKey::CUDA);
  std::ostringstream text;
  text << DispatchKey::HIP << ' ' << DispatchKey(c10::kCPU, {c10::kFloat, c10::kLong}) << ' '
       << DispatchKey::CatchAll;
  EXPECT_EQ(text.str(), "HIP CPU(float, int64) CatchAll");
}

}  // namespace
}  // namespace c2bridge::test
