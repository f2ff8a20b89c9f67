// The frame around every reference implementation. A reference sees row-major copies of its
// operands in the widest type of their kind, so it needs no code for strides or element types.
#pragma once

#include <cmath>
#include <vector>

#include "dnn/core/algorithm.h"
#include "dnn/ops/activation.h"

namespace relite::naive {

// Reads a strided tensor, broadcast to `shape`. T is double, int64_t or uint64_t.
template <typename T>
std::vector<T> Load(const Operand& operand, const void* data, const Dims& shape);

// Converts as Cast does.
template <typename T>
void Store(const std::vector<T>& values, const Operand& operand, void* data);

// Calls `body(T{})` with the type in which references compute for `dtype`.
template <typename Body>
void VisitWide(DType dtype, const Body& body) {
  if (IsFloat(dtype)) return body(double{});
  if (dtype == DType::kU64) return body(uint64_t{});
  body(int64_t{});
}

// One run of a reference.
struct Call {
  const Op& op;
  Operands inputs;
  Operands outputs;
  const Args& args;

  template <typename T>
  std::vector<T> Read(int input) const {
    return Read<T>(input, inputs[input].shape);
  }
  template <typename T>
  std::vector<T> Read(int input, const Dims& shape) const {
    return Load<T>(inputs[input], args.input<void>(input), shape);
  }
  template <typename T>
  void Write(const std::vector<T>& values) const {
    Store(values, outputs[0], args.output<void>());
  }
};

Kernel PrepareReference(const Problem& problem, void (*run)(const Call&));

template <void (*Run)(const Call&)>
Algorithm Reference() {
  return {.name = "naive",
          .attributes = kReproducible | kNaive,
          .prepare = [](const Problem& problem) { return PrepareReference(problem, Run); }};
}

// Integer arithmetic that wraps around, where C++'s would be undefined.
template <typename T>
T Add(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  return a + b;
}
template <typename T>
T Mul(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  return a * b;
}

// NaN wins.
template <typename T>
T Max(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}
template <typename T>
T Min(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

double Activate(const Activation& activation, double x);

template <typename T>
  requires std::is_integral_v<T>
T Activate(const Activation& activation, T x) {
  return activation ? Max<T>(x, 0) : x;
}

}  // namespace relite::naive
