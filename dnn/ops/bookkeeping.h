// Operators that look after a computation: checks, stored state and packs of parameters.
#pragma once

#include <map>
#include <memory>

#include "dnn/core/op.h"

namespace relite {

// Inputs: x, and one bool. The output is x, and it is an error if the bool is false.
struct Assert {
  static constexpr std::string_view kName = "Assert";
  static constexpr Arity kInputs = {2, 2};
  static constexpr bool kIsOpaque = true;

  std::string_view failure;  // The error's message, a literal.

  TensorType Infer(Operands inputs) const;
};

// Names, by its address, a tensor that outlasts a run.
struct StateKey {};

// One caller's tensors of that kind, from the time that each is first written.
using States = std::map<const StateKey*, Tensor>;

// While it lives, this thread's ReadState and WriteState use `states`. Outside one, as when
// algorithms are timed ahead of a run, they only pass their input on.
class StateScope {
 public:
  explicit StateScope(States& states);
  StateScope(const StateScope&) = delete;
  ~StateScope();

  static States* Current();

 private:
  States* outer_;
};

// The state, or the input while there is none.
struct ReadState {
  static constexpr std::string_view kName = "ReadState";
  static constexpr Arity kInputs = {1, 1};
  static constexpr bool kIsOpaque = true;

  std::shared_ptr<const StateKey> key;

  TensorType Infer(Operands inputs) const { return inputs[0]; }
};

// Stores its input, which is also its output.
struct WriteState : ReadState {
  static constexpr std::string_view kName = "WriteState";
};

// alpha * x + beta * delta + bias. Inputs: x, and a delta of its type that broadcasts to it.
struct AddUpdate {
  static constexpr std::string_view kName = "AddUpdate";
  static constexpr Arity kInputs = {2, 2};

  float alpha = 1;  // For integers, these are rounded toward zero.
  float beta = 1;
  float bias = 0;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("alpha", alpha);
    visit("beta", beta);
    visit("bias", bias);
  }
};

// Two uint32 from the input's bytes in row-major order: the sum of each whole 32-bit word times its
// number from 1, and the last four bytes.
struct Checksum {
  static constexpr std::string_view kName = "Checksum";
  static constexpr Arity kInputs = {1, 1};

  TensorType Infer(Operands) const { return {DType::kU32, {2}}; }
  TensorType InferUnranked(Operands inputs) const { return Infer(inputs); }
};

// Outputs: each input times `scale`, then an int32 vector whose one element is 1 if any of their
// elements is infinite or NaN. Those elements stay as they are.
struct CheckNonFinite {
  static constexpr std::string_view kName = "CheckNonFinite";
  static constexpr Arity kInputs = {1, Arity::kAny};

  float scale = 1;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const { return Infer(inputs); }
  void Reflect(auto& visit) { visit("scale", scale); }
};

// The largest |x - y| / max(min(|x|, |y|), 1) of two tensors of one type and shape, as a float32 of
// rank 0. It is infinite if an element is not finite.
struct MaxDifference {
  static constexpr std::string_view kName = "MaxDifference";
  static constexpr Arity kInputs = {2, 2};

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return {DType::kF32}; }
};

// Puts the elements of several tensors into one vector, with zeros between them.
// Inputs: a vector of where each part begins and ends, in ascending order, then the parts.
struct PackTensors {
  static constexpr std::string_view kName = "PackTensors";
  static constexpr Arity kInputs = {2, Arity::kAny};
  static constexpr uint32_t kValueInputs = 0b1;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const { return {inputs[1].dtype, {kUnknown}}; }
};

// Its input, after a delay.
struct Sleep {
  static constexpr std::string_view kName = "Sleep";
  static constexpr Arity kInputs = {1, 1};
  static constexpr bool kIsOpaque = true;

  float seconds = 0;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("seconds", seconds); }
};

}  // namespace relite
