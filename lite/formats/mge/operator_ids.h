// Files identify an operator by a hash of its name.
#pragma once

#include <cstdint>
#include <string_view>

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
};

OperatorKind KindOf(uint64_t id);

}  // namespace relite::mge
