// Decoding for a linear-chain conditional random field. Among equal scores, the first tag wins.
#include <algorithm>

#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/loss/labels.h"

namespace c2bridge {
namespace {

struct ViterbiPlan {
  int64_t steps, tags;
  const float* scores;
  const float* transitions;  // [from, to]
  int32_t* path;
};

ViterbiPlan PlanViterbi(const Tensor& scores, const Tensor& transitions, Outputs out) {
  C2B_CHECK(scores.dim() == 2 && scores.size(1) > 0,
            "the scores must be [steps, tags] with at least one tag, not {}", scores);
  const Shape square{scores.size(1), scores.size(1)};
  C2B_CHECK(transitions.shape() == square, "the transitions must have the shape {}, not {}", square,
            transitions.shape());
  return {scores.size(0), scores.size(1), scores.read<float>(), transitions.read<float>(),
          out.Make<int32_t>(0, {scores.size(0)})};
}

void ViterbiCpu(const ViterbiPlan& p, CPUContext& /*context*/) {
  // The forward pass keeps only the best score for each step and tag, so that it vectorises. The
  // way back finds the one predecessor that it needs at each step.
  const int64_t tags = p.tags;
  const cpu::Scratch<float> best(p.steps * tags);
  std::copy_n(p.scores, tags, best.data());
  for (int64_t step = 1; step < p.steps; ++step) {
    const float* before = &best[(step - 1) * tags];
    float* now = &best[step * tags];
    for (int64_t to = 0; to < tags; ++to) now[to] = before[0] + p.transitions[to];
    for (int64_t from = 1; from < tags; ++from) {
      const float base = before[from], *row = p.transitions + (from * tags);
      for (int64_t to = 0; to < tags; ++to) now[to] = std::max(now[to], base + row[to]);
    }
    for (int64_t to = 0; to < tags; ++to) now[to] += p.scores[(step * tags) + to];
  }
  for (int64_t step = p.steps - 1; step >= 0; --step) {
    float* now = &best[step * tags];
    if (step + 1 < p.steps) {
      const float* column = p.transitions + p.path[step + 1];
      for (int64_t from = 0; from < tags; ++from) now[from] += column[from * tags];
    }
    p.path[step] = static_cast<int32_t>(std::max_element(now, now + tags) - now);
  }
}

// Gives the path's tag the highest score of each step, by a swap.
struct SwapBestPathPlan {
  LabelledScores x;
  float* y;
};

SwapBestPathPlan PlanSwapBestPath(const Tensor& scores, const Tensor& path, Outputs out) {
  return {LabelledScores::OfMatrix(scores, path), out.Make<float>(0, scores.shape())};
}

void SwapBestPathCpu(const SwapBestPathPlan& p, CPUContext& /*context*/) {
  for (int64_t step = 0; step < p.x.rows; ++step) {
    const int32_t tag = p.x.LabelOf(step);
    float* y = p.y + (step * p.x.classes);
    std::copy_n(p.x.ScoresOf(step), p.x.classes, y);
    std::swap(y[tag], *std::max_element(y, y + p.x.classes));
  }
}

const auto viterbi = Builtins()
                         .op("ViterbiPath(Tensor scores, Tensor transitions) -> Tensor path",
                             Options().plan<PlanViterbi>().kernel<ViterbiCpu>(kCPU).weights({1}))
                         .op("SwapBestPath(Tensor scores, Tensor path) -> Tensor Y",
                             Options().plan<PlanSwapBestPath>().kernel<SwapBestPathCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
