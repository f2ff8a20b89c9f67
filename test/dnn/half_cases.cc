#include <cmath>

#include "dnn/ops/halves.h"
#include "test/dnn/case_parts.h"
#include "test/dnn/families.h"

namespace relite::test {
namespace {

template <typename Plain>
Case CaseOf(const Plain& plain, Summation sums, std::vector<Input> inputs,
            std::string_view algorithm = "ordered_sums") {
  const Op op = InHalves<Plain>{plain, sums};
  return InHalf({op.Describe(), op, std::move(inputs), {algorithm}});
}

void AddWindows(Random& random, std::vector<Case>& cases) {
  const int rank = random.Pick({1, 2, 2, 3});
  const auto each = [&](int64_t low, int64_t high) {
    Dims values;
    for (int axis = 0; axis < rank; ++axis) values.push_back(random.Int(low, high));
    return values;
  };
  const auto joined = [](Dims shape, const Dims& more) {
    for (const int64_t extent : more) shape.push_back(extent);
    return shape;
  };
  const bool depthwise = random.Int(0, 2) == 0;
  const int64_t groups = depthwise ? random.Pick({3, 21, 70}) : random.Int(1, 2);
  const int64_t in = depthwise ? 1 : random.Int(1, 5);
  const int64_t out = depthwise ? 1 : random.Pick({1, 7, 40, 67});
  const Tensor x = random.Floats(joined({random.Int(1, 2), groups * in}, each(5, 6)));
  const Window window = {each(1, 2), each(1, 2), each(0, 2), each(0, 2)};
  const Summation sums = {random.Flip(), random.Flip()};
  const auto filter = [&](const Dims& channels) {
    return Input{random.Floats(joined(channels, each(1, 3))), random.Flip()};
  };
  cases.push_back(CaseOf(Conv{window, groups}, sums, {{x}, filter({groups * out, in})}));
  cases.push_back(
      CaseOf(ConvTranspose{window, groups}, {sums.rounds}, {{x}, filter({groups * in, out})}));
  const PoolMode mode = random.Pick({PoolMode::kMean, PoolMode::kMeanSkipPadding});
  cases.push_back(
      CaseOf(Pool{mode, each(2, 3), {each(1, 2), {}, each(0, 1), each(0, 1)}}, {}, {{x}}));
  cases.push_back(CaseOf(AdaptivePool{mode}, {}, {{x}, Constant(Tensor::FromInts(each(1, 2)))}));
  if (rank == 2)
    cases.push_back(CaseOf(ResizeImage{}, {}, {{x}, Constant(Tensor::FromInts(each(1, 13)))}));
}

void AddLines(Random& random, std::vector<Case>& cases) {
  const MatMul matmul = {random.Flip(), random.Flip()};
  const int64_t batch = random.Int(1, 3), depth = random.Int(1, 40);
  const int64_t rows = random.Pick({1, 6, 13}), columns = random.Pick({1, 19, 64, 70});
  // Tiny terms have subnormal sums, and large ones overflow.
  const float scale = random.Pick({1.0f, 1e-3f, 200.0f});
  const auto factor = [&](int64_t height, int64_t width, bool transposed) {
    const Dims shape = {batch, transposed ? width : height, transposed ? height : width};
    return random.Floats(shape, -scale, scale);
  };
  cases.push_back(CaseOf(matmul, {random.Flip()},
                         {{factor(rows, depth, matmul.transpose_a)},
                          {factor(depth, columns, matmul.transpose_b), random.Flip()}}));
  const Reduce reduce = {random.Pick({Reduce::Mode::kSum, Reduce::Mode::kMean}),
                         random.Pick<Dims>({{0}, {1}, {2}, {1, 2}})};
  cases.push_back(CaseOf(reduce, {random.Flip()}, {{factor(depth, columns, false)}}));
}

void AddElemwise(Random& random, const Elemwise& op, std::vector<Case>& cases) {
  const Dims shape = {2, random.Pick({3, 37}), 5, random.Pick({1, 31})};
  std::vector<Input> inputs = {{With(With(random.Floats(shape, -8, 8), 1, kNan), 2, kInfinity),
                                false, random.Permutation(4)}};
  while (std::ssize(inputs) < op.InputCount()) {
    const Dims other = random.Pick<Dims>({shape, {1}, {1, shape[1], 1, 1}, {shape[3]}});
    inputs.push_back({random.Floats(other, -8, 8)});
  }
  cases.push_back(CaseOf(op, {}, inputs, "vectorized"));
}

// Ties of float16 at every exponent, and the float32 values beside them.
Tensor Borders() {
  std::vector<float> values = {0, kInfinity, -kInfinity, kNan, 1e-40f, 3e38f};
  for (int exponent = -26; exponent <= 6; ++exponent) {
    for (const float odd : {1.0f, -3.0f, 5.0f, 2047.0f, 2049.0f, -2051.0f, 4095.0f}) {
      const float tie = std::ldexp(odd, exponent);
      values.insert(values.end(), {std::nextafter(tie, 0.0f), tie, std::nextafter(tie, 2 * tie)});
    }
  }
  return Tensor::FromFloats({std::ssize(values)}, values);
}

}  // namespace

std::vector<Case> HalfCases() {
  using enum Elemwise::Mode;
  Random random(61);
  std::vector<Case> cases = {
      {"borders", InHalves<Cast>{{DType::kF16}}, {{Borders()}}, {"vectorized"}}};
  for (int i = 0; i < 14; ++i) {
    AddWindows(random, cases);
    AddLines(random, cases);
  }
  for (const auto mode : {kAbs, kNegate, kSqrt, kReciprocal, kExp, kAdd, kSub, kMul, kDiv, kMax,
                          kMin, kPRelu, kClip, kMulAdd, kMulAdd4}) {
    for (int i = 0; i < (mode >= kMulAdd ? 6 : 2); ++i) AddElemwise(random, {mode}, cases);
  }
  for (const Activation& activation : kActivations) {
    if (activation.kind == Activation::Kind::kLeakyRelu ||
        activation.kind == Activation::Kind::kGeluTanh) {
      continue;  // MegEngine has neither.
    }
    AddElemwise(random, {random.Pick({kIdentity, kAdd}), activation}, cases);
  }
  return cases;
}

}  // namespace relite::test
