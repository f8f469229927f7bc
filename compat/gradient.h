// Gradient makers, which become the `gradient` trait of their operators.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "c2bridge/compat/proto_utils.h"

namespace caffe2::inline c2b {

struct GradientWrapper {
  std::string dense_, indices_, values_;

  bool IsDense() const { return !dense_.empty(); }
  bool IsSparse() const { return !indices_.empty() || !values_.empty(); }
  bool IsEmpty() const { return !IsDense() && !IsSparse(); }
};

struct GradientOpsMeta {
  std::vector<OperatorDef> ops_;
  std::vector<GradientWrapper> g_input_;
};

class GradientMakerBase {
 public:
  // Both must outlive the maker.
  GradientMakerBase(const OperatorDef& def, const std::vector<GradientWrapper>& g_output)
      : def_(def), g_output_(g_output), g_input_(def.input_size()) {}
  virtual ~GradientMakerBase() = default;

  // Whether the operators that are made inherit each of these from the forward one.
  virtual bool CopyDeviceOption() const { return true; }
  virtual bool CopyEngine() const { return true; }
  virtual bool CopyArguments() const { return true; }

  virtual std::vector<OperatorDef> GetGradientDefs() { CAFFE_NOT_IMPLEMENTED; }
  virtual GradientOpsMeta Get();

  const OperatorDef& Def() const { return def_; }
  static std::string GradientName(const std::string& blob) { return blob + "_grad"; }

 protected:
  // The names of an input and an output.
  std::string I(int index) const;
  std::string O(int index) const;
  // Of an input's gradient, which these declare: dense, or indices and values.
  std::string GI(int index) { return g_input_.at(index).dense_ = GradientName(I(index)); }
  std::string GI_I(int index) {
    return g_input_.at(index).indices_ = GradientName(I(index)) + "_indices";
  }
  std::string GI_V(int index) {
    return g_input_.at(index).values_ = GradientName(I(index)) + "_values";
  }
  void SetDense(int index, const std::string& name) { g_input_.at(index) = {.dense_ = name}; }
  void SetSparse(int index, const std::string& indices, const std::string& values) {
    g_input_.at(index) = {.indices_ = indices, .values_ = values};
  }
  // Of an output's gradient, which must be of that kind.
  std::string GO(int index) const { return Given(index, &GradientWrapper::dense_); }
  std::string GO_I(int index) const { return Given(index, &GradientWrapper::indices_); }
  std::string GO_V(int index) const { return Given(index, &GradientWrapper::values_); }
  const GradientWrapper& GradOut(int index) const { return g_output_.at(index); }

  template <class... Args>
  static std::vector<OperatorDef> SingleGradientDef(const Args&... args) {
    return {CreateOperatorDef(args...)};
  }

  const OperatorDef& def_;
  const std::vector<GradientWrapper>& g_output_;
  std::vector<GradientWrapper> g_input_;

 private:
  std::string Given(int index, std::string GradientWrapper::* part) const;
};

class NoGradient : public GradientMakerBase {
 public:
  using GradientMakerBase::GradientMakerBase;
  std::vector<OperatorDef> GetGradientDefs() override { return {}; }
};

class ThrowInTheTowelIfGradientIsCalled : public GradientMakerBase {
 public:
  using GradientMakerBase::GradientMakerBase;
  GradientOpsMeta Get() override { c2bridge::Fail("{} has no gradient", def_.type()); }
};

using GradientMakerFactory =
    std::unique_ptr<GradientMakerBase> (*)(const OperatorDef&, const std::vector<GradientWrapper>&);
// Returns true, for static variables.
bool RegisterGradientMaker(const std::string& type, GradientMakerFactory make);

// Applies the operator's trait. Throws if it has none.
GradientOpsMeta GetGradientForOp(const OperatorDef& def,
                                 const std::vector<GradientWrapper>& g_output);

template <class Maker>
std::unique_ptr<GradientMakerBase> NewGradientMaker(const OperatorDef& def,
                                                    const std::vector<GradientWrapper>& g_output) {
  return std::unique_ptr<GradientMakerBase>(new Maker(def, g_output));
}

}  // namespace caffe2::inline c2b

#define REGISTER_GRADIENT(Name, ...)                                       \
  [[maybe_unused]] static const bool C2B_UNIQUE_NAME(c2bridge_gradient_) = \
      ::caffe2::RegisterGradientMaker(#Name, ::caffe2::NewGradientMaker<__VA_ARGS__>);
#define NO_GRADIENT(Name) REGISTER_GRADIENT(Name, ::caffe2::NoGradient)
#define SHOULD_NOT_DO_GRADIENT(Name) \
  REGISTER_GRADIENT(Name, ::caffe2::ThrowInTheTowelIfGradientIsCalled)
#define GRADIENT_NOT_IMPLEMENTED_YET SHOULD_NOT_DO_GRADIENT
#define REGISTER_CPU_GRADIENT_OPERATOR REGISTER_CPU_OPERATOR
