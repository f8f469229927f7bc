#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"

namespace c2bridge {
namespace {

struct MaskMode {
  enum Kind : uint8_t { kSequence, kWindow, kUpper, kUpperDiagonal, kLower, kLowerDiagonal };

  static MaskMode Bind(std::string_view mode) {
    constexpr std::array<std::string_view, 6> kNames{"sequence",  "window", "upper",
                                                     "upperdiag", "lower",  "lowerdiag"};
    const auto* name = std::ranges::find(kNames, mode);
    C2B_CHECK(name != kNames.end(),
              "mode must be sequence, window, upper, upperdiag, lower or lowerdiag, not {}", mode);
    return {static_cast<Kind>(name - kNames.begin())};
  }

  Kind kind;
};

// X is [batches, rows, columns, repeats]. Each row keeps one run of columns.
struct SequenceMaskPlan {
  MaskMode::Kind mode;
  int64_t batches, rows, columns, repeats;
  int64_t radius;
  float fill;
  const int32_t* per_row;  // Lengths, or the centres of windows.
  const float* x;
  float* y;
};

SequenceMaskPlan PlanSequenceMask(const Tensor& x, const Tensor* per_row, const MaskMode& mode,
                                  int64_t signed_axis, int64_t radius, bool grad,
                                  std::optional<float> fill_val, std::optional<int64_t> batch,
                                  std::optional<int64_t> repeat_from_axis, Outputs out) {
  const int axis = x.canonical_axis_index(signed_axis);
  const int row_axis = batch ? x.canonical_axis_index(*batch) + 1 : 0;
  const int repeat_axis = repeat_from_axis ? x.canonical_axis_index(*repeat_from_axis) : x.dim();
  C2B_CHECK(row_axis <= axis, "batch must come before axis {}, not be {}", axis, row_axis - 1);
  C2B_CHECK(!repeat_from_axis || (mode.kind == MaskMode::kSequence && !batch),
            "repeat_from_axis needs the mode sequence, and no batch");
  C2B_CHECK(repeat_axis >= axis, "repeat_from_axis must be {} or more, not {}", axis, repeat_axis);
  const auto extent = [&](int first, int last) { return x.shape().Sub(first, last).numel(); };
  const int64_t rows = extent(row_axis, axis);
  const bool reads_per_row = mode.kind == MaskMode::kSequence || mode.kind == MaskMode::kWindow;
  C2B_CHECK(!reads_per_row || (per_row != nullptr && (per_row->numel() >= rows || x.numel() == 0)),
            "this mode needs a second input with a value for each of {}", Counted(rows, "row"));
  return {.mode = mode.kind,
          .batches = extent(0, row_axis),
          .rows = rows,
          .columns = extent(axis, repeat_axis),
          .repeats = extent(repeat_axis, x.dim()),
          .radius = std::clamp(radius, -kMaxElements, kMaxElements),
          .fill = grad ? 0 : fill_val.value_or(-std::numeric_limits<float>::infinity()),
          .per_row = reads_per_row ? per_row->read<int32_t>() : nullptr,
          .x = x.read<float>(),
          .y = out.Make<float>(0, x.shape())};
}

// The first column that a row keeps and the one after the last. They may lie outside the row.
std::pair<int64_t, int64_t> KeptColumns(const SequenceMaskPlan& p, int64_t row) {
  switch (p.mode) {
    case MaskMode::kSequence:
      return {0, p.per_row[row]};
    case MaskMode::kWindow:
      return {p.per_row[row] - p.radius, p.per_row[row] + p.radius + 1};
    case MaskMode::kUpper:
      return {0, row + 1};
    case MaskMode::kUpperDiagonal:
      return {0, row};
    case MaskMode::kLower:
      return {row, p.columns};
    default:
      return {row + 1, p.columns};
  }
}

void SequenceMaskCpu(const SequenceMaskPlan& p, CPUContext& /*context*/) {
  const int64_t width = p.columns * p.repeats;
  ParallelFor(p.batches * p.rows, GrainFor(width), [&](int64_t begin, int64_t end) {
    for (int64_t line = begin, row = begin % p.rows; line < end; ++line) {
      const auto [first, last] = KeptColumns(p, row);
      const int64_t left = std::clamp<int64_t>(first, 0, p.columns) * p.repeats;
      const int64_t right = std::max(std::clamp<int64_t>(last, 0, p.columns) * p.repeats, left);
      const float* x = p.x + (line * width);
      float* y = p.y + (line * width);
      std::fill(y, y + left, p.fill);
      if (x != y) std::copy(x + left, x + right, y + left);
      std::fill(y + right, y + width, p.fill);
      if (++row == p.rows) row = 0;
    }
  });
}

const auto sequence_mask = Builtins().op(
    "SequenceMask(Tensor X, Tensor? lengths_or_centers, str mode, int axis=1, int radius=10, "
    "bool grad=False, float? fill_val=None, int? batch=None, int? repeat_from_axis=None) "
    "-> Tensor Y",
    Options().plan<PlanSequenceMask>().kernel<SequenceMaskCpu>(kCPU).inplace(0, 0));

}  // namespace
}  // namespace c2bridge
