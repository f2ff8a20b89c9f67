// Generates docs/operators.md from the importer tables and the algorithm registry. As a test, it
// fails if the committed page differs.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>

#include "dnn/core/algorithm.h"
#include "lite/formats/mge/reader.h"
#include "lite/formats/onnx/reader.h"

namespace relite {
namespace {

constexpr std::string_view kPage = "docs/operators.md";
constexpr std::string_view kCommand = "./dev bazel run //test/docs:operators_page -- --write";

std::string Wrapped(const std::vector<std::string>& words) {
  constexpr size_t kWidth = 100;
  std::string text;
  size_t line_start = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i] + (i + 1 < words.size() ? "," : "");
    if (i > 0 && text.size() - line_start + 1 + word.size() > kWidth) {
      text += '\n';
      line_start = text.size();
    } else if (i > 0) {
      text += ' ';
    }
    text += word;
  }
  return text + '\n';
}

std::string OnnxSections() {
  std::map<std::string_view, std::vector<std::string>> by_domain;
  for (const auto& [domain, name, oldest_opset] : onnx::KnownOperators()) {
    by_domain[domain].push_back(oldest_opset > 1 ? StrCat(name, " (", oldest_opset, "+)")
                                                 : std::string(name));
  }
  std::string text =
      "\n## ONNX\n\nA number is the oldest opset that Relite reads of an operator whose earlier "
      "definitions differ.\n";
  for (const auto& [domain, names] : by_domain)
    text += StrCat("\n### `", domain, "`: ", names.size(), " operators\n\n", Wrapped(names));
  return text;
}

std::string MegEngineSection() {
  const std::vector<std::string_view> names = mge::KnownOperators();
  return StrCat("\n## MegEngine: ", names.size(), " operators\n\n",
                Wrapped({names.begin(), names.end()}));
}

std::string ReliteSection() {
  std::string text =
      "\n## Relite's operators\n\n"
      "Importers express the operators above with these, and with If and Loop, which the runtime "
      "drives.\n`relite_op_create` and `relite.ops` take the same names. `naive` is the reference; "
      "the other\nalgorithms take only some types and shapes.\n\n"
      "| Operator | CPU algorithms |\n| --- | --- |\n";
  for (const std::string_view name : OpNames()) {
    std::vector<std::string> algorithms;
    if (MakeOp(name, {}).is_view()) algorithms.emplace_back("A view of its input");
    for (const Algorithm& algorithm : AlgorithmsOf(name))
      algorithms.push_back(StrCat("`", algorithm.name, "`"));
    text += StrCat("| ", name, " | ", Join(algorithms), " |\n");
  }
  return text;
}

std::string Page() {
  return StrCat("# Operators\n\nThis page is generated from the code by\n`", kCommand,
                "`.\n[Model formats](formats.md) lists the forms of these operators that are "
                "refused.\n",
                OnnxSections(), MegEngineSection(), ReliteSection());
}

bool Write() {
  const char* root = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  std::ofstream file(std::filesystem::path(root == nullptr ? "." : root) / kPage);
  if (file << Page() << std::flush) return true;
  std::cerr << "cannot write " << kPage << '\n';
  return false;
}

bool Check() {
  std::ifstream file{std::filesystem::path(kPage)};
  if (std::string(std::istreambuf_iterator<char>(file), {}) == Page()) return true;
  std::cerr << kPage << " is stale. Regenerate it with\n  " << kCommand << '\n';
  return false;
}

}  // namespace
}  // namespace relite

int main(int argc, char** argv) try {
  const bool write = argc == 2 && std::string_view(argv[1]) == "--write";
  return (write ? relite::Write() : relite::Check()) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
