// Reductions and products.
#include <cmath>

#include "dnn/ops/conv.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/reduce.h"
#include "test/cuda/kernels/cases.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

const Dims kChannelsLast = {0, 2, 3, 1};

Window Padded(int64_t pad, int64_t stride = 1) {
  return {{stride, stride}, {}, {pad, pad}, {pad, pad}};
}

// With a bias and a residual, and weights that keep the sums near 1.
Case WithEpilogue(Random& random, std::string purpose, const Op& op, const Dims& x,
                  const Dims& weights, std::vector<std::string_view> algorithms) {
  const std::array factors = {Operand::Of({DType::kF32, x}), Operand::Of({DType::kF32, weights})};
  const Operand y = Operand::Of(op.Infer(factors).front());
  const auto scale =
      static_cast<float>(3 / std::sqrt(1 + op.Flops(factors, {&y, 1}) / 2 / y.count()));
  return {std::move(purpose),
          op,
          {{random.Floats(x)},
           {random.Floats(weights, -scale, scale)},
           {random.Floats({op.As<Conv>() ? y.shape[1] : y.shape.back()})},
           {random.Floats(y.shape)}},
          std::move(algorithms)};
}

}  // namespace

std::vector<Case> SplitReduceCases() {
  using Mode = Reduce::Mode;
  Random random(25);
  std::vector<Case> cases;
  for (const Mode mode :
       {Mode::kSum, Mode::kMean, Mode::kSumOfSquares, Mode::kProduct, Mode::kMax, Mode::kMin}) {
    const float spread = mode == Mode::kProduct ? 0.01f : 1;
    const Tensor x = random.Floats({2, 5, 37, 41}, 1 - spread, 1 + spread);
    cases.push_back({"planes", Reduce{mode, {2, 3}, false}, {{x}}});
    cases.push_back(
        {"pixels", Reduce{mode, {2, 3}}, {{x, false, kChannelsLast}}, {}, {}, {3, 2, 1, 0}});
    cases.push_back({"axes apart", Reduce{mode, {0, 2, 3}}, {{x}}});
    cases.push_back({"nothing", Reduce{mode, {1}}, {{random.Floats({3, 0})}}});
  }
  cases.push_back(
      {"NaN in one part", Reduce{Mode::kMax, {1}}, {{With(random.Floats({2, 3000}), 1700, kNan)}}});
  return cases;
}

std::vector<Case> ArgReduceCases() {
  Random random(26);
  Tensor ties = random.Floats({3, 700, 9}, -8, 8);
  for (float& value : std::span(ties.data<float>(), ties.count())) value = std::round(value);
  With(With(With(ties, 90, kNan), 909, kNan), 7000, -kInfinity);
  std::vector<Case> cases;
  for (const bool smallest : {false, true}) {
    for (const bool last_wins : {false, true}) {
      for (const int64_t axis : {0, 1, -1}) {
        cases.push_back({"ties and NaNs",
                         ArgReduce{smallest, axis, random.Flip(), last_wins},
                         {{ties, false, last_wins ? Dims{0, 2, 1} : Dims{0, 1, 2}}}});
      }
    }
  }
  return cases;
}

std::vector<Case> DeviceProductCases() {
  Random random(27);
  const auto make = [&](std::string purpose, const Op& op, const Dims& x, const Dims& weights,
                        std::vector<std::string_view> algorithms) {
    return WithEpilogue(random, std::move(purpose), op, x, weights, std::move(algorithms));
  };
  const std::vector<std::string_view> tiled = {"tiled_32x32",       "tiled_64x64",
                                               "tiled_128x64",      "tiled_32x32_split",
                                               "tiled_64x64_split", "tiled_128x64_split"};
  const Activation relu = {Activation::Kind::kRelu};
  std::vector<Case> cases = {
      make("quads over two tiles", Conv{Padded(1), 1, relu}, {1, 12, 12, 11}, {68, 12, 3, 3},
           tiled),
      make("many parts", Conv{Padded(1)}, {1, 64, 3, 3}, {10, 64, 3, 3}, tiled),
      make("split groups", Conv{Padded(1, 2), 3}, {2, 24, 5, 6}, {18, 8, 3, 3}, tiled),
      make("squeeze-excite", Conv{{}, 1, {Activation::Kind::kSilu}}, {2, 240, 1, 1},
           {10, 240, 1, 1}, {"few_rows"}),
      make("one padded pixel", Conv{Padded(1), 2}, {1, 16, 2, 2}, {6, 8, 4, 4}, {"few_rows"}),
      make("depthwise quads", Conv{Padded(2, 2), 36, relu}, {2, 36, 9, 10}, {36, 1, 5, 5},
           {"depthwise"}),
      make("depthwise on planes", Conv{Padded(5), 3}, {1, 3, 9, 10}, {3, 1, 11, 11}, {"depthwise"}),
      make("split batches", MatMul{false, true}, {2, 1, 9, 72}, {3, 12, 72}, tiled),
      make("a long row", MatMul{false, true}, {1, 5000}, {3, 5000}, {"few_rows"}),
      make("a long row on contiguous rows", MatMul{}, {2, 1100}, {1100, 21}, {"few_rows"}),
      make("no depth", MatMul{}, {3, 0}, {0, 5}, {"few_rows", "tiled_32x32"}),
  };
  Case turned = make("columns outermost", MatMul{}, {2, 8, 40}, {2, 40, 12}, tiled);
  for (Input& input : turned.inputs) input.order = {2, 0, 1};
  cases.push_back(turned);
  return cases;
}

std::vector<Case> DirectCases() {
  Random random(28);
  std::vector<Case> cases;
  for (int i = 0; i < 18; ++i) {
    Conv conv = {.groups = random.Int(1, 3), .activation = AnyActivation(random)};
    Dims filter = {conv.groups * random.Int(1, 3), random.Int(1, 3)};
    Dims x = {random.Int(1, 2), conv.groups * filter[1]};
    for (int axis = 0; axis <= i % 3; ++axis) {
      filter.push_back(random.Int(1, 3));
      conv.window.stride.push_back(random.Int(1, 2));
      conv.window.dilation.push_back(random.Int(1, 2));
      conv.window.pad_begin.push_back(random.Int(0, 2));
      conv.window.pad_end.push_back(random.Int(0, 1));
      x.push_back(2 * filter.back() + random.Int(0, 3));
    }
    Case forward = WithEpilogue(random, StrCat("random ", i), conv, x, filter, {"direct"});
    forward.error_floor = 4;  // An activation can shrink the results, but not the sums' errors.
    for (Input& input : forward.inputs) input.order = random.Permutation(x.size());
    const Input gradient = forward.inputs[kResidualInput];
    const int64_t terms = gradient.tensor.count() / filter[0];
    cases.push_back(forward);
    cases.push_back({forward.purpose,
                     ConvBackwardFilter{conv.window, conv.groups},
                     {forward.inputs[0], gradient, Constant(Tensor::FromInts(filter))},
                     {"direct"},
                     std::sqrt(terms)});
  }
  return cases;
}

}  // namespace relite::test
