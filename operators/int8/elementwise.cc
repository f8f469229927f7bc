// Conversions to and from Int8 tensors, Relu and sums.
#include <algorithm>
#include <cmath>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/int8_math.h"
#include "c2bridge/operators/int8/quantization.h"

namespace c2bridge {
namespace {

// Runs `kLoop(count, x, setting, y)`.
template <auto kLoop, class X, class Setting, class Y>
struct MapPlan {
  static void Run(const MapPlan& p, CPUContext& /*context*/) {
    const int64_t grain = GrainFor(1) * 4 / static_cast<int64_t>(std::max(sizeof(X), sizeof(Y)));
    ParallelFor(p.count, grain, [&](int64_t begin, int64_t end) {
      kLoop(end - begin, p.x + begin, p.setting, p.y + begin);
    });
  }

  int64_t count;
  const X* x;
  Setting setting;
  Y* y;
};

using QuantizePlan = MapPlan<cpu::Quantize, float, Quantization, uint8_t>;
using DequantizePlan = MapPlan<cpu::Dequantize, uint8_t, Quantization, float>;
using ReluPlan = MapPlan<cpu::RaiseBytes, uint8_t, uint8_t, uint8_t>;

QuantizePlan PlanQuantize(const Tensor& x, const YQuantization& y, Outputs out) {
  return {x.numel(), x.read<float>(), y, out.MakeQuantized<uint8_t>(0, x.shape(), y)};
}

DequantizePlan PlanDequantize(const Tensor& x, Outputs out) {
  return {x.numel(), x.read<uint8_t>(), QuantizationOf(x), out.Make<float>(0, x.shape())};
}

ReluPlan PlanRelu(const Tensor& x, const KeptQuantization& kept, Outputs out) {
  const Quantization y = Checked(kept.Of(x));
  return {x.numel(), x.read<uint8_t>(), static_cast<uint8_t>(y.zero_point),
          out.MakeQuantized<uint8_t>(0, x.shape(), y)};
}

struct AddPlan {
  int64_t count;
  const uint8_t *a, *b;
  cpu::ByteSum sum;
  uint8_t* y;
};

// The larger multiplier gets 22 bits, which leaves room to add two products with bytes.
cpu::ByteSum SumFor(Quantization a, Quantization b, Quantization y, bool applies_relu) {
  const float a_ratio = a.scale / y.scale;
  const float b_ratio = b.scale / y.scale;
  const float larger = std::max(a_ratio, b_ratio);
  C2B_CHECK(larger < 256, "an input's scale must be below 256 times Y_scale, not {} times", larger);
  if (larger < 0x1p-10F) return {0, 0, 0, ByteRounding::To(y, applies_relu)};  // All round to 0.
  const int shift = 21 - std::ilogb(larger);
  const auto a_multiplier = static_cast<int32_t>(std::lrint(std::ldexp(a_ratio, shift)));
  const auto b_multiplier = static_cast<int32_t>(std::lrint(std::ldexp(b_ratio, shift)));
  return {a_multiplier, b_multiplier,
          -(a_multiplier * a.zero_point) - (b_multiplier * b.zero_point),
          ByteRounding::To(y, applies_relu, shift)};
}

template <bool kAppliesRelu>
AddPlan PlanAdd(const Tensor& a, const Tensor& b, const YQuantization& y, Outputs out) {
  C2B_CHECK(a.shape() == b.shape(), "the inputs must have one shape, not {} and {}", a.shape(),
            b.shape());
  return {a.numel(), a.read<uint8_t>(), b.read<uint8_t>(),
          SumFor(Checked(QuantizationOf(a)), Checked(QuantizationOf(b)), Checked(y), kAppliesRelu),
          out.MakeQuantized<uint8_t>(0, a.shape(), y)};
}

void AddCpu(const AddPlan& p, CPUContext& /*context*/) {
  ParallelFor(p.count, GrainFor(1), [&](int64_t begin, int64_t end) {
    cpu::AddBytes(end - begin, p.a + begin, p.b + begin, p.sum, p.y + begin);
  });
}

std::string AddSchema(std::string_view name) {
  return Format("{}(Tensor A, Tensor B, {}) -> Tensor Y", name, YQuantization::kArguments);
}

template <bool kAppliesRelu>
Options Adding() {
  return Options()
      .plan<PlanAdd<kAppliesRelu>>()
      .template kernel<AddCpu>(kCPU)
      .inplace(0, 0)
      .inplace(1, 0);
}

const auto int8_elementwise =
    Builtins()
        .op(Format("Int8Quantize(Tensor X, {}) -> Tensor Y", YQuantization::kArguments),
            Options().plan<PlanQuantize>().kernel<QuantizePlan::Run>(kCPU))
        .op("Int8Dequantize(Tensor X) -> Tensor Y",
            Options().plan<PlanDequantize>().kernel<DequantizePlan::Run>(kCPU))
        .op(Format("Int8Relu(Tensor X, {}) -> Tensor Y", KeptQuantization::kArguments),
            Options().plan<PlanRelu>().kernel<ReluPlan::Run>(kCPU).inplace(0, 0))
        .op(AddSchema("Int8Add"), Adding<false>())
        .op(AddSchema("Int8AddRelu"), Adding<true>())
        .op(AddSchema("Int8Sum"), Adding<false>())
        .op(AddSchema("Int8SumRelu"), Adding<true>());

}  // namespace
}  // namespace c2bridge
