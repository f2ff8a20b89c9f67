// Text for the terminal, and the errors that end a command.
#pragma once

#include <fmt/base.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace relite::cli {

// Only text.cc compiles fmt's implementation, which costs seconds per file.
std::string FormatErased(fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
std::string Format(fmt::format_string<const Args&...> format, const Args&... arguments) {
  return FormatErased(format.str, fmt::make_format_args(arguments...));
}

void WriteLine(std::string_view line);

template <typename... Args>
void PrintLine(fmt::format_string<const Args&...> format, const Args&... arguments) {
  WriteLine(Format(format, arguments...));
}

// The command line itself is wrong. Any other exception is a failure of the work.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename Error = std::runtime_error, typename... Args>
[[noreturn]] void Fail(fmt::format_string<const Args&...> format, const Args&... arguments) {
  throw Error(Format(format, arguments...));
}

// Text from a file or an argument, with control characters and invalid UTF-8 escaped.
std::string Escaped(std::string_view text);
std::string Quoted(std::string_view text);

std::string_view Trimmed(std::string_view text);
// As in "a, b, c".
std::string Joined(const std::vector<std::string>& items);

// Whether `stream` is a terminal that understands escape sequences.
bool IsTerminal(std::FILE* stream);

// The values are the terminal's codes.
enum class Style { kBold = 1, kRed = 31, kGreen = 32, kYellow = 33 };
// Leaves the text plain unless `stream` is a terminal and NO_COLOR is unset or empty.
std::string Styled(Style style, std::string_view text, std::FILE* stream = stdout);

// An empty line, and then the title.
void PrintHeading(std::string_view title);

// Prints indented columns. `alignment` has '<' (left) or '>' (right) for each.
using Row = std::vector<std::string>;
void PrintTable(std::string_view alignment, const std::vector<Row>& rows);

}  // namespace relite::cli
