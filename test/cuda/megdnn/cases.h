// Tables of cases in float32, with the CUDA algorithms that must take them.
#pragma once

#include "test/dnn/checker.h"

namespace relite::test {

// What PoolCases lacks: 8-bit types, more spatial axes, and large windows.
std::vector<Case> MorePoolCases();
std::vector<Case> PoolBackwardCases();
std::vector<Case> ConvTransposeCases();
std::vector<Case> LocalShareCases();
std::vector<Case> MaskCases();
std::vector<Case> ResizeCases();
std::vector<Case> NormalizeCases();

}  // namespace relite::test
