#include "dnn/ops/ngrams.h"

#include <numeric>

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

using Ngram = std::span<const int64_t>;

bool Precedes(Ngram a, Ngram b) { return std::ranges::lexicographical_compare(a, b); }

void RunCountNgrams(const Call& call) {
  const auto& op = call.op.Get<CountNgrams>();
  const std::vector<int64_t> tokens = call.Read<int64_t>(0);
  const std::vector<int64_t> pool = call.Read<int64_t>(1);
  const std::vector<int64_t> columns = call.Read<int64_t>(2);
  const int64_t length = call.inputs[0].shape.back();
  const int64_t n = call.inputs[1].shape[1];
  for (const int64_t column : columns) {
    Require(0 <= column && column < op.columns, "column ", column, " is not among ", op.columns);
  }

  const auto ngram_of = [&](int64_t entry) { return Ngram(pool).subspan(entry * n, n); };
  std::vector<int64_t> sorted(columns.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, Precedes, ngram_of);

  // A single token has no neighbours to skip between.
  const int64_t longest_step = n == 1 ? 1 : std::min(op.most_skipped, length) + 1;
  std::vector<int64_t> counts(call.outputs[0].count());
  std::vector<int64_t> seen(std::min(n, length));
  for (int64_t row = 0; row < std::ssize(counts) / op.columns; ++row) {
    for (int64_t step = 1; step <= longest_step && n <= length && (n - 1) * step < length; ++step) {
      for (int64_t first = 0; first + (n - 1) * step < length; ++first) {
        for (int64_t i = 0; i < n; ++i) seen[i] = tokens[row * length + first + i * step];
        const auto matches = std::ranges::equal_range(sorted, Ngram(seen), Precedes, ngram_of);
        Spend(n + std::ssize(matches));
        for (const int64_t entry : matches) ++counts[row * op.columns + columns[entry]];
      }
    }
  }
  call.Write(counts);
}

const Register<CountNgrams> kCountNgrams(Reference<RunCountNgrams>());

}  // namespace
}  // namespace relite::naive
