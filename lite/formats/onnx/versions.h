// The versions of the default operator set that the importers implement.
#pragma once

#include <cstdint>
#include <string_view>

namespace relite::onnx {

// A newer set may change what any operator means.
inline constexpr int64_t kNewestOpset = 27;

// 1, unless the operator's early definitions differ from what its importer implements. At most 7.
int64_t OldestOpset(std::string_view type);

}  // namespace relite::onnx
