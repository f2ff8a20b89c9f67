// Float16 operators that round where MegEngine's reference kernels do. One step of float16 is up to
// 1e-3 of a value and later layers spread it, so only the same roundings give the same results.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/image.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/recurrent_layers.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/sample.h"

namespace relite {

// The nearest float16. Ties go away from zero, where Cast's go to the even neighbour.
inline float NearestHalf(float x) {
  if (std::abs(x) < 0x1p-14f) return std::round(x * 0x1p24f) * 0x1p-24f;
  if (!(std::abs(x) < 65520)) return x * std::numeric_limits<float>::infinity();
  return std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~uint32_t{0x1FFF});
}

struct Summation {
  float Kept(float sum) const { return rounds ? NearestHalf(sum) : sum; }

  // Each partial sum is a float16, and otherwise a float32. Of LayerNorm, its statistics.
  bool rounds = true;
  bool last_tap_first = false;  // Of a Conv.
};

// `Plain` in float32 arithmetic, with NearestHalf of the result. The inputs are float16, but those
// of Cast and BatchNorm are float32. Products take no bias, residual or activation. Sums have one
// order:
//   Conv              tap by tap, and within a tap channel by channel
//   ConvTranspose     channel by channel, and within a channel pixel by pixel
//   Reduce            the first half's sum plus the second's, and the longest axis first
//   RecurrentLayers   as in RecurrentCell's recipe, with each of its steps in halves
//   the others        from the first term to the last
// Pools are means, ResizeImage is linear, and Reduce takes no maximum or minimum.
template <typename Plain>
struct InHalves : Plain {
  static constexpr auto kLetters = [] {
    constexpr std::string_view kPrefix = "Half";
    std::array<char, kPrefix.size() + Plain::kName.size() + 1> letters = {};
    std::ranges::copy(Plain::kName, std::ranges::copy(kPrefix, letters.begin()).out);
    return letters;
  }();
  static constexpr std::string_view kName = kLetters.data();

  Summation sums;

  const Plain& plain() const { return *this; }

  void Reflect(auto& visit) {
    Plain::Reflect(visit);
    visit("rounds_sums", sums.rounds);
    visit("last_tap_first", sums.last_tap_first);
  }
};

// The operator that `op` is the InHalves of, if any.
std::optional<Op> PlainFormOf(const Op& op);

// What a pool in halves computes from shape `x` to shape `y`.
Pool HalfPoolOf(const Op& op, const Dims& x, const Dims& y);

// The activation by MegEngine's formula, with each step in float32.
float ActivateInFloats(const Activation& activation, float x);

// Whether a kMulAdd or kMulAdd4 rounds its products. MegEngine fuses only some broadcasts.
bool RoundsProducts(Elemwise::Mode mode, Operands inputs);

// The two pixels along one axis that an output of a resize blends, and their weights.
using Blend = std::array<std::pair<int64_t, float>, 2>;

std::vector<Blend> BlendsOf(int64_t from, int64_t to);

// Neighbouring axes that a Reduce in halves takes as one.
struct ReducedRun {
  int64_t outer, count, inner;
};
// In the order in which they are reduced, each with the extents that the earlier ones leave.
std::vector<ReducedRun> ReducedRuns(const Reduce& reduce, Operands inputs);

}  // namespace relite
