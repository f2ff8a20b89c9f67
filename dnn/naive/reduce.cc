#include "dnn/ops/reduce.h"

#include <limits>

#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

// The input with the given axes moved to the end, so that each run of elements to combine is
// contiguous once it is loaded.
Operand WithAxesLast(const Operand& operand, const Dims& axes) {
  Operand moved = operand;
  int place = 0;
  for (const bool listed : {false, true}) {
    for (int axis = 0; axis < operand.rank(); ++axis) {
      if (axes.contains(axis) != listed) continue;
      moved.shape[place] = operand.shape[axis];
      moved.strides[place++] = operand.strides[axis];
    }
  }
  return moved;
}

template <typename T>
std::vector<T> LoadRuns(const Call& call, const Dims& axes) {
  const Operand x = WithAxesLast(call.inputs[0], axes);
  return Load<T>(x, call.args.input<void>(0), x.shape);
}

// The result of a maximum or minimum over nothing.
template <typename T>
T Extreme(DType dtype, bool highest) {
  return VisitDType(dtype, [&]<typename Stored>(std::type_identity<Stored>) -> T {
    if constexpr (std::is_same_v<Stored, Bool>) {
      return highest;
    } else if constexpr (std::is_integral_v<Stored>) {
      return static_cast<T>(highest ? std::numeric_limits<Stored>::max()
                                    : std::numeric_limits<Stored>::min());
    } else {
      return highest ? std::numeric_limits<T>::infinity() : -std::numeric_limits<T>::infinity();
    }
  });
}

template <typename T>
T Combine(Reduce::Mode mode, DType dtype, std::span<const T> run) {
  using Mode = Reduce::Mode;
  T result = mode >= Mode::kMax ? Extreme<T>(dtype, mode == Mode::kMin)
                                : static_cast<T>(mode == Mode::kProduct);
  for (const T value : run) {
    switch (mode) {
      case Mode::kSum:
      case Mode::kMean:
        result = Add(result, value);
        break;
      case Mode::kSumOfSquares:
        result = Add(result, Mul(value, value));
        break;
      case Mode::kProduct:
        result = Mul(result, value);
        break;
      case Mode::kMax:
        result = Max(result, value);
        break;
      case Mode::kMin:
        result = Min(result, value);
        break;
    }
  }
  if (mode != Mode::kMean) return result;
  Require(!run.empty() || IsFloat(dtype), "integers have no mean over an empty axis");
  return result / static_cast<T>(run.size());
}

void RunReduce(const Call& call) {
  const auto& op = call.op.Get<Reduce>();
  const Operand& input = call.inputs[0];
  VisitWide(input.dtype, [&]<typename T>(T) {
    const std::vector<T> x = LoadRuns<T>(call, op.ReducedAxes(call.inputs));
    std::vector<T> y(call.outputs[0].count());
    const size_t length = x.size() / y.size();
    for (size_t i = 0; i < y.size(); ++i) {
      y[i] = Combine(op.mode, input.dtype, std::span(x).subspan(i * length, length));
    }
    call.Write(y);
  });
}

void RunArgReduce(const Call& call) {
  const auto& op = call.op.Get<ArgReduce>();
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const auto beats = [&](T a, T b) {
      return !std::isnan(b) && (std::isnan(a) || (op.smallest ? a < b : a > b));
    };
    const std::vector<T> x = LoadRuns<T>(call, {NormalizeAxis(op.axis, call.inputs[0].rank())});
    std::vector<int64_t> y(call.outputs[0].count());
    const int64_t length = x.size() / y.size();
    for (size_t i = 0; i < y.size(); ++i) {
      const T* run = &x[i * length];
      for (int64_t j = 1; j < length; ++j) {
        if (op.last_wins ? !beats(run[y[i]], run[j]) : beats(run[j], run[y[i]])) y[i] = j;
      }
    }
    call.Write(y);
  });
}

void RunCumulate(const Call& call) {
  const auto& op = call.op.Get<Cumulate>();
  const Dims axes = {NormalizeAxis(call.Read<int64_t>(1).front(), call.inputs[0].rank())};
  const Operand output = WithAxesLast(call.outputs[0], axes);
  const int64_t length = output.shape.back();
  VisitWide(output.dtype, [&]<typename T>(T) {
    std::vector<T> x = LoadRuns<T>(call, axes);
    for (int64_t first = 0; first < std::ssize(x); first += length) {
      T total = op.product;
      for (int64_t i = 0; i < length; ++i) {
        T& element = x[first + (op.reverse ? length - 1 - i : i)];
        const T before = total;
        total = op.product ? Mul(total, element) : Add(total, element);
        element = op.exclusive ? before : total;
      }
    }
    Store(x, output, call.args.output<void>());
  });
}

void RunSoftmax(const Call& call) {
  const auto& op = call.op.Get<Softmax>();
  const Dims axes = {NormalizeAxis(op.axis, call.inputs[0].rank())};
  const Operand output = WithAxesLast(call.outputs[0], axes);
  std::vector<double> x = LoadRuns<double>(call, axes);
  for (size_t first = 0; first < x.size(); first += output.shape.back()) {
    const std::span<double> run = std::span(x).subspan(first, output.shape.back());
    const double largest = Combine<double>(Reduce::Mode::kMax, DType::kF64, run);
    double sum = 0;
    for (const double value : run) sum += std::exp(value - largest);
    for (double& value : run) {
      value = op.log ? value - largest - std::log(sum) : std::exp(value - largest) / sum;
    }
  }
  Store(x, output, call.args.output<void>());
}

const Register<Reduce> kReduce(Reference<RunReduce>());
const Register<ArgReduce> kArgReduce(Reference<RunArgReduce>());
const Register<Cumulate> kCumulate(Reference<RunCumulate>());
const Register<Softmax> kSoftmax(Reference<RunSoftmax>());

}  // namespace
}  // namespace relite::naive
