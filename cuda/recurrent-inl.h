// The element functions of LSTMUnit and GRUUnit.
#pragma once

#include <cmath>

#include "c2bridge/operators/recurrent/units.h"

namespace c2bridge {

C2B_HOST_DEVICE inline float GateOf(float x) { return 1 / (1 + expf(-x)); }

struct LstmUnitElement {
  LstmUnitPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const UnitPlan& unit = p.unit;
    const int64_t row = i / unit.width;
    if (unit.HasEnded(row)) {
      unit.hidden[i] = unit.drops_states ? 0 : unit.hidden_before[i];
      p.cell[i] = unit.drops_states ? 0 : p.cell_before[i];
      return;
    }
    const float* gates = unit.gates + (3 * row * unit.width) + i;
    const float cell = (GateOf(gates[unit.width] + p.forget_bias) * p.cell_before[i]) +
                       (GateOf(gates[0]) * tanhf(gates[p.candidate_block * unit.width]));
    p.cell[i] = cell;
    unit.hidden[i] = GateOf(gates[p.output_block * unit.width]) * tanhf(cell);
  }
};

struct GruUnitElement {
  UnitPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t row = i / p.width;
    if (p.HasEnded(row)) {
      p.hidden[i] = p.drops_states ? 0 : p.hidden_before[i];
      return;
    }
    const float* gates = p.gates + (2 * row * p.width) + i;
    const float update = GateOf(gates[p.width]);
    p.hidden[i] = (update * p.hidden_before[i]) + ((1 - update) * tanhf(gates[2 * p.width]));
  }
};

template <class Backend>
void RunLstmUnit(const LstmUnitPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.unit.batch * p.unit.width, LstmUnitElement{p}, context);
}

template <class Backend>
void RunGruUnit(const GruUnitPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.unit.batch * p.unit.width, GruUnitElement{p.unit}, context);
}

template <class Backend>
Builtins RegisterRecurrentKernels() {
  return Builtins()
      .kernel<RunLstmUnit<Backend>>(Backend::kDevice, {"LSTMUnit"})
      .template kernel<RunGruUnit<Backend>>(Backend::kDevice, {"GRUUnit"});
}

}  // namespace c2bridge
