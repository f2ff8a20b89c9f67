// The tables of cases for the CPU.
#pragma once

#include "test/dnn/checker.h"

namespace relite::test {

std::vector<Case> ResamplingCases();
std::vector<Case> SamplingCases();
std::vector<Case> ColorCases();
std::vector<Case> TransposedConvCases();
std::vector<Case> VolumeCases();
std::vector<Case> RearrangeCases();
std::vector<Case> ImageNormCases();
std::vector<Case> ScanCases();
std::vector<Case> IndexingCases();
std::vector<Case> MoreElemwiseModeCases();
std::vector<Case> LargePoolCases();
std::vector<Case> RoiAlignCases();
std::vector<Case> DeformConvCases();
std::vector<Case> CorrelationCases();
std::vector<Case> TopKCases();
std::vector<Case> KeepBoxesCases();
std::vector<Case> RecipeCases();
std::vector<Case> HalfCases();

struct Family {
  const char* name;
  std::vector<Case> (*cases)();
};

inline constexpr auto kFamilies = std::to_array<Family>({
    {"Conv", ConvCases},
    {"ConvChain", ConvChainCases},
    {"MatMul", MatMulCases},
    {"Elemwise", ElemwiseCases},
    {"Copy", CopyCases},
    {"Pool", PoolCases},
    {"Reduce", ReduceCases},
    {"LayerNorm", LayerNormCases},
    {"Attention", AttentionCases},
    {"Recurrent", RecurrentCases},
    {"Gather", GatherCases},
    {"IntegerProduct", IntegerProductCases},
    {"Codes", CodeCases},
    {"Cast", CommonCastCases},
    {"Predicate", PredicateCases},
    {"Softmax", SoftmaxCases},
    {"Resize", ResamplingCases},
    {"ConvTranspose", TransposedConvCases},
    {"Volume", VolumeCases},
    {"Rearrange", RearrangeCases},
    {"Normalize", ImageNormCases},
    {"Scan", ScanCases},
    {"Indexing", IndexingCases},
    {"MoreElemwiseModes", MoreElemwiseModeCases},
    {"LargePool", LargePoolCases},
    {"Sampling", SamplingCases},
    {"Color", ColorCases},
    {"Recipe", RecipeCases},
    {"RoiAlign", RoiAlignCases},
    {"DeformConv", DeformConvCases},
    {"Correlation", CorrelationCases},
    {"TopK", TopKCases},
    {"KeepBoxes", KeepBoxesCases},
    {"Halves", HalfCases},
});

}  // namespace relite::test
