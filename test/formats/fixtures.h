// The model files beside these tests.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "lite/formats/model_file.h"

namespace relite {

inline constexpr std::string_view kFixtures = "test/formats";

// `name` is a path below test/formats.
inline std::string Fixture(const std::string& name) {
  std::ifstream file(std::filesystem::path(kFixtures) / name, std::ios::binary);
  Require(file.good(), "no fixture is named ", name);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline std::vector<std::string> FixtureNames() {
  std::vector<std::string> names;
  for (const std::string folder : {"mge", "onnx"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(std::filesystem::path(kFixtures) / folder)) {
      if (entry.path().extension() != "." + folder) continue;
      names.push_back(entry.path().lexically_relative(kFixtures).string());
    }
  }
  std::ranges::sort(names);
  return names;
}

// Reads from a buffer of the exact size, so that a sanitizer sees any overrun.
inline ModelFile ReadBytes(std::string_view bytes, const ReadOptions& options = {}) {
  const std::vector<char> exact(bytes.begin(), bytes.end());
  return ReadModel(std::as_bytes(std::span(exact)), options);
}

}  // namespace relite
