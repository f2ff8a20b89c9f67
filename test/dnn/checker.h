// Checks an operator's algorithms against its reference.
#pragma once

#include <string>
#include <vector>

#include "dnn/core/isa.h"
#include "dnn/core/op.h"

namespace relite::test {

struct Input {
  Tensor tensor;          // None leaves the input out.
  bool constant = false;  // Its value is known when the kernel is prepared.
  Dims order = {};        // How it lies in memory where the algorithm takes any strides.
};

inline Input Constant(const Tensor& tensor) { return {tensor, true}; }

struct Case {
  std::string purpose;
  Op op;
  std::vector<Input> inputs;
  // These must take the case, so that it cannot pass by being declined.
  std::vector<std::string_view> algorithms;
  // Errors are relative to each value, but not to less than this. The default is the largest
  // result.
  std::optional<double> error_floor = {};
  Dims output_order = {};  // The first input's unless given.
};

// Runs every algorithm that takes the case: on tight and on gapped operands, in place where it
// allows that, and on one and on three threads, which must give the same bits. Outputs and
// workspace start as NaN, and each buffer touches an unmapped page. Returns what went wrong.
std::vector<std::string> Check(const Case& test_case, Isa isa);

std::vector<Case> ConvCases();
std::vector<Case> MatMulCases();
std::vector<Case> ElemwiseCases();
std::vector<Case> CopyCases();
std::vector<Case> PoolCases();
std::vector<Case> ReduceCases();
std::vector<Case> SoftmaxCases();

}  // namespace relite::test
