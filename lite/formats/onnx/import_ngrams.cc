// TfIdfVectorizer, for integer tokens.
#include "dnn/ops/ngrams.h"
#include "dnn/ops/scatter.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

std::vector<int64_t> RequiredInts(Source& node, std::string_view name) {
  std::vector<int64_t> values = node.Ints(name).value_or(std::vector<int64_t>());
  Require(!values.empty(), "attribute ", name, " is missing or empty");
  return values;
}

// The pool holds all single tokens, then all pairs, and so on. Each length gets its own node.
ValueId CountAll(Source& node) {
  const std::optional<std::vector<int64_t>> pool = node.Ints("pool_int64s");
  if (!pool) Unsupported("a pool of strings");
  const int64_t shortest = node.RequiredInt("min_gram_length");
  const int64_t longest = node.RequiredInt("max_gram_length");
  const std::vector<int64_t> all_columns = RequiredInts(node, "ngram_indexes");
  std::vector<int64_t> starts = RequiredInts(node, "ngram_counts");
  Require(0 < shortest && shortest <= longest && shortest <= std::ssize(starts),
          "the pool has no n-grams of lengths ", shortest, " to ", longest);
  starts.push_back(std::ssize(*pool));
  Require(starts[0] >= 0 && std::ranges::is_sorted(starts), "ngram_counts does not suit the pool");
  const CountNgrams count = {CheckedAdd(std::ranges::max(all_columns), 1),
                             node.RequiredInt("max_skip_count")};

  ValueId total = kNoValue;
  std::span<const int64_t> columns = all_columns;
  for (int64_t n = 1; n < std::ssize(starts) && n <= longest; ++n) {
    const auto tokens = std::span(*pool).subspan(starts[n - 1], starts[n] - starts[n - 1]);
    const int64_t entries = std::ssize(tokens) / n;
    Require(entries * n == std::ssize(tokens) && entries <= std::ssize(columns),
            "ngram_counts and ngram_indexes do not suit the pool");
    if (n >= shortest) {
      const ValueId counts =
          node.Add(count, {node.Input(0), node.Constant(Tensor::FromInts({entries, n}, tokens)),
                           node.Constant(Tensor::FromInts({entries}, columns.first(entries)))});
      total = total == kNoValue ? counts : node.Apply(Mode::kAdd, {total, counts});
    }
    columns = columns.subspan(entries);
  }
  return total;
}

// The file orders them like the pool.
ValueId WeightsByColumn(Source& node, const std::vector<float>& weights, ValueId column_count) {
  const std::vector<int64_t> columns = RequiredInts(node, "ngram_indexes");
  Require(columns.size() == weights.size(), "expected a weight for each n-gram");
  const Dims shape = {std::ssize(weights)};
  const ValueId listed = node.Constant(Tensor::FromFloats(shape, weights));
  return node.Add(ScatterElements{}, {FilledLike(node, listed, 0, column_count),
                                      node.Constant(Tensor::FromInts(shape, columns)), listed});
}

Outputs ImportTfIdfVectorizer(Source& node) {
  const std::string_view mode = node.String("mode").value_or("");
  if (mode != "TF" && mode != "IDF" && mode != "TFIDF") Unsupported("mode = ", Quoted(mode));
  const std::vector<float> weights = node.Floats("weights").value_or(std::vector<float>());
  ValueId y = CountAll(node);
  if (mode == "IDF") y = node.Apply(Mode::kMin, {y, node.ScalarLike(y, 1)});
  if (mode == "TF" || weights.empty()) return {y};
  return {node.Apply(Mode::kMul, {y, WeightsByColumn(node, weights, ExtentOf(node, y, -1))})};
}

const Importers kFamily = {{"TfIdfVectorizer", ImportTfIdfVectorizer}};

}  // namespace
}  // namespace relite::onnx
