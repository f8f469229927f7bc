// Int8 rows that follow from arithmetic or must be refused, and what takes several runs to see.
#include <array>
#include <cmath>

#include "c2bridge/tests/operators/op_test.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

constexpr std::string_view kImage = "uint8(1,0)[1,2,2,2] ~0";
constexpr std::string_view kImageAndFilter = "uint8(1,0)[1,2,2,2] ~0; uint8(1,0)[3,1,1,2] ~1";

constexpr auto kCases = std::to_array<OpCase>({
    // 4 * 255 * 255 / 2048 = 127.002. Adding two products in 16 bits would saturate.
    {"LargestProducts", "Int8FC", "Y_scale=2048.0",
     "uint8(1,0)[1,4] 255 255 255 255; uint8(1,0)[1,4] 255 255 255 255; int32(1,0)[1] 0",
     "uint8(2048,0)[1,1] 127"},
    {"NoBias", "Int8Conv", "kernel=1 order=NHWC Y_scale=2.0",
     "uint8(1,1)[1,1,1,2] 3 5; uint8(1,0)[1,1,1,2] 2 3", "uint8(2,0)[1,1,1,1] 8"},
    {"NotFinite", "Int8Quantize", "Y_zero_point=7", "float[4] nan inf -inf 1e30",
     "uint8(1,7)[4] 0 255 0 255"},
    {"TinyScales", "Int8Add", "Y_zero_point=7", "uint8(1e-4,0)[1] 255; uint8(1e-4,0)[1] 255",
     "uint8(1,7)[1] 7"},
    {"KeepsScaleUnasked", "Int8Relu", "", "uint8(0.5,9)[2] 3 20", "uint8(0.5,9)[2] 9 20"},

    Bad("OrdinaryTensor", "Int8Dequantize", "", "uint8[1] 1", "no scale and zero point"),
    Bad("OtherScale", "Int8Relu", "Y_scale=2.0", kImage, "must be those of X, 1 and 0"),
    Bad("ZeroPoint", "Int8LeakyRelu", "Y_zero_point=256", kImage, "0 to 255, not 256"),
    Bad("Scale", "Int8LeakyRelu", "Y_scale=0.0", kImage, "positive and finite"),
    Bad("Slope", "Int8LeakyRelu", "alpha=1.5", kImage, "between 0 and 1"),
    Bad("Scale", "Int8Softmax", "", kImage, "1/256 and 0"),
    Bad("Shapes", "Int8Add", "", "uint8(1,0)[1] 1; uint8(1,0)[2] 1 2", "one shape"),
    Bad("ChannelsFirst", "Int8Conv", "kernel=1", kImageAndFilter, "order=NHWC"),
    Bad("SmallScale", "Int8Conv", "kernel=1 order=NHWC", kImageAndFilter, "Y_scale must exceed"),
    Bad("Kernel", "Int8Conv", "kernel=2 order=NHWC", kImageAndFilter, "kernel's size"),
    Bad("Groups", "Int8Conv", "kernel=1 group=3 order=NHWC", kImageAndFilter, "expects 6"),
    Bad("Bias", "Int8FC", "", "uint8(1,0)[1,1] 1; uint8(1,0)[2,1] 1 2; int32(1,0)[1] 0",
        "bias must have 2 elements"),
    Bad("Axis", "Int8FC", "axis=2", "uint8(1,0)[1,1,1] 1; uint8(1,0)[1,1] 1; int32(1,0)[1] 0",
        "axis must be 1"),
    Bad("FloatResult", "Int8FC", "dequantize_output=1",
        "uint8(1,0)[1,1] 1; uint8(1,0)[1,1] 1; int32(1,0)[1] 0",
        "dequantize_output is not supported"),
    Bad("Dilation", "Int8MaxPool", "kernel=1 dilation=2 order=NHWC", kImage, "cannot be dilated"),
    Bad("SmallSize", "Int8ResizeNearest", "output_size=[1,1]", kImage, "cannot scale by 0"),
    Bad("Image", "Int8RoIAlign", "", "uint8(1,0)[1,1,1,1] 1; float[1,5] 1 0 0 1 1", "in image 1"),
    Bad("Samples", "Int8RoIAlign", "sampling_ratio=200",
        "uint8(1,0)[1,1,1,1] 1; float[1,4] 0 0 1 1", "at most 32768 samples"),
    Bad("Count", "Int8GivenTensorFill", "values=abc shape=[2]", "", "has 2 elements"),
    Bad("ShortText", "ByteWeightDequant", "shape=[4]", "string[1] abc", "too few bytes"),
    Bad("LargeCode", "QuantDecode", "", "float[2] 1 2; uint8[2] 0 2", "index 2 is out of range"),
    Bad("NegativeCode", "QuantDecode", "", "float[2] 1 2; int32[2] -1 1", "index -1"),
});

const bool added = AddCases(kCases);

TEST(Int8Layers, FollowChangesToTheirWeights) {
  Bench bench;
  bench.Feed("x", "uint8(1,0)[1,2] 2 4")
      .Feed("w", "uint8(1,0)[1,2] 3 5")
      .Feed("b", "int32(1,0)[1] 0");
  caffe2::NetBase& net = bench.Create("y = Int8FC(x w b) Y_scale=2.0");
  net.RunOrThrow();
  EXPECT_TENSOR(bench["y"], "uint8(2,0)[1,1] 13");
  bench["w"].write<uint8_t>()[0] = 4;
  net.RunOrThrow();
  EXPECT_TENSOR(bench["y"], "uint8(2,0)[1,1] 14");
  bench["w"].set_quantization({{1, 1}});
  net.RunOrThrow();
  EXPECT_TENSOR(bench["y"], "uint8(2,0)[1,1] 11");
}

TEST(StylizerNoise, HasItsDeviationAndPeriodAndStaysBetweenRuns) {
  constexpr int64_t kPeriod = 491;
  Bench bench;
  bench.Feed("mean", "float[3] 0 0 0").Run("x = ConstantFill() shape=[1,2,491,4] dtype=6 value=0");
  caffe2::NetBase& net = bench.Create("y = PackedInt8BGRANHWCToNCHWCStylizerPreprocess(x mean)");
  net.RunOrThrow();
  const Tensor first = bench["y"].Clone();
  const auto* noise = first.read<float>();
  double squares = 0;
  for (int64_t i = 0; i < kPeriod; ++i) {
    EXPECT_EQ(noise[i], noise[i + kPeriod]);
    squares += noise[i] * noise[i];
  }
  EXPECT_NEAR(std::sqrt(squares / kPeriod), 10, 2.5);
  net.RunOrThrow();
  EXPECT_TENSOR(bench["y"], first);
}

}  // namespace
}  // namespace c2bridge::test
