#include <numeric>

#include "c2bridge/tests/operators/op_test.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

const bool noted =
    NoteOwnTests({"IntIndexCreate", "LongIndexCreate", "StringIndexCreate", "IndexGet",
                  "IndexFreeze", "IndexLoad", "IndexStore", "IndexSize"});

TEST(IndexMap, NumbersKeysUntilFrozen) {
  Bench bench;
  bench.Feed("first", "string[2,2] b a b c").Feed("second", "string[2] d a");
  bench.Run(
      "map = StringIndexCreate(); first = IndexGet(map first); map = IndexFreeze(map); "
      "ids = IndexGet(map second); size = IndexSize(map); keys = IndexStore(map)");
  EXPECT_TENSOR(bench["first"], "int64[2,2] 1 2 1 3");
  EXPECT_TENSOR(bench["ids"], "int64[2] 0 2");
  EXPECT_TENSOR(bench["size"], "int64[] 4");
  EXPECT_TENSOR(bench["keys"], "string[3] b a c");
}

TEST(IndexMap, KeepsIdsAsItGrows) {
  constexpr int64_t kCount = 1000;
  const Tensor keys({kCount}, c10::kLong);
  std::iota(keys.write<int64_t>(), keys.write<int64_t>() + kCount, 1);
  Bench bench;
  bench.CreateBlob("keys")->SetTensor(keys);
  bench.Run("map = LongIndexCreate(); ids = IndexGet(map keys); again = IndexGet(map keys)");
  EXPECT_TENSOR(bench["ids"], keys);
  EXPECT_TENSOR(bench["again"], keys);
}

TEST(IndexMap, LoadsAllOrNothing) {
  Bench bench;
  bench.Feed("items", "int32[3] 9 7 8").Feed("repeats", "int32[2] 5 5");
  bench.Run("map = IntIndexCreate(); map = IndexLoad(map items) skip_first_entry=1");
  EXPECT_ERROR(bench.Run("map = IndexLoad(map repeats)"), "the key 5 is given twice");
  EXPECT_TENSOR(bench.Run("ids = IndexGet(map items)")["ids"], "int64[3] 3 1 2");
}

TEST(IndexMap, RefusesBadCalls) {
  Bench bench;
  bench.Feed("keys", "int32[3] 4 5 6").Feed("wide", "int64[1] 4").Feed("none", "int32[0]");
  bench.Run("map = IntIndexCreate() max_elements=2");
  EXPECT_ERROR(bench.Run("ids = IndexGet(map keys)"), "the index is full");
  EXPECT_ERROR(bench.Run("map = IndexLoad(map keys)"), "3 keys exceed max_elements");
  EXPECT_ERROR(bench.Run("map = IndexLoad(map none) skip_first_entry=1"), "no first entry");
  EXPECT_ERROR(bench.Run("ids = IndexGet(map wide)"), "expected a tensor of int32");
  EXPECT_ERROR(bench.Run("ids = IndexGet(keys keys)"), "the handle of an index");
  EXPECT_ERROR(bench.Run("ids = IndexGet(map)"), "takes 2 inputs, not 1");
}

}  // namespace
}  // namespace c2bridge::test
