// PyTorch's whole LSTM, with its layers and directions, as one operator.
#include <algorithm>
#include <functional>

#include "c2bridge/operators/cpu/gemm.h"
#include "c2bridge/operators/cpu/recurrent_units.h"
#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge {
namespace {

constexpr int64_t kGates = 4;

struct InferenceLstmPlan {
  int64_t steps, batch, features, width, layers, directions;
  bool has_biases, is_batch_first;
  const float *x, *first_hidden, *first_cell;
  // For each layer and direction: the weights of the input and of the state, then their biases.
  ArrayRef<Tensor> parameters;
  float *y, *hidden, *cell;

  int64_t parameters_per_pass() const { return has_biases ? 4 : 2; }
  int64_t FeaturesOf(int64_t layer) const { return layer == 0 ? features : directions * width; }
  // Which row of a layer's input or output this is.
  int64_t RowOf(int64_t step, int64_t item) const {
    return is_batch_first ? (item * steps) + step : (step * batch) + item;
  }
};

InferenceLstmPlan PlanInferenceLstm(const Tensor& x, const Tensor& hidden, const Tensor& cell,
                                    ArrayRef<Tensor> parameters, int64_t num_layers,
                                    bool has_biases, bool batch_first, bool bidirectional,
                                    Outputs out) {
  C2B_CHECK(x.dim() == 3 && hidden.dim() == 3, "X and the states need 3 dimensions");
  InferenceLstmPlan p{.steps = x.size(batch_first ? 1 : 0),
                      .batch = x.size(batch_first ? 0 : 1),
                      .features = x.size(2),
                      .width = hidden.size(2),
                      .layers = num_layers,
                      .directions = bidirectional ? 2 : 1,
                      .has_biases = has_biases,
                      .is_batch_first = batch_first,
                      .x = x.read<float>(),
                      .first_hidden = hidden.read<float>(),
                      .first_cell = cell.read<float>(),
                      .parameters = parameters};
  const int64_t per_layer = p.directions * p.parameters_per_pass();
  const int64_t count = std::ssize(parameters);
  C2B_CHECK(num_layers >= 1 && count % per_layer == 0 && count / per_layer == num_layers,
            "num_layers is {} and each layer has {} parameters, but there are {}", num_layers,
            per_layer, count);
  const Shape states{num_layers * p.directions, p.batch, p.width};
  C2B_CHECK(hidden.shape() == states && cell.shape() == states,
            "both states must have the shape {}", states);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t role = i % p.parameters_per_pass();
    Shape expected{kGates * p.width};
    if (role < 2) expected.push_back(role == 0 ? p.FeaturesOf(i / per_layer) : p.width);
    C2B_CHECK(parameters[i].IsType<float>() && parameters[i].shape() == expected,
              "parameter {} must be float{}, not {}", i, expected, parameters[i]);
  }
  p.y = out.Make<float>(0, {x.size(0), x.size(1), p.directions * p.width});
  p.hidden = out.Make<float>(1, states);
  p.cell = out.Make<float>(2, states);
  return p;
}

// rows[count, depth] times the transposed weights, plus any bias.
void Project(int64_t count, const float* rows, const Tensor& weights, const Tensor* bias,
             float* result) {
  cpu::Gemm({.m = count,
             .n = weights.size(0),
             .k = weights.size(1),
             .b_is_transposed = true,
             .a = rows,
             .b = weights.read<float>(),
             .bias = bias != nullptr ? bias->read<float>() : nullptr,
             .c = result});
}

// One direction of one layer, which advances its states in place.
void RunPass(const InferenceLstmPlan& p, int64_t pass, const float* input, float* output) {
  const Tensor* parameters = &p.parameters[pass * p.parameters_per_pass()];
  const int64_t direction = pass % p.directions;
  const int64_t pitch = kGates * p.width;
  float* hidden = p.hidden + (pass * p.batch * p.width);
  float* cell = p.cell + (pass * p.batch * p.width);
  const cpu::Scratch<float> projected(p.steps * p.batch * pitch);
  const cpu::Scratch<float> gates(p.batch * pitch);
  Project(p.steps * p.batch, input, parameters[0], p.has_biases ? &parameters[2] : nullptr,
          projected.data());
  for (int64_t done = 0; done < p.steps; ++done) {
    const int64_t step = direction == 0 ? done : p.steps - 1 - done;
    Project(p.batch, hidden, parameters[1], p.has_biases ? &parameters[3] : nullptr, gates.data());
    for (int64_t item = 0; item < p.batch; ++item) {
      float* row = &gates[item * pitch];
      std::transform(row, row + pitch, &projected[p.RowOf(step, item) * pitch], row, std::plus());
    }
    cpu::LstmUnit({.unit = {p.batch, p.width, gates.data(), hidden, hidden},
                   .cell_before = cell,
                   .cell = cell,
                   .output_block = 3,
                   .candidate_block = 2});
    for (int64_t item = 0; item < p.batch; ++item) {
      std::copy_n(hidden + (item * p.width), p.width,
                  output + (((p.RowOf(step, item) * p.directions) + direction) * p.width));
    }
  }
}

void InferenceLstmCpu(const InferenceLstmPlan& p, CPUContext& /*context*/) {
  const int64_t state_count = p.layers * p.directions * p.batch * p.width;
  std::copy_n(p.first_hidden, state_count, p.hidden);
  std::copy_n(p.first_cell, state_count, p.cell);
  if (p.steps == 0) return;
  // Layers alternate between this and Y, so that the last one writes Y.
  const cpu::Scratch<float> spare(p.layers > 1 ? p.steps * p.batch * p.directions * p.width : 0);
  const float* input = p.x;
  for (int64_t layer = 0; layer < p.layers; ++layer) {
    float* output = (p.layers - layer) % 2 == 1 ? p.y : spare.data();
    for (int64_t direction = 0; direction < p.directions; ++direction)
      RunPass(p, (layer * p.directions) + direction, input, output);
    input = output;
  }
}

const auto inference_lstm = Builtins().op(
    "InferenceLSTM(Tensor X, Tensor hidden, Tensor cell, Tensor[] parameters, int num_layers=1, "
    "bool has_biases=True, bool batch_first=False, bool bidirectional=False) "
    "-> (Tensor Y, Tensor last_hidden, Tensor last_cell)",
    Options().plan<PlanInferenceLstm>().kernel<InferenceLstmCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
