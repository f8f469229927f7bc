// Caffe2's own format. A record is the key's and the value's length, as int32 in the host's byte
// order, then the key and the value. There is no header and no index.
#include <array>
#include <filesystem>
#include <fstream>
#include <utility>

#include "c2bridge/core/db.h"
#include "c2bridge/core/error.h"
#include "c2bridge/core/logging.h"
#include "c2bridge/proto/file_io.h"

namespace caffe2::inline c2b::db {
namespace {

using c2bridge::Quoted;
using Lengths = std::array<int32_t, 2>;

class MiniCursor final : public Cursor {
 public:
  explicit MiniCursor(const std::string& path) : path_(path), file_(path, std::ios::binary) {
    C2B_CHECK(file_ && std::filesystem::is_regular_file(path), "cannot open the minidb {}",
              Quoted(path));
    SeekToFirst();
  }

  void SeekToFirst() override {
    file_.clear();
    left_ = file_.seekg(0, std::ios::end).tellg();
    file_.seekg(0);
    Next();
  }

  void Next() override {
    Lengths lengths{};
    is_valid_ = false;
    if (std::cmp_less(left_, sizeof lengths)) {  // Some files end in a newline.
      C2B_CHECK((file_ >> std::ws).eof(), "the minidb {} is truncated", Quoted(path_));
      return;
    }
    file_.read(reinterpret_cast<char*>(lengths.data()), sizeof lengths);
    left_ -= static_cast<int64_t>(sizeof lengths) + lengths[0] + lengths[1];
    C2B_CHECK(lengths[0] >= 0 && lengths[1] >= 0 && left_ >= 0,
              "{} is truncated, or is not a minidb", Quoted(path_));
    key_.resize(lengths[0]);
    value_.resize(lengths[1]);
    C2B_CHECK(file_.read(key_.data(), lengths[0]).read(value_.data(), lengths[1]),
              "cannot read the minidb {}", Quoted(path_));
    is_valid_ = true;
  }

  bool Valid() override { return is_valid_; }
  std::string key() override { return Current(key_); }
  std::string value() override { return Current(value_); }

 private:
  std::string Current(const std::string& field) const {
    C2B_CHECK(is_valid_, "the cursor is past the last record");
    return field;
  }

  std::string path_;
  std::ifstream file_;
  int64_t left_ = 0;
  std::string key_, value_;
  bool is_valid_ = false;
};

// The file appears at its path, whole, when the database is closed.
class MiniDB final : public DB {
 public:
  MiniDB(const std::string& path, Mode mode) : DB(path, mode), path_(path) {
    if (mode == READ) {
      const MiniCursor check(path);
      return;
    }
    draft_ = std::make_shared<c2bridge::DraftFile>(path);
    if (mode == WRITE && std::filesystem::exists(path)) {
      MiniTransaction copy(draft_);
      for (MiniCursor cursor(path); cursor.Valid(); cursor.Next())
        copy.Put(cursor.key(), cursor.value());
    }
  }
  MiniDB(const MiniDB&) = delete;
  MiniDB& operator=(const MiniDB&) = delete;
  ~MiniDB() override {
    try {
      if (std::uncaught_exceptions() == exceptions_at_start_) Close();
    } catch (const std::exception& error) {
      c2bridge::Warn(error.what());
    }
  }

  void Close() override {
    if (const auto draft = std::exchange(draft_, nullptr)) draft->Publish();
  }
  std::unique_ptr<Cursor> NewCursor() override {
    C2B_CHECK(mode_ == READ, "the minidb {} is not open for reading", Quoted(path_));
    return std::make_unique<MiniCursor>(path_);
  }
  std::unique_ptr<Transaction> NewTransaction() override {
    C2B_CHECK(draft_, "the minidb {} is not open for writing", Quoted(path_));
    return std::make_unique<MiniTransaction>(draft_);
  }

 private:
  class MiniTransaction final : public Transaction {
   public:
    explicit MiniTransaction(std::shared_ptr<c2bridge::DraftFile> draft)
        : draft_(std::move(draft)) {}

    void Put(const std::string& key, const std::string& value) override {
      C2B_CHECK(std::in_range<int32_t>(key.size()) && std::in_range<int32_t>(value.size()),
                "a minidb record is limited to 2 GiB");
      const Lengths lengths{static_cast<int32_t>(key.size()), static_cast<int32_t>(value.size())};
      draft_->Append({reinterpret_cast<const char*>(lengths.data()), sizeof lengths});
      draft_->Append(key);
      draft_->Append(value);
    }
    void Commit() override { draft_->Flush(); }

   private:
    std::shared_ptr<c2bridge::DraftFile> draft_;
  };

  std::string path_;
  std::shared_ptr<c2bridge::DraftFile> draft_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

REGISTER_CAFFE2_DB(minidb, MiniDB)
REGISTER_CAFFE2_DB(MiniDB, MiniDB)

}  // namespace
}  // namespace caffe2::inline c2b::db
