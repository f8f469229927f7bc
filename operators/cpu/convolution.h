#pragma once

#include <memory>

#include "c2bridge/operators/cpu/packed_weights.h"
#include "c2bridge/operators/nn/conv.h"

namespace c2bridge::cpu {

// One way to compute convolutions of one geometry, on all threads.
class ConvAlgorithm {
 public:
  ConvAlgorithm() = default;
  ConvAlgorithm(const ConvAlgorithm&) = delete;
  ConvAlgorithm& operator=(const ConvAlgorithm&) = delete;
  virtual ~ConvAlgorithm() = default;

  virtual void Run(const ConvPlan& plan, PackedWeights& packed) = 0;

 protected:
  static PackedWeights::Source FilterOf(const ConvPlan& p) {
    return {p.filter, p.geometry.out_channels * p.geometry.depth(), p.filter_stamp};
  }
};

// Adds the bias to the plan's result, and applies its Relu, on the calling thread.
void FinishLayer(const ConvPlan& p);

// A node's convolution: chooses an algorithm when the geometry changes, and keeps the packed
// filter.
class Convolution {
 public:
  void Run(const ConvPlan& plan);

 private:
  ConvGeometry geometry_{};
  int threads_ = 0;
  std::unique_ptr<ConvAlgorithm> algorithm_;
  PackedWeights packed_;
};

}  // namespace c2bridge::cpu
