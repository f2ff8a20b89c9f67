// One way of computing an operator, and the list of them all.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "dnn/core/handle.h"
#include "dnn/core/op.h"

namespace relite {

// The bits are those of relite_algorithm_attributes.
using AlgorithmAttributes = uint32_t;
inline constexpr AlgorithmAttributes kReproducible = 1;
inline constexpr AlgorithmAttributes kNaive = 2;
inline constexpr AlgorithmAttributes kAmplifiesRounding = 4;

// An operator at known shapes. Only `prepare` may rely on the strides: the planner settles them
// after the choice, to suit the algorithm's layouts.
struct Problem {
  const Op& op;
  Operands inputs;
  Operands outputs;
  const Handle& handle;
};

// What changes from run to run.
struct Args {
  void* const* data;  // Each input's first element, then each output's.
  int input_count;
  std::byte* workspace;
  const Handle& handle;

  // Null for an input that is left out.
  template <typename T = float>
  const T* input(int index) const {
    return index < input_count ? static_cast<const T*>(data[index]) : nullptr;
  }
  template <typename T = float>
  T* output(int index = 0) const {
    return static_cast<T*>(data[input_count + index]);
  }
};

// Is never called if every output is empty. Only naive kernels allocate.
using Kernel = std::function<void(const Args&)>;

struct Algorithm {
  std::string_view name;
  Backend backend = Backend::kCpu;
  AlgorithmAttributes attributes = kReproducible;
  // Null if it can take the problem, and otherwise a literal that says why not.
  const char* (*decline)(const Problem&) = [](const Problem&) -> const char* { return nullptr; };
  Layout (*input_layout)(const Problem&, int input) = [](const Problem&, int) {
    return Layout::kAny;
  };
  Layout output_layout = Layout::kAny;
  // A bit for each input that may share its memory with an output of equal shape and strides.
  uint32_t in_place_inputs = 0;
  int64_t (*workspace)(const Problem&) = [](const Problem&) -> int64_t { return 0; };  // Bytes.
  // Estimated cycles on one thread. It only ranks one operator's algorithms, and ignores the
  // thread count so that results do not depend on it.
  double (*cost)(const Problem&) = [](const Problem&) { return 0.0; };
  // Settles everything that depends only on shapes, strides, weights and the device.
  Kernel (*prepare)(const Problem&) = nullptr;
};

// Sorted by name.
std::span<const Algorithm> AlgorithmsOf(std::string_view op_name);

void AddAlgorithm(std::string_view op_name, const Algorithm& algorithm);

// A global of this type adds an algorithm to the listed operators. Its Bazel target needs
// `alwayslink`.
template <typename... Ops>
struct Register {
  explicit Register(const Algorithm& algorithm) { (AddAlgorithm(Ops::kName, algorithm), ...); }
};

}  // namespace relite
