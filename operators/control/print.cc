// Print writes a line about its input to glog's INFO level, or to <root folder>/<name>.log.
#include <glog/logging.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "c2bridge/operators/control/node.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

class Print final : public ControlNode {
 public:
  Print(const caffe2::SharedOperatorDef& def, caffe2::Workspace* workspace)
      : ControlNode(def, workspace, {1, 1}, {0, 0}),
        limit_(GetSingleArgument("limit", 0)),
        period_(GetSingleArgument("every_n", 1)) {
    C2B_CHECK(period_ >= 1, "every_n must be at least 1, not {}", period_);
    if (!GetSingleArgument("to_file", false)) return;
    const std::filesystem::path name = def->input(0) + ".log";
    C2B_CHECK(std::ranges::count(name, std::filesystem::path("..")) == 0,
              "the file {} is outside the workspace's root folder", Quoted(name.string()));
    const std::filesystem::path path = workspace->RootFolder() / name.relative_path();
    file_.open(path);
    C2B_CHECK(file_.is_open(), "cannot write {}", Quoted(path.string()));
  }

 private:
  void Execute() override {
    if (runs_++ % period_ != 0) return;
    if (file_.is_open()) {
      file_ << Line() << '\n' << std::flush;
      C2B_CHECK(file_.good(), "cannot write the log of {}", Quoted(def().input(0)));
    } else if (FLAGS_minloglevel <= google::GLOG_INFO) {
      LOG(INFO) << Line();
    }
  }

  std::string Line() const {
    const std::string& name = def().input(0);
    if (!InputBlob(0).tensor()) return Format("Blob {} holds {}", name, InputBlob(0));
    const Tensor tensor = InputTensor(0).OnHost();
    std::string line = Format("Tensor {} of type {}. Dims: (", name, tensor.scalar_type());
    for (const int64_t extent : tensor.shape()) line += Format("{},", extent);
    line += "): ";

    constexpr int kDefaultLimit = 1000;
    const int64_t count = std::min<int64_t>(tensor.numel(), limit_ > 0 ? limit_ : kDefaultLimit);
    if (count == 0) return line;
    VisitType(AllTypes{}, tensor.scalar_type(), [&]<class T> {
      using Shown = std::conditional_t<std::is_same_v<T, c10::Half>, float, T>;
      const T* values = tensor.read<T>();
      for (int64_t i = 0; i < count; ++i)
        line.append(i == 0 ? "" : ",").append(ToText(static_cast<Shown>(values[i])));
    });
    return line;
  }

  int limit_, period_;
  int64_t runs_ = 0;
  std::ofstream file_;
};

const bool print = RegisterNode<Print>("Print");

}  // namespace
}  // namespace c2bridge
