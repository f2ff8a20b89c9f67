#include "dnn/ops/special.h"

#include <limits>
#include <numbers>

#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

using Mode = SpecialFunction::Mode;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// From the starts below, the error is about squared by each step.
constexpr int kNewtonSteps = 8;

double ErfSlope(double x) { return 2 * std::numbers::inv_sqrtpi * std::exp(-x * x); }

// The x at which erfc is `tail`, up to 1. Its logarithm is concave, so the steps never overshoot.
double InverseOfTail(double tail) {
  if (tail == 0) return kInfinity;
  double x = std::sqrt(-std::log(tail));
  for (int i = 0; i < kNewtonSteps; ++i) {
    x += std::log(std::erfc(x) / tail) * std::erfc(x) / ErfSlope(x);
  }
  return x;
}

double ErfInverse(double y) {
  if (std::abs(y) > 0.5) return std::copysign(InverseOfTail(1 - std::abs(y)), y);
  double x = 0;
  for (int i = 0; i < kNewtonSteps; ++i) x += (y - std::erf(x)) / ErfSlope(x);
  return x;
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double OfFloats(Mode mode, double x, double y) {
  switch (mode) {
    case Mode::kErfc:
      return std::erfc(x);
    case Mode::kErfInverse:
      return ErfInverse(x);
    case Mode::kErfcInverse:
      return x < 0.5 ? InverseOfTail(x) : ErfInverse(1 - x);
    case Mode::kAtan2:
      return std::atan2(x, y);
    case Mode::kLogSumExp:
      // Equal infinities have no difference.
      return Max(x, y) + std::log1p(x == y ? 1 : std::exp(-std::abs(x - y)));
    case Mode::kFastTanhGrad:
      return y * std::pow((x * x - 9) / (x * x + 3), 2) / 9;
    case Mode::kHardSwishGrad:
      return x < -3 ? 0 : x > 3 ? y : y * (2 * x + 3) / 6;
    case Mode::kSiluGrad:
      return y * Sigmoid(x) * (1 + x * Sigmoid(-x));
    case Mode::kGeluGrad: {
      const double scaled = x / std::numbers::sqrt2;
      return y * (std::erfc(-scaled) + scaled * ErfSlope(scaled)) / 2;
    }
    case Mode::kAsinhGrad:
      return y / std::sqrt(x * x + 1);
    case Mode::kAcoshGrad:
      return y / std::sqrt(x * x - 1);
    case Mode::kAtanhGrad:
      return y / (1 - x * x);
    case Mode::kSoftplusGrad:
      return y * Sigmoid(x);
    case Mode::kRelu6Grad:
      return x <= 0 || x >= 6 ? 0 : y;
    default:
      return x <= -3 || x >= 3 ? 0 : y / 6;
  }
}

int64_t MulHigh(int64_t x, int64_t y, DType dtype) {
  const int64_t bits = 8 * SizeOf(dtype) - !IsUnsigned(dtype);
  const int64_t one = int64_t{1} << bits;
  if (IsUnsigned(dtype) && x == 0 && y == 0) return one - 1;
  return std::min((x * y + one / 2) >> bits, one - 1);
}

int64_t ShiftRounded(int64_t x, int64_t count) {
  const int64_t divisor = int64_t{1} << std::clamp<int64_t>(count, 0, 62);
  return (x < 0 ? x - divisor / 2 : x + divisor / 2) / divisor;
}

template <typename T>
T Apply(Mode mode, DType dtype, T x, T y, T z) {
  const auto negated = [](T value) { return Mul(value, static_cast<T>(-1)); };
  switch (mode) {
    case Mode::kAbsGrad:
      return x > 0 ? y : negated(y);
    case Mode::kSigmoidGrad:
      return Mul(Mul(x, Add(T{1}, negated(x))), y);
    case Mode::kTanhGrad:
      return Mul(Add(T{1}, negated(Mul(x, x))), y);
    case Mode::kMulHigh:
      return MulHigh(x, y, dtype);
    case Mode::kShiftRounded:
      return ShiftRounded(x, y);
    case Mode::kPReluGrad:
      return x >= 0 ? y : Mul(y, z);
    default:
      return OfFloats(mode, x, y);
  }
}

void RunSpecialFunction(const Call& call) {
  const Mode mode = call.op.Get<SpecialFunction>().mode;
  const Operand& output = call.outputs[0];
  VisitWide(output.dtype, [&]<typename T>(T) {
    // An input that the mode lacks repeats the last.
    const auto read = [&](int input) {
      return call.Read<T>(std::min(input, call.inputs.size() - 1), output.shape);
    };
    std::vector<T> x = read(0);
    const std::vector<T> y = read(1), z = read(2);
    for (size_t i = 0; i < x.size(); ++i) x[i] = Apply(mode, output.dtype, x[i], y[i], z[i]);
    call.Write(x);
  });
}

const Register<SpecialFunction> kSpecialFunction(Reference<RunSpecialFunction>());

}  // namespace
}  // namespace relite::naive
