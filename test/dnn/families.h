// The tables of cases for the CPU.
#pragma once

#include "test/dnn/checker.h"

namespace relite::test {

std::vector<Case> ResizeCases();
std::vector<Case> ConvTransposeCases();
std::vector<Case> VolumeCases();
std::vector<Case> RearrangeCases();
std::vector<Case> NormalizeCases();
std::vector<Case> ScanCases();
std::vector<Case> IndexingCases();

struct Family {
  const char* name;
  std::vector<Case> (*cases)();
};

inline constexpr auto kFamilies = std::to_array<Family>({
    {"Conv", ConvCases},           {"ConvChain", ConvChainCases},
    {"MatMul", MatMulCases},       {"Elemwise", ElemwiseCases},
    {"Copy", CopyCases},           {"Pool", PoolCases},
    {"Reduce", ReduceCases},       {"LayerNorm", LayerNormCases},
    {"Attention", AttentionCases}, {"Recurrent", RecurrentCases},
    {"Gather", GatherCases},       {"IntegerProduct", IntegerProductCases},
    {"Codes", CodeCases},          {"Cast", CommonCastCases},
    {"Predicate", PredicateCases}, {"Softmax", SoftmaxCases},
    {"Resize", ResizeCases},       {"ConvTranspose", ConvTransposeCases},
    {"Volume", VolumeCases},       {"Rearrange", RearrangeCases},
    {"Normalize", NormalizeCases}, {"Scan", ScanCases},
    {"Indexing", IndexingCases},
});

}  // namespace relite::test
