// Operators that draw random numbers.
#include <bit>
#include <cmath>

#include "dnn/ops/generate.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/expansions.h"
#include "lite/formats/onnx/tensors.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

Seed IntegerSeed(std::optional<int64_t> seed) {
  return seed ? Seed{static_cast<uint32_t>(*seed)} : Seed{};
}

// All but Dropout state their seed as a float.
Seed FloatSeed(Source& node) {
  const std::optional<float> seed = node.Float("seed");
  if (!seed) return {};
  const bool whole = *seed == std::trunc(*seed) && std::abs(*seed) < 0x1p32f;
  return IntegerSeed(whole ? static_cast<int64_t>(*seed) : std::bit_cast<uint32_t>(*seed));
}

DType ResultType(Source& node, DType fallback) {
  const std::optional<int64_t> dtype = node.Int("dtype");
  return dtype ? DTypeOf(*dtype) : fallback;
}

ValueId Draw(Source& node, bool normal, DType fallback, ValueId shape) {
  const RandomFill fill = {ResultType(node, fallback), normal,
                           node.Float(normal ? "mean" : "low").value_or(0),
                           node.Float(normal ? "scale" : "high").value_or(1), FloatSeed(node)};
  return node.Add(fill, {shape});
}

template <bool kNormal>
Outputs ImportRandom(Source& node) {
  const std::optional<std::vector<int64_t>> shape = node.Ints("shape");
  Require(shape.has_value(), "attribute shape is missing");
  return {Draw(node, kNormal, DType::kF32, node.IntVector(Dims(*shape)))};
}

template <bool kNormal>
Outputs ImportRandomLike(Source& node) {
  const ValueId x = node.Input(0);
  return {Draw(node, kNormal, node.dtype(x), ExtentsOf(node, x))};
}

// In float64, where no draw rounds up to 1.
ValueId UniformLike(Source& node, ValueId x, Seed seed) {
  return node.Add(RandomFill{.dtype = DType::kF64, .seed = seed}, {ExtentsOf(node, x)});
}

Outputs ImportBernoulli(Source& node) {
  const ValueId x = node.Input(0);
  const ValueId hits =
      node.Apply(Mode::kLess, {UniformLike(node, x, FloatSeed(node)), node.CastTo(DType::kF64, x)});
  return {node.CastTo(ResultType(node, node.dtype(x)), hits)};
}

Outputs ImportMultinomial(Source& node) {
  const DType dtype = ResultType(node, DType::kI32);
  if (dtype != DType::kI32 && dtype != DType::kI64) Unsupported("a result of type ", dtype);
  const Multinomial draw = {node.Int("sample_size").value_or(1), FloatSeed(node)};
  return {node.CastTo(dtype, node.Add(draw, node.Inputs()))};
}

Outputs ImportDropout(Source& node) {
  const ValueId x = node.Input(0);
  if (node.opset() < 12) {
    node.Ignore("ratio");
    return {x};  // These versions leave the mask undefined.
  }
  const Seed seed = IntegerSeed(node.Int("seed"));
  const ValueId given_ratio = node.OptionalInput(1);
  const ValueId training = node.OptionalInput(2);
  const Tensor known = node.constant(training);
  if (training == kNoValue || (known && known.ToInts() == std::vector<int64_t>{0})) {
    if (!node.has_output(1)) return {x};
    const ValueId keep = node.CastTo(DType::kBool, node.ScalarLike(x, 1));
    return {x, node.Add(Broadcast{}, {keep, ExtentsOf(node, x)})};
  }
  const ValueId draws = UniformLike(node, x, seed);
  const ValueId asked = given_ratio == kNoValue
                            ? node.ScalarLike(draws, 0.5)
                            : node.CastTo(DType::kF64, node.ReshapeTo({}, given_ratio));
  // Outside training, a ratio of 0 keeps every element as it is.
  const ValueId ratio =
      node.Apply(Mode::kSelect, {node.ReshapeTo({}, training), asked, node.ScalarLike(draws, 0)});
  const ValueId mask = node.Apply(Mode::kLessEqual, {ratio, draws});
  const ValueId kept_share = node.Apply(Mode::kSub, {node.ScalarLike(draws, 1), ratio});
  const ValueId factor = node.Apply(Mode::kDiv, {node.CastTo(DType::kF64, mask), kept_share});
  return {node.Apply(Mode::kMul, {x, node.CastTo(node.dtype(x), factor)}), mask};
}

const Importers kFamily = {
    {"Bernoulli", ImportBernoulli},
    {"Dropout", ImportDropout},
    {"Multinomial", ImportMultinomial},
    {"RandomNormal", ImportRandom<true>},
    {"RandomNormalLike", ImportRandomLike<true>},
    {"RandomUniform", ImportRandom<false>},
    {"RandomUniformLike", ImportRandomLike<false>},
};

}  // namespace
}  // namespace relite::onnx
