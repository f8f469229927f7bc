// From row-wise quantised tables back to floats or halves.
#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/table_rows.h"

namespace c2bridge {
namespace {

template <class T>
struct DequantizePlan {
  Table table;
  std::optional<Indices> indices;  // Without them, all rows.
  T* y;
};

template <class T, FusedFormat kFormat>
DequantizePlan<T> PlanFused(const Tensor& x, Outputs out) {
  const Table table = Table::Fused(x, kFormat);
  return {.table = table, .y = out.Make<T>(0, x.shape().Sub(0, x.dim() - 1).Append(table.width))};
}

DequantizePlan<float> PlanWithAffines(const Tensor& x, const Tensor& scale_bias, Outputs out) {
  return {.table = Table::WithAffines(x, scale_bias), .y = out.Make<float>(0, x.shape())};
}

DequantizePlan<float> PlanGatherFused(const Tensor& data, const Tensor& indices, Outputs out) {
  C2B_CHECK(data.dim() == 2 && indices.dim() == 1, "data must be 2-D and indices 1-D");
  const Table table = Table::Fused(data, {8});
  return {table, Indices(indices), out.Make<float>(0, {indices.numel(), table.width})};
}

void DequantizeCpu(const DequantizePlan<float>& p, CPUContext& /*context*/) {
  const Indices* indices = p.indices ? &*p.indices : nullptr;
  if (indices != nullptr) IndexRange{p.table.rows}.Check(*indices);
  ParallelFor(indices != nullptr ? indices->size() : p.table.rows, GrainFor(p.table.width),
              [&](int64_t begin, int64_t end) {
                cpu::DecodeRows(p.table, indices, begin, end, p.y + (begin * p.table.width));
              });
}

void DequantizeToHalfCpu(const DequantizePlan<Half>& p, CPUContext& /*context*/) {
  const int64_t width = p.table.width;
  const int64_t block = cpu::RowsPerBlock(width);
  ParallelFor(p.table.rows, GrainFor(width), [&](int64_t begin, int64_t end) {
    const cpu::Scratch<float> values(block * width);
    for (int64_t first = begin; first < end; first += block) {
      const int64_t rows = std::min(block, end - first);
      cpu::DecodeRows(p.table, nullptr, first, first + rows, values.data());
      cpu::NarrowToHalf(rows * width, values.data(), p.y + (first * width));
    }
  });
}

template <FusedFormat kFormat>
Options ToFloat() {
  return Options().plan<PlanFused<float, kFormat>>().template kernel<DequantizeCpu>(kCPU);
}

template <FusedFormat kFormat>
Builtins RegisterDequantizers(std::string_view storage, std::string_view half) {
  return Builtins()
      .op(Format("{}ToFloat(Tensor X) -> Tensor Y", storage), ToFloat<kFormat>())
      .op(Format("{}To{}(Tensor X) -> Tensor Y", storage, half),
          Options().plan<PlanFused<Half, kFormat>>().template kernel<DequantizeToHalfCpu>(kCPU));
}

constexpr FusedFormat kBytesAndHalves{.bits = 8, .affine_is_half = true};

const auto from_2_bits = RegisterDequantizers<FusedFormat{2}>("Fused2BitRowwiseQuantized", "Half");
const auto from_4_bits = RegisterDequantizers<FusedFormat{4}>("Fused4BitRowwiseQuantized", "Half");
const auto from_8_bits =
    RegisterDequantizers<FusedFormat{8}>("Fused8BitRowwiseQuantized", "HalfFloat");
const auto other_dequantizers =
    Builtins()
        .op("Fused8BitRowwiseQuantizedHalfScaleBiasToFloat(Tensor X) -> Tensor Y",
            ToFloat<kBytesAndHalves>())
        // Despite its name, this gives floats in Caffe2.
        .op("Fused8BitRowwiseQuantizedHalfScaleBiasToHalfFloat(Tensor X) -> Tensor Y",
            ToFloat<kBytesAndHalves>())
        .op("Rowwise8BitQuantizedToFloat(Tensor X, Tensor scale_bias) -> Tensor Y",
            Options().plan<PlanWithAffines>().kernel<DequantizeCpu>(kCPU))
        .op("GatherFused8BitRowwise(Tensor data, Tensor indices) -> Tensor Y",
            Options().plan<PlanGatherFused>().kernel<DequantizeCpu>(kCPU).weights({0}));

}  // namespace
}  // namespace c2bridge
