// What recorded rows cannot show of recurrent cells, ATen and the operators on blobs.
#include <array>

#include "c2bridge/tests/operators/op_test.h"

namespace c2bridge::test {
namespace {

constexpr auto kCases = std::to_array<OpCase>({
    {.name = "WrongGates",
     .op = "LSTMUnit",
     .in = "float[1,1,1] 0; float[1,1,1] 0; float[1,1,3] ~1; int32[1] 1; int32[1] 0",
     .error = "gates must have the shape [1,1,4]",
     .outputs = 2},
    {.name = "NoTimestep",
     .op = "GRUUnit",
     .in = "float[1,1,1] 0; float[1,1,3] ~1; int32[1] 1",
     .error = "needs both the lengths and the timestep"},
    {.name = "TooFewLengths",
     .op = "GRUUnit",
     .in = "float[1,2,1] 0 0; float[1,2,3] ~1; int32[1] 1; int32[1] 0",
     .error = "1 length for a batch of 2"},
    {.name = "MissingBiases",
     .op = "InferenceLSTM",
     .in = "float[1,1,1] 0; float[1,1,1] 0; float[1,1,1] 0; float[4,1] ~1; float[4,1] ~2",
     .error = "each layer has 4 parameters, but there are 2",
     .outputs = 3},
    {.name = "WrongWeights",
     .op = "InferenceLSTM",
     .args = "has_biases=0",
     .in = "float[1,1,2] 0 0; float[1,1,1] 0; float[1,1,1] 0; float[4,1] ~1; float[4,1] ~2",
     .error = "parameter 0 must be float[4,2]",
     .outputs = 3},
    {.name = "OtherWidth",
     .op = "Append",
     .in = "float[1,2] 1 2; float[1,1] 3",
     .error = "may differ only in their first extent"},
    {.name = "Integers",
     .op = "UnsafeCoalesce",
     .in = "int32[1] 1",
     .error = "float",
     .outputs = 2},
    {.name = "UnknownFunction",
     .op = "ATen",
     .args = "operator=lgamma",
     .in = "float[1] 1",
     .error = "the ATen function \"lgamma\" is not supported"},
    {.name = "UnknownArgument",
     .op = "ATen",
     .args = "operator=cumsum dim=0 dtype=7",
     .in = "float[1] 1",
     .error = "not supported with the argument \"dtype\""},
    {.name = "IndexOutOfRange",
     .op = "ATen",
     .args = "operator=index",
     .in = "float[2] 1 2; int64[1] 2",
     .error = "index 2 is out of range"},
    {.name = "FallingOffsets",
     .op = "ATen",
     .args = "operator=embedding_bag",
     .in = "float[1,1] 1; int64[1] 0; int64[2] 1 0",
     .error = "offsets must rise"},
    {.name = "WeightedAndPaddedBags",
     .op = "ATen",
     .args = "operator=embedding_bag include_last_offset=1 padding_idx=-1",
     .in = "float[3,1] 1 10 100; int64[4] 0 1 2 1; int64[3] 0 2 4; float[4] 2 3 4 5",
     .out = "float[2,1] 32 50"},
});

const bool added = AddCases(kCases);

}  // namespace
}  // namespace c2bridge::test
