#include "cli/text.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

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

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string Joined(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (&item == items.data() ? "" : ", ") + item;
  return text;
}

bool IsTerminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string Styled(Style style, std::string_view text, std::FILE* stream) {
  const char* no_color = std::getenv("NO_COLOR");
  if (!IsTerminal(stream) || (no_color != nullptr && *no_color != '\0')) return std::string(text);
  return Format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

void PrintHeading(std::string_view title) { PrintLine("\n{}", Styled(Style::kBold, title)); }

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
