// RecurrentNetwork runs a step net once for each entry of its first input.
//
// A state is a sequence that starts with an initial value. A link shows the step some rows of a
// state or of another sequence, and an alias makes the tail of one a result. What a step writes is
// copied back, so a step whose results do not fit is an error rather than a write to other memory.
#include <algorithm>
#include <cstring>

#include "c2bridge/core/nested_nets.h"
#include "c2bridge/operators/control/blob_values.h"
#include "c2bridge/operators/control/node.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::Blob;
using caffe2::SharedOperatorDef;
using caffe2::Workspace;
using Names = std::vector<std::string>;

class RecurrentNetwork final : public ControlNode {
 public:
  RecurrentNetwork(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {1, Count::kAny}, {2, Count::kAny}), scope_(workspace) {
    const Footprint step = FootprintOf(*NetArgument("step_net"));
    timestep_ = scope_.CreateLocalBlob(GetSingleArgument<std::string>("timestep", "timestep"));
    BindStates();
    BindLinks(step);
    for (const std::string& name : step.writes) {
      if (!step.Reads(name)) scope_.CreateLocalBlob(name);
    }
    step_ = AddSubnet("step_net", &scope_);
    BindAliases(*workspace);
  }

 private:
  struct State {
    int initial_input;
    Blob* blob;
  };
  struct Link {
    std::string name, sequence_name;
    Blob* blob;
    std::shared_ptr<Blob> sequence;
    int offset, window;
    bool is_read, is_written;
  };
  struct Alias {
    std::string sequence_name;
    std::shared_ptr<Blob> sequence, result;
    int offset;
  };

  // An argument with an entry for each of `names`.
  template <class T>
  std::vector<T> Alongside(const Names& names, std::string_view argument,
                           const std::vector<T>& default_value = {}) const {
    std::vector<T> values = GetRepeatedArgument<T>(argument, default_value);
    C2B_CHECK(values.size() == names.size(), "argument {} needs {}, not {}", argument,
              Counted(names.size(), "value"), values.size());
    return values;
  }

  std::shared_ptr<Blob> SequenceNamed(const std::string& name) const {
    C2B_CHECK(scope_.HasBlob(name), "{} is neither a state nor a blob", Quoted(name));
    return scope_.FindBlob(name);
  }

  void BindStates() {
    const Names names = GetRepeatedArgument<std::string>("recurrent_states");
    const auto inputs = Alongside<int>(names, "initial_recurrent_state_ids");
    for (size_t i = 0; i < names.size(); ++i) {
      C2B_CHECK(inputs[i] >= 0 && inputs[i] < InputSize(),
                "initial_recurrent_state_ids has {}, but the node has {}", inputs[i],
                Counted(InputSize(), "input"));
      states_.push_back({inputs[i], scope_.CreateLocalBlob(names[i])});
    }
  }

  void BindLinks(const Footprint& step) {
    const Names names = GetRepeatedArgument<std::string>("link_internal");
    const auto sequences = Alongside<std::string>(names, "link_external");
    const auto offsets = Alongside<int>(names, "link_offset");
    const auto windows = Alongside(names, "link_window", std::vector(names.size(), 1));
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string& name = names[i];
      C2B_CHECK(std::ranges::count(sequences, name) == 0, "{} is at both ends of links",
                Quoted(name));
      links_.push_back({.name = name,
                        .sequence_name = sequences[i],
                        .blob = scope_.CreateLocalBlob(name),
                        .sequence = SequenceNamed(sequences[i]),
                        .offset = offsets[i],
                        .window = windows[i],
                        .is_read = step.Reads(name) || step.skippable_writes.contains(name),
                        .is_written = step.writes.contains(name)});
    }
  }

  void BindAliases(Workspace& workspace) {
    const Names sequences = GetRepeatedArgument<std::string>("alias_src");
    const auto results = Alongside<std::string>(sequences, "alias_dst");
    const auto offsets = Alongside<int>(sequences, "alias_offset");
    for (size_t i = 0; i < sequences.size(); ++i) {
      workspace.CreateBlob(results[i]);
      aliases_.push_back(
          {sequences[i], SequenceNamed(sequences[i]), workspace.FindBlob(results[i]), offsets[i]});
    }
  }

  void Execute() override {
    const Tensor& first = InputTensor(0);
    C2B_CHECK(first.dim() >= 2, "the first input must be [steps, batch, ...], not {}", first);
    const int steps = first.dim32(0);
    const int64_t batch = first.size(1);
    for (const State& state : states_) Begin(state, steps, batch);
    for (int step = 0; step < steps; ++step) {
      *MakeIn(*timestep_, {1}, c10::kInt, c10::kCPU).write<int32_t>() = step;
      for (const Link& link : links_) {
        if (link.is_read) Show(link, step);
      }
      step_->Run();
      for (const Link& link : links_) {
        if (link.is_written) Keep(link, step);
      }
    }
    for (const Link& link : links_) {
      // A view would keep the next run from reusing the sequence's memory.
      if (link.blob->tensor() && !link.blob->tensor().is_unique()) link.blob->Reset();
    }
    for (const Alias& alias : aliases_) Publish(alias);
  }

  // The initial value is [size] for the whole batch, [batch, size], or [steps, batch, size].
  void Begin(const State& state, int64_t steps, int64_t batch) {
    const Tensor& initial = InputTensor(state.initial_input);
    C2B_CHECK(initial.dim() == 1 ||
                  ((initial.dim() == 2 || initial.dim() == 3) && initial.size(-2) == batch),
              "an initial state must be [size], [{},size] or [steps,{},size], not {}", batch, batch,
              initial);
    const int64_t given_steps = initial.dim() == 3 ? initial.size(0) : 1;
    const Tensor& sequence = MakeIn(*state.blob, {given_steps + steps, batch, initial.size(-1)},
                                    initial.scalar_type(), PlaceFor(initial));
    const auto fills_it = [&](const Link& link) {
      return link.is_written && link.sequence.get() == state.blob && link.offset == given_steps;
    };
    if (std::ranges::none_of(links_, fills_it) && !initial.IsType<std::string>()) {
      const Tensor zeros(sequence.shape(), sequence.scalar_type());
      if (zeros.nbytes() != 0) std::memset(zeros.write_raw(), 0, zeros.nbytes());
      sequence.CopyFrom(zeros, /*async=*/true);
    }
    const int64_t count = given_steps * batch * initial.size(-1);
    CopyRange(initial, 0, sequence, 0, std::min(initial.numel(), count));
    for (int64_t done = initial.numel(); done < count; done *= 2)
      CopyRange(sequence, 0, sequence, done, std::min(done, count - done));
  }

  void Show(const Link& link, int64_t step) const {
    const Tensor& sequence = TensorIn(*link.sequence, link.sequence_name);
    const Rows rows(sequence, step + link.offset, link.window);
    constexpr int64_t kWorthAView = 4096;
    if (!link.is_written && rows.shape.numel() >= kWorthAView && sequence.device() == device()) {
      link.blob->SetTensor(ViewOf(sequence, rows.offset, rows.shape));
      return;
    }
    const Tensor& window =
        MakeIn(*link.blob, rows.shape, sequence.scalar_type(), PlaceFor(sequence));
    CopyRange(sequence, rows.offset, window, 0, window.numel());
  }

  static void Keep(const Link& link, int64_t step) {
    const Tensor& sequence = TensorIn(*link.sequence, link.sequence_name);
    const Rows rows(sequence, step + link.offset, link.window);
    const Tensor& window = TensorIn(*link.blob, link.name);
    C2B_CHECK(
        window.scalar_type() == sequence.scalar_type() && window.numel() == rows.shape.numel(),
        "the step made {} {}, but its link needs {}{}", Quoted(link.name), window,
        sequence.scalar_type(), rows.shape);
    CopyRange(window, 0, sequence, rows.offset, window.numel());
  }

  static void Publish(const Alias& alias) {
    // A handle of its own, since the result may replace it.
    const Tensor sequence = TensorIn(*alias.sequence, alias.sequence_name);
    const int64_t first = alias.offset < 0 ? sequence.size(0) + alias.offset : alias.offset;
    const Rows rows(sequence, first, std::max<int64_t>(sequence.size(0) - first, 0));
    const Tensor& result =
        MakeIn(*alias.result, rows.shape, sequence.scalar_type(), sequence.device());
    CopyRange(sequence, rows.offset, result, 0, result.numel());
  }

  Workspace scope_;
  Blob* timestep_ = nullptr;
  std::vector<State> states_;
  std::vector<Link> links_;
  std::vector<Alias> aliases_;
  const Subnet* step_ = nullptr;
};

// One link as an operator: (timestep, sequence) -> (a view of its rows, sequence).
class ApplyLink final : public ControlNode {
 public:
  ApplyLink(const SharedOperatorDef& def, Workspace* workspace)
      : ControlNode(def, workspace, {2, 2}, {2, 2}),
        offset_(GetSingleArgument("offset", -1)),
        window_(GetSingleArgument("window", -1)) {
    C2B_CHECK(offset_ >= 0 && window_ >= 0, "offset and window must be given, and not negative");
  }

 private:
  void Execute() override {
    CheckType(TypeList<int32_t>{}, InputTensor(0).scalar_type());
    const int64_t step = ScalarIn(InputBlob(0), def().input(0));
    CopyInto(*OutputBlob(1), InputTensor(1));
    const Tensor& sequence = OutputBlob(1)->tensor();
    const Rows rows(sequence, step + offset_, window_);
    SetOutputTensor(0, ViewOf(sequence, rows.offset, rows.shape));
  }

  int offset_, window_;
};

const bool recurrence = RegisterNode<RecurrentNetwork>("RecurrentNetwork") &&
                        RegisterNode<ApplyLink>("rnn_internal_apply_link");

}  // namespace
}  // namespace c2bridge
