#include "cli/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace relite::cli {
namespace {

// Counts code points, which every byte but a UTF-8 continuation starts.
size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string FormatErased(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

// A failed write sets the stream's error flag, which main checks.
void WriteLine(std::string_view line) {
  const std::string whole = std::string(line) + '\n';  // So that threads' lines do not mix.
  std::fwrite(whole.data(), 1, whole.size(), stdout);
}

std::string Escaped(std::string_view text) {
  const std::string literal = Format("{:?}", text);
  std::string escaped;
  for (const char byte : literal.substr(1, literal.size() - 2)) {
    if (byte == '"') escaped.pop_back();  // Outside a literal it needs no backslash.
    escaped += byte;
  }
  return escaped;
}

std::string Quoted(std::string_view text) { return Format("{:?}", text); }

void PrintTable(std::string_view alignment, const std::vector<Row>& rows) {
  // One very long name should not push every other row off the screen.
  constexpr size_t kMaxWidth = 60;
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(Width(row[i]), kMaxWidth));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(Width(row[i]), widths[i]), ' ');
      line += "  " + (alignment[i] == '<' ? row[i] + padding : padding + row[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    WriteLine(line);
  }
}

}  // namespace relite::cli
