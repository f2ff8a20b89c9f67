#include "dnn/ops/generate.h"

#include <numbers>
#include <random>

#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

void RunRange(const Call& call) {
  VisitWide(call.outputs[0].dtype, [&]<typename T>(T) {
    const T start = call.Read<T>(0).front();
    const T step = call.Read<T>(2).front();
    std::vector<T> y(call.outputs[0].count());
    for (size_t i = 0; i < y.size(); ++i) y[i] = Add(start, Mul(static_cast<T>(i), step));
    call.Write(y);
  });
}

// The standard library's distributions differ between its implementations, and its engines do not.
class Generator {
 public:
  explicit Generator(Seed seed)
      : engine_(seed.value == Seed::kNone ? std::random_device()()
                                          : static_cast<uint32_t>(seed.value)) {}

  // 53 bits in [0, 1). The sequence is that of NumPy's RandomState.
  double Uniform() {
    const uint64_t high = engine_() >> 5;
    const uint64_t low = engine_() >> 6;
    return static_cast<double>(high << 26 | low) * 0x1p-53;
  }

  // Box and Muller's method.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

 private:
  std::mt19937 engine_;
};

void RunRandomFill(const Call& call) {
  const auto& op = call.op.Get<RandomFill>();
  const double scale = op.normal ? op.second : double{op.second} - op.first;
  Generator generator(op.seed);
  std::vector<double> y(call.outputs[0].count());
  for (double& value : y) {
    value = op.first + scale * (op.normal ? generator.Normal() : generator.Uniform());
  }
  call.Write(y);
}

void RunMultinomial(const Call& call) {
  const auto& op = call.op.Get<Multinomial>();
  const int64_t classes = call.inputs[0].shape[1];
  Generator generator(op.seed);
  std::vector<double> logits = call.Read<double>(0);
  std::vector<int64_t> y;
  y.reserve(call.outputs[0].count());
  for (int64_t first = 0; first < std::ssize(logits); first += classes) {
    const std::span<double> row = std::span(logits).subspan(first, classes);
    const double largest = std::ranges::max(row);
    double total = 0;
    for (double& value : row) {
      total += std::exp(value - largest);
      value = total;
    }
    Require(!std::isnan(total), "the logits of row ", first / classes, " give no probabilities");
    for (int64_t i = 0; i < op.samples; ++i) {
      const double drawn = generator.Uniform() * total;
      y.push_back(std::upper_bound(row.begin(), row.end() - 1, drawn) - row.begin());
    }
  }
  call.Write(y);
}

const Register<Range> kRange(Reference<RunRange>());
const Register<RandomFill> kRandomFill(Reference<RunRandomFill>());
const Register<Multinomial> kMultinomial(Reference<RunMultinomial>());

}  // namespace
}  // namespace relite::naive
