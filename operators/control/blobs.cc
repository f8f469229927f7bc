// Operators that share, grow, pass on or free blobs.
#include <algorithm>

#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/operators/control/blob_values.h"
#include "c2bridge/operators/control/node.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::SharedOperatorDef;
using caffe2::Workspace;

// The output shares the input's memory.
class Alias final : public ControlNode {
 public:
  Alias(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {1, 1}, {1, 1}) {}

 private:
  void Execute() override {
    const Tensor& x = InputTensor(0);
    const Tensor& y = OutputBlob(0)->tensor();
    if (y.defined() && y.device() == x.device() && y.shape() == x.shape()) {
      y.ShareData(x);
    } else {
      SetOutputTensor(0, x.Alias());
    }
  }
};

// It ordered the operators of nets that ran them concurrently. In place, it does nothing.
class PassOn final : public ControlNode {
 public:
  PassOn(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {0, Count::kAny}, {0, def->input_size()}) {}

 private:
  void Execute() override {
    for (int i = 0; i < OutputSize(); ++i) {
      if (!IsInputOutputAlias(i, i)) CopyInto(*OutputBlob(i), InputTensor(i));
    }
  }
};

class Free final : public ControlNode {
 public:
  Free(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {1, Count::kAny}, {def->input_size(), def->input_size()}) {}

 private:
  void Execute() override {
    for (caffe2::Blob* blob : Outputs()) blob->Reset();
  }
};

// The output is a plain string, not a tensor.
class FeedBlob final : public ControlNode {
 public:
  FeedBlob(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {0, 0}, {1, 1}),
        value_(GetSingleArgument<std::string>("value", "")) {
    C2B_CHECK(HasArgument("value"), "argument value is required");
  }

 private:
  void Execute() override { *Output<std::string>(0) = value_; }

  std::string value_;
};

class Append final : public ControlNode {
 public:
  Append(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {2, 2}, {1, 1}) {}

 private:
  void Execute() override {
    const Tensor rows = InputTensor(1);  // A handle of its own, since the output may replace it.
    const Device place = PlaceFor(rows);
    if (!IsInputOutputAlias(0, 0) || InputTensor(0).device() != place)
      SetOutputTensor(0, InputTensor(0).CopyTo(place));
    const Tensor& all = TensorIn(*OutputBlob(0), def().output(0));
    C2B_CHECK(rows.dim() >= 1, "the second input needs at least 1 dimension");
    if (all.dim() >= 1 && all.size(0) == 0) {
      all.CopyFrom(rows, /*async=*/true);
    } else {
      AppendRows(all, rows);
    }
  }
};

// The last output holds all the inputs' values, and the others are views of it.
class UnsafeCoalesce final : public ControlNode {
 public:
  UnsafeCoalesce(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {0, Count::kAny},
                    {def->input_size() + 1, def->input_size() + 1}) {}

 private:
  void Execute() override {
    int64_t total = 0;
    for (int i = 0; i < InputSize(); ++i) {
      CheckType(TypeList<float>{}, InputTensor(i).scalar_type());
      total += InputTensor(i).numel();
    }
    const Tensor& last = OutputBlob(InputSize())->tensor();
    if (IsCoalescedIn(last, total)) return;

    const Tensor whole({total}, c10::kFloat, device());
    std::vector<Tensor> results;
    int64_t offset = 0;
    for (int i = 0; i < InputSize(); ++i) {
      const Tensor& piece = InputTensor(i);
      CopyRange(piece, 0, whole, offset, piece.numel());
      results.push_back(ViewOf(whole, offset, piece.shape()));
      offset += piece.numel();
    }
    results.push_back(whole);
    for (int i = 0; i < OutputSize(); ++i) SetOutputTensor(i, std::move(results[i]));
  }

  // Whether an earlier run in place has left nothing to do.
  bool IsCoalescedIn(const Tensor& whole, int64_t total) const {
    if (!whole || !whole.IsType<float>() || !whole.shape().equals({total})) return false;
    const float* next = whole.read<float>();
    for (int i = 0; i < InputSize(); ++i) {
      if (!IsInputOutputAlias(i, i) || InputTensor(i).read<float>() != next) return false;
      next += InputTensor(i).numel();
    }
    return true;
  }
};

// For operators whose outputs are their leading inputs.
template <class Node>
bool RegisterIdentity(const std::string& type) {
  c10::OperatorTraits traits;
  traits.inference = [](const caffe2::OperatorDef& def, ArrayRef<Tensor> inputs) {
    const auto count = std::min<ptrdiff_t>(def.output_size(), std::ssize(inputs));
    return std::vector<Tensor>(inputs.begin(), inputs.begin() + count);
  };
  AddTraits(type, traits);
  return RegisterNode<Node>(type);
}

const bool blobs = RegisterIdentity<Alias>("Alias") && RegisterIdentity<Alias>("AliasWithName") &&
                   RegisterIdentity<PassOn>("AsyncNetBarrier") &&
                   RegisterIdentity<PassOn>("DataCouple") && RegisterNode<Free>("Free") &&
                   RegisterNode<FeedBlob>("FeedBlob") && RegisterNode<Append>("Append") &&
                   RegisterNode<UnsafeCoalesce>("UnsafeCoalesce");

}  // namespace
}  // namespace c2bridge
