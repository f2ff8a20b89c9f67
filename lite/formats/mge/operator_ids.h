// Files identify an operator by a hash of its name.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace relite::mge {

// How many variables an operator defines, which a v1 file does not store.
enum class OutputRule {
  kUnknown,
  kOne,
  kTwo,
  kThree,
  kFour,
  kPerTensor,
  kInputsLessOne,
  kTopK,
  kSvd,
  kPredicate,
  kMerge,
  kBatchNorm,
};

struct OperatorKind {
  std::string_view name;  // Without a version suffix. Empty for an id that no release writes.
  OutputRule outputs = OutputRule::kUnknown;
  std::string_view refusal;  // Why Relite does not run it, if that is by design.
};

OperatorKind KindOf(uint64_t id);
// Sorted by name.
std::vector<OperatorKind> AllKinds();

}  // namespace relite::mge
