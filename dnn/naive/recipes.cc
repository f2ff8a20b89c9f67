// The reference of an operator with a recipe is that of its steps, in the widest type.
#include "dnn/naive/evaluate.h"
#include "dnn/naive/reference.h"
#include "dnn/ops/batch_norm_training.h"
#include "dnn/ops/conv_variants.h"
#include "dnn/ops/linear_algebra.h"
#include "dnn/ops/recurrent_layers.h"

namespace relite::naive {
namespace {

std::vector<Operand> WidenedInputs(const Call& call) {
  std::vector<Operand> inputs(call.inputs.size(), Operand::Absent());
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (!call.inputs.has(i)) continue;
    const Operand& input = call.inputs[i];
    inputs[i] =
        Operand::Of(Tensor({IsFloat(input.dtype) ? DType::kF64 : input.dtype, input.shape}));
    VisitWide(input.dtype,
              [&]<typename T>(T) { Store(call.Read<T>(i), inputs[i], inputs[i].value.data()); });
  }
  return inputs;
}

void Follow(Recipe recipe, Operands inputs, const Call& call) {
  std::ranges::copy(inputs, recipe.values.begin());
  for (const Recipe::Step& step : recipe.steps) {
    const std::vector<Tensor> results = Evaluate(step.op, recipe.OperandsOf(step.inputs));
    for (size_t i = 0; i < results.size(); ++i) recipe.values[step.outputs[i]].value = results[i];
  }
  for (int i = 0; i < call.outputs.size(); ++i) {
    const Operand& result = recipe.values[recipe.results[i]];
    VisitWide(result.dtype, [&]<typename T>(T) {
      Store(Load<T>(result, result.value.data(), result.shape), call.outputs[i],
            call.args.output<void>(i));
    });
  }
}

template <typename Params>
void Run(const Call& call) {
  const std::vector<Operand> inputs = WidenedInputs(call);
  Follow(call.op.Get<Params>().Expand(inputs), inputs, call);
}

const Register<BatchConv> kBatchConv(Reference<Run<BatchConv>>());
const Register<BatchNormTraining> kBatchNormTraining(Reference<Run<BatchNormTraining>>());
const Register<ConvPool> kConvPool(Reference<Run<ConvPool>>());
const Register<Cross> kCross(Reference<Run<Cross>>());
const Register<RecurrentCell> kRecurrentCell(Reference<Run<RecurrentCell>>());
const Register<RecurrentLayers> kRecurrentLayers(Reference<Run<RecurrentLayers>>());
const Register<SeparableConv> kSeparableConv(Reference<Run<SeparableConv>>());

}  // namespace
}  // namespace relite::naive
