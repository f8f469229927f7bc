// Rows whose results follow from arithmetic: where Caffe2 crashes or refuses, and the operators
// that cannot be recorded.
#include <array>

#include "c2bridge/tests/operators/op_test.h"

namespace c2bridge::test {
namespace {

constexpr auto kCases = std::to_array<OpCase>({
    {"IntForFloat", "Scale", "scale=2", "float[2] 1 -3", "float[2] 2 -6"},
    {"WholeFloatForInt", "Flatten", "axis=2.0", "float[1,2,1] 1 2", "float[2,1] 1 2"},
    {"ArgumentWithoutValue", "LeakyRelu", "alpha=", "float[2] -100 2", "float[2] -1 2"},
    {"RepeatedArgument", "Scale", "scale=3.0 scale=3.0", "float[1] 2", "float[1] 6"},
    {"Hints", "Relu", "use_cudnn=1 order=NCHW no_such_thing=x", "float[2] -1 1", "float[2] 0 1"},
    {"WrapsAround", "Add", "", "int32[1] 2147483647; int32[1] 1", "int32[1] -2147483648"},
    {"LowestByMinusOne", "Div", "", "int32[2] -2147483648 7; int32[] -1",
     "int32[2] -2147483648 -7"},
    {"ExtremeInputs", "Sigmoid", "", "float[4] -200 200 -inf inf", "float[4] 0 1 0 1"},
    {"ToHalf", "Cast", "to=12", "float[3] 1.5 65520 1e-8", "float16[3] 1.5 inf 0"},
    {"FromHalf", "Cast", "to=1", "float16[2] -0.25 6e-8", "float[2] -0.25 5.9604645e-8"},
    {"TestModeWithMask", "Dropout", "is_test=1", "float[2] 1 2", "float[2] 1 2; bool[0]"},
    {"WithoutIsTest", "Dropout", "ratio=0.0", "float[2] 1 2", "float[2] 1 2; bool[2] 1 1"},
    {"WithoutIsTest", "SpatialBN", "epsilon=0.0",
     "float[1,1,1,2] 1 5; float[1] 3; float[1] 10; float[1] 1; float[1] 4", "float[1,1,1,2] 10 16"},
    {"SkipsNan", "MaxPool", "kernel_h=1 kernel_w=2 stride=2",
     "float[1,1,1,6] nan 1 2 nan -inf -inf", "float[1,1,1,3] 1 2 -3.4028235e38"},
    {"SquareOnASequence", "MaxPool", "kernel=2 stride=2", "float[1,1,4] 1 2 4 3",
     "float[1,1,2] 2 4"},
    {"Overhanging", "AveragePool", "kernel=3 stride=2 legacy_pad=1", "float[1,1,2,2] 1 2 3 4",
     "float[1,1,1,1] 2.5"},
    {"EmptyWindow", "AveragePool", "kernel=1 stride=2 legacy_pad=3", "float[1,1,1,2] 5 6",
     "float[1,1,1,2] 5 0"},
    {"SkipsNanChannelsLast", "MaxPool", "kernel_h=1 kernel_w=2 order=NHWC",
     "float[1,1,2,2] nan 2 1 nan", "float[1,1,1,2] 1 2"},
    {"NoFeatures", "FC", "", "float[2,0]; float[2,0]; float[2] 1 2", "float[2,2] 1 2 1 2"},
    {"NoChannels", "ConvRelu", "kernel=1", "float[1,0,1,2]; float[2,0,1,1]; float[2] -1 2",
     "float[1,2,1,2] 0 0 2 2"},
    {"OneAxis", "ConvTranspose", "kernels=[2] strides=[2]", "float[1,1,2] 1 2; float[1,1,2] 3 4",
     "float[1,1,4] 3 4 6 8"},
    {"TransposedTimesVector", "BatchMatMul", "trans_a=1", "float[2,2] 1 2 3 4; float[2] 1 10",
     "float[2] 31 42"},
    {"TwoAxesAtOnce", "Slice", "starts=[1,1] ends=[-1,2]", "int32[2,3] 1 2 3 4 5 6",
     "int32[1,1] 5"},
    {"Strings", "Transpose", "", "string[2,2] a b c d", "string[2,2] a c b d"},
    {"WithoutOldShape", "Reshape", "shape=[-1]", "float[1,2] 1 2", "float[2] 1 2"},
    {"WithoutSplitInfo", "Concat", "axis=0", "float[1] 1; float[1] 2", "float[2] 1 2"},
    {"Copies", "CopyCPUToGPU", "", "int64[2] 1 2", "int64[2] 1 2"},
    {"Copies", "CopyFromCPUInput", "", "float[2] 1 2", "float[2] 1 2"},
    {"Copies", "CopyGPUToCPU", "", "float[2] 1 2", "float[2] 1 2"},
    {"Copies", "EnsureCPUOutput", "", "bool[2] 1 0", "bool[2] 1 0"},
    {"Shape", "UniformFill", "shape=[2,3]", "", "float[2,3]"},
    {"BoundsAsInputs", "UniformFill", "", "float[2] 0 0; float[] 3; float[] 3", "float[2] 3 3"},
    {"EmptyRange", "UniformFill", "", "float[1,2] 0 0; float[] 3; float[] 1", "float[0,2]"},
    {"NoSpread", "GaussianFill", "shape=[2] mean=4.0 std=0.0", "", "float[2] 4 4"},
    {"ExtraShape", "XavierFill", "extra_shape=[3]", "int32[2] 7 7", "float[2,3]"},
    {"InputAsShape", "MSRAFill", "input_as_shape=1", "int64[2] 4 5", "float[4,5]"},
});
const bool added = AddCases(kCases);

}  // namespace
}  // namespace c2bridge::test
