// The readers that are fuzzed. Paths are relative to the root of the repository.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "test/fuzz/mutators.h"

namespace relite::fuzz {

struct Target {
  std::string_view name;
  // Loads the bytes and runs once. False if either was refused; aborts on an internal error.
  bool (*run)(std::string_view bytes);
  void (*mutate)(std::string& bytes, Random& random);
  std::vector<std::string> (*seeds)();
  void (*cross)(std::string& bytes, std::string_view donor, Random& random) = nullptr;
};

std::span<const Target> Targets();

// The files of a folder that have the extension, in the order of their names.
std::vector<std::filesystem::path> FilesIn(const std::filesystem::path& folder,
                                           std::string_view extension);

}  // namespace relite::fuzz
