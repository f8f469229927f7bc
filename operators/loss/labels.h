// What losses and metrics share: a score for each row and class, and a class for each row.
#pragma once

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

inline int32_t CheckedLabel(int32_t label, int64_t classes) {
  C2B_CHECK(label >= 0 && label < classes, "label {} is out of range for {} classes", label,
            classes);
  return label;
}

// For plans: the values of `tensor`, which the message calls `name`.
template <class T>
const T* ReadExactly(const Tensor& tensor, int64_t count, std::string_view name) {
  C2B_CHECK(tensor.numel() == count, "{} must have {}, not {}", name, Counted(count, "element"),
            tensor);
  return tensor.read<T>();
}

struct LabelledScores {
  static LabelledScores Of(const Tensor& scores, int64_t rows, int64_t classes,
                           const Tensor& labels) {
    return {rows, classes, scores.read<float>(), ReadExactly<int32_t>(labels, rows, "labels")};
  }
  static LabelledScores OfMatrix(const Tensor& scores, const Tensor& labels) {
    C2B_CHECK(scores.dim() == 2, "the scores must be a matrix, not {}", scores);
    return Of(scores, scores.size(0), scores.size(1), labels);
  }

  const float* ScoresOf(int64_t row) const { return scores + (row * classes); }
  int32_t LabelOf(int64_t row) const { return CheckedLabel(labels[row], classes); }

  int64_t rows, classes;
  const float* scores;
  const int32_t* labels;
};

}  // namespace c2bridge
