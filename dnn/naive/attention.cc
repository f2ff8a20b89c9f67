#include "dnn/ops/attention.h"

#include <numeric>

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

void ToWeights(std::span<double> scores, bool nan_to_zero) {
  const double largest = std::accumulate(scores.begin(), scores.end(), -HUGE_VAL, Max<double>);
  double sum = 0;
  for (const double score : scores) sum += std::exp(score - largest);
  for (double& score : scores) {
    score = std::exp(score - largest) / sum;
    if (nan_to_zero && std::isnan(score)) score = 0;
  }
}

void Run(const Call& call) {
  using enum Attention::Input;
  const auto& op = call.op.Get<Attention>();
  const Dims shape = op.ScoreShape(call.inputs);
  const int64_t queries = shape[shape.size() - 2];
  const int64_t keys = shape.back();
  const int64_t depth = call.inputs[kQuery].shape.back();
  const int64_t width = call.inputs[kValue].shape.back();
  const auto matrices = [&](int64_t rows, int64_t columns) {
    Dims all = shape;
    all[all.size() - 2] = rows;
    all.back() = columns;
    return all;
  };

  double scale = op.scale;
  for (const int factor : {kFirstFactor, kSecondFactor}) {
    if (call.inputs.has(factor)) scale *= call.Read<double>(factor)[0];
  }
  const std::vector<double> query = call.Read<double>(kQuery, matrices(queries, depth));
  const std::vector<double> key =
      Load<double>(op.Key(call.inputs), call.args.input<void>(kKey), matrices(keys, depth));
  const std::vector<double> value = call.Read<double>(kValue, matrices(keys, width));
  std::vector<double> scores = call.inputs.has(kBias) ? call.Read<double>(kBias, shape)
                                                      : std::vector<double>(ElementCount(shape));
  const std::vector<int64_t> mask =
      call.inputs.has(kMask) ? call.Read<int64_t>(kMask, shape) : std::vector<int64_t>();
  std::vector<double> y(call.outputs[0].count());
  for (int64_t row = 0; row < std::ssize(y) / width; ++row) {
    Spend(keys * (depth + width));
    const int64_t first_key = row / queries * keys;
    const std::span<double> weights = std::span(scores).subspan(row * keys, keys);
    const double* from = query.data() + row * depth;
    for (int64_t t = 0; t < keys; ++t) {
      const double* other = key.data() + (first_key + t) * depth;
      const bool is_hidden = !mask.empty() && (mask[row * keys + t] != 0) == op.mask_marks_hidden;
      weights[t] +=
          is_hidden ? op.fill : scale * std::inner_product(from, from + depth, other, 0.0);
    }
    ToWeights(weights, op.nan_to_zero);
    for (int64_t t = 0; t < keys; ++t) {
      for (int64_t i = 0; i < width; ++i)
        y[row * width + i] += weights[t] * value[(first_key + t) * width + i];
    }
  }
  call.Write(y);
}

const Register<Attention> kAttention(Reference<Run>());

}  // namespace
}  // namespace relite::naive
