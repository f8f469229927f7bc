// Tensors as text: "float[2,2] 1 2 3 4", "string[1] word", "float[] 0.5". In place of values, "~7"
// gives fixed, well-mixed ones. Without any, only the type and the shape count. An Int8 tensor
// has its scale and zero point after the type: "uint8(0.5,128)[2] 0 255".
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "c2bridge/core/function_ref.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge::test {

Tensor T(std::string_view text, Device device = c10::kCPU);
// From texts that are separated by semicolons.
std::vector<Tensor> Tensors(std::string_view texts);
std::vector<std::string> Split(std::string_view text, char separator);

// Floats may differ by rounding; NaN matches NaN. `actual` may be on any device.
testing::AssertionResult Matches(const Tensor& actual, const Tensor& expected);
testing::AssertionResult Matches(const Tensor& actual, std::string_view expected);

// Whether `action` throws an exception whose message contains `fragment`.
testing::AssertionResult Fails(FunctionRef<void()> action, std::string_view fragment);

}  // namespace c2bridge::test

#define EXPECT_TENSOR(actual, expected) EXPECT_TRUE(::c2bridge::test::Matches(actual, expected))
#define EXPECT_ERROR(statement, fragment) \
  EXPECT_TRUE(::c2bridge::test::Fails([&] { static_cast<void>(statement); }, fragment))
