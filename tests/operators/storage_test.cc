#include "c2bridge/core/db.h"
#include "c2bridge/proto/file_io.h"
#include "c2bridge/tests/operators/op_test.h"
#include "c2bridge/tests/support/devices.h"
#include "c2bridge/tests/support/nets.h"
#include "c2bridge/tests/support/temporary_folder.h"

namespace c2bridge::test {
namespace {

const bool noted = NoteOwnTests({"Load", "Save", "DBExists"});

// Written by real Caffe2; see tests/models/record.py.
constexpr const char* kSavedByCaffe2 = "db=tests/models/blobs.minidb db_type=minidb";

class Storage : public testing::Test {
 protected:
  std::string Contents() const { return ReadFile(folder / "f", 1 << 20); }

  TemporaryFolder folder;
  Bench bench{folder / ""};
};

std::vector<std::string> Records(const std::string& path) {
  std::vector<std::string> records;
  for (auto cursor = caffe2::db::CreateDB("minidb", path, caffe2::db::READ)->NewCursor();
       cursor->Valid(); cursor->Next()) {
    caffe2::BlobProto proto;
    proto.ParseFromString(cursor->value());
    // Caffe2 sets these to their defaults, or repeats the name in them.
    if (proto.has_tensor()) proto.mutable_tensor()->clear_device_detail();
    if (proto.has_tensor()) proto.mutable_tensor()->clear_data_format();
    if (proto.has_qtensor()) proto.mutable_qtensor()->clear_name();
    records.push_back(cursor->key() + proto.DebugString());
  }
  std::ranges::sort(records);
  return records;
}

TEST_F(Storage, ReadsWhatCaffe2WroteAndWritesTheSame) {
  Bench loaded;
  loaded.Run(Format("= Load() load_all=1 {}", kSavedByCaffe2));
  for (const char* type :
       {"float", "double", "float16", "int8", "int16", "int32", "int64", "uint8", "uint16"}) {
    EXPECT_TENSOR(loaded[type], Format("{}[2,3] 0 1 2 3 4 5", type));
  }
  EXPECT_TENSOR(loaded["bool"], "bool[2] 1 0");
  EXPECT_TENSOR(loaded["string"], "string[2] a bc");
  EXPECT_TENSOR(loaded["empty"], "float[0,2]");
  EXPECT_EQ(loaded.GetBlob("text")->Get<std::string>(), "plain");
  EXPECT_EQ(loaded["quantized"].quantization(), (c10::Quantization{0.5, 3}));
  EXPECT_EQ(loaded["quantized"].read<uint8_t>()[1], 7);

  loaded.Run(Format("= Save({}) db={} db_type=minidb absolute_path=1 chunk_size=4",
                    Join(loaded.Blobs(), " "), folder / "f"));
  EXPECT_EQ(Records(folder / "f"), Records("tests/models/blobs.minidb"));
}

TEST_F(Storage, LoadsAFrozenIndex) {
  Bench loaded;
  loaded.Feed("keys", "string[3] bc new a");
  loaded.Run(Format("index = Load() {}; ids = IndexGet(index keys)", kSavedByCaffe2));
  EXPECT_TENSOR(loaded["ids"], "int64[3] 2 0 1");
}

TEST_F(Storage, LoadingAllStillNeedsTheDeclaredOutputs) {
  EXPECT_ERROR(Bench().Run(Format("z = Load() load_all=1 {}", kSavedByCaffe2)), "lacks \"z\"");
}

TEST_F(Storage, RenamesBlobs) {
  bench.Feed("gpu_0/w", "float[1] 1").Feed("b", "float[1] 2");
  bench.Run(
      "= Save(gpu_0/w) db=f db_type=minidb strip_prefix=0/; = Save(b) db=g db_type=MiniDB "
      "blob_name_overrides=[c];"
      "new_w new_c = Load() dbs=[f,g] db_type=minidb add_prefix=new_; x = Load() db=g "
      "db_type=minidb source_blob_names=[c]");
  EXPECT_TENSOR(bench["new_w"], "float[1] 1");
  EXPECT_TENSOR(bench["new_c"], "float[1] 2");
  EXPECT_TENSOR(bench["x"], "float[1] 2");
}

TEST_F(Storage, LoadsOntoTheNodesDeviceOrTheSavedOne) {
  for (const Device device : DevicesPresent()) {
    bench.Feed("x", "float[1] 4", device).Run("= Save(x) db=f db_type=minidb");
    const auto load = [&](std::string_view options) {
      return bench.Run(Format("x = Load() db=f db_type=minidb {}", options))["x"];
    };
    EXPECT_TRUE(load("").device().is_cpu());
    EXPECT_EQ(load(Format("@{}", device)).device(), device);
    EXPECT_EQ(load("keep_device=1").device(), device);
    EXPECT_TENSOR(bench["x"], "float[1] 4");
  }
}

TEST_F(Storage, AFailedSaveLeavesTheEarlierFile) {
  EXPECT_TENSOR(bench.Run("e = DBExists() db_name=f db_type=minidb")["e"], "bool[] 0");
  bench.Feed("x", "float[1] 1").CreateBlob("nothing");
  EXPECT_TENSOR(
      bench.Run("= Save(x) db=f db_type=minidb; e = DBExists() db_name=f db_type=minidb")["e"],
      "bool[] 1");
  const std::string earlier = Contents();
  EXPECT_ERROR(bench.Feed("x", "float[1] 2").Run("= Save(x nothing) db=f db_type=minidb"),
               "cannot save \"nothing\"");
  EXPECT_EQ(Contents(), earlier);
}

TEST_F(Storage, AFailedLoadChangesNoBlob) {
  bench.Feed("x", "float[2] 1 2")
      .Run("= Save(x) db=f db_type=minidb chunk_size=1")
      .Feed("x", "bool[] 1");
  EXPECT_ERROR(bench.Run("x y = Load() db=f db_type=minidb"), "lacks \"y\"");
  EXPECT_ERROR(bench.Run("x = Load() dbs=[f,f] db_type=minidb"), "stored twice");
  EXPECT_ERROR(bench.Run("x = Load() db=absent db_type=minidb"), "cannot open");
  const std::string whole = Contents();
  WriteFile(folder / "g", whole.substr(0, whole.size() / 2));
  EXPECT_ERROR(bench.Run("x = Load() db=g db_type=minidb"),
               "cannot load \"x\": the chunk of float[2] from element 1 on is missing");
  EXPECT_TENSOR(bench["x"], "bool[] 1");
  EXPECT_TENSOR(bench.Run("x y = Load() db=f db_type=minidb allow_incomplete=1")["x"],
                "float[2] 1 2");
}

}  // namespace
}  // namespace c2bridge::test
