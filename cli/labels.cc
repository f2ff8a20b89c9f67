#include "cli/labels.h"

#include <utf8_range.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/files.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

bool AreProbabilities(std::span<const double> scores) {
  // Loose enough for a softmax in half precision.
  return std::ranges::min(scores) >= 0 &&
         std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < 1e-2;
}

Prediction Rank(std::span<const double> scores, const std::vector<std::string>& labels,
                size_t top) {
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return {};
  std::vector<size_t> ranking(scores.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  ranking.resize(std::min(top, ranking.size()));

  const double best = scores[ranking.front()];
  double total = 0;
  for (const double score : scores) total += std::exp(score - best);
  Prediction prediction = {.by_softmax = !AreProbabilities(scores)};
  for (const size_t index : ranking) {
    const double score = scores[index];
    prediction.best.push_back({index, labels[index], score,
                               prediction.by_softmax ? std::exp(score - best) / total : score});
  }
  return prediction;
}

}  // namespace

std::vector<std::string> ReadLabels(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string contents = ReadFile(path);
  std::string_view text = contents;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  std::vector<std::string> labels;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", begin), text.size());
    const std::string& label = labels.emplace_back(Trimmed(text.substr(begin, end - begin)));
    if (!utf8_range_IsValid(label.data(), label.size()) || label.find('\0') != label.npos) {
      Fail("line {} of {} is not UTF-8 text; save the labels as UTF-8, one a line", labels.size(),
           Quoted(path));
    }
    begin = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) Fail("{} has no labels", Quoted(path));
  return labels;
}

bool HasClasses(const Tensor& scores, size_t count) {
  if (scores.size() == 0) return false;
  Shape item = scores.shape();
  if (item.size() > 1) item.erase(item.begin());
  std::erase(item, 1);
  return item.size() <= 1 && (item.empty() ? 1 : static_cast<size_t>(item.front())) == count;
}

std::vector<Prediction> Predict(const Tensor& scores, const std::vector<std::string>& labels,
                                size_t top) {
  const std::vector<double> values = scores.Values();
  std::vector<Prediction> predictions;
  for (size_t at = 0; at < values.size(); at += labels.size()) {
    predictions.push_back(Rank(std::span(values).subspan(at, labels.size()), labels, top));
  }
  return predictions;
}

}  // namespace relite::cli
