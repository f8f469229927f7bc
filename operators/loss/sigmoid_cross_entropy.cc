// Losses of independent binary classes, from their logits, averaged over the last axis.
#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/cpu/folds.h"
#include "c2bridge/operators/cpu/loss_math.h"
#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge {
namespace {

enum class Form : uint8_t { kPlain, kLogDTrick, kUnjoined };

struct SigmoidLossPlan {
  Form form;
  int64_t rows, classes;
  const float *logits, *targets;
  float* y;
  const float* weights = nullptr;
};

const float* ReadLike(const Tensor& logits, const Tensor& other, std::string_view name) {
  C2B_CHECK(other.shape() == logits.shape(), "{} must have the shape of the logits, {}, not {}",
            name, logits.shape(), other.shape());
  return other.read<float>();
}

SigmoidLossPlan PlanSigmoidLoss(const Tensor& logits, const Tensor& targets, bool log_d_trick,
                                bool unjoined_lr_loss, Outputs out) {
  C2B_CHECK(!log_d_trick || !unjoined_lr_loss,
            "log_D_trick and unjoined_lr_loss cannot both be set");
  const Shape rows = logits.shape().Sub(0, std::max(logits.dim() - 1, 0));
  const Form joined = log_d_trick ? Form::kLogDTrick : Form::kPlain;
  return {.form = unjoined_lr_loss ? Form::kUnjoined : joined,
          .rows = rows.numel(),
          .classes = logits.dim() == 0 ? 1 : logits.size(-1),
          .logits = logits.read<float>(),
          .targets = ReadLike(logits, targets, "targets"),
          .y = out.Make<float>(0, rows)};
}

SigmoidLossPlan PlanWeightedSigmoidLoss(const Tensor& logits, const Tensor& targets,
                                        const Tensor& weights, Outputs out) {
  SigmoidLossPlan plan = PlanSigmoidLoss(logits, targets, false, false, out);
  plan.weights = ReadLike(logits, weights, "weights");
  return plan;
}

// Of elements [start, start + count).
void FindLosses(const SigmoidLossPlan& p, int64_t start, int64_t count, float* losses) {
  const float *x = p.logits + start, *targets = p.targets + start;
  cpu::SoftplusExcess(count, x, losses);
  const auto apply = [&](const auto& loss) {
    for (int64_t i = 0; i < count; ++i) {
      const float logit = x[i], positive_part = logit > 0 ? logit : 0;
      losses[i] = loss(logit, positive_part, losses[i], targets[i]);
    }
  };
  if (p.form == Form::kPlain) {
    apply([](float logit, float positive_part, float excess, float target) {
      return positive_part - (logit * target) + excess;
    });
  } else if (p.form == Form::kLogDTrick) {
    apply([](float logit, float positive_part, float excess, float target) {
      return ((2 * target) - 1) * (positive_part - logit + excess);
    });
  } else {
    apply([](float logit, float positive_part, float excess, float target) {
      return ((1 - target) * (positive_part + excess)) - (logit * target);
    });
  }
  if (p.weights == nullptr) return;
  for (int64_t i = 0; i < count; ++i) losses[i] *= p.weights[start + i];
}

void SigmoidLossCpu(const SigmoidLossPlan& p, CPUContext& /*context*/) {
  std::fill_n(p.y, p.rows, 0);
  if (p.classes == 0) return;
  const int64_t block = 1 + (GrainFor(p.classes) / 8);
  ParallelFor(p.rows, block, [&](int64_t begin, int64_t end) {
    const cpu::Scratch<float> losses(block * p.classes);
    for (int64_t first = begin; first < end; first += block) {
      const int64_t rows = std::min(block, end - first);
      FindLosses(p, first * p.classes, rows * p.classes, losses.data());
      cpu::FoldStrip({.type = c10::kFloat,
                      .fold = Fold::kSum,
                      .results = rows,
                      .result_stride = p.classes,
                      .terms = p.classes,
                      .term_stride = 1,
                      .x = losses.data(),
                      .totals = p.y + first});
    }
    for (int64_t row = begin; row < end; ++row) p.y[row] /= static_cast<float>(p.classes);
  });
}

const auto sigmoid_losses =
    Builtins()
        .op("SigmoidCrossEntropyWithLogits(Tensor logits, Tensor targets, bool log_D_trick=False, "
            "bool unjoined_lr_loss=False) -> Tensor Y",
            Options().plan<PlanSigmoidLoss>().kernel<SigmoidLossCpu>(kCPU))
        .op("WeightedSigmoidCrossEntropyWithLogits(Tensor logits, Tensor targets, Tensor weights)"
            " -> Tensor Y",
            Options().plan<PlanWeightedSigmoidLoss>().kernel<SigmoidLossCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
