// How the element-wise algorithm walks its operands.
#pragma once

#include "dnn/core/operand.h"
#include "dnn/cpu/loop_nest.h"

namespace relite::cpu {

// Every kind of broadcast reduces to one of these, whatever the layout.
enum class ElemwisePath {
  // Along the innermost loop each input is contiguous or constant: equal shapes, scalars, rows,
  // per-channel values in NCHW and NHWC, and N1HW masks.
  kRows,
  // The innermost loop is shorter than a vector, and some inputs repeat with it: per-channel
  // values of blocked layouts or of RGB pixels. They are tiled until they fill vectors.
  kTiledPattern,
  // An operand has gaps along the innermost loop, as when two layouts meet, or is the bool
  // condition of a selection.
  kGathered,
};

// Operand 0 of the nest is the output, and the inputs follow.
LoopNest ElemwiseNest(Operands inputs, const Operand& output);
ElemwisePath PathOf(const LoopNest& nest, int input_count);

}  // namespace relite::cpu
