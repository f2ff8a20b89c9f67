// Matrix and vector products.
#include "dnn/ops/matmul.h"
#include "dnn/ops/reduce.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

// Int8 factors give an Int32 product.
ValueId Factor(Source& op, size_t index) {
  const ValueId x = op.Input(index);
  if (op.dtype(x) == DType::kI8) return op.CastTo(DType::kI32, x);
  op.NeedFloat(x);
  return x;
}

Outputs ImportMatrixMul(Source& op) {
  const auto& params = op.Params<fb::MatrixMul>();
  if (params.packing() != 0) Unsupported("packed factors");
  return {
      op.Add(MatMul{params.transpose_a(), params.transpose_b()}, {Factor(op, 0), Factor(op, 1)})};
}

Outputs ImportDot(Source& op) {
  return {op.Add(Reduce{}, {op.Apply(Elemwise::Mode::kMul, op.Inputs())})};
}

const Importers kFamily = {
    {"BatchedMatrixMul", ImportMatrixMul},
    {"Dot", ImportDot},
    {"MatrixMul", ImportMatrixMul},
};

}  // namespace
}  // namespace relite::mge
