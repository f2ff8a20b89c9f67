// Convolutions in a row, for an algorithm that keeps the images between them in cache. The planner
// runs the links one by one where there is none.
#pragma once

#include "dnn/ops/conv.h"

namespace relite {

// Inputs: x, then each link's filter and optional bias, and last the final link's optional
// residual.
struct ConvChain {
  static constexpr std::string_view kName = "ConvChain";
  static constexpr Arity kInputs = {2, Arity::kAny};

  // The bias follows it, and the residual stands where one more filter would.
  static constexpr int FilterInput(int link) { return 1 + 2 * link; }

  std::vector<Conv> links;

  // A link's four inputs as a Conv, given the chain's and what the link reads. `absent` stands
  // for one that is left out.
  template <typename T>
  std::vector<T> InputsOf(size_t link, std::span<const T> inputs, const T& x,
                          const T& absent) const {
    const auto at = [&](size_t i) { return i < inputs.size() ? inputs[i] : absent; };
    const int filter = FilterInput(static_cast<int>(link));
    return {x, at(filter), at(filter + 1), link + 1 == links.size() ? at(filter + 2) : absent};
  }
  std::vector<Operand> InputsOf(size_t link, Operands inputs, const Operand& x) const {
    return InputsOf<Operand>(link, inputs, x, Operand::Absent());
  }

  TensorType Infer(Operands inputs) const {
    Operand x = inputs[0];
    for (size_t i = 0; i < links.size(); ++i) x = {links[i].Infer(InputsOf(i, inputs, x))};
    return x;
  }

  double Flops(Operands inputs, Operands) const {
    double sum = 0;
    Operand x = inputs[0];
    for (size_t i = 0; i < links.size(); ++i) {
      const std::vector<Operand> own = InputsOf(i, inputs, x);
      x = {links[i].Infer(own)};
      sum += links[i].Flops(own, {&x, 1});
    }
    return sum;
  }
};

}  // namespace relite
