// Inverses, decompositions and cross products.
#include "dnn/ops/linear_algebra.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

Outputs ImportMatrixInverse(Source& op) { return {op.Add(MatrixInverse{}, op.Inputs())}; }

Outputs ImportSvd(Source& op) {
  const auto& params = op.Params<fb::Svd>();
  return op.AddNode(Svd{params.full_matrices(), params.compute_uv()}, op.Inputs());
}

// It stays one node, which checks the vectors' length once that is known.
Outputs ImportCross(Source& op) {
  const auto& params = op.Params<fb::Cross>();
  return {op.Add(Cross{params.axis_a(), params.axis_b(), params.axis_c()}, op.Inputs())};
}

const Importers kFamily = {
    {"Cross", ImportCross},
    {"MatrixInverse", ImportMatrixInverse},
    {"SVD", ImportSvd},
};

}  // namespace
}  // namespace relite::mge
