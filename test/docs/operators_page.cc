// Generates docs/operators.md from the importer tables, the algorithm registries and the table of
// megdnn's families. As a test, it fails if the committed page differs.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>

#include "dnn/core/algorithm.h"
#include "dnn/core/plugin_loader.h"
#include "lite/formats/mge/reader.h"
#include "lite/formats/onnx/reader.h"

namespace relite {
namespace {

constexpr std::string_view kPage = "docs/operators.md";
constexpr std::string_view kFamilies = "test/formats/families";
constexpr std::string_view kCommand =
    "RELITE_CUDA=1 ./dev bazel run //test/cuda:operators_page -- --write";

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
  std::map<std::string_view, std::vector<std::string>> by_refusal;
  for (const auto& [name, refusal] : mge::StoredOperators()) by_refusal[refusal].emplace_back(name);
  std::string text;
  for (const auto& [refusal, names] : by_refusal) {
    text += refusal.empty() ? StrCat("\n## MegEngine: ", names.size(), " operators\n\n")
                            : StrCat("\n### Refused: ", refusal, "\n\n");
    text += Wrapped(names);
  }
  return text;
}

// The parts between the separators, without spaces around them.
std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream >> std::ws, part, separator);)
    parts.push_back(part.substr(0, part.find_last_not_of(' ') + 1));
  return parts;
}

std::string TextOf(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

// An operator's cells in the tables.
struct Backends {
  std::string cpu;
  std::string cuda;
};
using Operators = std::map<std::string, Backends>;

std::string NamesOf(std::span<const Algorithm> algorithms) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : algorithms) names.push_back(StrCat("`", algorithm.name, "`"));
  return Join(names);
}

// Without a plug-in, the CUDA cells stay as `old_page` has them.
Operators FindOperators(const std::string& old_page) {
  Operators operators;
  const bool has_plugin = std::getenv("RELITE_CUDA_PLUGIN") != nullptr;
  for (const std::string_view name : OpNames()) {
    Backends& cells = operators[std::string(name)];
    if (MakeOp(name, {}).is_view()) {
      cells = {"A view", "A view"};
      continue;
    }
    cells.cpu = NamesOf(AlgorithmsOf(name));
    Require(!cells.cpu.empty(), name, " has no algorithm");
    if (has_plugin) cells.cuda = NamesOf(OpenCudaDevice(0).algorithms(name));
  }
  for (const std::string& line : Split(has_plugin ? "" : old_page, '\n')) {
    const std::vector<std::string> cells = Split(line, '|');
    if (cells.size() == 4 && operators.contains(cells[1])) operators[cells[1]].cuda = cells[3];
  }
  return operators;
}

std::string ReliteSection(const Operators& operators) {
  std::string text =
      "\n## Relite's operators\n\n"
      "Importers express the operators above with these, and with If and Loop, which the runtime "
      "drives.\n`relite_op_create` and `relite.ops` take the same names. `naive` is the reference; "
      "the other\nalgorithms take only some types and shapes. A view of the input needs none. On "
      "a CUDA device, a\nmodel's operators without an algorithm run on the CPU.\n\n"
      "| Operator | CPU algorithms | CUDA algorithms |\n| --- | --- | --- |\n";
  for (const auto& [name, cells] : operators)
    text += StrCat("| ", name, " | ", cells.cpu, " | ", cells.cuda, " |\n");
  return text;
}

// `cells` are a row of the kind that test/formats/families/conftest.py describes.
std::string FamilyRow(const std::vector<std::string>& cells, const Operators& operators) {
  Require(cells.size() == 4, "a family's row has ", cells.size(), " cells");
  const std::vector<std::string> names = Split(cells[1], ',');
  Require(!names.empty(), cells[0], " has no operator");
  std::vector<std::string> cpu, cuda, checks;
  for (const std::string& name : names) {
    Require(operators.contains(name), cells[0], " names the unknown operator ", name);
    const Backends& backends = operators.at(name);
    const std::string label = names.size() == 1 ? "" : name + ": ";
    cpu.push_back(label + backends.cpu);
    if (!backends.cuda.empty()) cuda.push_back(label + backends.cuda);
  }
  for (const std::string& check : Split(cells[3], ',')) {
    const std::string judge = check.substr(0, check.find(' '));
    if (std::ranges::count(checks, judge) == 0) checks.push_back(judge);
  }
  return StrCat("| ", cells[0], " | ", cells[1], " | ", cells[2], " | ", Join(cpu, "; "), " | ",
                Join(cuda, "; "), " | ", Join(checks), " |\n");
}

std::string FamilySection(const std::filesystem::path& root, const Operators& operators) {
  std::map<std::string, std::string> rows;
  for (const auto& entry : std::filesystem::directory_iterator(root / kFamilies)) {
    if (entry.path().extension() != ".txt") continue;
    for (const std::string& line : Split(TextOf(entry.path()), '\n')) {
      const std::vector<std::string> cells = Split(line, '|');
      rows[cells.at(0)] = FamilyRow(cells, operators);
    }
  }
  std::string text = StrCat(
      "\n## megdnn's ", rows.size(),
      " families\n\nEach operator family of megdnn 1.8.2, with the operators that serve it. The "
      "tests call them through\n`relite.ops`, and compare with results from NumPy, with a "
      "distribution's statistics, or by the\nadjoint identity. MegEngine means that version 1.13.0 "
      "also ran a model with the operator.\n\n"
      "| Family | Operators | Call | CPU | CUDA | Checked against |\n"
      "| --- | --- | --- | --- | --- | --- |\n");
  for (const auto& [family, row] : rows) text += row;
  return text;
}

std::string Page(const std::filesystem::path& root) {
  const Operators operators = FindOperators(TextOf(root / kPage));
  return StrCat(
      "# Operators\n\nThis page is generated from the code by\n`", kCommand,
      "`.\nWithout CUDA, the target `//test/docs:operators_page` writes all but the CUDA "
      "algorithms.\n[Model formats](formats.md) lists the forms of these operators that are "
      "refused.\n",
      OnnxSections(), MegEngineSection(), ReliteSection(operators), FamilySection(root, operators));
}

bool Write() {
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  const std::filesystem::path root = workspace == nullptr ? "." : workspace;
  const std::string page = Page(root);
  std::ofstream file(root / kPage);
  if (file << page << std::flush) return true;
  std::cerr << "cannot write " << kPage << '\n';
  return false;
}

bool Check() {
  if (TextOf(kPage) == Page(".")) return true;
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
