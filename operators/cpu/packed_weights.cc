#include "c2bridge/operators/cpu/packed_weights.h"

#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace c2bridge::cpu {

struct PackedWeights::Pack {
  bool IsOf(const Source& source, const std::string& wanted_format) const {
    return stamp == source.stamp && format == wanted_format &&
           (!stamp.exposed ||
            (original.size() == source.bytes.size() &&
             std::memcmp(original.data(), source.bytes.data(), original.size()) == 0));
  }

  Stamp stamp;
  std::string format;
  std::vector<std::byte> original;  // Only of an exposed weight, whose stamp proves nothing.
  Tensor values;
};

namespace {

using Pack = PackedWeights::Pack;

// The newest pack of each storage in each format, for as long as a node uses it.
class SharedPacks {
 public:
  static SharedPacks& Instance() {
    static auto& instance = *new SharedPacks;
    return instance;
  }

  std::shared_ptr<const Pack> Find(uint64_t storage, const std::string& format) {
    const std::scoped_lock lock(mutex_);
    const auto found = packs_.find({storage, format});
    return found != packs_.end() ? found->second.lock() : nullptr;
  }

  void Add(const std::shared_ptr<const Pack>& pack) {
    const std::scoped_lock lock(mutex_);
    packs_[{pack->stamp.storage_id, pack->format}] = pack;
    if (packs_.size() < 2 * size_after_sweep_) return;
    std::erase_if(packs_, [](const auto& entry) { return entry.second.expired(); });
    size_after_sweep_ = packs_.size();
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<uint64_t, std::string>, std::weak_ptr<const Pack>> packs_;
  size_t size_after_sweep_ = 0;
};

}  // namespace

const Tensor& PackedWeights::Values(const Source& source, const std::string& format,
                                    ScalarType type, int64_t count,
                                    FunctionRef<void(const Tensor&)> fill) {
  if (pack_ && pack_->IsOf(source, format)) return pack_->values;

  std::shared_ptr<const Pack> shared =
      SharedPacks::Instance().Find(source.stamp.storage_id, format);
  if (!shared || !shared->IsOf(source, format)) {
    auto fresh = std::make_shared<Pack>(Pack{source.stamp, format, {}, Tensor({count}, type)});
    if (source.stamp.exposed) fresh->original.assign(source.bytes.begin(), source.bytes.end());
    fill(fresh->values);
    shared = std::move(fresh);
    SharedPacks::Instance().Add(shared);
  }
  pack_ = std::move(shared);
  return pack_->values;
}

}  // namespace c2bridge::cpu
