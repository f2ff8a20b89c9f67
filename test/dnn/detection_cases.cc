#include <cmath>

#include "dnn/naive/evaluate.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/sample.h"
#include "dnn/ops/search.h"
#include "test/dnn/case_parts.h"
#include "test/dnn/families.h"

namespace relite::test {
namespace {

Tensor Mapped(Tensor tensor, const auto& function) {
  for (int64_t i = 0; i < tensor.count(); ++i)
    tensor.data<float>()[i] = function(i, tensor.data<float>()[i]);
  return tensor;
}

void AddForBothOutputs(std::vector<Case>& cases, Case test_case) {
  cases.push_back(test_case);
  test_case.output = 1;
  cases.push_back(std::move(test_case));
}

}  // namespace

std::vector<Case> RoiAlignCases() {
  Random random(41);
  std::vector<Case> cases;
  for (int i = 0; i < 40; ++i) {
    const RoiAlign op = {.size = {random.Int(1, 4), random.Int(1, 7)},
                         .scale = random.Pick({1.0f, 0.3f}),
                         .offset = random.Pick({0.0f, 0.5f}),
                         .least_side = random.Pick({-100.0f, 0.0f, 1.0f}),
                         .samples = {random.Pick({1, 2, 3}), random.Pick({1, 2, 8})},
                         .mode = random.Pick({RoiAlign::Mode::kMean, RoiAlign::Mode::kMax}),
                         .clamps = random.Flip()};
    const Dims shape = {3, random.Pick({1, 5, 16, 37}), random.Int(2, 9), random.Int(2, 12)};
    const int64_t count = random.Int(4, 12);
    const int64_t columns = random.Pick({4, 5});
    // They cross the edges, and half of their sides are inverted.
    Tensor regions = random.Floats({count, columns}, -3 / op.scale, 12 / op.scale);
    With(regions, 1 + i % 3, random.Pick({kNan, kInfinity, -kInfinity, 1e30f}));
    std::vector<int64_t> images(count);
    for (int64_t r = 0; r < count; ++r) {
      images[r] = random.Int(0, 2);
      if (columns == 5) With(regions, 5 * r, static_cast<float>(images[r]));
    }
    cases.push_back({Op(op).Describe(),
                     op,
                     {{random.Floats(shape)},
                      {regions},
                      columns == 5 ? Input{} : Input{Tensor::FromInts({count}, images)}},
                     {"bilinear"},
                     1});
  }
  for (const auto mode : {RoiAlign::Mode::kMean, RoiAlign::Mode::kMax}) {
    const Tensor region = Tensor::FromFloats({1, 5}, std::array{0.f, -9.f, 0.f, 5.f, 5.f});
    for (const Dims& order : {RowMajorOrder(4), ChannelsLastOrder(4)}) {
      cases.push_back({"few samples of a large image",
                       RoiAlign{.size = {2, 3}, .mode = mode},
                       {{With(random.Floats({1, 3, 20, 20}), 21, kNan), false, order}, {region}},
                       {"bilinear"},
                       1});
    }
    cases.push_back({"NaN reaches only the bins that read it",
                     RoiAlign{.size = {3, 5}, .mode = mode},
                     {{With(random.Floats({1, 2, 6, 6}), 0, kNan)}, {region}},
                     {"bilinear"},
                     1});
  }
  return cases;
}

std::vector<Case> DeformConvCases() {
  Random random(42);
  std::vector<Case> cases;
  for (int i = 0; i < 24; ++i) {
    const auto pair = [&](int64_t low, int64_t high) {
      return Dims{random.Int(low, high), random.Int(low, high)};
    };
    const int64_t sets = random.Int(1, 3);
    const DeformConv op = {{pair(1, 2), pair(1, 2), pair(0, 2), pair(0, 2)},
                           random.Int(1, 2),
                           random.Flip() ? sets : 0};
    const Dims size = i == 0 ? Dims{3, 3} : pair(1, 3);
    const int64_t channels = sets * op.groups * (i == 0 ? 70 : random.Pick({1, 3, 10}));
    const Dims x = {random.Int(1, 2), channels, random.Int(5, 9), random.Int(5, 9)};
    const Dims filter = {op.groups * random.Pick({1, 7, 20, 67}), channels / op.groups, size[0],
                         size[1]};
    const auto per_tap = [&](int64_t values) {
      return WindowedShape(x[0], sets * size[0] * size[1] * values, op.window.Resolve(x, size));
    };
    const Tensor offsets = With(random.Floats(per_tap(2), -3, 3), i % 2,
                                random.Pick({kNan, kInfinity, -1e30f, -1e-9f, 2.0f}));
    cases.push_back(
        {Op(op).Describe(),
         op,
         {{random.Floats(x)},
          {random.Floats(filter), random.Flip()},
          {offsets, false, random.Permutation(4)},
          random.Flip() ? Input{random.Floats({filter[0]})} : Input{},
          random.Flip() ? Input{random.Floats(per_tap(1)), false, random.Permutation(4)} : Input{}},
         {"sampled_gemm"}});
  }
  return cases;
}

std::vector<Case> CorrelationCases() {
  Random random(43);
  std::vector<Case> cases;
  for (int i = 0; i < 24; ++i) {
    const int64_t reach = i == 0 ? 6 : random.Int(0, 3);
    const Correlation op = {.window = random.Int(1, 4),
                            .reach = reach,
                            .stride = random.Int(1, 2),
                            .spacing = i == 0 ? 1 : random.Int(1, 2),
                            .pad = std::max<int64_t>(reach + random.Int(-1, 1), 0),
                            .distance = random.Flip()};
    const Dims shape = {random.Int(1, 2), random.Pick({1, 6, 16, 35}), random.Int(5, 7),
                        random.Int(5, 8)};
    cases.push_back(
        {Op(op).Describe(), op, {{random.Floats(shape)}, {random.Floats(shape)}}, {"vectorized"}});
  }
  return cases;
}

std::vector<Case> TopKCases() {
  Random random(44);
  std::vector<Case> cases;
  const auto add = [&](const TopK& op, const Tensor& x, int64_t k) {
    const Input count = k == 0 ? Input{} : Constant(Tensor::FromInts({k}));
    AddForBothOutputs(cases,
                      {StrCat(Op(op).Describe(), " k=", k), op, {{x}, count}, {"threshold"}});
  };
  const auto tied = [&](const Dims& shape, float range) {
    return Mapped(random.Floats(shape, -range, range),
                  [](int64_t, float value) { return std::trunc(value); });
  };
  for (int i = 0; i < 30; ++i) {
    const int64_t extent = random.Pick({1, 7, 33, 130, 700});
    Tensor x = tied({random.Int(1, 3), extent, random.Pick({1, 1, 3})}, random.Pick({3.0f, 1e3f}));
    if (i % 3 == 0) {
      x = naive::Compute(Cast{DType::kI32}, {x});
      x.data<int32_t>()[0] = random.Pick({INT32_MIN, INT32_MAX});
    } else {
      for (const float special : {kNan, -kNan, kInfinity, -kInfinity})
        With(x, random.Int(0, x.count() - 1), special);
    }
    const TopK op = {1, random.Flip(), random.Flip(), random.Flip(), i % 4 == 0};
    const int64_t k = random.Int(0, random.Flip() ? extent : std::min<int64_t>(extent, 5));
    add(op, x, op.signed_k ? (k + 2) * random.Pick({-1, 1}) : k);
  }
  // Threads share these lines: in parts for a small k, and in ranges for a large one.
  for (const int64_t k : {-20, 100, -3000, 0})
    add({.signed_k = true}, tied({k == 100 ? 2 : 1, 13001}, 2e3f), k);
  add({.kth_only = true}, tied({9000}, 1e6f), 4000);
  const auto hill = [](int64_t i, float) { return static_cast<float>(std::min(i, 5000 - i)); };
  for (const int64_t k : {-9, 0}) add({.signed_k = true}, Mapped(tied({5000}, 1), hill), k);
  return cases;
}

std::vector<Case> KeepBoxesCases() {
  Random random(45);
  std::vector<Case> cases;
  for (int i = 0; i < 16; ++i) {
    const int64_t length = i == 0 ? 900 : random.Pick({1, 17, 256, 600});
    const KeepBoxes op = {i == 0 ? 0.5f : random.Pick({0.0f, 0.25f, 0.5f, 1.0f}),
                          i == 0 ? 1000 : random.Pick({1, 40, 700})};
    // Whole corners give overlaps that equal the threshold. Some boxes are empty or inverted.
    const Tensor boxes = random.Floats({i == 0 ? 1 : random.Int(1, 3), length, 4}, 0, 30);
    Mapped(boxes, [&](int64_t at, float value) {
      if (at % 4 >= 2) value = boxes.data<float>()[at - 2] + value / 3 - 1;
      return i % 2 == 0 ? std::floor(value) : value;
    });
    With(boxes, random.Int(0, boxes.count() - 1), random.Pick({kNan, kInfinity}));
    AddForBothOutputs(cases, {Op(op).Describe(), op, {{boxes}}, {"vectorized"}});
  }
  AddForBothOutputs(cases,
                    {"no boxes", KeepBoxes{0.5f, 3}, {{random.Floats({2, 0, 4})}}, {"vectorized"}});
  return cases;
}

}  // namespace relite::test
