// From a file or bytes, which may be packed or encrypted, to a model that networks can share.
#pragma once

#include <array>
#include <optional>

#include "c_api/lite/boundary.h"
#include "c_api/lite/config.h"

namespace relite::lite {

// A path, or else bytes.
struct Source {
  static Source Path(const char* path) { return {NeedText(path, "path")}; }
  static Source Memory(const void* bytes, size_t size) {
    return {std::nullopt, NeedList(static_cast<const uint8_t*>(bytes), size, "bytes")};
  }

  std::optional<std::string> path;
  std::span<const uint8_t> bytes;
};

struct Model {
  Owned<relite_model> handle;
  std::array<uint64_t, 2> digest;  // Of everything that it was made from.
  std::vector<uint8_t> bytes;      // Plain, and kept only if the config asks.
};

struct Loaded {
  std::shared_ptr<const Model> model;
  Config config;  // With what a pack's info changes.
  bool is_packed = false;
  std::string extra_info;
};

// Gives `known` again if the source holds that model.
Loaded LoadModel(const Source& source, const Config& config,
                 const std::shared_ptr<const Model>& known = nullptr);

// Fails if the model cannot be loaded from what is written.
void WriteModel(const Model& model, const Config& config, const std::string& path);

// Fails for what no network can be made with.
void RequireValid(const Config& config);

void WarnOfTensorRt();

}  // namespace relite::lite
