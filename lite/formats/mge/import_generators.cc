// Operators that make their elements up. MegEngine's random streams depend on its device, so the
// seeds are not used, and every run draws other numbers.
#include "dnn/ops/generate.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/search.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/source.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

using Distribution = RandomDraw::Distribution;

Outputs ImportLinspace(Source& op) {
  return {op.Add(Linspace{op.Params<fb::Linspace>().endpoint()}, op.Inputs())};
}

Outputs ImportEye(Source& op) {
  const auto& params = op.Params<fb::Eye>();
  return {op.Add(Eye{params.k(), DTypeOf(params.type())}, op.Inputs())};
}

Outputs ImportUniform(Source& op) {
  // MegEngine's range is (0, 1], and models take logarithms of it.
  const RandomFill fill = {DTypeOf(op.Params<fb::UniformRng>().type()), false, 1, 0};
  return {op.Add(fill, op.Inputs())};
}

Outputs ImportGaussian(Source& op) {
  const auto& params = op.Params<fb::GaussianRng>();
  const RandomFill fill = {DTypeOf(params.type()), true, params.mean(), params.deviation()};
  return {op.Add(fill, op.Inputs())};
}

template <Distribution kDistribution>
Outputs ImportDraw(Source& op) {
  return {op.Add(RandomDraw{kDistribution}, op.Inputs())};
}

Outputs ImportMultinomial(Source& op) {
  const auto& params = op.Params<fb::MultinomialRng>();
  const auto samples = static_cast<int64_t>(params.samples());
  const ValueId weights = op.Input(0);
  // Without replacement, the classes come in the order of exponential waiting times.
  const ValueId classes =
      params.replacement()
          ? op.Add(Multinomial{samples}, {op.Apply(Elemwise::Mode::kLog, {weights})})
          : op.AddNode(TopK{.smallest = true},
                       {op.Add(RandomDraw{Distribution::kExponential}, {weights}),
                        op.IntVector({samples})})[1];
  return {op.CastTo(DType::kI32, classes)};
}

Outputs ImportPermutation(Source& op) {
  const DType dtype = DTypeOf(op.Params<fb::PermutationRng>().type());
  return {op.CastTo(dtype, op.Add(Permutation{}, op.Inputs()))};
}

Outputs ImportShuffle(Source& op) {
  const ValueId x = op.Input(0);
  const ValueId order = op.Add(Permutation{}, {op.Add(Shape{0, 1}, {x})});
  return {op.Add(Gather{}, {x, order}), op.CastTo(DType::kI32, order)};
}

// The form of MegEngine's mask depends on its device, and only gradients read it.
Outputs ImportDropout(Source& op) {
  return {op.Add(Dropout{op.Params<fb::Dropout>().probability()}, op.Inputs()), kNoValue};
}

const Importers kFamily = {
    {"BetaRNG", ImportDraw<Distribution::kBeta>},
    {"Dropout", ImportDropout},
    {"ExponentialRNG", ImportDraw<Distribution::kExponential>},
    {"Eye", ImportEye},
    {"GammaRNG", ImportDraw<Distribution::kGamma>},
    {"GaussianRNG", ImportGaussian},
    {"Linspace", ImportLinspace},
    {"MultinomialRNG", ImportMultinomial},
    {"PermutationRNG", ImportPermutation},
    {"PoissonRNG", ImportDraw<Distribution::kPoisson>},
    {"ShuffleRNG", ImportShuffle},
    {"UniformRNG", ImportUniform},
};

}  // namespace
}  // namespace relite::mge
