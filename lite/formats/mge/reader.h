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

struct OperatorSupport {
  std::string_view name;
  std::string_view refusal;  // Empty if Relite reads the operator.
};

// Every operator that some release can store, sorted.
std::vector<OperatorSupport> StoredOperators();

}  // namespace relite::mge
