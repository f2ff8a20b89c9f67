// Steps that the expansions of several operators share. None needs a rank or an extent at load.
#pragma once

#include "lite/formats/onnx/source.h"

namespace relite::onnx {

// The axes of Reduce, Squeeze or Unsqueeze. They go into the parameters where they are known,
// since that is where rewrites look for them.
struct AxesOperand {
  Dims known;
  ValueId at_run_time = kNoValue;

  // From a vector, or kNoValue.
  static AxesOperand Of(const NodeBuilder& node, ValueId axes);
  // The attribute `axes`, or input 1 from opset `input_since` on.
  static AxesOperand Read(Source& node, int64_t input_since);

  template <typename Params>
  ValueId Apply(NodeBuilder& node, Params params, ValueId x) const {
    params.axes = known;
    return at_run_time == kNoValue ? node.Add(params, {x}) : node.Add(params, {x, at_run_time});
  }
};

// The extents from axis `begin` up to but excluding `end`, bounded as by Shape.
ValueId ExtentsOf(NodeBuilder& node, ValueId x, int64_t begin = 0, int64_t end = kMaxRank);
// These two give a vector of one int64.
ValueId ExtentOf(NodeBuilder& node, ValueId x, int64_t axis);
ValueId RankOf(NodeBuilder& node, ValueId x);

// The vector 0, 1, ... up to but excluding `count`, in its type.
ValueId CountUpTo(NodeBuilder& node, ValueId count);
// `vector`, shaped to broadcast with x along `axis`.
ValueId AlongAxis(NodeBuilder& node, ValueId vector, ValueId x, int64_t axis);
// Whether each place along `axis` is the one that `indices` names. Their extent there is 1.
ValueId MarkIndices(NodeBuilder& node, ValueId indices, int64_t axis, ValueId extent);

// x in a type that holds sums and squares of it: float32 for the 16-bit floats, and float64 for
// integers.
ValueId Widened(NodeBuilder& node, ValueId x);
// x * factor, in x's type.
ValueId Scaled(NodeBuilder& node, ValueId x, double factor);
// Whether a coefficient keeps its value in x's type, up to the rounding of floats.
bool SuitsTypeOf(const NodeBuilder& node, ValueId x, float coefficient);

}  // namespace relite::onnx
