// The Index operators. Their handle is a blob that numbers keys from 1, in order of arrival.
#include <algorithm>
#include <charconv>
#include <limits>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "c2bridge/core/operator.h"
#include "c2bridge/core/saved_blob.h"
#include "c2bridge/operators/indexing/key_table.h"

namespace c2bridge {
namespace {

// As Caffe2 stores them beside the keys.
std::string Settings(int64_t max_elements, bool is_frozen) {
  return Format("{} {}", max_elements, is_frozen ? 1 : 0);
}

// Nets on several threads may share one.
class IndexMap {
 public:
  template <class Key>
  IndexMap(std::vector<Key> no_keys, int64_t max_elements)
      : keys_(std::move(no_keys)), max_elements_(max_elements) {}

  // A new key gets the next id, or 0 once the map is frozen.
  void Get(const Tensor& queries, int64_t* ids) {
    if (const std::shared_lock lock(mutex_); is_frozen_) {
      std::visit([&](const auto& keys) { Look(keys, queries, ids); }, keys_);
      return;
    }
    const std::scoped_lock lock(mutex_);
    std::visit([&](auto& keys) { LookOrAdd(keys, queries, ids); }, keys_);
  }

  void Freeze() {
    const std::scoped_lock lock(mutex_);
    is_frozen_ = true;
  }

  // Replaces the keys with those of `items` from `first` on. A failure leaves the old ones.
  void Load(const Tensor& items, int64_t first) {
    C2B_CHECK(items.numel() >= first, "there is no first entry to skip");
    const int64_t count = items.numel() - first;
    C2B_CHECK(count <= max_elements_, "{} exceed max_elements, which is {}", Counted(count, "key"),
              max_elements_);
    const std::scoped_lock lock(mutex_);
    std::visit(
        [&]<class Key>(std::vector<Key>& keys) {
          std::vector<Key> loaded(items.read<Key>() + first, items.read<Key>() + items.numel());
          table_ = TableOf(loaded, count);
          keys = std::move(loaded);
        },
        keys_);
  }

  void Store(Tensor& items) const {
    const std::shared_lock lock(mutex_);
    std::visit(
        [&]<class Key>(const std::vector<Key>& keys) {
          items.Reset({std::ssize(keys)}, kScalarTypeOf<Key>);
          std::ranges::copy(keys, items.write<Key>());
        },
        keys_);
  }

  // Counts the id 0 too.
  int64_t size() const {
    const std::shared_lock lock(mutex_);
    return std::visit([](const auto& keys) { return std::ssize(keys) + 1; }, keys_);
  }

  std::string settings() const {
    const std::shared_lock lock(mutex_);
    return Settings(max_elements_, is_frozen_);
  }

 private:
  template <class Key>
  static KeyTable TableOf(const std::vector<Key>& keys, int64_t capacity) {
    KeyTable table(capacity);
    for (int64_t position = 0; const Key& key : keys) {
      int64_t& entry = table.Entry(keys.data(), key);
      C2B_CHECK(entry == KeyTable::kAbsent, "the key {} is given twice", key);
      entry = position++;
    }
    return table;
  }

  template <class Key>
  void Look(const std::vector<Key>& keys, const Tensor& queries, int64_t* ids) const {
    static_assert(KeyTable::kAbsent + 1 == 0);
    for (const Key& query : std::span(queries.read<Key>(), queries.numel()))
      *ids++ = table_.Find(keys.data(), query) + 1;
  }

  template <class Key>
  void LookOrAdd(std::vector<Key>& keys, const Tensor& queries, int64_t* ids) {
    for (const Key& query : std::span(queries.read<Key>(), queries.numel())) {
      int64_t position = table_.Find(keys.data(), query);
      if (position == KeyTable::kAbsent && !is_frozen_) {
        position = std::ssize(keys);
        C2B_CHECK(position + 1 < max_elements_, "the index is full: max_elements is {}",
                  max_elements_);
        if (position == table_.capacity()) table_ = TableOf(keys, position);
        keys.push_back(query);
        table_.Entry(keys.data(), query) = position;
      }
      *ids++ = position + 1;
    }
  }

  mutable std::shared_mutex mutex_;
  std::variant<std::vector<int32_t>, std::vector<int64_t>, std::vector<std::string>> keys_;
  KeyTable table_;
  int64_t max_elements_;
  bool is_frozen_ = false;
};

using IndexHandle = std::shared_ptr<IndexMap>;

ObjectFormat::Record SaveIndex(const caffe2::Blob& blob) {
  const IndexMap& map = *blob.Get<IndexHandle>();
  ObjectFormat::Record record{map.settings(), Tensor(c10::kCPU)};
  map.Store(record.tensor);
  return record;
}

ObjectFormat::Install LoadIndex(const ObjectFormat::Record& record) {
  const std::string& settings = record.content;
  const bool is_frozen = settings.ends_with(" 1");
  int64_t max_elements = 0;
  std::from_chars(settings.data(), settings.data() + settings.size(), max_elements);
  C2B_CHECK(settings == Settings(max_elements, is_frozen) && record.tensor.defined(),
            "the index's record is damaged");
  IndexHandle map;
  VisitType(TypeList<int32_t, int64_t, std::string>{}, record.tensor.scalar_type(),
            [&]<class Key> { map = std::make_shared<IndexMap>(std::vector<Key>(), max_elements); });
  map->Load(record.tensor, 0);
  if (is_frozen) map->Freeze();
  return [map](caffe2::Blob& blob) { *blob.GetMutable<IndexHandle>() = map; };
}

const bool has_format = RegisterObjectFormat(
    {.type = "std::unique_ptr<caffe2::IndexBase>",
     .holds = [](const caffe2::Blob& blob) { return blob.IsType<IndexHandle>(); },
     .save = SaveIndex,
     .load = LoadIndex});

// An operator with one output, whose first input, if it has any, is a handle.
template <int kInputs>
class IndexOperator : public caffe2::Operator<caffe2::CPUContext> {
 public:
  IndexOperator(const caffe2::OperatorDef& def, caffe2::Workspace* workspace)
      : Operator(def, workspace) {
    C2B_CHECK(InputSize() == kInputs, "it takes {}, not {}", Counted(kInputs, "input"),
              InputSize());
    C2B_CHECK(OutputSize() == 1, "it takes 1 output, not {}", OutputSize());
  }

 protected:
  // A copy, since the output may replace the blob's.
  IndexHandle index() const {
    C2B_CHECK(InputIsType<IndexHandle>(0), "the first input must be the handle of an index, not {}",
              InputBlob(0));
    return Input<IndexHandle>(0);
  }
  void PassOn(IndexHandle handle) const { *Output<IndexHandle>(0) = std::move(handle); }
};

template <class Key>
class IndexCreate final : public IndexOperator<0> {
 public:
  using IndexOperator::IndexOperator;

  bool RunOnDevice() override {
    PassOn(std::make_shared<IndexMap>(std::vector<Key>(), max_elements_));
    return true;
  }

 private:
  int64_t max_elements_ =
      GetSingleArgument<int64_t>("max_elements", std::numeric_limits<int32_t>::max());
};

class IndexGet final : public IndexOperator<2> {
 public:
  using IndexOperator::IndexOperator;

  bool RunOnDevice() override {
    const IndexHandle map = index();
    const Tensor keys = IsInputOutputAlias(1, 0) ? Input(1).Clone() : Input(1);
    Tensor& ids = *Output(0);
    ids.Reset(keys.shape(), c10::kLong);
    map->Get(keys, ids.write<int64_t>());
    return true;
  }
};

class IndexFreeze final : public IndexOperator<1> {
 public:
  using IndexOperator::IndexOperator;

  bool RunOnDevice() override {
    index()->Freeze();
    PassOn(index());
    return true;
  }
};

class IndexLoad final : public IndexOperator<2> {
 public:
  using IndexOperator::IndexOperator;

  bool RunOnDevice() override {
    index()->Load(Input(1), skip_first_entry_ ? 1 : 0);
    PassOn(index());
    return true;
  }

 private:
  bool skip_first_entry_ = GetSingleArgument<bool>("skip_first_entry", false);
};

class IndexStore final : public IndexOperator<1> {
 public:
  using IndexOperator::IndexOperator;

  bool RunOnDevice() override {
    const IndexHandle map = index();
    map->Store(*Output(0));
    return true;
  }
};

class IndexSize final : public IndexOperator<1> {
 public:
  using IndexOperator::IndexOperator;

  bool RunOnDevice() override {
    const int64_t size = index()->size();
    Tensor& result = *Output(0);
    result.Reset(Shape(), c10::kLong);
    *result.write<int64_t>() = size;
    return true;
  }
};

REGISTER_CPU_OPERATOR(IntIndexCreate, IndexCreate<int32_t>)
REGISTER_CPU_OPERATOR(LongIndexCreate, IndexCreate<int64_t>)
REGISTER_CPU_OPERATOR(StringIndexCreate, IndexCreate<std::string>)
REGISTER_CPU_OPERATOR(IndexGet, IndexGet)
REGISTER_CPU_OPERATOR(IndexFreeze, IndexFreeze)
REGISTER_CPU_OPERATOR(IndexLoad, IndexLoad)
REGISTER_CPU_OPERATOR(IndexStore, IndexStore)
REGISTER_CPU_OPERATOR(IndexSize, IndexSize)

}  // namespace
}  // namespace c2bridge
