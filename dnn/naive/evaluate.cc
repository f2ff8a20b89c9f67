#include "dnn/naive/evaluate.h"

#include "dnn/core/float_mode.h"
#include "dnn/core/selector.h"
#include "dnn/naive/copy.h"

namespace relite::naive {
namespace {

Tensor EvaluateView(const Op& op, Operands inputs, int output, const TensorType& type) {
  const Tensor& x = inputs[0].value;
  if (type.count() == 0) return Tensor(type);
  // A row-major input always has a view.
  const View view = *op.ViewOf(inputs, output, type.shape);
  if (type.count() == x.count() && HasLayout(type.shape, view.strides, Layout::kRowMajor)) {
    return x.Reshaped(type.shape);
  }
  Tensor y(type);
  CopyStrided(type, x.data() + view.offset * SizeOf(type.dtype), view.strides, y.data(),
              RowMajorStrides(type.shape));
  return y;
}

}  // namespace

std::vector<Tensor> Evaluate(const Op& op, Operands inputs) {
  return Evaluate(op, inputs, op.Infer(inputs));
}

std::vector<Tensor> Evaluate(const Op& op, Operands inputs, const std::vector<TensorType>& types) {
  std::vector<Tensor> results;
  for (const TensorType& type : types) {
    const int output = static_cast<int>(results.size());
    results.push_back(op.is_view() ? EvaluateView(op, inputs, output, type) : Tensor(type));
  }
  if (op.is_view() || std::ranges::none_of(results, &Tensor::count)) return results;

  std::vector<void*> data;
  data.reserve(inputs.size() + results.size());
  std::vector<Operand> outputs;
  for (const Operand& input : inputs) data.push_back(input.value.data());
  for (const Tensor& result : results) {
    data.push_back(result.data());
    outputs.push_back(Operand::Of(result.type()));
  }
  static const Handle& handle = *new Handle;
  const Problem problem = {op, inputs, outputs, handle};
  const FloatMode mode(FloatMode::kStandard);
  Select(problem, {.required = kNaive})
      .prepare(problem)({data.data(), inputs.size(), nullptr, handle});
  return results;
}

Tensor Compute(const Op& op, const std::vector<Tensor>& inputs) {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs)
    operands.push_back(input ? Operand::Of(input) : Operand::Absent());
  return Evaluate(op, operands).front();
}

}  // namespace relite::naive
