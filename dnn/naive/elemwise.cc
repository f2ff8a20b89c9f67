#include "dnn/ops/elemwise.h"

#include "dnn/naive/copy.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

using Mode = Elemwise::Mode;

template <typename T>
T Negate(T x) {
  return Mul(x, static_cast<T>(-1));
}

// Rounds toward zero, with a remainder of x's sign.
template <typename T>
std::pair<T, T> Divide(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    Require(y != 0, "integer division by zero");
    if (std::is_signed_v<T> && y == static_cast<T>(-1)) return {Negate(x), 0};
    return {x / y, x % y};
  } else {
    return {x / y, std::fmod(x, y)};
  }
}

// Rounds down, with a remainder of y's sign.
template <typename T>
std::pair<T, T> FloorDivide(T x, T y) {
  auto [quotient, remainder] = Divide(x, y);
  const bool signs_differ = remainder != 0 && (remainder < 0) != (y < 0);
  if constexpr (std::is_integral_v<T>) {
    quotient -= signs_differ;
  } else {
    quotient = std::floor(quotient);
  }
  return {quotient, signs_differ ? remainder + y : remainder};
}

template <typename T>
T Power(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    // A negative power is a fraction, and so 0, unless the base is 1 or -1.
    if (y < 0 && x != 1 && x != static_cast<T>(-1)) return 0;
    T result = 1;
    for (auto bits = static_cast<uint64_t>(y); bits != 0; bits >>= 1, x = Mul(x, x)) {
      if (bits & 1) result = Mul(result, x);
    }
    return result;
  } else {
    return std::pow(x, y);
  }
}

double Softplus(double x) { return Max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

template <typename T>
T Bitwise(Mode mode, T x, T y) {
  const auto count = static_cast<uint64_t>(y);
  switch (mode) {
    case Mode::kBitAnd:
      return x & y;
    case Mode::kBitOr:
      return x | y;
    case Mode::kBitXor:
      return x ^ y;
    case Mode::kShiftLeft:
      return count < 64 ? x << count : 0;
    case Mode::kShiftRight:
      return count < 64 ? x >> count : (x >> 63) >> 1;
    default:
      return ~x;
  }
}

template <typename T>
T Apply(Mode mode, T x, T y, T z, T w) {
  constexpr bool kInteger = std::is_integral_v<T>;
  switch (mode) {
    case Mode::kIdentity:
      return x;
    case Mode::kAbs:
      return std::signbit(x) ? Negate(x) : x;
    case Mode::kNegate:
      return Negate(x);
    case Mode::kFloor:
      return kInteger ? x : static_cast<T>(std::floor(x));
    case Mode::kCeil:
      return kInteger ? x : static_cast<T>(std::ceil(x));
    case Mode::kRound:
      return kInteger ? x : static_cast<T>(std::nearbyint(x));
    case Mode::kExp:
      return std::exp(x);
    case Mode::kLog:
      return std::log(x);
    case Mode::kSqrt:
      return std::sqrt(x);
    case Mode::kReciprocal:
      return 1 / x;
    case Mode::kErf:
      return std::erf(x);
    case Mode::kExpm1:
      return std::expm1(x);
    case Mode::kLog1p:
      return std::log1p(x);
    case Mode::kSoftplus:
      return Softplus(x);
    case Mode::kAsin:
      return std::asin(x);
    case Mode::kAcos:
      return std::acos(x);
    case Mode::kAtan:
      return std::atan(x);
    case Mode::kSinh:
      return std::sinh(x);
    case Mode::kCosh:
      return std::cosh(x);
    case Mode::kAsinh:
      return std::asinh(x);
    case Mode::kAcosh:
      return std::acosh(x);
    case Mode::kAtanh:
      return std::atanh(x);
    case Mode::kTan:
      return std::tan(x);
    case Mode::kSin:
      return std::sin(x);
    case Mode::kCos:
      return std::cos(x);
    case Mode::kNot:
      return x == 0;
    case Mode::kAdd:
      return Add(x, y);
    case Mode::kSub:
      return Add(x, Negate(y));
    case Mode::kMul:
      return Mul(x, y);
    case Mode::kDiv:
      return Divide(x, y).first;
    case Mode::kFloorDiv:
      return FloorDivide(x, y).first;
    case Mode::kMod:
      return FloorDivide(x, y).second;
    case Mode::kFmod:
      return Divide(x, y).second;
    case Mode::kPow:
      return Power(x, y);
    case Mode::kMax:
      return Max(x, y);
    case Mode::kMin:
      return Min(x, y);
    case Mode::kPRelu:
      return x < 0 ? Mul(x, y) : x;
    case Mode::kLess:
      return x < y;
    case Mode::kLessEqual:
      return x <= y;
    case Mode::kEqual:
      return x == y;
    case Mode::kAnd:
      return x != 0 && y != 0;
    case Mode::kOr:
      return x != 0 || y != 0;
    case Mode::kXor:
      return (x != 0) != (y != 0);
    case Mode::kBitNot:
    case Mode::kBitAnd:
    case Mode::kBitOr:
    case Mode::kBitXor:
    case Mode::kShiftLeft:
    case Mode::kShiftRight:
      if constexpr (kInteger) return Bitwise(mode, x, y);
      break;
    case Mode::kMulAdd:
      return Add(Mul(x, y), z);
    case Mode::kClip:
      return Min(Max(x, y), z);
    case Mode::kSelect:
      return x != 0 ? y : z;
    case Mode::kMulAdd4:
      return Add(Mul(x, y), Mul(z, w));
  }
  return x;
}

// What `value` becomes when it is stored as `dtype`, so that the activation sees a wrapped integer.
template <typename T>
T Narrowed(T value, DType dtype) {
  if constexpr (std::is_integral_v<T>) {
    const int spare_bits = 64 - 8 * static_cast<int>(SizeOf(dtype));
    const uint64_t high = static_cast<uint64_t>(value) << spare_bits;
    return IsUnsigned(dtype) ? static_cast<T>(high >> spare_bits)
                             : static_cast<T>(static_cast<int64_t>(high) >> spare_bits);
  }
  return value;
}

template <typename T>
void RunElemwiseAs(const Call& call) {
  const auto& op = call.op.Get<Elemwise>();
  const Operand& output = call.outputs[0];
  std::array<std::vector<T>, 4> in;
  for (int i = 0; i < call.inputs.size(); ++i) in[i] = call.Read<T>(i, output.shape);
  std::vector<T>& y = in[0];
  for (size_t i = 0; i < y.size(); ++i) {
    const auto at = [&](int input) { return in[input].empty() ? T{} : in[input][i]; };
    y[i] =
        Activate(op.activation, Narrowed(Apply(op.mode, at(0), at(1), at(2), at(3)), output.dtype));
  }
  call.Write(y);
}

void RunElemwise(const Call& call) {
  // The last input's type, since a selection's first is bool.
  VisitWide(call.inputs.back().dtype, [&]<typename T>(T) { RunElemwiseAs<T>(call); });
}

void RunChain(const Call& call) {
  std::vector<std::vector<double>> in(call.inputs.size());
  for (int i = 0; i < call.inputs.size(); ++i) in[i] = call.Read<double>(i, call.outputs[0].shape);
  std::vector<double> y(call.outputs[0].count());
  for (const auto& [op, sources] : call.op.Get<ElemwiseChain>().links) {
    for (size_t i = 0; i < y.size(); ++i) {
      const auto at = [&](int input) {
        return input >= op.InputCount() || sources[input] == ElemwiseChain::kPrevious
                   ? y[i]
                   : in[sources[input]][i];
      };
      y[i] = Activate(op.activation, Apply(op.mode, at(0), at(1), at(2), at(3)));
    }
  }
  call.Write(y);
}

void RunCast(const Call& call) {
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) { call.Write(call.Read<T>(0)); });
}

void RunBitCast(const Call& call) {
  CopyStrided(call.inputs[0], call.args.input<std::byte>(0), call.inputs[0].strides,
              call.args.output<std::byte>(), call.outputs[0].strides);
}

void RunBatchNorm(const Call& call) {
  const auto read = [&](int input) { return call.Read<double>(input, call.outputs[0].shape); };
  std::vector<double> x = read(0);
  const std::vector<double> scale = read(1), bias = read(2), mean = read(3), variance = read(4);
  const double epsilon = call.op.Get<BatchNorm>().epsilon;
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = scale[i] * (x[i] - mean[i]) / std::sqrt(variance[i] + epsilon) + bias[i];
  }
  call.Write(x);
}

const Register<Elemwise> kElemwise(Reference<RunElemwise>());
const Register<ElemwiseChain> kChain(Reference<RunChain>());
const Register<Cast> kCast(Reference<RunCast>());
const Register<BitCast> kBitCast(Reference<RunBitCast>());
const Register<BatchNorm> kBatchNorm(Reference<RunBatchNorm>());

}  // namespace
}  // namespace relite::naive
