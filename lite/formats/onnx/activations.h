// Activation functions that take several operators.
#pragma once

#include "lite/formats/node_builder.h"

namespace relite::onnx {

// x, or alpha * (exp(x / width) - 1) below 0.
ValueId Elu(NodeBuilder& node, ValueId x, float alpha, float width = 1);
ValueId ThresholdedRelu(NodeBuilder& node, ValueId x, float alpha);
ValueId Softsign(NodeBuilder& node, ValueId x);

}  // namespace relite::onnx
