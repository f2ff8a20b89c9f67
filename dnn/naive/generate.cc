#include "dnn/ops/generate.h"

#include <numbers>
#include <numeric>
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

void RunLinspace(const Call& call) {
  const double start = call.Read<double>(0).front();
  const int64_t count = call.outputs[0].count();
  const int64_t steps = std::max<int64_t>(count - call.op.Get<Linspace>().endpoint, 1);
  const double step = (call.Read<double>(1).front() - start) / static_cast<double>(steps);
  std::vector<double> y(count);
  for (int64_t i = 0; i < count; ++i) y[i] = start + static_cast<double>(i) * step;
  call.Write(y);
}

void RunEye(const Call& call) {
  const int64_t offset = call.op.Get<Eye>().offset;
  std::vector<int64_t> y;
  ForEachIndex(call.outputs[0].shape,
               [&](const Dims& place) { y.push_back(place[1] - place[0] == offset); });
  call.Write(y);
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

  // The logarithm of a gamma variate of scale 1, which a small shape would otherwise underflow.
  // Marsaglia and Tsang's method.
  double LogGamma(double shape) {
    if (shape < 1) {
      const double boosted = LogGamma(shape + 1);
      return boosted + std::log(1 - Uniform()) / shape;
    }
    const double d = shape - 1.0 / 3;
    for (;;) {
      const double normal = Normal();
      const double v = std::pow(1 + normal / std::sqrt(9 * d), 3);
      if (v > 0 && std::log(Uniform()) < normal * normal / 2 + d * (1 - v + std::log(v))) {
        return std::log(d * v);
      }
    }
  }

  // Counts the events of a process of rate 1 that fall into an interval of length `mean`.
  double Poisson(double mean) {
    double count = 0;
    // Leaps over as many events as all but surely (by 8 deviations) lie inside.
    while (mean > 100) {
      const double leap = std::floor(mean - 8 * std::sqrt(mean));
      count += leap;
      mean -= std::exp(LogGamma(leap));
    }
    while ((mean += std::log(1 - Uniform())) > 0) ++count;
    return count;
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

double Draw(Generator& generator, RandomDraw::Distribution distribution, double a, double b) {
  using enum RandomDraw::Distribution;
  const auto is_valid = [&](double value) {
    return std::isfinite(value) && (distribution == kBeta ? value > 0 : value >= 0);
  };
  Require(is_valid(a) && is_valid(b), "a distribution cannot have the parameter ",
          is_valid(a) ? b : a);
  if (distribution == kExponential) return -std::log(1 - generator.Uniform()) / a;
  if (distribution == kPoisson) return generator.Poisson(a);
  const double first = generator.LogGamma(a);
  if (distribution == kGamma) return b * std::exp(first);
  return 1 / (1 + std::exp(generator.LogGamma(b) - first));
}

void RunRandomDraw(const Call& call) {
  const auto& op = call.op.Get<RandomDraw>();
  Generator generator(op.seed);
  std::vector<double> a = call.Read<double>(0, call.outputs[0].shape);
  const std::vector<double> b = call.Read<double>(call.inputs.has(1), call.outputs[0].shape);
  for (size_t i = 0; i < a.size(); ++i) a[i] = Draw(generator, op.distribution, a[i], b[i]);
  call.Write(a);
}

void RunPermutation(const Call& call) {
  Generator generator(call.op.Get<Permutation>().seed);
  std::vector<int64_t> y(call.outputs[0].count());
  std::iota(y.begin(), y.end(), 0);
  for (size_t left = y.size(); left > 1; --left) {
    std::swap(y[left - 1], y[static_cast<size_t>(generator.Uniform() * static_cast<double>(left))]);
  }
  call.Write(y);
}

void RunDropout(const Call& call) {
  const auto& op = call.op.Get<Dropout>();
  Generator generator(op.seed);
  std::vector<double> x = call.Read<double>(0);
  std::vector<int64_t> kept(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    kept[i] = generator.Uniform() >= op.probability;
    x[i] = kept[i] != 0 ? x[i] / (1.0 - op.probability) : 0;
  }
  call.Write(x);
  Store(kept, call.outputs[1], call.args.output<void>(1));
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
const Register<Linspace> kLinspace(Reference<RunLinspace>());
const Register<Eye> kEye(Reference<RunEye>());
const Register<RandomDraw> kRandomDraw(Reference<RunRandomDraw>());
const Register<Permutation> kPermutation(Reference<RunPermutation>());
const Register<Dropout> kDropout(Reference<RunDropout>());
const Register<RandomFill> kRandomFill(Reference<RunRandomFill>());
const Register<Multinomial> kMultinomial(Reference<RunMultinomial>());

}  // namespace
}  // namespace relite::naive
