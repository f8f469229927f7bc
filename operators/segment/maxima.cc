// The maximum of each segment, and the smooth maxima that are built on it.
#include <algorithm>
#include <limits>
#include <numeric>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/float_rows.h"
#include "c2bridge/operators/segment/segment_ids.h"

namespace c2bridge {
namespace {

// Calls `kReduce(length, width, x, y)` for each bag of a float table without indices.
template <auto kReduce>
void ReduceRuns(const BagPlan& p) {
  const int64_t width = p.table.width;
  ParallelFor(p.bags, GrainFor(width * (1 + (p.count / p.bags))), [&](int64_t begin, int64_t end) {
    int64_t row = std::accumulate(p.lengths, p.lengths + begin, int64_t{0});
    for (int64_t bag = begin; bag < end; row += p.lengths[bag++]) {
      kReduce(p.lengths[bag], width, reinterpret_cast<const float*>(p.table.RowAt(row)),
              p.y + (bag * width));
    }
  });
}

// Keeps a NaN only in the first row, and gives 0 for no rows.
void MaxFromFirst(int64_t length, int64_t width, const float* x, float* y) {
  if (length == 0) {
    std::fill_n(y, width, 0);
  } else {
    std::copy_n(x, width, y);
    cpu::RaiseToColumnMaxima(length - 1, width, x + width, y);
  }
}

void MaxFromLowest(int64_t length, int64_t width, const float* x, float* y) {
  std::fill_n(y, width, std::numeric_limits<float>::lowest());
  cpu::RaiseToColumnMaxima(length, width, x, y);
}

template <bool kIsMean>
void LogOfExponentials(int64_t length, int64_t width, const float* x, float* y) {
  MaxFromLowest(length, width, x, y);
  cpu::LogSumExpOfColumns(length, width, x, kIsMean ? 1 / static_cast<float>(length) : 1, y);
}

BagPlan PlanLengthsMax(const Tensor& data, const Tensor& lengths, Outputs out) {
  CheckType(TypeList<float>{}, data.scalar_type());
  BagPlan plan = PlanPicks(Table::Plain(data), nullptr, nullptr, BagReduction::kSum);
  MakeBags(plan, data, lengths, out);
  return plan;
}

void LengthsMaxCpu(const BagPlan& p, CPUContext& /*context*/) {
  CheckLengths(p);
  ReduceRuns<MaxFromFirst>(p);
}

SegmentPlan PlanRanges(const Tensor& data, const Tensor& ids, Outputs out) {
  return PlanSortedSegments(data, nullptr, nullptr, ids, BagReduction::kSum, out);
}

template <auto kReduce>
void RangesCpu(const SegmentPlan& p, CPUContext& /*context*/) {
  const cpu::Scratch<int32_t> lengths(p.bags.bags);
  ReduceRuns<kReduce>(MeasureSortedSegments(p, lengths.data()));
}

template <auto kReduce>
Options Ranges() {
  return Options().plan<PlanRanges>().template kernel<RangesCpu<kReduce>>(kCPU).unmovedInputs({1});
}

const auto maxima =
    Builtins()
        .op("LengthsMax(Tensor data, Tensor lengths) -> Tensor Y",
            Options().plan<PlanLengthsMax>().kernel<LengthsMaxCpu>(kCPU))
        .op("SortedSegmentRangeMax(Tensor data, Tensor segment_ids) -> Tensor Y",
            Ranges<MaxFromLowest>())
        .op("SortedSegmentRangeLogSumExp(Tensor data, Tensor segment_ids) -> Tensor Y",
            Ranges<LogOfExponentials<false>>())
        .op("SortedSegmentRangeLogMeanExp(Tensor data, Tensor segment_ids) -> Tensor Y",
            Ranges<LogOfExponentials<true>>());

}  // namespace
}  // namespace c2bridge
