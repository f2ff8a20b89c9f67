// Every node that an importer adds passes through here, where float16 gets MegEngine's roundings.
#include "dnn/ops/halves.h"

#include "dnn/ops/local_share.h"
#include "dnn/ops/resize.h"
#include "dnn/ops/special.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;

// Sums are float16 unless the stored operator asks for float32.
Summation SummationOf(const StoredOperator& op) {
  constexpr auto kWide = fb::ComputeMode::FLOAT32;
  const auto is_flipped = [](const auto& p) { return p.mode() == fb::FilterOrder::CONVOLUTION; };
  switch (op.param_type) {
    case fb::Param::Convolution: {
      const auto& p = op.Params<fb::Convolution>();
      return {p.compute_mode() != kWide, is_flipped(p)};
    }
    case fb::Param::ConvBias: {
      const auto& p = op.Params<fb::ConvBias>();
      return {p.block_size_or_compute_mode() == 0 && p.old_compute_mode() != kWide, is_flipped(p)};
    }
    case fb::Param::Convolution3D:
      return {true, is_flipped(op.Params<fb::Convolution3D>())};
    case fb::Param::MatrixMul:
      return {op.Params<fb::MatrixMul>().compute_mode() != kWide};
    case fb::Param::Reduce:
      return {op.Params<fb::Reduce>().data_type() == fb::ReduceType::DEFAULT};
    case fb::Param::GeneralNorm:
      return {false};
    default:
      return {};
  }
}

// The operator in halves, if it is a `Plain` that `suits` accepts.
template <typename Plain>
std::optional<Op> InHalvesIf(const Op& op, const Summation& sums,
                             bool (*suits)(const Plain&) = nullptr) {
  const Plain* plain = op.As<Plain>();
  if (plain == nullptr || (suits != nullptr && !suits(*plain))) return std::nullopt;
  return InHalves<Plain>{*plain, sums};
}

// Nothing for an operator that never rounds, or whose roundings are not known.
std::optional<Op> WithRoundings(const Op& op, const Summation& sums) {
  const auto averages = [](const auto& pool) { return pool.mode != PoolMode::kMax; };
  for (const std::optional<Op>& found : {
           InHalvesIf<Conv>(op, sums),
           InHalvesIf<ConvTranspose>(op, sums),
           InHalvesIf<MatMul>(op, sums),
           InHalvesIf<Cumulate>(op, sums),
           InHalvesIf<RecurrentLayers>(op, sums),
           InHalvesIf<LayerNorm>(op, sums),
           InHalvesIf<GroupNorm>(op, sums),
           InHalvesIf<LocalResponseNorm>(op, sums),
           InHalvesIf<Correlation>(op, sums),
           InHalvesIf<Pool>(op, sums, averages),
           InHalvesIf<AdaptivePool>(op, sums, averages),
           InHalvesIf<Reduce>(op, sums, [](auto& p) { return p.mode < Reduce::Mode::kMax; }),
           InHalvesIf<Elemwise>(
               op, sums, [](auto& p) { return p.mode < Mode::kLess || p.mode >= Mode::kMulAdd; }),
           InHalvesIf<ResizeImage>(op, sums,
                                   [](auto& p) { return p.mode == Interpolation::kLinear; }),
       }) {
    if (found) return found;
  }
  return std::nullopt;
}

// MegEngine computes these in float32 and rounds once.
bool RoundsOnlyItsResult(const Op& op) {
  return op.As<SpecialFunction>() || op.As<Resize>() || op.As<ResizeImage>() || op.As<Warp>() ||
         op.As<Remap>() || op.As<LocalShare>();
}

ValueId AddInFloats(Source& source, Op op, std::vector<ValueId> inputs) {
  if (const Warp* warp = op.As<Warp>()) {
    Warp plain = *warp;
    plain.like_opencv = false;  // That is for images that are stored as float32.
    op = plain;
  }
  for (ValueId& input : inputs) {
    if (input != kNoValue && source.dtype(input) == DType::kF16)
      input = source.CastTo(DType::kF32, input);
  }
  return source.CastTo(DType::kF16, source.Add(op, inputs));
}

ValueId AddSoftmax(Source& source, int64_t axis, ValueId x) {
  const ValueId largest = source.Add(Reduce{Reduce::Mode::kMax, {axis}}, {x});
  const ValueId powers = source.Apply(Mode::kExp, {source.Apply(Mode::kSub, {x, largest})});
  return source.Apply(Mode::kDiv, {powers, source.Add(Reduce{.axes = {axis}}, {powers})});
}

ValueId AddProductAndEpilogue(Source& source, MatMul matmul, const std::vector<ValueId>& inputs) {
  const Activation activation = std::exchange(matmul.activation, {});
  ValueId y = source.Add(matmul, {inputs[0], inputs[1]});
  for (const ValueId addend : std::span(inputs).subspan(2)) {
    if (addend != kNoValue) y = source.Apply(Mode::kAdd, {y, addend});
  }
  return source.Activate(activation, y);
}

}  // namespace

std::vector<ValueId> Source::AddNode(const Op& op, const std::vector<ValueId>& inputs) {
  if (inputs.empty() || inputs[0] == kNoValue) return NodeBuilder::AddNode(op, inputs);
  const DType from = dtype(inputs[0]);
  // Float16 holds every byte exactly.
  if (const auto* cast = op.As<Cast>(); cast && cast->to == DType::kF16 && SizeOf(from) > 1)
    return NodeBuilder::AddNode(InHalves<Cast>{*cast}, {CastTo(DType::kF32, inputs[0])});
  if (from != DType::kF16) return NodeBuilder::AddNode(op, inputs);

  if (const auto* softmax = op.As<Softmax>(); softmax && inputs.size() == 1)
    return {AddSoftmax(*this, softmax->axis, inputs[0])};
  if (const auto* matmul = op.As<MatMul>();
      matmul && inputs.size() >= 2 && (inputs.size() > 2 || matmul->activation)) {
    return {AddProductAndEpilogue(*this, *matmul, inputs)};
  }
  if (const std::optional<Op> rounding = WithRoundings(op, SummationOf(op_)))
    return NodeBuilder::AddNode(*rounding, inputs);
  // Its parameters are float32.
  if (const auto* norm = op.As<BatchNorm>())
    return {AddInFloats(*this, InHalves<BatchNorm>{*norm}, inputs)};
  if (RoundsOnlyItsResult(op)) return {AddInFloats(*this, op, inputs)};
  return NodeBuilder::AddNode(op, inputs);
}

}  // namespace relite::mge
