#include "dnn/naive/evaluate.h"

#include "dnn/core/float_mode.h"
#include "dnn/core/selector.h"
#include "dnn/core/work.h"
#include "dnn/naive/copy.h"
#include "dnn/ops/view_sequence.h"

namespace relite::naive {
namespace {

Tensor EvaluateView(const Tensor& x, ViewSequence& views, const TensorType& type) {
  if (type.count() == 0) return Tensor(type);
  const View view = *views.Next(type.shape);  // A row-major input always has one.
  if (type.count() == x.count() && HasLayout(type.shape, view.strides, Layout::kRowMajor)) {
    return x.Reshaped(type.shape);
  }
  Spend(type.count());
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
  ViewSequence views(op, inputs);
  for (const TensorType& type : types) {
    if (!op.is_view()) Spend(type.count());
    results.push_back(op.is_view() ? EvaluateView(inputs[0].value, views, type) : Tensor(type));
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

std::optional<std::vector<Tensor>> EvaluateWithin(int64_t& allowance, const Op& op, Operands inputs,
                                                  const std::vector<TensorType>& types) {
  const WorkLimit limit(allowance);
  try {
    return Evaluate(op, inputs, types);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) throw;
    return std::nullopt;
  }
}

Tensor Compute(const Op& op, const std::vector<Tensor>& inputs) {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs)
    operands.push_back(input ? Operand::Of(input) : Operand::Absent());
  return Evaluate(op, operands).front();
}

}  // namespace relite::naive
