#include "dnn/ops/halves.h"

#include <numbers>
#include <utility>

#pragma clang fp contract(off)

namespace relite {
namespace {

template <typename... Plains>
std::optional<Op> PlainAmong(const Op& op) {
  std::optional<Op> plain;
  const auto consider = [&](const auto* halves) {
    if (halves != nullptr) plain = halves->plain();
  };
  (consider(op.As<InHalves<Plains>>()), ...);
  return plain;
}

}  // namespace

std::optional<Op> PlainFormOf(const Op& op) {
  return PlainAmong<AdaptivePool, BatchNorm, Cast, Conv, ConvTranspose, Correlation,
                    LocalResponseNorm, Cumulate, Elemwise, GroupNorm, LayerNorm, MatMul, Pool,
                    RecurrentLayers, Reduce, ResizeImage>(op);
}

Pool HalfPoolOf(const Op& op, const Dims& x, const Dims& y) {
  return AsPool(PlainFormOf(op).value_or(op), x, y);
}

float ActivateInFloats(const Activation& activation, float x) {
  const auto ramp = [&] { return std::min(std::max(x + 3, 0.0f), 6.0f); };
  switch (activation.kind) {
    using enum Activation::Kind;
    case kNone:
      return x;
    case kRelu:
      return std::max(x, 0.0f);
    case kClamp:
      return std::min(std::max(x, activation.alpha), activation.beta);
    case kSigmoid:
      return 1 / (std::exp(-x) + 1);
    case kSilu:
      return x / (std::exp(-x) + 1);
    case kHardSigmoid:
      return ramp() / 6;
    case kHardSwish:
      return x * ramp() * (1.0f / 6);
    case kTanh:
      return std::tanh(x);
    case kGelu:
      return x * (0.5f * (1 + std::erf(x / std::numbers::sqrt2_v<float>)));
    default:
      Fail(ErrorCode::kInternal, "MegEngine has no such activation");
  }
}

bool RoundsProducts(Elemwise::Mode mode, Operands inputs) {
  const auto alike = [&](int a, int b) { return inputs[a].shape == inputs[b].shape; };
  if (mode == Elemwise::Mode::kMulAdd)
    return !alike(2, 0) && !alike(2, 1) && (inputs[2].rank() > 1 || inputs[2].count() != 1);
  return mode == Elemwise::Mode::kMulAdd4 && !(alike(0, 2) && alike(1, 3)) &&
         !(alike(0, 3) && alike(1, 2));
}

std::vector<Blend> BlendsOf(int64_t from, int64_t to) {
  const float scale = static_cast<float>(to) / static_cast<float>(from);
  std::vector<Blend> blends(to);
  for (int64_t out = 0; out < to; ++out) {
    const float position = std::max((static_cast<float>(out) + 0.5f) / scale - 0.5f, 0.0f);
    const int64_t first = std::min(static_cast<int64_t>(position), std::max<int64_t>(from - 2, 0));
    const float share = from == 1 ? 0 : std::min(position - static_cast<float>(first), 1.0f);
    blends[out] = {{{first, 1 - share}, {std::min(first + 1, from - 1), share}}};
  }
  return blends;
}

std::vector<ReducedRun> ReducedRuns(const Reduce& reduce, Operands inputs) {
  const Dims axes = reduce.ReducedAxes(inputs);
  // Runs and kept axes by turns, from a kept extent to a run.
  std::vector<int64_t> extents = {1, 1};
  for (int axis = 0; axis < inputs[0].rank(); ++axis) {
    const int64_t extent = inputs[0].shape[axis];
    if (axes.contains(axis) || extent == 1) {
      extents.back() *= extent;
    } else {
      extents.insert(extents.end(), {extent, 1});
    }
  }
  std::vector<ReducedRun> runs;
  while (true) {
    size_t longest = 1;
    for (size_t i = 3; i < extents.size(); i += 2) {
      if (extents[i] != 1 && (extents[longest] == 1 || extents[i] > extents[longest])) longest = i;
    }
    if (extents[longest] == 1 && !runs.empty()) return runs;
    ReducedRun run = {1, std::exchange(extents[longest], 1), 1};
    for (size_t i = 0; i < extents.size(); ++i) (i < longest ? run.outer : run.inner) *= extents[i];
    runs.push_back(run);
  }
}

}  // namespace relite
