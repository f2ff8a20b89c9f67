#include "dnn/ops/quantize.h"

#include "dnn/naive/codes.h"
#include "dnn/ops/fake_quantize.h"

namespace relite::naive {
namespace {

// The scale or the zero point of each element of input 0.
std::vector<double> ReadPerElement(const Call& call, int input, const Granularity& granularity) {
  const Operand& x = call.inputs[0];
  std::vector<double> spread(x.count());
  if (!call.inputs.has(input)) return spread;
  const std::vector<double> given = call.Read<double>(input);
  if (given.size() == 1) {
    std::ranges::fill(spread, given[0]);
    return spread;
  }
  const int axis = NormalizeAxis(granularity.axis, x.rank());
  const int64_t extent = x.shape[axis];
  const int64_t inner = ElementCount(x.shape.Sub(axis + 1, x.rank()));
  const int64_t block = granularity.block_size;
  for (int64_t run = 0; run < std::ssize(spread) / inner; ++run) {
    const int64_t place = run % extent;
    if (block == 0) {
      std::fill_n(&spread[run * inner], inner, given[place]);
    } else {
      const int64_t source = run / extent * CeilDiv(extent, block) + place / block;
      std::copy_n(&given[source * inner], inner, &spread[run * inner]);
    }
  }
  return spread;
}

double RoundTo(DType precision, double value) {
  switch (precision) {
    case DType::kF32:
      return static_cast<float>(value);
    case DType::kF16:
      return static_cast<_Float16>(value);
    case DType::kBF16:
      return static_cast<__bf16>(static_cast<float>(value));
    default:
      return value;
  }
}

void RunQuantize(const Call& call) {
  const auto& op = call.op.Get<Quantize>();
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> scale = ReadPerElement(call, 1, op.granularity);
  const std::vector<double> zero_point = ReadPerElement(call, 2, op.granularity);
  const Encoder encode(op.to);
  // A double has enough bits that rounding its quotient again gives the narrower type's own.
  const auto narrow = [&](double value) { return RoundTo(op.precision, value); };
  std::vector<int64_t> y(x.size());
  for (size_t i = 0; i < y.size(); ++i) {
    const double scaled = narrow(narrow(x[i]) / narrow(scale[i]));
    y[i] = encode(op.halves_away ? std::round(scaled) : scaled, zero_point[i]);
  }
  call.Write(y);
}

void RunDequantize(const Call& call) {
  const Granularity& granularity = call.op.Get<Dequantize>().granularity;
  std::vector<double> x = call.Read<double>(0);
  const std::vector<double> scale = ReadPerElement(call, 1, granularity);
  const std::vector<double> zero_point = ReadPerElement(call, 2, granularity);
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = static_cast<float>(x[i] - zero_point[i]) * static_cast<float>(scale[i]);
  }
  call.Write(x);
}

void RunFit(const Call& call) {
  float lowest = 0;
  float highest = 0;
  for (const double value : call.Read<double>(0)) {
    lowest = std::min(lowest, static_cast<float>(value));
    highest = std::max(highest, static_cast<float>(value));
  }
  const float scale = lowest == highest ? 1 : (highest - lowest) / 255;
  *call.args.output<float>(0) = scale;
  *call.args.output<uint8_t>(1) = static_cast<uint8_t>(Encoder(DType::kU8)(-lowest / scale));
}

void RunFake(const Call& call) {
  const auto& op = call.op.Get<FakeQuantize>();
  const Dims& shape = call.inputs[0].shape;
  std::vector<double> x = call.Read<double>(0);
  const std::vector<double> scales = call.Read<double>(1, shape);
  const std::vector<double> zero_points =
      call.inputs.has(2) ? call.Read<double>(2, shape) : std::vector<double>(x.size());
  const auto clamp = [&](float code) {
    return std::clamp(code, static_cast<float>(op.qmin), static_cast<float>(op.qmax));
  };
  for (size_t i = 0; i < x.size(); ++i) {
    const auto scale =
        static_cast<float>(op.mode == FakeQuantize::Mode::kTqt ? std::exp2(scales[i]) : scales[i]);
    const auto zero_point = static_cast<float>(zero_points[i]);
    const float scaled = static_cast<float>(x[i]) / scale;
    const float code = op.mode == FakeQuantize::Mode::kLsq ? std::round(clamp(scaled + zero_point))
                                                           : clamp(std::round(scaled) + zero_point);
    x[i] = (code - zero_point) * scale;
  }
  call.Write(x);
}

const Register<FakeQuantize> kFake(Reference<RunFake>());
const Register<Quantize> kQuantize(Reference<RunQuantize>());
const Register<Dequantize> kDequantize(Reference<RunDequantize>());
const Register<FitQuantization> kFit(Reference<RunFit>());

}  // namespace
}  // namespace relite::naive
