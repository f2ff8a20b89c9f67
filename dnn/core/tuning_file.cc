// The tuning cache is JSON: {"relite_tuning_cache": {DEVICE: {PROBLEM: ALGORITHM}}}.
#include <filesystem>
#include <fstream>

#include "base/atomic_file.h"
#include "base/json_tree.h"
#include "dnn/core/log.h"
#include "dnn/core/tuner.h"

namespace relite {
namespace {

namespace fs = std::filesystem;

constexpr char kRootKey[] = "relite_tuning_cache";

// Opening takes memory, and a lack of it says nothing about the file.
std::ifstream Open(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file.is_open() && errno == ENOMEM) throw std::bad_alloc();
  return file;
}

// True for what a damaged cache can look like: it names itself near its start, or was cut before
// that. A mistyped path must not cost the user another file.
bool MayReplace(const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) return true;
  if (!fs::is_regular_file(path, error)) return false;
  std::ifstream file = Open(path);
  std::string start(64, '\0');
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  return file.is_open() && (start.find(kRootKey) != std::string::npos ||
                            StrCat("{\n \"", kRootKey).starts_with(start));
}

}  // namespace

TunedChoices ReadTuningFile(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return {};
  try {
    JsonTree tree;
    std::ifstream file = Open(path);
    file >> tree.root;
    if ((file >> std::ws).eof()) return tree.root.at(kRootKey).get<TunedChoices>();
  } catch (const nlohmann::json::exception& fault) {
    Log(LogLevel::kDebug, Quoted(fault.what()));
  }
  Log(LogLevel::kWarning,
      StrCat("ignoring ", Quoted(path), ", which is not a readable tuning cache"));
  return {};
}

std::string TuningFileText(const TunedChoices& choices) {
  JsonTree tree;
  nlohmann::json& devices = tree.root[kRootKey] = nlohmann::json::object();
  for (const auto& [device, problems] : choices) {
    devices[device] = nlohmann::json::object();
    for (const auto& [problem, algorithm] : problems) devices[device][problem] = algorithm;
  }
  return tree.root.dump(1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

void UpdateTuningFile(const std::string& path, const TunedChoices& choices) {
  if (!MayReplace(path)) Fail(ErrorCode::kIo, Quoted(path), " exists and is not a tuning cache");
  TunedChoices merged = ReadTuningFile(path);
  for (const auto& [device, problems] : choices) {
    for (const auto& [problem, algorithm] : problems) merged[device][problem] = algorithm;
  }
  // A link keeps pointing at the cache, instead of being replaced by it.
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  if (error == std::errc::not_enough_memory) throw std::bad_alloc();
  const std::string written = error ? path : target.string();
  const int cause = ReplaceFile(written, {TuningFileText(merged)});
  if (cause == ENOMEM) throw std::bad_alloc();
  if (cause != 0) {
    Fail(ErrorCode::kIo, "cannot write ", Quoted(written), ": ",
         std::generic_category().message(cause));
  }
}

}  // namespace relite
