// The element-wise operators on float32 and float16.
#include "dnn/cuda/cost.h"
#include "dnn/cuda/elemwise/float_kernel.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"
#include "dnn/ops/elemwise.h"

namespace relite::cuda {
namespace {

static_assert(Chain::kMostInputs == ElemwiseChain::kMostInputs);
static_assert(Chain::kMostLinks == ElemwiseChain::kMostLinks);

template <typename Function>
Kernel PrepareMap(const Problem& problem, const Function& function) {
  LoopNest nest = BroadcastNest(problem.outputs[0], problem.inputs);
  MapQuads<Function> prepared = {function, problem.inputs.size(), nest[0].count};
  for (int i = 0; i <= prepared.input_count; ++i) {
    const DType dtype = i == 0 ? problem.outputs[0].dtype : problem.inputs[i - 1].dtype;
    prepared.operands[i] = {.storage = static_cast<FloatOperand::Storage>(SizeOf(dtype)),
                            .lanes = {nest[0].strides[i], HasAlignedRuns(nest, i, 4)}};
  }
  nest[0] = InSteps(nest[0], 4);
  prepared.loops = ToLoops<Function::kMostInputs + 1>(nest);
  return [prepared, grid = GridForItems(problem.handle, prepared.loops.items)](const Args& args) {
    MapQuads<Function> body = prepared;
    body.operands[0].Bind(args.output<void>());
    for (int i = 0; i < body.input_count; ++i) body.operands[i + 1].Bind(args.data[i]);
    Launch(args, grid, body);
  };
}

std::vector<ElemwiseChain::Link> LinksOf(const Op& op) {
  if (const auto* chain = op.As<ElemwiseChain>()) return chain->links;
  return {{op.Get<Elemwise>(), {0, 1, 2, 3}}};
}

Kernel PrepareChain(const Problem& problem) {
  Chain chain = {};
  for (const auto& [op, sources] : LinksOf(problem.op)) {
    Chain::Link& link = chain.links[chain.link_count++];
    link = {ModeOf(op.mode), Activate::Of(op.activation)};
    for (int i = 0; i < 4; ++i)
      link.sources[i] = i < op.InputCount() ? sources[i] : ElemwiseChain::kPrevious;
  }
  return PrepareMap(problem, chain);
}

const Register<Elemwise, ElemwiseChain> kChain({
    .name = "quads",
    // The last input has the type of the arithmetic, since a selection's first is bool.
    .decline = [](const Problem& problem) { return DeclineUnlessFloat(problem.inputs.back()); },
    .in_place_inputs = (1 << Chain::kMostInputs) - 1,
    .cost = StreamingCost,
    .prepare = PrepareChain,
});

const Register<BatchNorm> kBatchNorm({
    .name = "quads",
    .decline = [](const Problem& problem) -> const char* {
      for (const Operand& input : problem.inputs) {
        if (const char* reason = DeclineUnlessFloat(input)) return reason;
      }
      return nullptr;
    },
    .in_place_inputs = 1,
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          return PrepareMap(problem, Normalize{problem.op.Get<BatchNorm>().epsilon});
        },
});

const Register<Cast> kCast({
    .name = "quads",
    .decline = [](const Problem& problem) -> const char* {
      const Operand& x = problem.inputs[0];
      const bool fits = (x.dtype == DType::kU8 || DeclineUnlessFloat(x) == nullptr) &&
                        DeclineUnlessFloat(problem.outputs[0]) == nullptr;
      return fits ? nullptr : "converts only float32, float16 and uint8, to float32 or float16";
    },
    .cost = StreamingCost,
    .prepare = [](const Problem& problem) { return PrepareMap(problem, Convert{}); },
});

}  // namespace
}  // namespace relite::cuda
