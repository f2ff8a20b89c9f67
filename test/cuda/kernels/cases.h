// Cases for what Relite's own CUDA kernels take beyond the CPU's tables.
#pragma once

#include "test/dnn/checker.h"

namespace relite::test {

std::vector<Case> WideCopyCases();  // And Concat and Gather.
std::vector<Case> CastCases();
std::vector<Case> OtherModeCases();
std::vector<Case> IntegerCases();
std::vector<Case> ChainCases();  // And BatchNorm.

std::vector<Case> SplitReduceCases();
std::vector<Case> ArgReduceCases();

std::vector<Case> DeviceProductCases();
std::vector<Case> DirectCases();

}  // namespace relite::test
