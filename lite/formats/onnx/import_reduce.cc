// Reductions.
#include "dnn/ops/reduce.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

using Mode = Reduce::Mode;
using Function = Elemwise::Mode;

// The axes became an input in opset 13 for ReduceSum, and in 18 for the others.
Reduce ReduceOf(Source& node, Mode mode, int64_t input_since = 18) {
  Reduce reduce = {mode, node.Axes(input_since), node.Flag("keepdims", true)};
  const bool empty_means_none = node.opset() >= input_since && node.Flag("noop_with_empty_axes");
  if (empty_means_none && reduce.axes.empty()) reduce.first_axis = node.Rank(node.Input(0));
  return reduce;
}

template <Mode kMode, int64_t kInputSince = 18>
Outputs ImportReduce(Source& node) {
  return {node.Add(ReduceOf(node, kMode, kInputSince), {node.Input(0)})};
}

// A function of the reduced value.
template <Mode kMode, Function kFunction>
Outputs ImportReduceThen(Source& node) {
  node.NeedFloat(node.Input(0));
  return {node.Apply(kFunction, ImportReduce<kMode>(node))};
}

Outputs ImportReduceL1(Source& node) {
  return {node.Add(ReduceOf(node, Mode::kSum), {node.Apply(Function::kAbs, {node.Input(0)})})};
}

Outputs ImportLogSumExp(Source& node) {
  const ValueId x = node.Input(0);
  node.NeedFloat(x);
  const Reduce sum = ReduceOf(node, Mode::kSum);
  Reduce max = sum;
  max.mode = Mode::kMax;
  max.keep_dims = true;
  // Shifting by the maximum keeps exp from overflowing, but an infinite shift would give NaN.
  const ValueId peak = node.Add(max, {x});
  const ValueId shift =
      node.Apply(Function::kSelect, {node.IsInfinite(peak), node.ScalarLike(x, 0), peak});
  const ValueId total =
      node.Add(sum, {node.Apply(Function::kExp, {node.Apply(Function::kSub, {x, shift})})});
  // The shift has one element along the reduced axes, so its sum only drops them where asked.
  return {
      node.Apply(Function::kAdd, {node.Apply(Function::kLog, {total}), node.Add(sum, {shift})})};
}

template <Mode kMode>
Outputs ImportGlobalPool(Source& node) {
  return {node.Add(Reduce{.mode = kMode, .first_axis = 2}, {node.Input(0)})};
}

template <bool kSmallest>
Outputs ImportArgReduce(Source& node) {
  const ArgReduce reduce = {kSmallest, node.Int("axis").value_or(0), node.Flag("keepdims", true),
                            node.Flag("select_last_index")};
  return {node.Add(reduce, {node.Input(0)})};
}

const Importers kFamily = {
    {"ArgMax", ImportArgReduce<false>},
    {"ArgMin", ImportArgReduce<true>},
    {"GlobalAveragePool", ImportGlobalPool<Mode::kMean>},
    {"GlobalMaxPool", ImportGlobalPool<Mode::kMax>},
    {"ReduceL1", ImportReduceL1},
    {"ReduceL2", ImportReduceThen<Mode::kSumOfSquares, Function::kSqrt>},
    {"ReduceLogSum", ImportReduceThen<Mode::kSum, Function::kLog>},
    {"ReduceLogSumExp", ImportLogSumExp},
    {"ReduceMax", ImportReduce<Mode::kMax>},
    {"ReduceMean", ImportReduce<Mode::kMean>},
    {"ReduceMin", ImportReduce<Mode::kMin>},
    {"ReduceProd", ImportReduce<Mode::kProduct>},
    {"ReduceSum", ImportReduce<Mode::kSum, 13>},
    {"ReduceSumSquare", ImportReduce<Mode::kSumOfSquares>},
};

}  // namespace
}  // namespace relite::onnx
