#include "lite/formats/mge/integer_products.h"

#include <cmath>
#include <limits>

#include "dnn/ops/quantized.h"
#include "lite/formats/mge/codes.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

using enum IntegerProduct::Input;
using Mode = Elemwise::Mode;
using Kind = Activation::Kind;

constexpr size_t kBiasIndex = 2;
constexpr size_t kZIndex = 3;

// Whether round(sum * multiplier), with ties to even, is MegEngine's round(sum * from / to), with
// halves away from zero, for every sum up to the code `most`. Both rise with the sum and are odd,
// so it is enough that they agree on each side of every border between two codes.
bool RoundsAlike(float multiplier, float from, float to, int32_t most) {
  constexpr double kMostSum = 1 << 21;  // Up to here, float32 moves a border by less than 1.
  for (int32_t code = 0; code < most; ++code) {
    const double border = std::round((code + 0.5) * to / from);
    if (!(border < kMostSum)) return false;
    for (const double step : {-1, 0, 1}) {
      const auto sum = static_cast<float>(border + step);
      const float real = sum * from;
      if (std::nearbyint(sum * multiplier) != std::round(real / to)) return false;
    }
  }
  return true;
}

// The kernels are faster without a division, and one of the floats around the ratio often does.
std::optional<float> SingleMultiplier(float from, float to, int32_t most) {
  constexpr int kMostUlps = 2;
  for (const float direction : {std::numeric_limits<float>::infinity(), 0.0f}) {
    float candidate = from / to;
    for (int ulps = 0; ulps <= kMostUlps; ++ulps) {
      if (RoundsAlike(candidate, from, to, most)) return candidate;
      candidate = std::nextafter(candidate, direction);
    }
  }
  return std::nullopt;
}

bool IsPerChannel(const TensorType& bias, int64_t channels) {
  return bias.dtype == DType::kI32 && bias.is_known() && bias.shape == Dims{1, channels, 1, 1};
}

}  // namespace

ValueId ConvolveIntegers(Source& op, const IntegerConvolution& convolution) {
  auto [conv, x, filter, bias, z] = convolution;
  QuantizedConv product = {.window = conv.window, .groups = conv.groups};
  std::vector<ValueId> inputs = {x, filter, ZeroPointOfInput(op, 0), ZeroPointOfInput(op, 1),
                                 kNoValue};
  std::optional<Coding> sums = CodingOfSums(op);
  // Its scale is the product of the factors', but for rounding.
  if (bias != kNoValue && op.InputForm(kBiasIndex).coding) sums = op.InputForm(kBiasIndex).coding;
  if (bias != kNoValue && IsPerChannel(op.type(bias), op.type(filter).shape[0]))
    inputs[kBias] = op.ReshapeTo({-1}, std::exchange(bias, kNoValue));

  const std::optional<Coding> y = StatedCoding(op);
  const bool is_rectified = conv.activation.kind == Kind::kRelu;
  const bool is_simple = sums && sums->dtype == DType::kI32 && y && SizeOf(y->dtype) == 1 &&
                         bias == kNoValue && (is_rectified || !conv.activation);
  if (is_simple && z == kNoValue) {
    const auto [lowest, highest] = CodeRange(*y);
    const int32_t low = is_rectified ? 0 : lowest - y->zero_point;
    const int32_t high = highest - y->zero_point;
    const std::optional<float> single =
        SingleMultiplier(sums->scale, y->scale, std::max(-low, high));
    const float unit = single ? 1 : y->scale;
    product.activation = {Kind::kClamp, static_cast<float>(low) * unit,
                          static_cast<float>(high) * unit};
    product.y_scale = single ? 0 : y->scale;
    inputs.push_back(ScaleOf(op, {.scale = single.value_or(sums->scale)}));
    inputs.push_back(ZeroPointOf(op, *y));
    return op.Add(product, inputs);
  }

  ValueId result = op.Add(product, inputs);
  const std::optional<Coding> shortcut =
      z != kNoValue ? op.InputForm(kZIndex).coding : std::nullopt;
  if (is_simple && !y->has_4_bits && shortcut && shortcut->dtype == y->dtype) {
    using enum QuantizedBinary::Mode;
    return op.Add(QuantizedBinary{is_rectified ? kRealAddRelu : kRealAdd},
                  {result, ScaleOf(op, *sums), kNoValue, z, ScaleOf(op, *shortcut),
                   ZeroPointOf(op, *shortcut), ScaleOf(op, *y), ZeroPointOf(op, *y)});
  }
  if (bias != kNoValue && !IsFloat(op.dtype(bias)))
    result = op.Apply(Mode::kAdd, {result, op.CastTo(DType::kI32, std::exchange(bias, kNoValue))});
  if (bias == kNoValue && z == kNoValue && (!conv.activation || (is_rectified && !sums)))
    return StatedResult(op, op.Activate(conv.activation, result), sums);

  result = Decode(op, result, sums);
  if (bias != kNoValue) result = op.Apply(Mode::kAdd, {result, bias});
  if (z != kNoValue) result = op.Apply(Mode::kAdd, {result, Decode(op, z, shortcut)});
  result = op.Activate(conv.activation, result);
  if (op.stored().output_type) return StatedResult(op, result, std::nullopt);
  op.OutputForm().coding = sums;
  return sums ? Encode(op, result, *sums) : op.CastTo(DType::kI32, result);
}

ValueId SpreadIntegers(Source& op, const ConvTranspose& transposed, std::vector<ValueId> inputs) {
  const std::optional<Coding> sums = CodingOfSums(op);
  const std::optional<Coding> y = StatedCoding(op);
  // Sums are exact in float32 up to 2^24, and beyond that still far closer than codes of 8 bits.
  const DType wide = y && SizeOf(y->dtype) == 1 ? DType::kF32 : DType::kF64;
  for (const size_t i : {0, 1}) {
    inputs[i] = op.CastTo(wide, inputs[i]);
    if (const std::optional<Coding> own = op.InputForm(1 - i).coding; own && own->zero_point != 0)
      inputs[i] = op.Apply(Mode::kSub, {inputs[i], op.ScalarLike(inputs[i], own->zero_point)});
  }
  const ValueId result = op.Add(transposed, inputs);
  return StatedResult(op, wide == DType::kF32 ? result : op.CastTo(DType::kI32, result), sums);
}

std::optional<Coding> CodingOfSums(Source& op) {
  const std::optional<Coding> a = op.InputForm(0).coding;
  const std::optional<Coding> b = op.InputForm(1).coding;
  Require(a.has_value() == b.has_value(), "only one factor is quantized");
  if (!a || !b) return std::nullopt;
  return Coding{.scale = a->scale * b->scale};
}

ValueId ZeroPointOfInput(Source& op, size_t index) {
  const std::optional<Coding> coding = op.InputForm(index).coding;
  return coding ? ZeroPointOf(op, *coding) : kNoValue;
}

ValueId StatedResult(Source& op, ValueId sums, const std::optional<Coding>& coding) {
  const std::optional<fb::ElementType> type = op.stored().output_type;
  const std::optional<Coding> y = StatedCoding(op);
  op.OutputForm().coding = coding;
  // MegEngine only checks that the scale of such sums is about right.
  if (!type || (y && y->dtype == DType::kI32 && op.dtype(sums) == DType::kI32)) return sums;
  if (y) return Recode(op, sums, coding, *y);
  return op.CastTo(DTypeOf(*type), coding ? Decode(op, sums, coding) : sums);
}

}  // namespace relite::mge
