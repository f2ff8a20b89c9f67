// MegEngine's model files.
#pragma once

#include "lite/formats/bytes.h"
#include "lite/formats/model_file.h"

namespace relite::mge {

// Every kind of .mge file can be told from this many bytes.
inline constexpr size_t kSignatureSize = 12;

bool HasSignature(Bytes bytes);
ModelFile Read(Bytes bytes, const ReadOptions& options);
std::vector<TestCase> ReadTestCases(Bytes bytes);

// Every operator that has an importer, sorted.
std::vector<std::string_view> KnownOperators();

}  // namespace relite::mge
