// Random draws by weight, and without repeats.
#include <algorithm>
#include <numeric>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/common/data_type_argument.h"
#include "c2bridge/operators/common/integer_set.h"
#include "c2bridge/operators/common/random.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/fill/fill_shape.h"

namespace c2bridge {
namespace {

// The position that `fraction` of the total weight falls on, and 0 if there is no weight. It stays
// in range even if the sums are not sorted.
int32_t Draw(const float* running_sums, int64_t count, float fraction) {
  const double target = static_cast<double>(fraction) * running_sums[count - 1];
  if (target == 0 && running_sums[count - 1] == 0) return 0;
  int64_t first = 0;
  for (; count > 1; count -= count / 2)
    first += (running_sums[first + (count / 2) - 1] <= target) * (count / 2);
  return static_cast<int32_t>(first);
}

struct SamplePlan {
  int64_t rows, choices;
  const float *weights, *values;  // `values` and `chosen` may both be null.
  int32_t* indices;
  float* chosen;
};

SamplePlan PlanWeightedSample(const Tensor& weights, const Tensor* values, Outputs out) {
  C2B_CHECK(weights.dim() == 2, "the weights must be a matrix, not {}", weights);
  C2B_CHECK((values != nullptr) == out.has(1), "it takes as many outputs as inputs");
  C2B_CHECK(values == nullptr || values->shape() == weights.shape(),
            "the values must have the weights' shape, {}, not {}", weights.shape(),
            values->shape());
  const Shape result = weights.numel() == 0 ? Shape{0} : Shape{weights.size(0), 1};
  return {.rows = weights.size(0),
          .choices = weights.size(1),
          .weights = weights.read<float>(),
          .values = values != nullptr ? values->read<float>() : nullptr,
          .indices = out.Make<int32_t>(0, result),
          .chosen = out.Make<float>(1, result)};
}

void WeightedSampleCpu(const SamplePlan& p, CPUContext& context) {
  const RandomStream random(context.NextRandomKey());
  ParallelFor(p.rows, GrainFor(p.choices), [&](int64_t begin, int64_t end) {
    const cpu::Scratch<float> sums(p.choices);
    for (int64_t row = begin; row < end; ++row) {
      const float* weights = p.weights + (row * p.choices);
      std::partial_sum(weights, weights + p.choices, sums.data());
      p.indices[row] = Draw(sums.data(), p.choices, random.Uniform(row));
      if (p.chosen != nullptr) p.chosen[row] = p.values[(row * p.choices) + p.indices[row]];
    }
  });
}

struct MultiSamplePlan {
  int64_t choices, count;
  const float* running_sums;
  int32_t* indices;
};

MultiSamplePlan PlanMultiSampling(const Tensor& sums, const Tensor* like,
                                  std::optional<int64_t> samples, Outputs out) {
  C2B_CHECK(sums.dim() == 1, "the cumulative weights must have 1 dimension, not {}", sums.dim());
  C2B_CHECK(like == nullptr || !samples, "num_samples and a second input cannot both be given");
  Shape result = like != nullptr ? like->shape() : Shape{samples.value_or(0)};
  if (result.numel() == 0 || sums.numel() == 0) result = {0};
  return {sums.numel(), result.numel(), sums.read<float>(), out.Make<int32_t>(0, result)};
}

void MultiSamplingCpu(const MultiSamplePlan& p, CPUContext& context) {
  const RandomStream random(context.NextRandomKey());
  ParallelFor(p.count, GrainFor(8), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      p.indices[i] = Draw(p.running_sums, p.choices, random.Uniform(i));
  });
}

using UniqueTypes = TypeList<int32_t, int64_t>;
constexpr const char* kTooFew = "{} to {} does not have {} to choose";

struct UniqueFillPlan {
  ScalarType type;
  int64_t count, min, max;
  std::optional<Indices> avoided;
  void* y;
};

UniqueFillPlan PlanUniqueFill(const Tensor* like, const Tensor* avoid, const FillShape& shape,
                              int64_t min, int64_t max, const DataTypeArgument& dtype,
                              Outputs out) {
  const ScalarType type = dtype.type.value_or(c10::kInt);
  VisitType(UniqueTypes{}, type, [&]<class T> {
    C2B_CHECK(min <= max && std::in_range<T>(min) && std::in_range<T>(max),
              "{} to {} is not a range of {}", min, max, type);
  });
  const Shape result = shape.For(like);
  C2B_CHECK(result.numel() == 0 ||
                std::cmp_less_equal(result.numel() - 1, static_cast<uint64_t>(max) - min),
            kTooFew, min, max, Counted(result.numel(), "value"));
  return {type,
          result.numel(),
          min,
          max,
          avoid != nullptr ? std::optional(Indices(*avoid)) : std::nullopt,
          out.Make(0, type, result)};
}

void UniqueFillCpu(const UniqueFillPlan& p, CPUContext& context) {
  // Offsets from min have no sign, since they may reach 2^64 - 1.
  const auto min = static_cast<uint64_t>(p.min);
  const uint64_t last = static_cast<uint64_t>(p.max) - min;
  const int64_t avoided = p.avoided ? p.avoided->size() : 0;
  IntegerSet taken(p.count + avoided);
  uint64_t needed = p.count;
  for (int64_t i = 0; p.avoided && i < avoided; ++i) {
    const uint64_t offset = (*p.avoided)[i] - min;
    if (offset <= last && taken.Insert(offset)) ++needed;
  }
  C2B_CHECK(needed - 1 <= last, kTooFew, p.min, p.max, Counted(p.count, "value"));

  const RandomStream random(context.NextRandomKey());
  int64_t draws = 0;
  const auto next_offset = [&] {
    uint64_t bits = 0;
    for (int part = 0; part < 3; ++part)
      bits = (bits << 24U) | static_cast<uint32_t>(random.Uniform(draws++) * 0x1p24F);
    return last == UINT64_MAX ? bits : bits % (last + 1);
  };
  VisitType(UniqueTypes{}, p.type, [&]<class T> {
    for (int64_t i = 0; i < p.count;) {
      const uint64_t offset = next_offset();
      if (taken.Insert(offset)) static_cast<T*>(p.y)[i++] = static_cast<T>(min + offset);
    }
  });
}

const auto sampling =
    Builtins()
        .op("WeightedSample(Tensor weights, Tensor? values) -> (Tensor indices, Tensor? chosen)",
            Options().plan<PlanWeightedSample>().kernel<WeightedSampleCpu>(kCPU))
        .op("WeightedMultiSampling(Tensor cdf, Tensor? like, int? num_samples=None) -> Tensor "
            "indices",
            Options().plan<PlanMultiSampling>().kernel<MultiSamplingCpu>(kCPU).unmovedInputs({1}))
        .op(Format("UniqueUniformFill(Tensor? like, Tensor? avoid, {}, int min, int max, Any "
                   "dtype=None) -> Tensor Y",
                   FillShape::kArguments),
            Options().plan<PlanUniqueFill>().kernel<UniqueFillCpu>(kCPU).unmovedInputs({0}));

}  // namespace
}  // namespace c2bridge
