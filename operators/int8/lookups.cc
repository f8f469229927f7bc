// Int8 activations that look each byte up in a table.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/int8_math.h"
#include "c2bridge/operators/int8/quantization.h"

namespace c2bridge {
namespace {

// A Function gives the entry for a byte, and is equal to those that give the same table.
template <class Function>
struct LookupPlan {
  Function function;
  int64_t count;
  const uint8_t* x;
  uint8_t* y;
};

template <class Function>
class LookupCpu final : public c10::OperatorKernel {
 public:
  void operator()(const LookupPlan<Function>& p, CPUContext& /*context*/) {
    if (p.function != tabulated_) {
      for (int byte = 0; byte <= UINT8_MAX; ++byte) table_[byte] = p.function(byte);
      tabulated_ = p.function;
    }
    Apply(p, table_.data());
  }

 private:
  std::optional<Function> tabulated_;
  alignas(16) std::array<std::invoke_result_t<Function, int>, UINT8_MAX + 1> table_{};
};

template <class Function>
void Apply(const LookupPlan<Function>& p, const uint8_t* table) {
  ParallelFor(p.count, GrainFor(1), [&](int64_t begin, int64_t end) {
    cpu::LookUpBytes(end - begin, p.x + begin, table, p.y + begin);
  });
}

template <class Function>
LookupPlan<Function> PlanLookup(const Function& function, const Tensor& x, Quantization y,
                                Outputs out) {
  return {function, x.numel(), x.read<uint8_t>(), out.MakeQuantized<uint8_t>(0, x.shape(), y)};
}

Quantization CheckedForProbabilities(Quantization y) {
  C2B_CHECK(y.scale == 0x1p-8F && y.zero_point == 0,
            "Y_scale and Y_zero_point must be 1/256 and 0, not {} and {}", y.scale, y.zero_point);
  return y;
}

uint8_t Saturated(float level) { return static_cast<uint8_t>(std::clamp(level, 0.F, 255.F)); }

struct LeakyRelu {
  uint8_t operator()(int byte) const {
    const float steps = ratio * static_cast<float>(byte - x_zero_point);
    return Saturated(std::rint(steps < 0 ? steps * alpha : steps) +
                     static_cast<float>(y_zero_point));
  }
  bool operator==(const LeakyRelu&) const = default;

  float alpha, ratio;
  int32_t x_zero_point, y_zero_point;
};

LookupPlan<LeakyRelu> PlanLeakyRelu(const Tensor& x, float alpha, const YQuantization& y,
                                    Outputs out) {
  C2B_CHECK(alpha > 0 && alpha < 1, "alpha must be between 0 and 1, not {}", alpha);
  const Quantization of_x = Checked(QuantizationOf(x));
  const float ratio = of_x.scale / Checked(y).scale;
  C2B_CHECK(ratio < 256, "X's scale must be below 256 times Y_scale, not {} times", ratio);
  return PlanLookup(LeakyRelu{alpha, ratio, of_x.zero_point, y.zero_point}, x, y, out);
}

struct Sigmoid {
  uint8_t operator()(int byte) const {
    const float value = x.scale * static_cast<float>(byte - x.zero_point);
    return Saturated(std::rint(256 / (1 + std::exp(-value))));
  }
  bool operator==(const Sigmoid&) const = default;

  Quantization x;
};

LookupPlan<Sigmoid> PlanSigmoid(const Tensor& x, const YQuantization& y, Outputs out) {
  return PlanLookup(Sigmoid{Checked(QuantizationOf(x))}, x, CheckedForProbabilities(y), out);
}

// The exponential of a byte in a row whose largest is 255, scaled so that a row's sum has 32 bits.
struct SoftmaxTerm {
  int32_t operator()(int byte) const {
    const double unit = std::clamp(UINT32_MAX / static_cast<double>(columns), 1.0, 0x1p23 - 1);
    return static_cast<int32_t>(std::lrint(unit * std::exp((byte - UINT8_MAX) * double{scale})));
  }
  bool operator==(const SoftmaxTerm&) const = default;

  float scale;
  int64_t columns;
};

// Rows start at axis 1: Caffe2 documents an argument `axis`, but ignores it.
LookupPlan<SoftmaxTerm> PlanSoftmax(const Tensor& x, const YQuantization& y, Outputs out) {
  C2B_CHECK(x.dim() >= 1, "X needs at least 1 dimension");
  return PlanLookup(SoftmaxTerm{Checked(QuantizationOf(x)).scale, x.size_from_dim(1)}, x,
                    CheckedForProbabilities(y), out);
}

void SoftmaxRow(std::span<const uint8_t> x, const int32_t* table, uint8_t* y) {
  uint8_t largest = 0;
  for (const uint8_t byte : x) largest = std::max(largest, byte);
  const int32_t* terms = table + (UINT8_MAX - largest);
  int64_t sum = 0;
#pragma GCC unroll 4
  for (const uint8_t byte : x) sum += terms[byte];
  // (256 * term + sum / 2) / sum in integers. The added half outweighs the error of the doubles.
  const int64_t half = sum / 2;
  const double step = 256 / static_cast<double>(sum);
  const double start = (static_cast<double>(half) + 0.5) / static_cast<double>(sum);
  for (const uint8_t byte : x)
    *y++ = static_cast<uint8_t>(std::min(static_cast<int>((terms[byte] * step) + start), 255));
}

void Apply(const LookupPlan<SoftmaxTerm>& p, const int32_t* table) {
  const int64_t columns = p.function.columns;
  ParallelFor(p.count / columns, GrainFor(4 * columns), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      SoftmaxRow(std::span(p.x + (row * columns), columns), table, p.y + (row * columns));
  });
}

template <auto kPlanner, class Function>
Options LookingUp() {
  return Options().plan<kPlanner>().template kernel<LookupCpu<Function>>(kCPU).inplace(0, 0);
}

std::string Schema(std::string_view name, std::string_view more = "") {
  return Format("{}(Tensor X, {}{}) -> Tensor Y", name, more, YQuantization::kArguments);
}

const auto int8_lookups =
    Builtins()
        .op(Schema("Int8LeakyRelu", "float alpha=0.01, "), LookingUp<PlanLeakyRelu, LeakyRelu>())
        .op(Schema("Int8Sigmoid"), LookingUp<PlanSigmoid, Sigmoid>())
        .op(Schema("Int8Softmax"), LookingUp<PlanSoftmax, SoftmaxTerm>());

}  // namespace
}  // namespace c2bridge
