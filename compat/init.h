// What a program's main() uses: flags, which are gflags', GlobalInit and Timer.
#pragma once

#include <gflags/gflags.h>
#include <google/protobuf/message_lite.h>

#include <chrono>

#include "c2bridge/compat/enforce.h"

namespace caffe2::inline c2b {

// Sets up logging, and parses and removes the flags. Of Caffe2's own, `--caffe2_log_level` and
// `--caffe2_omp_num_threads` take effect, and the others are dropped. Nothing requires this call.
bool GlobalInit(int* argc, char*** argv);
bool GlobalInit();

using google::protobuf::ShutdownProtobufLibrary;

inline void SetUsageMessage(const std::string& usage) { gflags::SetUsageMessage(usage); }

class Timer {
 public:
  void Start() { start_ = Clock::now(); }
  float Seconds() const { return std::chrono::duration<float>(Clock::now() - start_).count(); }
  float MilliSeconds() const { return Seconds() * 1e3F; }
  float MicroSeconds() const { return Seconds() * 1e6F; }
  float NanoSeconds() const { return Seconds() * 1e9F; }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace caffe2::inline c2b

// These go at global scope. A flag is then FLAGS_name, caffe2::FLAGS_name and c10::FLAGS_name.
#define C2B_SHARE_FLAG(name) \
  namespace caffe2 {         \
  using ::FLAGS_##name;      \
  }                          \
  namespace c10 {            \
  using ::FLAGS_##name;      \
  }
#define C2B_DEFINE_FLAG(kind, name, ...) \
  DEFINE_##kind(name, __VA_ARGS__);      \
  C2B_SHARE_FLAG(name)
#define C2B_DECLARE_FLAG(kind, name) \
  DECLARE_##kind(name);              \
  C2B_SHARE_FLAG(name)

#define C10_DEFINE_string(...) C2B_DEFINE_FLAG(string, __VA_ARGS__)
#define C10_DECLARE_string(name) C2B_DECLARE_FLAG(string, name)
#define C10_DEFINE_int(...) C2B_DEFINE_FLAG(int32, __VA_ARGS__)
#define C10_DECLARE_int(name) C2B_DECLARE_FLAG(int32, name)
#define C10_DEFINE_int64(...) C2B_DEFINE_FLAG(int64, __VA_ARGS__)
#define C10_DECLARE_int64(name) C2B_DECLARE_FLAG(int64, name)
#define C10_DEFINE_bool(...) C2B_DEFINE_FLAG(bool, __VA_ARGS__)
#define C10_DECLARE_bool(name) C2B_DECLARE_FLAG(bool, name)
#define C10_DEFINE_double(...) C2B_DEFINE_FLAG(double, __VA_ARGS__)
#define C10_DECLARE_double(name) C2B_DECLARE_FLAG(double, name)
#define CAFFE2_DEFINE_string(...) C2B_DEFINE_FLAG(string, __VA_ARGS__)
#define CAFFE2_DECLARE_string(name) C2B_DECLARE_FLAG(string, name)
#define CAFFE2_DEFINE_int(...) C2B_DEFINE_FLAG(int32, __VA_ARGS__)
#define CAFFE2_DECLARE_int(name) C2B_DECLARE_FLAG(int32, name)
#define CAFFE2_DEFINE_int64(...) C2B_DEFINE_FLAG(int64, __VA_ARGS__)
#define CAFFE2_DECLARE_int64(name) C2B_DECLARE_FLAG(int64, name)
#define CAFFE2_DEFINE_bool(...) C2B_DEFINE_FLAG(bool, __VA_ARGS__)
#define CAFFE2_DECLARE_bool(name) C2B_DECLARE_FLAG(bool, name)
#define CAFFE2_DEFINE_double(...) C2B_DEFINE_FLAG(double, __VA_ARGS__)
#define CAFFE2_DECLARE_double(name) C2B_DECLARE_FLAG(double, name)
