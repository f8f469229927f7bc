// Element-wise operators and fills: what they refuse, and where Caffe2's answer is not the right
// one.
#include <array>

#include "c2bridge/tests/operators/op_test.h"

namespace c2bridge::test {
namespace {

constexpr auto kCases = std::to_array<OpCase>({
    {"DoesNotOverflow", "Softplus", "", "float[2] 100 1000", "float[2] 100 1000"},
    {"ClippingKeepsNaN", "FloatToHalf", "clip=1", "float[2] nan inf", "float16[2] nan 65504"},
    {"LowestByMinusOne", "Mod", "divisor=-1", "int64[1] -9223372036854775808", "int64[1] 0"},
    {"LowestWraps", "Negative", "", "int32[1] -2147483648", "int32[1] -2147483648"},
    {"NumpyBroadcast", "Pow", "", "float[] 2; float[8] 0 1 2 3 4 5 6 7",
     "float[8] 1 2 4 8 16 32 64 128"},
    {"EmptyBatch", "ElementwiseLinear", "", "float[0,2]; float[2] 1 2; float[2] 1 2", "float[0,2]"},
    {"Empty", "Float16UniformFill", "shape=[0,2]", "", "float16[0,2]"},
    {"Integers", "Max", "", "int64[2] 1 5; int64[2] 3 -7", "int64[2] 3 5"},
    {"WholeInt32", "Range", "", "int32[] -2000000000; int32[] 2000000001; int32[] 2000000000",
     "int32[3] -2000000000 0 2000000000"},
    {"NaN", "PiecewiseLinearTransform", "bounds=[0.0,1.0] slopes=[1.0] intercepts=[0.0]",
     "float[1,1] nan", "float[1,1] nan"},

    Bad("Zero", "Mod", "", "int32[1] 1", "must not be 0"),
    Bad("NoExponent", "Pow", "", "float[1] 1", "an argument or a second input"),
    Bad("Eps", "Logit", "eps=0.5", "float[1] 1", "between 0 and 0.5"),
    Bad("Limit", "ReluN", "n=0.0", "float[1] 1", "must be positive"),
    Bad("Types", "EQ", "", "float[1] 1; int32[1] 1", "one type"),
    Bad("Integers", "And", "", "int32[1] 1; int32[1] 1", "supported types: bool"),
    Bad("Condition", "Where", "", "bool[2] 1 0; float[2,2] ~0; float[2,2] ~0",
        "the shape [2,2], not [2]"),
    Bad("Choices", "Conditional", "", "bool[1] 1; float[1] 1; float[2] 1 2", "one type and shape"),
    Bad("Shapes", "Max", "", "float[2] 1 2; float[1] 1", "one type and shape"),
    Bad("Integers", "Mean", "", "int32[1] 1", "supported types"),
    Bad("NoWeight", "WeightedSum", "", "float[2] 1 2", "pairs"),
    Bad("LongWeight", "WeightedSum", "", "float[2] 1 2; float[2] 1 2", "must have 1 element"),
    Bad("Outputs", "ScaleBlobs", "", "float[1] 1", "an output for each", 2),
    Bad("Weights", "RowMul", "", "float[2,2] ~0; float[3] ~0", "for each row"),
    Bad("Weights", "ElementwiseLinear", "", "float[1,2] ~0; float[3] ~0; float[2] ~0", "2 columns"),
    Bad("OddExtent", "Glu", "", "float[3] ~0", "even extent"),
    Bad("Negative", "SquareRootDivide", "", "float[1] 1; int32[1] -1", "must not be negative"),
    Bad("Infinity", "EnforceFinite", "", "float[3] 1 2 inf", "element 2 is not finite", 0),
    Bad("NaN", "NanCheck", "", "float[2] 1 nan", "element 1 is not finite"),
    Bad("False", "Assert", "error_msg=why", "bool[2] 1 0", "element 1: why", 0),
    Bad("Scalar", "EnsureDense", "", "float[] 1", "at least 1 dimension"),
    Bad("Index", "EnsureClipped", "", "float[2] 1 2; int32[1] 2; float[1] 0", "index 2"),
    Bad("Unsorted", "PiecewiseLinearTransform", "bounds=[1.0,0.0] slopes=[1.0] intercepts=[0.0]",
        "float[1,1] 1", "not sorted"),
    Bad("Counts", "PiecewiseLinearTransform", "bounds=[1.0] slopes=[1.0] intercepts=[0.0]",
        "float[1,1] 1", "one bound more"),
    Bad("Columns", "PiecewiseLinearTransform", "bounds=[0.0,1.0] slopes=[1.0] intercepts=[0.0]",
        "float[1,2] 1 1", "cannot map 2 columns"),
    Bad("Length", "StringPrefix", "length=-1", "string[1] a", "must not be negative"),
    Bad("Axis", "StringJoin", "axis=1", "string[1] a", "axis 1 does not exist"),
    Bad("ZeroStep", "Range", "", "int32[] 0; int32[] 1; int32[] 0", "must not be 0"),
    Bad("NaN", "Range", "", "float[] nan", "too long"),
    Bad("Shape", "DiagonalFill", "shape=[2,3,2]", "", "all equal"),
    Bad("Strings", "GivenTensorByteStringToUInt8Fill", "shape=[2] values=[a,b]", "", "1 string"),
    Bad("TooFew", "UniqueUniformFill", "shape=[4] min=1 max=3", "", "does not have 4 values"),
    Bad("Outputs", "WeightedSample", "", "float[1,1] 1", "as many outputs", 2),
    Bad("TwoShapes", "WeightedMultiSampling", "num_samples=1", "float[1] 1; float[1] 1",
        "both be given"),
});
const bool added = AddCases(kCases);

}  // namespace
}  // namespace c2bridge::test
