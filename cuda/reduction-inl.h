// Reductions, and the normalisations that rest on them. A long reduction takes several passes, in
// each of which a thread folds a few terms into a partial result.
#pragma once

#include <cmath>

#include "c2bridge/cuda/queued_backend.h"
#include "c2bridge/operators/nn/group_norm.h"
#include "c2bridge/operators/reduction/arg_extreme.h"
#include "c2bridge/operators/reduction/reduction.h"

namespace c2bridge {

// Threads are numbered so that neighbours read neighbouring terms: a part takes every `parts`th.
struct PartLayout {
  int64_t results, parts;
  bool parts_are_adjacent;

  C2B_HOST_DEVICE int64_t ResultOf(int64_t i) const {
    return parts_are_adjacent ? i / parts : i % results;
  }
  C2B_HOST_DEVICE int64_t PartOf(int64_t i) const {
    return parts_are_adjacent ? i % parts : i / results;
  }
  C2B_HOST_DEVICE int64_t result_stride() const { return parts_are_adjacent ? parts : 1; }
  C2B_HOST_DEVICE int64_t part_stride() const { return parts_are_adjacent ? 1 : results; }
};

template <class T>
struct FoldElement {
  Reduction r;
  Statistic s;
  PartLayout layout;
  int64_t all_terms;  // Before any pass.
  T* partials;        // Null in the last pass.
  FaultFlag bad_length;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t result = layout.ResultOf(i);
    int64_t terms = r.reduced.count;
    if (r.lengths != nullptr) {
      if (!r.Admits(r.lengths[result])) return bad_length.Raise(terms, r.lengths[result]);
      terms = Reduction::TermsFor(r.lengths[result], s.fold);
    }
    const int64_t start = terms > 0 ? r.kept.OffsetsOf(result)[0] : 0;
    const T centre = s.centres != nullptr ? static_cast<const T*>(s.centres)[result] : 0;
    const bool is_even = r.reduced.rank == 1;
    const int64_t stride = r.reduced.strides[0][0];
    T total = IdentityOf<T>(s.fold);
    for (int64_t t = layout.PartOf(i); t < terms; t += layout.parts) {
      const int64_t offset = is_even ? t * stride : r.reduced.OffsetsOf(t)[0];
      total = Folded(s.fold, total, static_cast<const T*>(r.x)[start + offset], centre);
    }
    if (partials != nullptr) {
      partials[i] = total;
    } else {
      static_cast<T*>(s.y)[i] = s.Finished(total, r.lengths != nullptr ? terms : all_terms);
    }
  }
};

template <class Backend, class T>
void ReduceInPasses(const Reduction& r, const Statistic& s, int64_t all_terms,
                    typename Backend::Context& context) {
  constexpr int64_t kTermsPerThread = 64, kEnoughThreads = 1 << 18;
  const bool is_last = r.lengths != nullptr || r.reduced.count <= kTermsPerThread ||
                       (r.kept.count >= kEnoughThreads && !r.has_adjacent_terms());
  const PartLayout layout{r.kept.count, is_last ? 1 : 2 * r.reduced.count / kTermsPerThread,
                          r.has_adjacent_terms()};
  FoldElement<T> element{r, s, layout, all_terms, nullptr, FlagFor(Reduction::kBadLength, context)};
  if (is_last) return Backend::ForEach(layout.results, element, context);

  const Tensor partials({layout.results, layout.parts}, r.type, context.device());
  element.partials = partials.write<T>();
  Backend::ForEach(partials.numel(), element, context);
  Reduction rest{.type = r.type, .x = element.partials};
  rest.kept.AddAxis(layout.results, {layout.result_stride()});
  rest.reduced.AddAxis(layout.parts, {layout.part_stride()});
  ReduceInPasses<Backend, T>(rest, {Joining(s.fold), s.finish, s.epsilon, nullptr, s.y}, all_terms,
                             context);
}

template <class Backend>
void RunStatistic(const Reduction& r, const Statistic& s, typename Backend::Context& context) {
  VisitType(ReducibleTypes{}, r.type,
            [&]<class T> { ReduceInPasses<Backend, T>(r, s, r.reduced.count, context); });
}

template <class Backend>
void RunReduction(const ReductionPlan& p, typename Backend::Context& context) {
  RunStatistic<Backend>(p.reduction, p.first, context);
  if (p.second) RunStatistic<Backend>(p.reduction, *p.second, context);
}

// Picks among one part of the positions or, if there are `candidates`, among those of the parts.
template <class T>
struct ArgExtremeElement {
  ArgExtremePlan p;
  PartLayout layout;
  const int64_t* candidates;
  int64_t* winners;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    int64_t winner = 0;
    if (p.size > 0) {
      const T* values = p.ValuesOf<T>(candidates != nullptr ? i : layout.ResultOf(i));
      T best = values[0];
      const auto consider = [&](int64_t position) {
        const T value = values[position * p.inner];
        if ((p.is_max ? value > best : value < best) || (value == best && position < winner)) {
          best = value;
          winner = position;
        }
      };
      if (candidates != nullptr) {
        for (int64_t part = 0; part < layout.parts; ++part)
          consider(candidates[(i * layout.result_stride()) + (part * layout.part_stride())]);
      } else {
        for (int64_t next = layout.PartOf(i); next < p.size; next += layout.parts) consider(next);
      }
    }
    winners[i] = winner;
  }
};

template <class Backend>
void RunArgExtreme(const ArgExtremePlan& p, typename Backend::Context& context) {
  constexpr int64_t kWorthTwoPasses = 128;
  const int64_t parts =
      p.size < kWorthTwoPasses ? 1 : std::llround(std::sqrt(static_cast<double>(p.size)));
  const PartLayout layout{p.outer * p.inner, parts, p.inner == 1};
  VisitType(ReducibleTypes{}, p.type, [&]<class T> {
    using Element = ArgExtremeElement<T>;
    if (parts == 1)
      return Backend::ForEach(layout.results, Element{p, layout, nullptr, p.y}, context);
    const Tensor candidates({layout.results, parts}, c10::kLong, context.device());
    int64_t* positions = candidates.write<int64_t>();
    Backend::ForEach(candidates.numel(), Element{p, layout, nullptr, positions}, context);
    Backend::ForEach(layout.results, Element{p, layout, positions, p.y}, context);
  });
}

template <class T>
struct GroupNormElement {
  GroupNormPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    int64_t rest = i / p.view.after;
    const int64_t channel = TakeDigit(rest, p.view.channels());
    const int64_t group = (rest / p.view.before * p.view.groups) + (channel / p.view.group_size);
    T value = (static_cast<const T*>(p.reduction.x)[i] - p.Mean<T>(group)) * p.Factor<T>(group);
    if (p.gamma != nullptr) {
      value = (value * static_cast<const T*>(p.gamma)[channel]) +
              static_cast<const T*>(p.beta)[channel];
    }
    static_cast<T*>(p.y)[i] = value;
  }
};

template <class Backend>
void RunGroupNorm(const GroupNormPlan& plan, typename Backend::Context& context) {
  const Reduction& r = plan.reduction;
  const Tensor spare({2, r.kept.count}, r.type, context.device());
  VisitType(GroupNormTypes{}, r.type, [&]<class T> {
    const GroupNormPlan p = plan.Completed(spare.write<T>());
    if (p.is_centred) RunStatistic<Backend>(r, p.mean, context);
    RunStatistic<Backend>(r, p.spread, context);
    Backend::ForEach(r.kept.count * r.reduced.count, GroupNormElement<T>{p}, context);
  });
}

template <class Backend>
Builtins RegisterReductionKernels() {
  constexpr DeviceType kDevice = Backend::kDevice;
  return Builtins()
      .template kernel<RunReduction<Backend>>(
          kDevice, {"ReduceSum", "ReduceMax", "ReduceMin", "ReduceMean", "ReduceL1", "ReduceL2",
                    "Moments", "ChannelStats", "BatchMoments"})
      .template kernel<RunReduction<Backend>>(
          kDevice, {"ReduceFrontSum", "ReduceFrontMean", "ReduceFrontMax", "ReduceBackSum",
                    "ReduceBackMean", "ReduceBackMax", "ReduceTailSum", "ColwiseMax", "RowwiseMax"})
      .template kernel<RunReduction<Backend>>(
          kDevice, {"SumElements", "SumSqrElements", "SumElementsInt", "AveragedLoss", "LpNorm",
                    "SumReduceLike"})
      .template kernel<RunArgExtreme<Backend>>(kDevice, {"ArgMax", "ArgMin"})
      .template kernel<RunGroupNorm<Backend>>(kDevice, {"GroupNorm", "InstanceNorm", "LayerNorm",
                                                        "RMSNorm", "Normalize", "NormalizeL1"});
}

}  // namespace c2bridge
