// The end of Conv and MatMul.
#pragma once

#include "dnn/naive/reference.h"
#include "dnn/ops/checks.h"

namespace relite::naive {

// Writes activation(product + bias + residual). The bias runs along `channel_axis`.
template <typename T>
void WriteWithEpilogue(const Call& call, std::vector<T> product, int channel_axis,
                       const Activation& activation) {
  const Dims& shape = call.outputs[0].shape;
  if (call.inputs.has(kBiasInput)) {
    const std::vector<T> bias = call.Read<T>(kBiasInput);
    const size_t inner = RowMajorStrides(shape)[channel_axis];
    for (size_t i = 0; i < product.size(); ++i)
      product[i] = Add(product[i], bias[i / inner % bias.size()]);
  }
  if (call.inputs.has(kResidualInput)) {
    const std::vector<T> residual = call.Read<T>(kResidualInput, shape);
    for (size_t i = 0; i < product.size(); ++i) product[i] = Add(product[i], residual[i]);
  }
  for (T& value : product) value = Activate(activation, value);
  call.Write(product);
}

}  // namespace relite::naive
