#include "lite/formats/onnx/reader.h"

#include "lite/formats/onnx/scope.h"
#include "lite/formats/onnx/source.h"
#include "lite/formats/onnx/survey.h"
#include "lite/formats/onnx/tied_weights.h"
#include "lite/formats/onnx/versions.h"

namespace relite::onnx {
namespace {

// A loop's body is imported again until the carried types settle, which is two or three times for
// each level of loops around a node.
int64_t WeightAllowed(int64_t expanded_weight) { return 32 * expanded_weight + (1 << 18); }

}  // namespace

ModelFile Read(Bytes bytes, const ReadOptions& options, const std::filesystem::path* folder) {
  const ModelMessage model = ParseModel(bytes, folder);
  ModelFile file = {"ONNX", std::string(model.producer_name)};
  if (!model.producer_version.empty()) file.producer += StrCat(" ", model.producer_version);
  if (const auto found = model.opsets.find(""); found != model.opsets.end())
    file.format += StrCat(", opset ", found->second);

  Census census;
  Import import = {model, options, WeightAllowed(Survey(model, census))};
  Scope(import, file.graph).ImportModel();
  ShareTiedWeights(file.graph);
  std::set<const void*> counted;
  for (const Refusal& refusal : import.refusals) {
    if (counted.insert(refusal.message).second) census.Refuse(refusal.op);
  }
  census.WriteTo(file);
  return file;
}

std::vector<KnownOperator> KnownOperators() {
  constexpr std::string_view kSeparator = "::";
  std::vector<KnownOperator> known;
  for (const std::string_view name : Importers::Names()) {
    const size_t split = name.find(kSeparator);
    if (split == name.npos) {
      known.push_back({kDefaultDomain, name, OldestOpset(name)});
    } else {
      known.push_back({name.substr(0, split), name.substr(split + kSeparator.size()), 1});
    }
  }
  return known;
}

}  // namespace relite::onnx
