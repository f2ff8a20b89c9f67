// Reading and writing at places that a tensor names.
#include "dnn/ops/scatter.h"
#include "lite/formats/onnx/choice.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

Outputs ImportGatherElements(Source& node) {
  return {node.Add(GatherElements{node.Int("axis").value_or(0)}, node.Inputs())};
}

Outputs ImportGatherND(Source& node) {
  return {node.Add(GatherND{node.Int("batch_dims").value_or(0)}, node.Inputs())};
}

// Of each element and its updates. `read` gathers from the places that `add` adds to.
ValueId ScatterMean(Source& node, const Op& add, const Op& read) {
  using Mode = Elemwise::Mode;
  const DType dtype = node.dtype(node.Input(0));
  Require(node.dtype(node.Input(2)) == dtype, "expected updates of ", dtype);
  const auto widened = [&](ValueId x) {
    if (!IsInteger(dtype)) return Widened(node, x);
    return dtype == DType::kU64 ? x : node.CastTo(DType::kI64, x);
  };
  const ValueId x = widened(node.Input(0));
  const ValueId indices = node.Input(1);
  const ValueId updates = widened(node.Input(2));
  const auto ones_like = [&](ValueId v) { return FilledLike(node, v, 1, ExtentsOf(node, v)); };
  const ValueId counts = node.Add(add, {ones_like(x), indices, ones_like(updates)});
  if (IsFloat(dtype))
    return node.CastTo(dtype,
                       node.Apply(Mode::kDiv, {node.Add(add, {x, indices, updates}), counts}));

  // A sum of integers can overflow, so their quotients and remainders are summed apart.
  const ValueId update_counts = node.Add(read, {counts, indices});
  const auto sum_of = [&](Mode part) {
    return node.Add(
        add, {node.Apply(part, {x, counts}), indices, node.Apply(part, {updates, update_counts})});
  };
  const ValueId carry = node.Apply(Mode::kFloorDiv, {sum_of(Mode::kMod), counts});
  return node.CastTo(dtype, node.Apply(Mode::kAdd, {sum_of(Mode::kFloorDiv), carry}));
}

template <typename Params>
Outputs Scatter(Source& node, Params scatter, const Op& read) {
  if (node.opset() >= 29 && node.String("reduction") == "mean") {
    scatter.reduction = ScatterMode::kAdd;
    return {ScatterMean(node, scatter, read)};
  }
  scatter.reduction = Choice<ScatterMode>(node, "reduction", EnumNames(ScatterMode{}));
  return {node.Add(scatter, node.Inputs())};
}

Outputs ImportScatterElements(Source& node) {
  const int64_t axis = node.Int("axis").value_or(0);
  return Scatter(node, ScatterElements{axis}, GatherElements{axis});
}

Outputs ImportScatterND(Source& node) { return Scatter(node, ScatterND{}, GatherND{}); }

Outputs ImportTensorScatter(Source& node) {
  const TensorScatter scatter = {node.Int("axis").value_or(-2),
                                 ChoosesOther(node, "mode", "linear", "circular")};
  return {node.Add(scatter, {node.Input(0), node.Input(1), node.OptionalInput(2)})};
}

Outputs ImportReverseSequence(Source& node) {
  const bool batch_first = node.Flag("time_axis");
  Require(node.Flag("batch_axis", true) != batch_first, "batch_axis and time_axis must differ");
  return {node.Add(ReverseSequence{batch_first}, node.Inputs())};
}

const Importers kFamily = {
    {"GatherElements", ImportGatherElements},   {"GatherND", ImportGatherND},
    {"ReverseSequence", ImportReverseSequence}, {"Scatter", ImportScatterElements},
    {"ScatterElements", ImportScatterElements}, {"ScatterND", ImportScatterND},
    {"TensorScatter", ImportTensorScatter},
};

}  // namespace
}  // namespace relite::onnx
