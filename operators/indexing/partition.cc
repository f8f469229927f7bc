// Operators that deal rows out to shards by their keys, and collect them again.
#include <algorithm>
#include <numeric>
#include <span>

#include "c2bridge/operators/common/element_bits.h"
#include "c2bridge/operators/common/host_only.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/indexing/rows.h"

namespace c2bridge {
namespace {

// The key's remainder, which is never negative.
int32_t ShardOf(int64_t key, int64_t shards) {
  if (key >= 0 && key < shards) return static_cast<int32_t>(key);
  const int64_t remainder = key % shards;
  return static_cast<int32_t>(remainder + (remainder < 0 ? shards : 0));
}

// The positions of the keys, grouped by shard.
class Shards {
 public:
  Shards(const Indices& keys, int64_t count) : starts_(count + 2), positions_(keys.size()) {
    const int64_t size = keys.size();
    const cpu::Scratch<int32_t> shard_of(size);
    std::fill_n(starts_.data(), count + 2, 0);
    for (int64_t i = 0; i < size; ++i) {
      shard_of[i] = ShardOf(keys[i], count);
      ++starts_[shard_of[i] + 2];
    }
    std::partial_sum(starts_.data(), starts_.data() + count + 2, starts_.data());
    // Each shard's cursor sits one entry late, and ends up as the start of the next shard.
    for (int64_t i = 0; i < size; ++i) positions_[starts_[shard_of[i] + 1]++] = i;
  }

  std::span<const int64_t> operator[](int64_t shard) const {
    return {positions_.data() + starts_[shard], positions_.data() + starts_[shard + 1]};
  }

 private:
  cpu::Scratch<int64_t> starts_, positions_;
};

// Divides each key by `divisor`, rounding down.
void PackKeys(const Tensor& keys, int divisor) {
  VisitType(TypeList<int32_t, int64_t>{}, keys.scalar_type(), [&]<class T> {
    for (T& key : std::span(keys.write<T>(), keys.numel()))
      key = (key / divisor) - (key % divisor < 0 ? 1 : 0);
  });
}

// The outputs are the pieces of every input for shard 0, then those for shard 1, and so on.
void Partition(const Tensor& keys, ArrayRef<Tensor> others, bool pack_first_input, Outputs out) {
  const int inputs = static_cast<int>(others.size()) + 1;
  C2B_CHECK(out.size() > 0 && out.size() % inputs == 0, "it needs {} for each shard, not {} in all",
            Counted(inputs, "output"), out.size());
  for (const Tensor& other : others) {
    C2B_CHECK(other.dim() >= keys.dim() && other.shape().Sub(0, keys.dim()) == keys.shape(),
              "the shape {} must start with that of the keys, {}", other.shape(), keys.shape());
  }
  const int count = out.size() / inputs;
  const Shards shards(Indices(keys), count);
  for (int shard = 0, output = 0; shard < count; ++shard) {
    TakeRows(keys, keys.dim(), shards[shard], output, out);
    if (pack_first_input) PackKeys(out.tensors()[output], count);
    ++output;
    for (const Tensor& other : others) TakeRows(other, keys.dim(), shards[shard], output++, out);
  }
}

// Output k has the positions of the keys that equal k.
void KeySplit(const Tensor& keys, int64_t categorical_limit, Outputs out) {
  C2B_CHECK(categorical_limit >= 1 && categorical_limit == out.size(),
            "categorical_limit must be positive and equal the {}, but is {}",
            Counted(out.size(), "output"), categorical_limit);
  IndexRange{categorical_limit}.Check(Indices(keys));
  const Shards shards(Indices(keys), categorical_limit);
  for (int key = 0; key < out.size(); ++key) {
    std::ranges::transform(shards[key], out.Make<int32_t>(key, {std::ssize(shards[key])}),
                           [](int64_t position) { return static_cast<int32_t>(position); });
  }
}

struct GatherByKeyPlan {
  ScalarType type;
  int64_t width;
  Indices keys;
  ArrayRef<Tensor> pieces;
  void* y;
};

GatherByKeyPlan PlanGatherByKey(const Tensor& keys, ArrayRef<Tensor> pieces, Outputs out) {
  ExpectRank(keys, 1, "keys");
  C2B_CHECK(!pieces.empty(), "it needs the values of at least one shard");
  const Shape row = RowShapeOf(pieces[0]);
  int64_t rows = 0;
  for (const Tensor& piece : pieces) {
    ExpectSameType(piece, pieces[0]);
    C2B_CHECK(RowShapeOf(piece) == row, "the shards need rows of one shape, not {} and {}", row,
              RowShapeOf(piece));
    rows = std::min(rows + piece.size(0), keys.numel() + 1);  // Capped against overflow.
  }
  C2B_CHECK(rows == keys.numel(), "the shards must have one row for each of {}",
            Counted(keys.numel(), "key"));
  const ScalarType type = pieces[0].scalar_type();
  return {type, row.numel(), Indices(keys), pieces, out.Make(0, type, Shape{rows}.Extend(row))};
}

// Each key takes the next row of its shard.
template <class T>
void CollectRows(const GatherByKeyPlan& p) {
  struct Cursor {
    const T* row;
    int64_t rows_left;
  };
  const int64_t shards = std::ssize(p.pieces);
  const cpu::Scratch<Cursor> cursors(shards);
  for (int64_t shard = 0; shard < shards; ++shard) {
    cursors[shard] = {static_cast<const T*>(p.pieces[shard].read_raw()), p.pieces[shard].size(0)};
  }
  T* y = static_cast<T*>(p.y);
  for (int64_t i = 0; i < p.keys.size(); ++i) {
    const int32_t shard = ShardOf(p.keys[i], shards);
    Cursor& cursor = cursors[shard];
    C2B_CHECK(cursor.rows_left > 0, "shard {} has more keys than its {}", shard,
              Counted(p.pieces[shard].size(0), "row"));
    y = CopyRow(cursor.row, p.width, y);
    cursor = {cursor.row + p.width, cursor.rows_left - 1};
  }
}

void GatherByKeyCpu(const GatherByKeyPlan& p, CPUContext& /*context*/) {
  VisitMovableType(p.type, [&]<class T> { CollectRows<T>(p); });
}

const auto partitions =
    Builtins()
        .op("Partition(Tensor keys, Tensor[] others, bool pack_first_input=False) -> Tensor[]",
            DataDependent<Partition>())
        .op("KeySplit(Tensor keys, int categorical_limit) -> Tensor[]", DataDependent<KeySplit>())
        .op("GatherByKey(Tensor keys, Tensor[] shards) -> Tensor Y",
            Options().plan<PlanGatherByKey>().kernel<GatherByKeyCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
