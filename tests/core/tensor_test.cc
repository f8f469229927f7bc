#include <array>
#include <cmath>

#include "c2bridge/core/blob.h"
#include "c2bridge/core/parallel.h"
#include "c2bridge/tests/support/tensors.h"

namespace c2bridge::test {
namespace {

TEST(Half, RoundTripsEveryValueAndRoundsTiesToEven) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    c10::Half half{};
    half.x = static_cast<uint16_t>(bits);
    const float wide = half;
    ASSERT_EQ(std::isnan(wide), (bits & 0x7FFFU) > 0x7C00) << bits;
    ASSERT_TRUE(std::isnan(wide) || c10::Half(wide).x == bits) << bits;
  }
  EXPECT_EQ(c10::Half(1).x, 0x3C00);
  EXPECT_EQ(c10::Half(2049), 2048);
  EXPECT_EQ(c10::Half(2051), 2052);
  EXPECT_EQ(c10::Half(0x1.8p-24F), 0x1p-23F);
}

TEST(Tensor, GetsItsTypeFromTheFirstWrite) {
  const Tensor tensor(c10::kCPU);
  tensor.Resize(2, 3);
  EXPECT_ERROR(tensor.data<float>(), "never given values");
  tensor.mutable_data<std::string>()[5] = "last";
  EXPECT_EQ(ToString(tensor), "string[2,3]");
  EXPECT_EQ(tensor.Clone().read<std::string>()[5], "last");
  EXPECT_ERROR(tensor.data<float>(), "expected a tensor of float, not string[2,3]");
  EXPECT_ERROR(Tensor().numel(), "undefined");
}

TEST(Tensor, KeepsMemoryThatSuffices) {
  const Tensor tensor = T("int32[4] 1 2 3 4");
  const void* memory = tensor.read_raw();
  tensor.Resize(2);
  tensor.Resize(2, 2);
  EXPECT_EQ(tensor.read_raw(), memory);
  EXPECT_TENSOR(tensor, "int32[2,2] 1 2 3 4");
  EXPECT_ERROR(tensor.Reshape({3}), "cannot reshape");
}

TEST(Tensor, RefusesImpossibleShapesAndStaysWhole) {
  const Tensor tensor = T("float[1] 7");
  EXPECT_ERROR(tensor.Resize(-1), "negative");
  EXPECT_ERROR(tensor.Resize(0, int64_t{1} << 40, int64_t{1} << 40), "limit");
  EXPECT_ERROR(tensor.Resize(std::vector<int>(kMaxRank + 1, 1)), "at most 12 dimensions");
  EXPECT_TENSOR(tensor, "float[1] 7");
}

TEST(Tensor, SharesAndReleasesExternalMemory) {
  std::array<float, 4> values{1, 2, 3, 4};
  bool is_released = false;
  {
    const Tensor whole({4}, c10::kCPU);
    whole.ShareExternalPointer(values.data(), 0, [&](void* /*data*/) { is_released = true; });
    const Tensor part({1}, c10::kCPU);
    part.ShareExternalPointer(&values[3]);
    EXPECT_TRUE(whole.is_alias_of(part) && part.is_alias_of(whole) &&
                whole.Alias().is_alias_of(whole));
    EXPECT_FALSE(whole.is_unique() || whole.Clone().is_alias_of(whole) || is_released);
  }
  EXPECT_TRUE(is_released);
}

TEST(Tensor, StampsTellOfWritesAndOfLoosePointers) {
  const Tensor tensor = T("float[1] 1");
  const Stamp before = tensor.stamp();
  tensor.read<float>();
  EXPECT_EQ(tensor.stamp(), before);
  tensor.write<float>();
  EXPECT_NE(tensor.stamp(), before);
  EXPECT_FALSE(tensor.stamp().exposed);
  tensor.data<float>();
  EXPECT_TRUE(tensor.stamp().exposed);
}

TEST(Blob, HoldsOneThingAtATime) {
  caffe2::Blob blob;
  EXPECT_ERROR(blob.Get<Tensor>(), "holds nothing, not a tensor");
  *blob.GetMutable<std::string>() = "text";
  EXPECT_EQ(blob.Get<std::string>(), "text");
  blob.GetMutable<Tensor>()->Resize(1);
  EXPECT_TRUE(blob.IsType<Tensor>() && !blob.IsType<std::string>());
  auto* adopted = new Tensor(c10::kCPU);
  blob.Reset(adopted);
  adopted->Resize(3);
  EXPECT_EQ(blob.tensor().numel(), 3);
}

TEST(Device, ParsesWhatItPrints) {
  EXPECT_EQ(ToString(Device("cuda")), "cuda:0");
  EXPECT_EQ(Device("hip:3"), Device(c10::kHIP, 3));
  for (const char* text : {"gpu", "cuda:", "cuda:-1", "cuda:1x", "cpu:1"})
    EXPECT_ERROR(Device(text), "not a device");
}

TEST(ParallelFor, CoversTheRangeAndCarriesExceptions) {
  std::vector<int> visits(1001);
  ParallelFor(1001, 1, [&](int64_t begin, int64_t end) {
    while (begin < end) ++visits[begin++];
  });
  EXPECT_EQ(visits, std::vector<int>(1001, 1));
  EXPECT_ERROR(
      ParallelFor(100, 1,
                  [](int64_t /*begin*/, int64_t end) { C2B_CHECK(end < 100, "the last part"); }),
      "the last part");
}

}  // namespace
}  // namespace c2bridge::test
