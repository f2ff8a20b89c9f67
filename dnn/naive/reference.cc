#include "dnn/naive/reference.h"

#include <limits>
#include <numbers>

#include "dnn/core/work.h"

namespace relite::naive {
namespace {

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_same_v<From, Bool>) {
    return static_cast<To>(value.byte != 0);
  } else if constexpr (std::is_same_v<To, Bool>) {
    return Bool{value != 0};
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    const auto real = static_cast<double>(value);
    if (std::isnan(real)) return 0;
    if (std::is_same_v<To, uint64_t> && real >= 0) {
      return static_cast<To>(real < 0x1p64 ? static_cast<uint64_t>(real) : ~uint64_t{0});
    }
    return static_cast<To>(real < 0x1p63 ? static_cast<int64_t>(std::max(real, -0x1p63))
                                         : std::numeric_limits<int64_t>::max());
  } else if constexpr (std::is_same_v<To, __bf16>) {
    return static_cast<To>(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

// Calls body(position, offset) for each element, in row-major order.
template <typename Body>
void ForEachElement(const Dims& shape, const Dims& strides, const Body& body) {
  if (shape.empty()) return body(0, 0);
  int64_t position = 0;
  if (shape.back() == 0) return;
  ForEachIndex(shape.Sub(0, shape.size() - 1), [&](const Dims& row) {
    const int64_t start = OffsetOf(row, strides);
    for (int64_t i = 0; i < shape.back(); ++i) body(position++, start + i * strides.back());
  });
}

}  // namespace

template <typename T>
std::vector<T> Load(const Operand& operand, const void* data, const Dims& shape) {
  Spend(ElementCount(shape));
  std::vector<T> values(ElementCount(shape));
  const Dims strides = BroadcastStrides(operand.shape, operand.strides, shape);
  VisitDType(operand.dtype, [&]<typename Stored>(std::type_identity<Stored>) {
    ForEachElement(shape, strides, [&](int64_t position, int64_t offset) {
      values[position] = Convert<T>(static_cast<const Stored*>(data)[offset]);
    });
  });
  return values;
}

template <typename T>
void Store(const std::vector<T>& values, const Operand& operand, void* data) {
  VisitDType(operand.dtype, [&]<typename Stored>(std::type_identity<Stored>) {
    ForEachElement(operand.shape, operand.strides, [&](int64_t position, int64_t offset) {
      static_cast<Stored*>(data)[offset] = Convert<Stored>(values[position]);
    });
  });
}

template std::vector<double> Load(const Operand&, const void*, const Dims&);
template std::vector<int64_t> Load(const Operand&, const void*, const Dims&);
template std::vector<uint64_t> Load(const Operand&, const void*, const Dims&);
template void Store(const std::vector<double>&, const Operand&, void*);
template void Store(const std::vector<int64_t>&, const Operand&, void*);
template void Store(const std::vector<uint64_t>&, const Operand&, void*);

Kernel PrepareReference(const Problem& problem, void (*run)(const Call&)) {
  return [run, op = problem.op, inputs = std::vector(problem.inputs.begin(), problem.inputs.end()),
          outputs = std::vector(problem.outputs.begin(), problem.outputs.end())](const Args& args) {
    run({op, inputs, outputs, args});
  };
}

double Activate(const Activation& activation, double x) {
  using Kind = Activation::Kind;
  const auto clamp = [](double value, double low, double high) {
    return Min(Max(value, low), high);
  };
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.kind) {
    case Kind::kNone:
      return x;
    case Kind::kRelu:
      return Max(x, 0.0);
    case Kind::kClamp:
      return clamp(x, alpha, beta);
    case Kind::kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case Kind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::kSilu:
      return x / (1 + std::exp(-x));
    case Kind::kHardSigmoid:
      return clamp(alpha * x + beta, 0, 1);
    case Kind::kHardSwish:
      return x * clamp(alpha * x + beta, 0, 1);
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kGeluTanh: {
      const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      return x / 2 * (1 + std::tanh(slope * (x + 0.044715 * x * x * x)));
    }
    case Kind::kGelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  }
  return x;
}

}  // namespace relite::naive
