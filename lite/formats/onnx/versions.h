// The versions of the default operator set that the importers implement.
#pragma once

#include <cstdint>
#include <string_view>

namespace relite::onnx {

// A newer set may change what any operator means.
inline constexpr int64_t kNewestOpset = 29;

// 1, unless the operator's early definitions differ from what its importer implements. At most 7.
int64_t OldestOpset(std::string_view type);

// For Resize and MaxUnpool, the standard's tests up to onnx 1.22 disagree with PyTorch and ONNX
// Runtime, and later ones agree under the same operator version. True if a file means the latter.
bool MeansWhatRuntimesDo(int64_t opset, std::string_view producer);

}  // namespace relite::onnx
