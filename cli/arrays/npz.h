// NumPy's .npz format: a ZIP archive of .npy files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/tensor.h"

namespace relite::cli {

// An array that is not unpacked yet, so that those which nobody asks for cost and break nothing.
struct NpzEntry {
  std::string name;         // Without ".npy".
  std::string_view stored;  // Points into the archive.
  uint64_t size;            // When unpacked.
  uint32_t checksum;
  uint16_t method;
};

inline bool IsNpz(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

// The .npy files of an archive, with or without the ZIP64 extensions.
std::vector<NpzEntry> ListNpz(std::string_view bytes);

// Takes stored and deflated entries.
Tensor DecodeNpzEntry(const NpzEntry& entry);

}  // namespace relite::cli
