// Guesses which name was meant by a mistyped one.
#pragma once

#include <algorithm>
#include <cctype>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace relite {

// The fewest insertions, deletions, replacements and swaps of neighbours between two texts.
inline size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> before_last(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  for (size_t i = 0; i <= a.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    for (size_t j = 0; j <= b.size(); ++j) {
      row[j] = i == 0 || j == 0
                   ? i + j
                   : std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
  }
  return row.back();
}

// The first of the nearest names, if three fifths of it are right. Failing that, the only one
// that `typed` is a part of. ASCII case is ignored.
inline std::optional<std::string_view> ClosestName(std::string_view typed,
                                                   std::span<const std::string_view> names) {
  constexpr size_t kLongest = 200;  // The work is quadratic, and names come from files.
  constexpr size_t kShortestPart = 3;
  const auto lowercase = [](std::string_view text) {
    std::string lower(text);
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return lower;
  };
  if (typed.size() > kLongest) return std::nullopt;
  const std::string wanted = lowercase(typed);
  std::optional<std::string_view> nearest;
  size_t least = kLongest;
  std::vector<std::string_view> wholes;
  for (const std::string_view name : names) {
    if (name.size() > kLongest) continue;
    const std::string candidate = lowercase(name);
    const size_t distance = EditDistance(wanted, candidate);
    if (distance < least && 5 * distance <= 2 * std::max(wanted.size(), candidate.size())) {
      least = distance;
      nearest = name;
    }
    if (wanted.size() >= kShortestPart && candidate.find(wanted) != candidate.npos)
      wholes.push_back(name);
  }
  return nearest || wholes.size() != 1 ? nearest : wholes.front();
}

}  // namespace relite
