#include "c2bridge/operators/segment/table.h"

namespace c2bridge {
namespace {

Table RowsOf(const Tensor& data, int row_axes) {
  C2B_CHECK(row_axes >= 0 && data.dim() >= row_axes, "data needs at least {}",
            Counted(row_axes < 0 ? 1 : row_axes, "dimension"));
  const int64_t width = data.size_from_dim(row_axes);
  const auto element_bytes = static_cast<int>(data.itemsize());
  return {.rows = data.size_to_dim(row_axes),
          .width = width,
          .bits = 8 * element_bytes,
          .values = static_cast<const uint8_t*>(data.read_raw()),
          .pitch = width * element_bytes};
}

}  // namespace

Table Table::Plain(const Tensor& data, int row_axes) {
  CheckType(TypeList<float, Half>{}, data.scalar_type());
  return RowsOf(data, row_axes);
}

Table Table::Fused(const Tensor& data, FusedFormat format) {
  CheckType(TypeList<uint8_t>{}, data.scalar_type());
  Table table = RowsOf(data, data.dim() - 1);
  C2B_CHECK(table.pitch >= format.affine_bytes(),
            "a row needs {} bytes for its scale and bias, but has {}", format.affine_bytes(),
            table.pitch);
  table.affines = table.values;
  table.affine_offset = table.pitch - format.affine_bytes();
  table.affine_pitch = table.pitch;
  table.affine_is_half = format.affine_is_half;
  table.width = table.affine_offset * format.levels_per_byte();
  table.bits = format.bits;
  return table;
}

Table Table::WithAffines(const Tensor& data, const Tensor& scale_bias) {
  CheckType(TypeList<uint8_t>{}, data.scalar_type());
  Table table = RowsOf(data, 1);
  const Shape pairs{table.rows, 2};
  C2B_CHECK(scale_bias.shape() == pairs, "scale_bias must have the shape {}, not {}", pairs,
            scale_bias.shape());
  table.affines = reinterpret_cast<const uint8_t*>(scale_bias.read<float>());
  table.affine_pitch = sizeof(RowAffine<float>);
  return table;
}

}  // namespace c2bridge
