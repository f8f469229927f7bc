// Decoders for connectionist temporal classification. Symbol 0 is the blank.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/common/host_only.h"
#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge {
namespace {

constexpr int32_t kBlank = 0;

// Scores of [time, batch, alphabet], with checked lengths.
class Utterances {
 public:
  Utterances(const Tensor& scores, const Tensor* lengths) : scores_(scores.read<float>()) {
    C2B_CHECK(scores.dim() == 3 && scores.size(2) > 0,
              "the scores must be [time, batch, alphabet] with at least one symbol, not {}",
              scores);
    time_ = scores.size(0);
    batch_ = scores.size(1);
    alphabet_ = scores.dim32(2);
    if (lengths == nullptr) return;
    C2B_CHECK(lengths->numel() == batch_, "expected {}, not {}", Counted(batch_, "length"),
              lengths->numel());
    lengths_ = lengths->read<int32_t>();
    for (int64_t i = 0; i < batch_; ++i) {
      C2B_CHECK(lengths_[i] >= 0 && lengths_[i] <= time_,
                "a length must be between 0 and {}, not {}", time_, lengths_[i]);
    }
  }

  int64_t time() const { return time_; }
  int64_t batch() const { return batch_; }
  int32_t alphabet() const { return alphabet_; }
  int64_t LengthOf(int64_t item) const { return lengths_ != nullptr ? lengths_[item] : time_; }
  const float* ScoresAt(int64_t step, int64_t item) const {
    return scores_ + (((step * batch_) + item) * alphabet_);
  }

 private:
  const float* scores_;
  const int32_t* lengths_ = nullptr;
  int64_t time_, batch_;
  int32_t alphabet_;
};

int32_t LikeliestSymbol(const float* scores, int32_t alphabet) {
  int32_t symbol = 0;
  float best = scores[0];
  for (int32_t i = 1; i < alphabet; ++i) {
    symbol = scores[i] > best ? i : symbol;
    best = std::max(best, scores[i]);
  }
  return symbol;
}

void DecodeGreedily(const Tensor& scores, const Tensor* lengths, bool merge_repeated, Outputs out) {
  const Utterances x(scores, lengths);
  int32_t* counts = out.Make<int32_t>(0, {x.batch()});
  const cpu::Scratch<int32_t> symbols(x.batch() * x.time());
  ParallelFor(x.batch(), GrainFor(x.time() * x.alphabet()), [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      int32_t count = 0, previous = kBlank;
      for (int64_t step = 0; step < x.LengthOf(item); ++step) {
        const int32_t symbol = LikeliestSymbol(x.ScoresAt(step, item), x.alphabet());
        if (symbol != kBlank && (!merge_repeated || symbol != previous))
          symbols[(item * x.time()) + count++] = symbol;
        previous = symbol;
      }
      counts[item] = count;
    }
  });
  int32_t* y = out.Make<int32_t>(1, {std::accumulate(counts, counts + x.batch(), int64_t{0})});
  for (int64_t item = 0; item < x.batch(); ++item)
    y = std::copy_n(symbols.data() + (item * x.time()), counts[item], y);
}

// The prefix beam search of Hannun et al. (2014), without a language model.
class BeamSearch {
 public:
  using Prefix = std::vector<int32_t>;
  // The probability of the alignments that spell a prefix, by how they end.
  struct Mass {
    float in_blank = 0, in_symbol = 0;
    bool is_in_beam = false;

    float total() const { return in_blank + in_symbol; }
  };
  using Entry = std::pair<const Prefix, Mass>;

  BeamSearch(int64_t width, float threshold) : width_(width), threshold_(threshold) {
    masses_[{}] = {.in_blank = 1, .is_in_beam = true};
  }

  void Advance(const float* scores, int32_t alphabet) {
    ChooseSymbols(scores, alphabet);
    std::map<Prefix, Mass> next;
    for (const Entry& entry : masses_) {
      if (entry.second.is_in_beam) Extend(entry, scores, next);
    }
    masses_ = std::move(next);
    for (Entry* entry : Best(width_)) entry->second.is_in_beam = true;
  }

  // Likeliest first, with ties in the order of a dictionary.
  std::vector<Entry*> Best(int64_t count) {
    std::vector<Entry*> entries;
    entries.reserve(masses_.size());
    for (Entry& entry : masses_) entries.push_back(&entry);
    const auto score = [](const Entry* entry) {
      return std::isnan(entry->second.total()) ? -INFINITY : entry->second.total();
    };
    count = std::min<int64_t>(count, std::ssize(entries));
    std::ranges::partial_sort(entries, entries.begin() + count, [&](Entry* a, Entry* b) {
      return score(a) != score(b) ? score(a) > score(b) : a->first < b->first;
    });
    entries.resize(count);
    return entries;
  }

 private:
  // Those above the threshold, or all if there is none.
  void ChooseSymbols(const float* scores, int32_t alphabet) {
    const auto passes = [&](float score) { return score > threshold_; };
    const bool prunes = std::any_of(scores, scores + alphabet, passes);
    symbols_.clear();
    for (int32_t symbol = 0; symbol < alphabet; ++symbol) {
      if (!prunes || passes(scores[symbol])) symbols_.push_back(symbol);
    }
  }

  void Extend(const Entry& entry, const float* scores, std::map<Prefix, Mass>& next) const {
    const auto& [prefix, mass] = entry;
    Prefix longer = prefix;
    longer.push_back(kBlank);
    for (const int32_t symbol : symbols_) {
      const float score = scores[symbol];
      if (symbol == kBlank) {
        next[prefix].in_blank += score * mass.total();
        continue;
      }
      // A repeat is a new symbol only after a blank.
      const bool repeats = !prefix.empty() && prefix.back() == symbol;
      if (repeats) next[prefix].in_symbol += score * mass.in_symbol;
      longer.back() = symbol;
      Mass& grown = next[longer];
      grown.in_symbol += score * (repeats ? mass.in_blank : mass.total());
      // A prefix that has just left the beam brings its mass back with it.
      if (const auto old = masses_.find(longer); old != masses_.end() && !old->second.is_in_beam) {
        grown.in_blank += scores[kBlank] * old->second.total();
        grown.in_symbol += score * old->second.in_symbol;
      }
    }
  }

  int64_t width_;
  float threshold_;
  std::map<Prefix, Mass> masses_;
  std::vector<int32_t> symbols_;
};

// Candidates that do not exist have a length and a probability of 0.
void DecodeByBeam(const Tensor& scores, const Tensor* lengths, int64_t beam_width,
                  int64_t num_candidates, float prune_threshold, Outputs out) {
  constexpr int64_t kWidestBeam = 1 << 16;  // Without a limit, the search is exponential.
  C2B_CHECK(beam_width >= 1 && beam_width <= kWidestBeam,
            "beam_width must be between 1 and {}, not {}", kWidestBeam, beam_width);
  C2B_CHECK(num_candidates >= 1, "num_candidates must be at least 1, not {}", num_candidates);
  const Utterances x(scores, lengths);
  const int64_t slots = Shape{x.batch(), num_candidates}.numel();
  int32_t* counts = out.Make<int32_t>(0, {slots});
  float* probabilities = out.Make<float>(2, {slots});
  std::fill_n(counts, slots, 0);
  if (probabilities != nullptr) std::fill_n(probabilities, slots, 0);

  std::vector<std::vector<int32_t>> symbols(x.batch());
  constexpr int64_t kExtensionCost = 256;
  const int64_t grain = GrainFor(x.time() * x.alphabet()) / kExtensionCost;
  ParallelFor(x.batch(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      if (x.LengthOf(item) == 0) continue;
      BeamSearch search(beam_width, prune_threshold);
      for (int64_t step = 0; step < x.LengthOf(item); ++step)
        search.Advance(x.ScoresAt(step, item), x.alphabet());
      int64_t slot = item * num_candidates;
      for (const BeamSearch::Entry* entry : search.Best(num_candidates)) {
        symbols[item].insert(symbols[item].end(), entry->first.begin(), entry->first.end());
        if (probabilities != nullptr) probabilities[slot] = entry->second.total();
        counts[slot++] = static_cast<int32_t>(entry->first.size());
      }
    }
  });
  int32_t* y = out.Make<int32_t>(1, {std::accumulate(counts, counts + slots, int64_t{0})});
  for (const auto& decoded : symbols) y = std::ranges::copy(decoded, y).out;
}

const auto ctc_decoders =
    Builtins()
        .op("CTCGreedyDecoder(Tensor scores, Tensor? lengths, bool merge_repeated=True) -> "
            "(Tensor decoded_lengths, Tensor symbols)",
            DataDependent<DecodeGreedily>())
        .op("CTCBeamSearchDecoder(Tensor scores, Tensor? lengths, int beam_width=10, "
            "int num_candidates=1, float prune_threshold=0.001) -> "
            "(Tensor decoded_lengths, Tensor symbols, Tensor? probabilities)",
            DataDependent<DecodeByBeam>());

}  // namespace
}  // namespace c2bridge
