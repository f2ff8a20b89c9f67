#include "dnn/ops/normalize.h"
#include "dnn/ops/resize.h"
#include "test/cuda/megdnn/cases.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

Case RandomResize(Random& random, int index) {
  const Resize resize = {
      .mode = static_cast<Resize::Mode>(index % 3),
      .coordinates = static_cast<Resize::Coordinates>(index / 3 % 6),
      .rounding = static_cast<Resize::Rounding>(index / 18),
      .target = random.Pick({Resize::Target::kSizes, Resize::Target::kScales}),
      .cubic_coefficient = random.Pick({-0.75f, -0.5f}),
      .exclude_outside = random.Flip(),
  };
  Dims shape = {random.Int(1, 2), random.Pick({1, 3, 4, 8, 9})};
  Dims sizes;
  std::vector<float> scales;
  for (int64_t axes = random.Pick({1, 2, 2, 3}); axes > 0; --axes) {
    shape.push_back(random.Int(2, 5));
    sizes.push_back(random.Int(1, 8));
    scales.push_back(random.Pick({0.6f, 1.0f, 1.5f, 2.0f}));
  }
  const Tensor wanted = resize.target == Resize::Target::kSizes
                            ? Tensor::FromInts(sizes)
                            : Tensor::FromFloats({sizes.size()}, scales);
  const Dims order =
      random.Flip() ? ChannelsLastOrder(shape.size()) : random.Permutation(shape.size());
  // A weighted sum can be far smaller than its terms, which reach 1.
  return {StrCat("random ", index),
          resize,
          {{random.Floats(shape), false, order}, Constant(wanted)},
          {"direct"},
          1.0};
}

}  // namespace

std::vector<Case> ResizeCases() {
  Random random(46);
  const Resize megengine = {Resize::Mode::kNearest, Resize::Coordinates::kAsymmetricFloat32,
                            Resize::Rounding::kFloor};
  const Input size = Constant(Tensor::FromInts({4, 32}));
  std::vector<Case> cases = {
      {"positions that float32 rounds down",
       megengine,
       {{random.Floats({1, 2, 14, 14})}, size},
       {"direct"}},
      {"bytes",
       Resize{},
       {{random.Bytes({DType::kU8, {1, 8, 3, 5}}), false, {0, 2, 3, 1}}, size},
       {"direct"}},
      {"middle axes",
       Resize{.mode = Resize::Mode::kLinear, .axes = {1, 2}},
       {{random.Floats({2, 3, 5, 4})}, size},
       {"direct"}},
      {"no change",
       Resize{Resize::Mode::kCubic},
       {{random.Floats({1, 2, 4, 32})}, size},
       {"direct"}},
      {"a long axis",
       Resize{Resize::Mode::kLinear},
       {{random.Floats({1, 1, 3001})}, Constant(Tensor::FromInts({2000}))},
       {"direct"}},
  };
  for (int i = 0; i < 72; ++i) cases.push_back(RandomResize(random, i));
  return cases;
}

std::vector<Case> NormalizeCases() {
  Random random(47);
  const std::vector<std::string_view> whole = {"whole_rows"};
  const std::vector<std::string_view> both = {"split_rows", "whole_rows"};
  const Tensor drifting = random.Floats({1, 2, 2500});
  for (int64_t i = 0; i < drifting.count(); ++i)
    drifting.data<float>()[i] += static_cast<float>(i) / 500;
  std::vector<Case> cases = {
      {"constant rows", LayerNorm{}, {{random.Floats({3, 77}, 1234.567f, 1234.567f)}}, whole},
      {"long constant rows", LayerNorm{}, {{random.Floats({1, 4500}, 0.1f, 0.1f)}}, both},
      {"a large offset", LayerNorm{}, {{random.Floats({2, 300}, 1000, 1002)}}, whole},
      {"squares beyond float16", GroupNorm{}, {{random.Floats({1, 2, 90}, -60000, 60000)}}, whole},
      {"NaN stays in its row", LayerNorm{}, {{With(random.Floats({3, 20}), 25, kNan)}}, whole},
      {"rows of one", LayerNorm{}, {{random.Floats({5, 1})}, {}, {random.Floats({1})}}, whole},
      {"parts with different means",
       GroupNorm{1},
       {{drifting}, {random.Floats({2})}, {random.Floats({2})}},
       both},
      {"long rows, channels last",
       GroupNorm{2},
       {{random.Floats({2, 4, 33, 35}), false, {0, 2, 3, 1}}, {random.Floats({4})}},
       both},
      {"no spatial axes", GroupNorm{2}, {{random.Floats({3, 10})}, {random.Floats({10})}}, whole},
  };
  for (int i = 0; i < 12; ++i) {
    const Dims shape = {random.Int(1, 3), 6, random.Int(1, 9), random.Pick({3, 7, 20})};
    const Input x = {random.Floats(shape), false, random.Permutation(4)};
    const int axis = i % 4;
    const Dims row = shape.Sub(axis, 4);
    const Input scale = {random.Floats(row), false, random.Permutation(row.size())};
    cases.push_back({StrCat("random ", i),
                     LayerNorm{axis, 0.01f},
                     {x, scale, Constant(random.Floats(row))},
                     whole,
                     {},
                     random.Permutation(4)});
    cases.push_back({StrCat("random ", i),
                     GroupNorm{i % 4},
                     {x, {random.Floats({6})}, {random.Floats({6})}},
                     whole});
  }
  return cases;
}

}  // namespace relite::test
