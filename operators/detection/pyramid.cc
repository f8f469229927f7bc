// Regions on their way from and to the levels of a feature pyramid (Lin et al., 2017).
#include <algorithm>
#include <cmath>

#include "c2bridge/operators/common/host_only.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/detection/regions.h"

namespace c2bridge {
namespace {

constexpr int64_t kColumns = 1 + BoxSize(false);

int64_t CountLevels(int64_t lowest, int64_t highest) {
  constexpr int64_t kFarthest = 1 << 16;
  C2B_CHECK(-kFarthest <= lowest && lowest <= highest && highest <= kFarthest,
            "the levels cannot run from {} to {}", lowest, highest);
  return highest - lowest + 1;
}

struct Collection {
  static constexpr std::string_view kArguments =
      "int rpn_min_level=2, int rpn_max_level=6, int rpn_post_nms_topN=2000";
  static Collection Bind(int64_t lowest, int64_t highest, int64_t limit) {
    return {CountLevels(lowest, highest), limit > 0 ? limit : INT64_MAX};
  }

  int64_t levels, limit;
};

struct CollectPlan {
  ArrayRef<Tensor> inputs;  // The regions of each level, and then the scores of each.
  int64_t total, kept;
  float* y;
};

CollectPlan PlanCollect(ArrayRef<Tensor> inputs, const Collection& collection, Outputs out) {
  C2B_CHECK(std::ssize(inputs) == 2 * collection.levels,
            "it takes regions and scores for {}, not {}", Counted(collection.levels, "level"),
            Counted(std::ssize(inputs), "input"));
  int64_t total = 0;
  for (int64_t level = 0; level < collection.levels; ++level) {
    const Tensor& rois = inputs[level];
    const Tensor& scores = inputs[collection.levels + level];
    C2B_CHECK(rois.IsType<float>() && scores.IsType<float>() &&
                  rois.numel() == scores.numel() * kColumns &&
                  (rois.numel() == 0 || rois.size(0) == scores.numel()),
              "expected {} floats and a score for each region, not {} and {}", kColumns, rois,
              scores);
    total = Shape{total + scores.numel()}.numel();
  }
  const int64_t kept = std::min(total, collection.limit);
  return {inputs, total, kept, out.Make<float>(0, {kept, kColumns})};
}

void Collect(const CollectPlan& p) {
  struct Entry {
    float cost;
    int64_t position;
    const float* row;
  };
  const cpu::Scratch<Entry> entries(p.total);
  const size_t levels = p.inputs.size() / 2;
  int64_t position = 0;
  for (size_t level = 0; level < levels; ++level) {
    const float* row = p.inputs[level].read<float>();
    const Tensor& scores = p.inputs[levels + level];
    for (const float score : std::span(scores.read<float>(), scores.numel())) {
      entries[position] = {std::isnan(score) ? INFINITY : -score, position, row};
      ++position;
      row += kColumns;
    }
  }
  const auto precedes = [](const Entry& a, const Entry& b) {
    return a.cost != b.cost ? a.cost < b.cost : a.position < b.position;
  };
  Entry* first = entries.data();
  std::nth_element(first, first + p.kept, first + p.total, precedes);
  std::sort(first, first + p.kept, precedes);
  for (int64_t i = 0; i < p.kept; ++i) std::copy_n(first[i].row, kColumns, p.y + (i * kColumns));
}

void CollectCpu(const CollectPlan& p, CPUContext& /*context*/) { Collect(p); }

struct Distribution {
  static constexpr std::string_view kArguments =
      "int roi_min_level=2, int roi_max_level=5, int roi_canonical_scale=224, "
      "int roi_canonical_level=4, bool legacy_plus_one=True";
  static Distribution Bind(int64_t lowest, int64_t highest, int64_t scale, int64_t level,
                           bool legacy_plus_one) {
    C2B_CHECK(scale > 0, "roi_canonical_scale must be positive, not {}", scale);
    return {lowest, CountLevels(lowest, highest), static_cast<float>(scale),
            static_cast<float>(level), legacy_plus_one ? 1.0F : 0.0F};
  }

  // Counted from the lowest. A box moves up a level when its sides double.
  int64_t LevelOf(const float* box) const {
    const float area = (box[2] - box[0] + extra) * (box[3] - box[1] + extra);
    C2B_CHECK(area >= 0, "a region has an area of {}", area);
    const float level = canonical_level + std::log2((std::sqrt(area) / canonical_side) + 1e-6F);
    return std::clamp<int64_t>(ToWhole(std::floor(level)) - lowest, 0, levels - 1);
  }

  int64_t lowest, levels;
  float canonical_side, canonical_level;
  float extra;  // As in BoxCoder.
};

// From output `first` on, makes the regions of each level, and then the position that each region
// has in all of those together.
void DistributeFrom(int first, const Tensor& rois, const Distribution& distribution, Outputs out) {
  const int64_t levels = distribution.levels;
  C2B_CHECK(out.size() == first + levels + 1, "with {} it takes {} outputs, not {}",
            Counted(levels, "level"), first + levels + 1, out.size());
  const Regions regions(rois, false, 0);
  const cpu::Scratch<int64_t> level_of(regions.size());
  for (int64_t i = 0; i < regions.size(); ++i) level_of[i] = distribution.LevelOf(regions.box(i));

  const bool has_images = rois.numel() == regions.size() * kColumns;
  int32_t* positions = out.Make<int32_t>(out.size() - 1, {regions.size()});
  int32_t position = 0;
  for (int level = 0; level < levels; ++level) {
    const int64_t count = std::count(level_of.data(), level_of.data() + regions.size(), level);
    float* y = out.Make<float>(first + level, {count, kColumns});
    for (int64_t i = 0; i < regions.size(); ++i) {
      if (level_of[i] != level) continue;
      *y++ = has_images ? regions.box(i)[-1] : 0;
      y = std::copy_n(regions.box(i), BoxSize(false), y);
      positions[i] = position++;
    }
  }
}

void Distribute(const Tensor& rois, const Distribution& distribution, Outputs out) {
  DistributeFrom(0, rois, distribution, out);
}

void CollectAndDistribute(ArrayRef<Tensor> inputs, const Collection& collection,
                          const Distribution& distribution, Outputs out) {
  C2B_CHECK(out.has(0), "it takes at least 3 outputs");
  Collect(PlanCollect(inputs, collection, out));
  DistributeFrom(1, out.tensors()[0], distribution, out);
}

const auto pyramid =
    Builtins()
        .op(Format("CollectRpnProposals(Tensor[] inputs, {}) -> Tensor rois",
                   Collection::kArguments),
            Options().plan<PlanCollect>().kernel<CollectCpu>(kCPU))
        .op(Format("DistributeFpnProposals(Tensor rois, {}) -> Tensor[] outputs",
                   Distribution::kArguments),
            DataDependent<Distribute>())
        .op(Format(
                "CollectAndDistributeFpnRpnProposals(Tensor[] inputs, {}, {}) -> Tensor[] outputs",
                Collection::kArguments, Distribution::kArguments),
            DataDependent<CollectAndDistribute>());

}  // namespace
}  // namespace c2bridge
