#include "cli/output_names.h"

#include <cctype>
#include <set>

#include "cli/text.h"

namespace relite::cli {
namespace {

std::string SafeStem(const std::string& name) {
  constexpr size_t kMaxBytes = 200;  // Leaves room for suffixes within the usual 255.
  std::string stem = name.substr(0, kMaxBytes);
  const bool printable = Escaped(stem) == stem;
  for (char& c : stem) {
    const auto byte = static_cast<unsigned char>(c);
    const bool keep = byte >= 0x80 ? printable : std::isalnum(byte) != 0 || c == '.' || c == '-';
    if (!keep) c = '_';
  }
  if (stem.empty() || stem.front() == '.' || stem.front() == '-') stem.insert(0, "_");
  return stem;
}

std::string Lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

}  // namespace

std::vector<std::string> OutputFileNames(const std::vector<std::string>& names) {
  std::vector<std::string> files(names.size());
  std::set<std::string> taken;
  const auto claim = [&](size_t index, const std::string& stem) {
    if (taken.insert(Lowercase(stem)).second) files[index] = stem + ".npy";
  };
  // Fit names go first, so that NAME.npy never holds another output.
  for (size_t i = 0; i < names.size(); ++i) {
    if (SafeStem(names[i]) == names[i]) claim(i, names[i]);
  }
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string stem = SafeStem(names[i]);
    for (int attempt = 1; files[i].empty(); ++attempt) {
      claim(i, attempt == 1 ? stem : Format("{}-{}", stem, attempt));
    }
  }
  return files;
}

}  // namespace relite::cli
