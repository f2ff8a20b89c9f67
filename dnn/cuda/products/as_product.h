// Sees a Conv or a MatMul as a Product.
#pragma once

#include "dnn/core/algorithm.h"
#include "dnn/cuda/products/product.h"
#include "dnn/ops/checks.h"

namespace relite::cuda {

struct ProductSize {
  static ProductSize Of(const Problem& problem);

  int64_t results() const { return batches * rows * columns; }
  double flops() const { return 2.0 * static_cast<double>(results()) * static_cast<double>(depth); }

  int64_t batches, rows, columns, depth;
};

// Null if the problem has a Product, whose indices have 32 bits and whose offsets have 64.
const char* DeclineProduct(const Problem& problem);

// The layouts of the inputs, and of a Conv's output. A MatMul takes any strides.
Layout ProductInputLayout(const Problem& problem, int input);
inline constexpr Layout kConvOutputLayout = Layout::kChannelsLast;

// Without addresses. With `depthwise`, a Conv's groups become the columns of one batch.
template <typename T>
Product<T> ProductOf(const Problem& problem, bool depthwise = false);

template <typename T>
void Bind(Product<T>& product, const Args& args) {
  product.left = args.input<T>(0);
  product.patches.lanes = product.patches.lanes.At(product.left, sizeof(T));
  product.right.Bind(args.input<T>(1));
  product.bias.Bind(args.input<T>(kBiasInput));
  product.residual.Bind(args.input<T>(kResidualInput));
  product.output.Bind(args.output<T>());
}

// A global of this type adds an algorithm to Conv and MatMul, with the layouts above.
struct RegisterProduct {
  explicit RegisterProduct(Algorithm algorithm);
};

}  // namespace relite::cuda
