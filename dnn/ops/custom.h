// An operator that the caller supplies.
#pragma once

#include <memory>
#include <string>

#include "dnn/core/op.h"

namespace relite {

class CustomKernel {
 public:
  virtual ~CustomKernel() = default;
  // Sets every output's type. Ranks and extents of the inputs may be unknown.
  virtual void Infer(const Attributes& attributes, Operands inputs,
                     std::span<TensorType> outputs) const = 0;
  // `data` holds the inputs' addresses and then the outputs'. All are row-major, in host memory.
  virtual void Run(const Attributes& attributes, Operands inputs, Operands outputs,
                   void* const* data) const = 0;
};

struct Custom {
  static constexpr std::string_view kName = "Custom";
  static constexpr Arity kInputs = {0, Arity::kAny};
  static constexpr bool kIsOpaque = true;  // It may have effects or state.

  std::shared_ptr<const CustomKernel> kernel;
  Attributes attributes;
  size_t output_count = 1;

  std::vector<TensorType> Infer(Operands inputs) const {
    std::vector<TensorType> outputs(output_count);
    kernel->Infer(attributes, inputs, outputs);
    return outputs;
  }
  std::vector<TensorType> InferUnranked(Operands inputs) const { return Infer(inputs); }
};

}  // namespace relite
