// One way of computing an operator, and the list of them all.
#pragma once

#include <cstdint>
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
// These round the factors of a float32 product to fewer bits, and are chosen only on request.
inline constexpr AlgorithmAttributes kTf32Arithmetic = 8;
inline constexpr AlgorithmAttributes kF16Arithmetic = 16;
inline constexpr AlgorithmAttributes kAllAttributes = 31;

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

// Is never called if every output is empty. Only naive kernels allocate. A device's kernel only
// enqueues work on the handle's stream, which may be recording it for replay.
using Kernel = Sealed<void(const Args&)>;

struct Algorithm {
  std::string_view name;
  AlgorithmAttributes attributes = kReproducible;
  // Null if it can take the problem, and otherwise a literal that says why not.
  Sealed<const char*(const Problem&)> decline = [](const Problem&) { return nullptr; };
  Sealed<Layout(const Problem&, int input)> input_layout = [](const Problem&, int) {
    return Layout::kAny;
  };
  Layout output_layout = Layout::kAny;
  // In bytes, of every operand's first element, where the element's own size is not enough.
  int64_t alignment = 1;
  // A bit for each input that may share its memory with an output of equal shape and strides.
  uint32_t in_place_inputs = 0;
  // In bytes.
  Sealed<int64_t(const Problem&)> workspace = [](const Problem&) { return 0; };
  // An estimate of the time that only ranks one operator's algorithms on one device: cycles on the
  // CPU and microseconds on a GPU. It ignores the thread count, so that results do not depend on
  // it.
  Sealed<double(const Problem&)> cost = [](const Problem&) { return 0.0; };
  // Settles everything that depends only on shapes, strides, weights and the device. If this or the
  // kernel fails with kUnsupported, as when a vendor's library refuses, another algorithm is
  // chosen. Twin steps may share the kernel (see kernel_offer.h), so it keeps no state.
  Sealed<Kernel(const Problem&)> prepare;
};

// Those of this binary, which are the CPU's unless it is a plug-in. Sorted by name.
std::span<const Algorithm> AlgorithmsOf(std::string_view op_name);

inline std::span<const Algorithm> AlgorithmsOf(std::string_view op_name, const Handle& handle) {
  return handle.device != nullptr ? handle.device->algorithms(op_name) : AlgorithmsOf(op_name);
}

void AddAlgorithm(std::string_view op_name, const Algorithm& algorithm);

// A global of this type adds an algorithm to the listed operators. Its Bazel target needs
// `alwayslink`.
template <typename... Ops>
struct Register {
  explicit Register(const Algorithm& algorithm) { (AddAlgorithm(Ops::kName, algorithm), ...); }
};

}  // namespace relite
