// Blobs as the records of a database: tensors, Int8 tensors and strings.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "c2bridge/core/blob.h"
#include "c2bridge/core/db.h"

namespace c2bridge {

// Cuts a tensor into records of at most `chunk_size` elements.
void SaveBlob(const caffe2::Blob& blob, const std::string& name, int64_t chunk_size,
              caffe2::db::Transaction& transaction);

// A record's key without its chunk's number.
std::string BlobNameOf(const std::string& key);

// Puts one blob together from its records, which may come in any order.
class BlobAssembler {
 public:
  void Add(const std::string& record);

  // Throws unless each element has come exactly once.
  void CheckComplete() const;
  // Where it was saved from, or the CPU if this machine lacks that.
  Device saved_device() const;
  // Strings and Int8 tensors stay on the host.
  void MoveInto(caffe2::Blob& blob, Device device) &&;

 private:
  std::optional<std::string> text_;
  Tensor tensor_;
  std::string saved_option_;  // A DeviceOption, which is resolved only if someone asks.
  std::multimap<int64_t, int64_t> ranges_;
};

}  // namespace c2bridge
