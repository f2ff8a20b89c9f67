#include "dnn/naive/evaluate.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/local_share.h"
#include "dnn/ops/mask_conv.h"
#include "dnn/ops/pool_backward.h"
#include "test/cuda/megdnn/cases.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

using Names = std::vector<std::string_view>;

constexpr std::array kPoolModes = {PoolMode::kMax, PoolMode::kMean, PoolMode::kMeanSkipPadding};
constexpr std::array kIntegers = {DType::kI8,  DType::kU8,  DType::kI16, DType::kU16,
                                  DType::kI32, DType::kU32, DType::kI64, DType::kU64};

struct RandomWindow {
  RandomWindow(Random& random, int rank) {
    for (int i = 0; i < rank; ++i) {
      size.push_back(random.Int(1, rank > 2 ? 2 : 4));
      window.stride.push_back(random.Int(1, 4));
      window.dilation.push_back(random.Pick({1, 1, 2, 3}));
      window.pad_begin.push_back(random.Int(0, size[i] - 1));
      window.pad_end.push_back(random.Int(0, size[i] - 1));
      image.push_back((size[i] - 1) * window.dilation[i] + random.Int(1, rank > 2 ? 2 : 6));
    }
  }

  Dims size;
  Window window;
  Dims image;  // Extents that the window fits in.
};

Dims Joined(Dims first, const Dims& second) {
  for (const int64_t extent : second) first.push_back(extent);
  return first;
}

Input InAnyOrder(Random& random, const Tensor& tensor) {
  return {tensor, false, random.Permutation(tensor.shape().size())};
}

Names PoolAlgorithms(int rank) {
  return rank <= 2 ? Names{"channels_last", "general"} : Names{"general"};
}

// Mostly zeros. The others have a single bit set, which may be in any byte.
Tensor RandomMask(Random& random, DType dtype, const Dims& shape) {
  const Tensor mask({dtype, shape});
  const int64_t size = SizeOf(dtype);
  std::fill_n(mask.data(), mask.type().bytes(), std::byte{0});
  for (int64_t i = 0; i < mask.count(); ++i) {
    if (random.Int(0, 2) == 0) mask.data()[i * size + random.Int(0, size - 1)] = std::byte{0x80};
  }
  return mask;
}

Case PoolGradient(std::string purpose, Random& random, const Pool& pool, const Tensor& x) {
  const Tensor y = naive::Compute(pool, {x});
  return {
      std::move(purpose),
      PoolBackward{pool},
      {InAnyOrder(random, x), InAnyOrder(random, y), InAnyOrder(random, random.Floats(y.shape()))},
      PoolAlgorithms(pool.size.size())};
}

void AddLocalShare(std::vector<Case>& cases, const std::string& purpose, Random& random,
                   const LocalShare& op, const Dims& x_shape, const Dims& filter_shape) {
  const Input x = InAnyOrder(random, random.Floats(x_shape));
  const Input filter = InAnyOrder(random, random.Floats(filter_shape));
  const Dims y = op.Infer(std::array{Operand::Of(x.tensor), Operand::Of(filter.tensor)}).shape;
  const Input dy = InAnyOrder(random, random.Floats(y));
  const Names both = {"direct", "tiled"};
  cases.push_back({purpose, op, {x, filter}, both});
  cases.push_back({purpose,
                   LocalShareBackwardData{op},
                   {dy, filter, Constant(Tensor::FromInts(x_shape))},
                   both});
  cases.push_back({purpose,
                   LocalShareBackwardFilter{op},
                   {x, dy, Constant(Tensor::FromInts(filter_shape))},
                   both,
                   {},
                   random.Permutation(filter_shape.size())});
}

}  // namespace

std::vector<Case> MorePoolCases() {
  Random random(41);
  std::vector<Case> cases;
  for (int i = 0; i < 36; ++i) {
    const int rank = 1 + i % 4;
    const RandomWindow w(random, rank);
    const Dims shape = Joined({random.Int(1, 2), random.Pick({1, 4, 6})}, w.image);
    const DType dtype = std::array{DType::kF32, DType::kI8, DType::kU8}[i / 12];
    const Tensor x = dtype == DType::kF32 ? random.Floats(shape) : random.Bytes({dtype, shape});
    cases.push_back({StrCat("random ", i),
                     Pool{kPoolModes[i % 3], w.size, w.window, random.Flip()},
                     {InAnyOrder(random, x)},
                     PoolAlgorithms(rank)});
  }
  for (const PoolMode mode : kPoolModes) {
    const Pool large = {mode, {35, 33}, {.stride = {3, 1}, .pad_begin = {2, 0}}};
    for (const Tensor& x :
         {random.Floats({1, 3, 36, 33}), random.Bytes({DType::kI8, {1, 3, 36, 33}})})
      cases.push_back({"a block to a window", large, {{x}}, PoolAlgorithms(2)});
    // Every other mean of two integers ends in a half.
    cases.push_back(
        {"halves", Pool{mode, {2}}, {{random.Bytes({DType::kI8, {1, 8, 20}})}}, PoolAlgorithms(1)});
  }
  const Tensor lowest = Tensor::FromFloats({1, 1, 3}, std::array{-kInfinity, -kInfinity, 1.0f});
  cases.push_back({"minus infinity", Pool{PoolMode::kMax, {2}}, {{lowest}}, PoolAlgorithms(1)});
  return cases;
}

std::vector<Case> PoolBackwardCases() {
  Random random(42);
  const Pool overlapping = {PoolMode::kMax, {3, 3}, {.stride = {2, 2}, .pad_begin = {1, 1}}};
  std::vector<Case> cases = {PoolGradient("NaN gets nothing", random, overlapping,
                                          With(random.Floats({1, 8, 6, 6}), 7, kNan))};
  for (int i = 0; i < 36; ++i) {
    const RandomWindow w(random, std::array{1, 2, 2, 3}[i % 4]);
    const Tensor x =
        random.Floats(Joined({random.Int(1, 2), random.Pick({1, 4, 6})}, w.image), -2, 2);
    const Tensor tied = naive::Compute(Elemwise{Elemwise::Mode::kFloor}, {x});
    cases.push_back(PoolGradient(StrCat("random ", i), random,
                                 {kPoolModes[i % 3], w.size, w.window, random.Flip()}, tied));
  }
  return cases;
}

std::vector<Case> ConvTransposeCases() {
  Random random(43);
  const Names both = {"direct", "tiled"};
  std::vector<Case> cases = {
      {"several ragged tiles",
       ConvTranspose{{.stride = {2, 2}}},
       {{random.Floats({2, 19, 3, 4})},
        Constant(random.Floats({19, 67, 2, 2})),
        Constant(random.Floats({67}))},
       both},
      {"a size that the products do not reach",
       ConvTranspose{{.stride = {2}, .pad_begin = {1}}},
       {{random.Floats({1, 3, 4})},
        {random.Floats({3, 2, 3})},
        {},
        Constant(Tensor::FromInts({11}))},
       both},
      {"depthwise, same padding",
       ConvTranspose{{.stride = {2, 1}, .padding = Window::Padding::kSameLower}, 3},
       {{random.Floats({1, 3, 4, 3})}, {random.Floats({3, 1, 3, 2})}},
       both},
  };
  for (int i = 0; i < 16; ++i) {
    const int rank = std::array{1, 2, 2, 3}[i % 4];
    RandomWindow w(random, rank);
    w.window.pad_end = {};
    ConvTranspose op = {w.window, random.Int(1, 2), {}, AnyActivation(random)};
    for (const int64_t stride : w.window.stride)
      op.output_padding.push_back(random.Int(0, stride - 1));
    const int64_t channels = op.groups * random.Int(1, 5);
    const int64_t outputs = random.Int(1, 5);
    std::vector<Input> inputs = {
        InAnyOrder(random,
                   random.Floats(Joined({random.Int(1, 2), channels}, random.Shape(rank, 3)))),
        InAnyOrder(random, random.Floats(Joined({channels, outputs}, w.size)))};
    if (random.Flip()) inputs.push_back({random.Floats({op.groups * outputs})});
    cases.push_back({StrCat("random ", i), op, inputs, both});
  }
  return cases;
}

std::vector<Case> LocalShareCases() {
  Random random(44);
  std::vector<Case> cases;
  const Window padded = {.pad_begin = {1, 1}, .pad_end = {1, 1}};
  AddLocalShare(cases, "dense", random, {padded}, {2, 3, 4, 6}, {2, 3, 3, 3, 3, 4});
  AddLocalShare(cases, "grouped", random, {padded}, {2, 4, 4, 2}, {2, 2, 1, 2, 3, 3, 3});
  AddLocalShare(cases, "several ragged tiles", random, {}, {66, 67, 1, 2}, {1, 2, 67, 1, 1, 65});
  AddLocalShare(cases, "inputs that no window reads", random, {{.stride = {3, 2}}}, {1, 2, 6, 4},
                {2, 1, 2, 2, 1, 2});
  AddLocalShare(cases, "stride and dilation", random, {{{2, 3}, {2, 2}, {1, 0}, {0, 2}}},
                {1, 2, 7, 6}, {2, 1, 2, 1, 3, 3, 2});
  return cases;
}

std::vector<Case> MaskCases() {
  Random random(45);
  const Names both = {"direct", "tiled"};
  const std::array<int64_t, 3> hides_first = {0, 1, 1};
  std::vector<Case> cases = {
      {"NaN under a masked pixel stays hidden",
       MaskConv{},
       {{With(random.Floats({1, 2, 3}), 0, kNan)},
        {random.Floats({2, 2, 1})},
        {Tensor::FromInts({3}, hides_first)}},
       both},
      {"several ragged tiles",
       MaskConv{},
       {{random.Floats({2, 18, 7, 7})},
        Constant(random.Floats({65, 18, 2, 2})),
        {RandomMask(random, DType::kI8, {6, 6})}},
       both},
  };
  for (const DType dtype : kIntegers) {
    for (const int rank : {2, static_cast<int>(random.Pick({1, 3}))}) {
      const RandomWindow w(random, rank);
      const MaskPropagate propagate = {w.size, w.window};
      const Tensor mask = RandomMask(random, dtype, w.image);
      cases.push_back({ToString(dtype), propagate, {InAnyOrder(random, mask)}, {"direct"}});

      const MaskConv conv = {w.window, random.Int(1, 2)};
      const int64_t channels = random.Int(1, 4);
      const Dims y = naive::Compute(propagate, {mask}).shape();
      cases.push_back(
          {ToString(dtype),
           conv,
           {InAnyOrder(random, random.Floats(Joined({2, conv.groups * channels}, w.image))),
            InAnyOrder(random, random.Floats(Joined({conv.groups * 3, channels}, w.size))),
            InAnyOrder(random, RandomMask(random, dtype, y))},
           both});
    }
  }
  return cases;
}

}  // namespace relite::test
