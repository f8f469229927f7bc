#include "c2bridge/c10_bridge/output_lender.h"

#include <algorithm>
#include <utility>

#include "c2bridge/c10_bridge/dispatch/boxing.h"

namespace c2bridge {

OutputLender::OutputLender(const caffe2::OperatorBase& node)
    : node_(&node), spares_(node.OutputSize()) {
  for (const caffe2::Blob* output : node.Outputs()) {
    is_also_input_.push_back(std::ranges::count(node.Inputs(), output) != 0);
  }
}

void OutputLender::Lend(const c10::OperatorTraits& traits, std::vector<Tensor>& preallocated) {
  for (int output = 0; output < node_->OutputSize(); ++output) {
    caffe2::Blob& blob = *node_->Outputs()[output];
    if (!is_also_input_[output] && (!blob.tensor().defined() || blob.tensor().is_unique())) {
      preallocated.push_back(blob.TakeTensor());
    } else {
      preallocated.push_back(ChooseForShared(output, traits, preallocated));
    }
  }
}

Tensor OutputLender::ChooseForShared(int output, const c10::OperatorTraits& traits,
                                     const std::vector<Tensor>& earlier) {
  const Tensor& tensor = node_->Outputs()[output]->tensor();
  bool is_safe =
      std::ranges::none_of(earlier, [&](const Tensor& lent) { return lent.is_alias_of(tensor); });
  for (int input = 0; input < node_->InputSize() && is_safe; ++input) {
    const Tensor& read = node_->Inputs()[input]->tensor();
    is_safe = read.is_same(tensor) ? traits.inplace && traits.inplace(input, output)
                                   : !read.is_alias_of(tensor);
  }
  if (is_safe) return tensor;
  return std::move(spares_[output]);
}

void OutputLender::TakeBack(std::vector<Tensor>& preallocated) const {
  for (size_t output = 0; output < std::min(preallocated.size(), spares_.size()); ++output) {
    caffe2::Blob& blob = *node_->Outputs()[output];
    if (blob.empty()) blob.SetTensor(std::move(preallocated[output]));
  }
}

void OutputLender::Collect(std::span<c10::IValue> results) {
  results_.clear();
  bool has_list = false;
  for (c10::IValue& result : results) {
    if (result.isList()) {
      const auto& tensors = c10::Boxing<std::vector<Tensor>>::Unbox(result);
      results_.insert(results_.end(), tensors.begin(), tensors.end());
      has_list = true;
    } else {
      results_.push_back(result.isNone() ? Tensor() : std::move(result).toTensor());
    }
  }
  C2B_CHECK(!has_list || results_.size() == spares_.size(), "the kernel returned {} for {}",
            Counted(results_.size(), "tensor"), Counted(spares_.size(), "output"));
  for (size_t output = 0; output < spares_.size(); ++output) {
    C2B_CHECK(results_[output].defined(), "the kernel returned no tensor for output {}", output);
  }
}

bool OutputLender::SharesWithOtherBlob(int output) const {
  const Tensor& result = results_[output];
  const auto is_shared = [&](const Tensor& other) { return other.is_alias_of(result); };
  return std::any_of(results_.begin(), results_.begin() + output, is_shared) ||
         std::ranges::any_of(node_->Inputs(), is_shared, &caffe2::Blob::tensor);
}

void OutputLender::Store() {
  const std::vector<caffe2::Blob*>& blobs = node_->Outputs();
  const int count = node_->OutputSize();
  // A kernel may return its input. A later operator would then overwrite both blobs at once.
  for (int output = 0; output < count; ++output) {
    Tensor& result = results_[output];
    if (!result.is_unique() && !result.is_same(blobs[output]->tensor()) &&
        SharesWithOtherBlob(output)) {
      result = result.Clone();
    }
  }
  for (int output = 0; output < count; ++output) {
    caffe2::Blob& blob = *blobs[output];
    if (is_also_input_[output] && blob.tensor().is_unique()) spares_[output] = blob.TakeTensor();
    blob.SetTensor(std::move(results_[output]));
  }
}

}  // namespace c2bridge
