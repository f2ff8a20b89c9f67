// Reads a whole file into memory. Unlike a mapping, the copy survives the file being truncated.
#pragma once

#include <filesystem>

#include "dnn/core/memory.h"
#include "lite/formats/bytes.h"

namespace relite {

struct FileContents {
  Buffer storage;
  Bytes bytes;
};

// Throws kIo, with a message that leaves the path to the caller.
FileContents ReadFile(const std::filesystem::path& path);

}  // namespace relite
