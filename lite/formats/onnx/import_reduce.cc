// Reductions.
#include "dnn/ops/reduce.h"
#include "lite/formats/onnx/parts.h"
#include "lite/formats/onnx/scope.h"
#include "lite/formats/onnx/subgraph.h"
#include "lite/graph/control.h"

namespace relite::onnx {
namespace {

using Mode = Reduce::Mode;
using Function = Elemwise::Mode;

// Reduces values over the node's axes.
class Reducer {
 public:
  // The axes became an input in opset 13 for ReduceSum, and in 18 for the others.
  explicit Reducer(Source& node, int64_t input_since = 18)
      : node_(node),
        axes_(AxesOperand::Read(node, input_since)),
        keep_dims_(node.Flag("keepdims", true)),
        empty_means_none_(node.opset() >= input_since && node.Flag("noop_with_empty_axes")) {}

  ValueId operator()(Mode mode, ValueId x, bool always_keep_dims = false) const {
    const Reduce reduce = {.mode = mode,
                           .keep_dims = keep_dims_ || always_keep_dims,
                           .empty_means_none = empty_means_none_};
    return axes_.Apply(node_, reduce, x);
  }

 private:
  Source& node_;
  AxesOperand axes_;
  bool keep_dims_;
  bool empty_means_none_;
};

template <Mode kMode, int64_t kInputSince = 18>
Outputs ImportReduce(Source& node) {
  return {Reducer(node, kInputSince)(kMode, node.Input(0))};
}

// A function of the reduced value, which may fit the input's type where that value does not.
template <Mode kMode, Function kFunction>
Outputs ImportReduceThen(Source& node) {
  const ValueId x = node.Input(0);
  const ValueId reduced = Reducer(node)(kMode, Widened(node, x));
  return {node.CastTo(node.dtype(x), node.Apply(kFunction, {reduced}))};
}

Outputs ImportReduceL1(Source& node) {
  return {Reducer(node)(Mode::kSum, node.Apply(Function::kAbs, {node.Input(0)}))};
}

Outputs ImportLogSumExp(Source& node) {
  const ValueId x = Widened(node, node.Input(0));
  const Reducer reduce(node);
  // Shifting by the maximum keeps exp from overflowing, but an infinite shift would give NaN.
  const ValueId peak = reduce(Mode::kMax, x, /*always_keep_dims=*/true);
  const ValueId shift =
      node.Apply(Function::kSelect, {node.IsInfinite(peak), node.ScalarLike(x, 0), peak});
  const ValueId total =
      reduce(Mode::kSum, node.Apply(Function::kExp, {node.Apply(Function::kSub, {x, shift})}));
  // The shift has one element along the reduced axes, so its sum only drops them where asked.
  const ValueId y =
      node.Apply(Function::kAdd, {node.Apply(Function::kLog, {total}), reduce(Mode::kSum, shift)});
  return {node.CastTo(node.dtype(node.Input(0)), y)};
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

template <bool kProduct>
Outputs ImportCumulate(Source& node) {
  const Cumulate cumulate = {kProduct, node.Flag("exclusive"), node.Flag("reverse")};
  return {node.Add(cumulate, node.Inputs())};
}

ValueId LogAddExp(NodeBuilder& node, ValueId x, ValueId y) {
  const ValueId peak = node.Apply(Function::kMax, {x, y});
  const ValueId gap = node.Apply(Function::kSub, {node.Apply(Function::kMin, {x, y}), peak});
  const ValueId rest = node.Apply(Function::kLog1p, {node.Apply(Function::kExp, {gap})});
  return node.Apply(Function::kSelect,
                    {node.IsInfinite(peak), peak, node.Apply(Function::kAdd, {peak, rest})});
}

// No one shift suits all prefixes. Instead, each trip of a loop doubles how many elements a result
// covers, by joining it with the result that far before it.
Outputs ImportLogCumSumExp(Source& node) {
  node.NeedFloat(node.Input(0));
  const ValueId x = Widened(node, node.Input(0));
  const int axis = NormalizeAxis(node.Int("axis").value_or(0), node.Rank(x));

  Subgraph subgraph(node.scope().graph(), Knowledge::kRank);
  NodeBuilder body(subgraph.graph(), node.name());
  subgraph.AddInput({DType::kI64});
  subgraph.AddInput({DType::kBool});
  const ValueId sums = subgraph.AddInput(Loosened(node.type(x), Knowledge::kRank));
  const ValueId covered = subgraph.AddInput({DType::kI64, {1}});
  const ValueId begin = body.IntVector({0});
  const ValueId end = ExtentOf(body, sums, axis);
  const ValueId joined =
      LogAddExp(body, SliceAxis(body, sums, axis, covered, end),
                SliceAxis(body, sums, axis, begin, body.Apply(Function::kNegate, {covered})));
  const ValueId doubled = Scaled(body, covered, 2);
  subgraph.AddOutput(body.ReshapeTo({}, body.Apply(Function::kLess, {doubled, end})));
  subgraph.AddOutput(body.Add(Concat{axis}, {SliceAxis(body, sums, axis, begin, covered), joined}));
  subgraph.AddOutput(doubled);

  const ValueId one = node.IntVector({1});
  const ValueId starts = node.Apply(Function::kLess, {one, ExtentOf(node, x, axis)});
  const ValueId y = node.AddNode(Loop{subgraph.Finish({}), 2}, {kNoValue, starts, x, one})[0];
  // The loop forgets the extents.
  return {node.CastTo(node.dtype(node.Input(0)), node.Add(Reshape{}, {y, ExtentsOf(node, x)}))};
}

const Importers kFamily = {
    {"ArgMax", ImportArgReduce<false>},
    {"ArgMin", ImportArgReduce<true>},
    {"CumProd", ImportCumulate<true>},
    {"CumSum", ImportCumulate<false>},
    {"GlobalAveragePool", ImportGlobalPool<Mode::kMean>},
    {"GlobalMaxPool", ImportGlobalPool<Mode::kMax>},
    {"LogCumSumExp", ImportLogCumSumExp},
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
