#include <gtest/gtest.h>

#include "dnn/core/selector.h"
#include "dnn/ops/local_share.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/sampling.h"
#include "test/cuda/harness.h"
#include "test/cuda/megdnn/cases.h"
#include "test/dnn/families.h"
#include "test/support/random.h"

namespace relite::test {
namespace {

void ExpectMatchInBothTypes(const std::vector<Case>& cases) {
  ExpectMatch(cases);
  ExpectMatch(InHalf(cases));
}

// Why the algorithm cannot take the problem, or nothing.
std::string ObstacleTo(std::string_view name, const Op& op, const std::vector<Operand>& inputs) {
  const Operand output = Operand::Of(op.Infer(inputs).front());
  const auto algorithms = AlgorithmsOf(op.name(), CudaHandle());
  const auto found = std::ranges::find(algorithms, name, &Algorithm::name);
  if (found == algorithms.end()) return "does not exist";
  return Obstacle(*found, {op, inputs, {&output, 1}, CudaHandle()}, {});
}

Operand FloatOperand(const Dims& shape) { return Operand::Of(TensorType{DType::kF32, shape}); }

TEST(Pool, MatchesTheReference) {
  ExpectMatchInBothTypes(Awaiting({"channels_last", "general"}, PoolCases()));
  ExpectMatchInBothTypes(MorePoolCases());
}

TEST(Pool, DeclinesWhatItsPositionsCannotHold) {
  const Pool pool = {PoolMode::kMax, {2}};
  for (const std::string_view name : {"channels_last", "general"}) {
    EXPECT_EQ(ObstacleTo(name, pool, {FloatOperand({1, 1, 1 << 29})}), "");
    EXPECT_EQ(ObstacleTo(name, pool, {FloatOperand({1, 1, int64_t{1} << 31})}),
              "takes only axes shorter than 2^30");
  }
}

TEST(PoolBackward, MatchesTheReference) { ExpectMatchInBothTypes(PoolBackwardCases()); }
TEST(ConvTranspose, MatchesTheReference) { ExpectMatchInBothTypes(ConvTransposeCases()); }
TEST(LocalShare, MatchesTheReference) { ExpectMatchInBothTypes(LocalShareCases()); }

// No device launches more than 65,535 blocks along z, where the tiled kernels count their cells.
TEST(LocalShare, MoreCellsThanAGridHoldsGoToTheDirectKernel) {
  Random random(1);
  const Tensor image = random.Floats({1, 1, 256, 256});
  const Tensor filter = random.Floats({256, 256, 1, 1, 1, 1});
  const std::vector<Case> cases = {
      {"forward", LocalShare{}, {{image}, {filter}}, {"direct"}},
      {"data",
       LocalShareBackwardData{},
       {{image}, {filter}, Constant(Tensor::FromInts(image.shape()))},
       {"direct"}},
      {"filter",
       LocalShareBackwardFilter{},
       {{image}, {image}, Constant(Tensor::FromInts(filter.shape()))},
       {"direct"}},
  };
  for (const Case& test_case : cases) {
    std::vector<Operand> inputs;
    inputs.reserve(test_case.inputs.size());
    for (const Input& input : test_case.inputs) inputs.push_back(Operand::Of(input.tensor));
    ASSERT_EQ(ObstacleTo("tiled", test_case.op, inputs),
              "needs more blocks than the device can launch");
  }
  ExpectMatch(cases);
  EXPECT_EQ(ObstacleTo("tiled", LocalShare{},
                       {FloatOperand({1, 1, 255, 257}), FloatOperand({255, 257, 1, 1, 1, 1})}),
            "");
}

TEST(Detection, MatchesTheReference) {
  ExpectMatchInBothTypes(Awaiting({"direct"}, RoiAlignCases()));
  ExpectMatchInBothTypes(Awaiting({"sampled_tiles"}, DeformConvCases()));
  ExpectMatchInBothTypes(Awaiting({"direct"}, CorrelationCases()));
}

TEST(Masks, MatchTheReference) { ExpectMatchInBothTypes(MaskCases()); }
TEST(Resize, MatchesTheReference) { ExpectMatchInBothTypes(ResizeCases()); }
TEST(ConvertColor, MatchesTheReference) { ExpectMatch(Awaiting({"direct"}, ColorCases())); }

TEST(Sampling, MatchesTheReference) {
  std::vector<Case> cases, in_half;
  for (const Case& test_case : Awaiting({"direct"}, SamplingCases())) {
    std::vector<Operand> inputs;
    inputs.reserve(test_case.inputs.size());
    for (const Input& input : test_case.inputs)
      inputs.push_back(input.tensor ? Operand::Of(input.tensor) : Operand::Absent());
    const Sampling sampling =
        Sampling::Of(test_case.op, inputs, test_case.op.Infer(inputs).front());
    if (sampling.blends_lines() || sampling.has_table()) continue;
    cases.push_back(test_case);
    if (sampling.source == Sampling::Source::kScale) in_half.push_back(InHalf(test_case));
  }
  ExpectMatch(cases);
  ExpectMatch(in_half);
}

TEST(Normalize, MatchesTheReference) { ExpectMatchInBothTypes(NormalizeCases()); }

}  // namespace
}  // namespace relite::test
