// Operators that search, deduplicate and encode keys.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "c2bridge/operators/common/host_only.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/indexing/key_table.h"
#include "c2bridge/operators/indexing/rows.h"

namespace c2bridge {
namespace {

using IntegerKeys = TypeList<int32_t, int64_t>;

// The distinct keys come in ascending order.
template <class T>
void UniqueOf(const T* keys, int64_t count, Outputs out) {
  KeyTable& table = KeyTable::Temporary(count);
  const cpu::Scratch<T> distinct(count);
  auto* remapping = out.Make<int32_t>(1, {count});
  int64_t size = 0;
  for (int64_t i = 0; i < count; ++i) {
    int64_t& entry = table.Entry(distinct.data(), keys[i]);
    if (entry == KeyTable::kAbsent) {
      distinct[size] = keys[i];
      entry = size++;
    }
    if (remapping != nullptr) remapping[i] = static_cast<int32_t>(entry);
  }
  T* y = out.Make<T>(0, {size});
  std::sort(y, std::copy_n(distinct.data(), size, y));
  if (remapping == nullptr) return;

  const cpu::Scratch<int32_t> ranks(size);
  for (int32_t rank = 0; rank < size; ++rank) ranks[table.Find(distinct.data(), y[rank])] = rank;
  for (int64_t i = 0; i < count; ++i) remapping[i] = ranks[remapping[i]];
}

void Unique(const Tensor& keys, Outputs out) {
  ExpectRank(keys, 1, "keys");
  C2B_CHECK(keys.numel() <= std::numeric_limits<int32_t>::max(),
            "it takes fewer than 2^31 keys, not {}", keys.numel());
  VisitType(IntegerKeys{}, keys.scalar_type(),
            [&]<class T> { UniqueOf(keys.read<T>(), keys.numel(), out); });
}

void FindDuplicateElements(const Tensor& data, Outputs out) {
  ExpectRank(data, 1, "data");
  KeyTable& table = KeyTable::Temporary(data.numel());
  const cpu::Scratch<int64_t> repeats(data.numel());
  int64_t count = 0;
  VisitType(TypeList<float, double, int32_t, int64_t, std::string>{}, data.scalar_type(),
            [&]<class T> {
              const T* keys = data.read<T>();
              for (int64_t i = 0; i < data.numel(); ++i) {
                if constexpr (std::is_floating_point_v<T>) {
                  if (std::isnan(keys[i])) continue;
                }
                if (int64_t& entry = table.Entry(keys, keys[i]); entry == KeyTable::kAbsent) {
                  entry = i;
                } else {
                  repeats[count++] = i;
                }
              }
            });
  std::copy_n(repeats.data(), count, out.Make<int64_t>(0, {count}));
}

// Each query gets the last position of its key.
struct FindPlan {
  ScalarType type;
  int64_t key_count, query_count, missing_value;
  const void *keys, *queries;
  void* y;
};

FindPlan PlanFind(const Tensor& keys, const Tensor& queries, int64_t missing_value, Outputs out) {
  CheckType(IntegerKeys{}, keys.scalar_type());
  ExpectSameType(queries, keys);
  return {keys.scalar_type(),
          keys.numel(),
          queries.numel(),
          missing_value,
          keys.read_raw(),
          queries.read_raw(),
          out.Make(0, keys.scalar_type(), queries.shape())};
}

template <class T>
void FindPositions(const FindPlan& p) {
  constexpr int64_t kFewQueries = 16;  // Scanning for these costs less than building a table.
  const T* keys = static_cast<const T*>(p.keys);
  const auto answer_with = [&](const auto& find) {
    for (int64_t i = 0; i < p.query_count; ++i) {
      const int64_t position = find(static_cast<const T*>(p.queries)[i]);
      static_cast<T*>(p.y)[i] =
          static_cast<T>(position == KeyTable::kAbsent ? p.missing_value : position);
    }
  };
  if (p.query_count < kFewQueries) {
    answer_with([&](T query) {
      const std::reverse_iterator first(keys);
      return first - std::find(std::reverse_iterator(keys + p.key_count), first, query) - 1;
    });
    return;
  }
  KeyTable& table = KeyTable::Temporary(p.key_count);
  for (int64_t i = 0; i < p.key_count; ++i) table.Entry(keys, keys[i]) = i;
  answer_with([&](T query) { return table.Find(keys, query); });
}

void FindCpu(const FindPlan& p, CPUContext& /*context*/) {
  VisitType(IntegerKeys{}, p.type, [&]<class T> { FindPositions<T>(p); });
}

struct IndexHashPlan {
  ScalarType type;
  int64_t count, seed, modulo;
  const void* keys;
  void* y;
};

IndexHashPlan PlanIndexHash(const Tensor& keys, int64_t seed, int64_t modulo, Outputs out) {
  VisitType(IntegerKeys{}, keys.scalar_type(), [&]<class T> {
    constexpr int64_t kLargest = std::numeric_limits<T>::max();
    C2B_CHECK(modulo >= 1 && modulo <= kLargest, "modulo must be 1 to {}, not {}", kLargest,
              modulo);
  });
  return {keys.scalar_type(),
          keys.numel(),
          seed,
          modulo,
          keys.read_raw(),
          out.Make(0, keys.scalar_type(), keys.shape())};
}

// Finds remainders by multiplication, which is several times faster than division.
class Modulus {
 public:
  explicit Modulus(uint64_t modulus) : modulus_(modulus), reciprocal_(~uint64_t{0} / modulus) {}

  // Never negative.
  uint64_t RemainderOf(int64_t value) const {
    // A negative value is mirrored to -1 - value, and its remainder is mirrored back.
    const uint64_t mirror = value < 0 ? ~uint64_t{0} : 0;
    const uint64_t size = static_cast<uint64_t>(value) ^ mirror;
    const auto quotient = static_cast<uint64_t>((__uint128_t{size} * reciprocal_) >> 64U);
    const uint64_t rest = size - (quotient * modulus_);  // The quotient may be one too small.
    return (std::min(rest, rest - modulus_) ^ mirror) + (modulus_ & mirror);
  }

 private:
  uint64_t modulus_, reciprocal_;
};

// A polynomial in the key's signed bytes, lowest first. Trained tables depend on every bit of it.
template <class T>
T HashKey(T key, int64_t seed) {
  using Bits = std::make_unsigned_t<T>;
  Bits hash = static_cast<Bits>(seed) * 0xDEADBEEFU;
#pragma GCC unroll 8
  for (const int8_t byte : std::bit_cast<std::array<int8_t, sizeof(T)>>(key))
    hash = (hash * 65537U) + static_cast<Bits>(byte);
  return static_cast<T>(hash);
}

void IndexHashCpu(const IndexHashPlan& p, CPUContext& /*context*/) {
  VisitType(IntegerKeys{}, p.type, [&]<class T> {
    ParallelFor(p.count, GrainFor(4), [&](int64_t begin, int64_t end) {
      const Modulus modulus(p.modulo);
      const int64_t seed = p.seed;
      const T* keys = static_cast<const T*>(p.keys);
      T* y = static_cast<T*>(p.y);
      for (int64_t i = begin; i < end; ++i)
        y[i] = static_cast<T>(modulus.RemainderOf(HashKey(keys[i], seed)));
    });
  });
}

// An n-gram's id is a number in mixed radix, with one digit for each column, the lowest first.
struct NGramDigits {
  struct Digit {
    int64_t column, weight;
    std::vector<int64_t> categories;
    KeyTable table;
  };

  static NGramDigits Bind(IntArrayRef col_ids, IntArrayRef categorical_limits, IntArrayRef vals) {
    C2B_CHECK(!col_ids.empty() && col_ids.size() == categorical_limits.size(),
              "col_ids {} and categorical_limits {} need one length, of 1 or more", col_ids,
              categorical_limits);
    NGramDigits result;
    auto next = vals.begin();
    int64_t weight = 1;
    for (size_t i = 0; i < col_ids.size(); ++i) {
      const int64_t limit = categorical_limits[i];
      C2B_CHECK(limit >= 1 && limit <= vals.end() - next, kWrongLimits, categorical_limits,
                vals.size());
      // In a sparse table, most searches end at their first slot.
      Digit digit{col_ids[i], weight, {next, next + limit}, KeyTable(4 * limit)};
      for (int64_t value = 0; value < limit; ++value) {
        digit.table.Entry(digit.categories.data(), digit.categories[value]) = value;
      }
      result.digits.push_back(std::move(digit));
      next += limit;
      C2B_CHECK(!__builtin_mul_overflow(weight, limit, &weight),
                "the categorical_limits {} give ids beyond int64", categorical_limits);
    }
    C2B_CHECK(next == vals.end(), kWrongLimits, categorical_limits, vals.size());
    return result;
  }

  static constexpr const char* kWrongLimits =
      "the categorical_limits {} must be positive and sum to the {} vals";
  std::vector<Digit> digits;
};

struct NGramPlan {
  int64_t rows, width;
  const NGramDigits* ngram;
  const float* x;
  int64_t* y;
};

NGramPlan PlanNGramFromCategorical(const Tensor& x, const NGramDigits& ngram, Outputs out) {
  const IndexRange columns{RowShapeOf(x).numel()};
  for (const NGramDigits::Digit& digit : ngram.digits) {
    C2B_CHECK(columns.Contains(digit.column), "X has no column {}", digit.column);
  }
  return {x.size(0), columns.size, &ngram, x.read<float>(), out.Make<int64_t>(0, {x.size(0)})};
}

// A value that is not among a column's categories counts as the first.
void NGramCpu(const NGramPlan& p, CPUContext& /*context*/) {
  ParallelFor(p.rows, GrainFor(8 * std::ssize(p.ngram->digits)), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      int64_t id = 0;
      for (const NGramDigits::Digit& digit : p.ngram->digits) {
        const double x = p.x[(row * p.width) + digit.column];
        if (!(std::abs(x) < 0x1p63)) continue;
        const auto category =
            static_cast<int64_t>(x + std::copysign(0.5, x));  // std::round() is a call.
        id += digit.weight *
              std::max<int64_t>(digit.table.Find(digit.categories.data(), category), 0);
      }
      p.y[row] = id;
    }
  });
}

const auto keyed =
    Builtins()
        .op("Unique(Tensor keys) -> (Tensor unique, Tensor? remapping)", DataDependent<Unique>())
        .op("FindDuplicateElements(Tensor data) -> Tensor indices",
            DataDependent<FindDuplicateElements>())
        .op("Find(Tensor keys, Tensor queries, int missing_value=-1) -> Tensor positions",
            Options().plan<PlanFind>().kernel<FindCpu>(kCPU))
        .op("IndexHash(Tensor keys, int seed=0, int modulo=0) -> Tensor Y",
            Options().plan<PlanIndexHash>().kernel<IndexHashCpu>(kCPU).inplace(0, 0))
        .op("NGramFromCategorical(Tensor X, int[] col_ids, int[] categorical_limits, int[] vals) "
            "-> Tensor ids",
            Options().plan<PlanNGramFromCategorical>().kernel<NGramCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
