// The attributes that convolutions and pools share with their quantized forms.
#pragma once

#include "dnn/ops/pool.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {

Window WindowOf(Source& node);
// A convolution's `kernel_shape` only repeats what its filter says.
void CheckKernelShape(Source& node, ValueId filter);
Pool PoolOf(Source& node, PoolMode mode);
PoolMode MeanModeOf(Source& node);

}  // namespace relite::onnx
