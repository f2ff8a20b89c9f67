#include "dnn/ops/quantized.h"
#include "lite/graph/epilogue.h"
#include "lite/passes/match.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

// `value` in the form of a product's input that is single or has an entry per output channel.
std::optional<Patch::Input> PerChannel(const Graph& graph, ValueId value, const Node& product) {
  const TensorType& type = graph.type(value);
  const TensorType& y = graph.type(product.outputs[0]);
  if (!type.is_known() || type.rank() > y.rank()) return std::nullopt;
  const bool is_conv = product.op.As<QuantizedConv>() != nullptr;
  if (type.count() != 1) {
    const int axis = is_conv ? 1 : y.rank() - 1;
    const int own_axis = axis - (y.rank() - type.rank());
    if (own_axis < 0 || type.shape[own_axis] != type.count() || y.shape[axis] != type.count())
      return std::nullopt;
  }
  if (!is_conv || type.rank() <= 1) return value;
  if (const Tensor constant = graph.constant(value)) return constant.Reshaped({type.count()});
  return std::nullopt;
}

}  // namespace

std::optional<Patch> FuseIntegerEpilogue(const Wiring& wiring, const Node& node) {
  const bool scales = IsPlain(&node, Elemwise::Mode::kMul);
  if (!scales && !IsPlain(&node, Elemwise::Mode::kAdd)) return std::nullopt;
  const Graph& graph = wiring.graph();
  if (graph.type(node.outputs[0]).dtype != DType::kF32) return std::nullopt;
  for (const int side : {0, 1}) {
    const Node* product = wiring.ExclusiveProducer(node.input(side));
    if (scales) {
      if (product == nullptr || !product->op.As<Cast>()) continue;
      product = wiring.ExclusiveProducer(product->input(0));
    }
    if (product == nullptr ||
        (!product->op.As<QuantizedConv>() && !product->op.As<QuantizedMatMul>())) {
      continue;
    }
    const int role = scales ? IntegerProduct::kMultiplier : IntegerProduct::kAddend;
    if (product->input(role) != kNoValue || *ActivationOf(product->op)) continue;
    const std::optional<Patch::Input> input = PerChannel(graph, node.input(1 - side), *product);
    if (!input) continue;
    Patch patch = Patch::Of(*product);
    patch.SetInput(role, *input);
    return patch;
  }
  return std::nullopt;
}

}  // namespace relite
