#include "cli/labels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/files.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

bool AreProbabilities(std::span<const double> scores) {
  // Loose enough for a softmax in half precision.
  return std::ranges::min(scores) >= 0 &&
         std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < 1e-2;
}

void PrintRanking(std::string_view title, std::span<const double> scores,
                  const std::vector<std::string>& labels, size_t top) {
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) {
    return PrintLine("{}: none, because the scores hold NaN", title);
  }
  std::vector<size_t> ranking(scores.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  ranking.resize(std::min(top, ranking.size()));

  const double best = scores[ranking.front()];
  double total = 0;
  for (const double score : scores) total += std::exp(score - best);
  const bool as_given = AreProbabilities(scores);

  std::vector<Row> rows = {{"class", "score", as_given ? "probability" : "softmax", "label"}};
  for (const size_t index : ranking) {
    const double share = as_given ? scores[index] : std::exp(scores[index] - best) / total;
    rows.push_back({std::to_string(index), Format("{:.4f}", scores[index]),
                    Format("{:.2f}%", 100 * share), Escaped(labels[index])});
  }
  PrintLine("{}: {}", title, Escaped(labels[ranking.front()]));
  PrintTable(">>><", rows);
}

}  // namespace

std::vector<std::string> ReadLabels(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string contents = ReadFile(path);
  std::string_view text = contents;
  if (text.find('\0') != std::string_view::npos) {
    Fail("{} is not UTF-8 text; save the labels as UTF-8, one a line", Quoted(path));
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  std::vector<std::string> labels;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find('\n', begin), text.size());
    labels.emplace_back(Trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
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

void PrintPredictions(const Tensor& scores, const std::vector<std::string>& labels, size_t top) {
  const std::vector<double> values = scores.Values();
  const size_t batch = values.size() / labels.size();
  for (size_t item = 0; item < batch; ++item) {
    PrintRanking(batch == 1 ? "Prediction" : Format("Prediction for item {}", item),
                 std::span(values).subspan(item * labels.size(), labels.size()), labels, top);
  }
}

}  // namespace relite::cli
