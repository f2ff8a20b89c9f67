// Checks an operator's algorithms against its reference.
#pragma once

#include <string>
#include <vector>

#include "dnn/core/handle.h"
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
  int output = 0;          // Which of several outputs is checked.
};

// The same case with float16 in place of float32, except in inputs that decide shapes.
Case InHalf(Case test_case);

struct Verdict {
  std::vector<std::string> faults;
  std::vector<std::string_view> ran;  // The algorithms that computed a result.
};

// Runs every algorithm of the handle's device that takes the case: on tight and on gapped operands,
// and in place where it allows that. Outputs and workspace start as NaN, and nothing else may
// change. On the CPU, one and three threads must give the same bits. On a device, a replay must,
// and the operands also come aligned no better than the algorithm declares.
Verdict Check(const Case& test_case, const Handle& handle);

std::vector<Case> ConvCases();
std::vector<Case> ConvChainCases();
std::vector<Case> MatMulCases();
std::vector<Case> ElemwiseCases();
std::vector<Case> CopyCases();
std::vector<Case> PoolCases();
std::vector<Case> ReduceCases();
std::vector<Case> SoftmaxCases();
std::vector<Case> LayerNormCases();
std::vector<Case> AttentionCases();
std::vector<Case> RecurrentCases();
std::vector<Case> GatherCases();
std::vector<Case> IntegerProductCases();
std::vector<Case> CodeCases();
std::vector<Case> CommonCastCases();
std::vector<Case> PredicateCases();

}  // namespace relite::test
