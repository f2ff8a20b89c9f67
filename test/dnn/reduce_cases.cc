#include <cmath>

#include "dnn/ops/pool.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/scatter.h"
#include "dnn/ops/search.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

Case RandomPool(Random& random, int index, bool is_volume = false) {
  Pool pool = {.mode = random.Pick({PoolMode::kMax, PoolMode::kMean, PoolMode::kMeanSkipPadding}),
               .ceil_mode = random.Flip()};
  Dims x = {random.Int(1, 2), random.Int(1, 90)};
  for (int64_t axes = is_volume ? 3 : random.Int(1, 2); axes > 0; --axes) {
    const int64_t size = random.Int(1, 4);
    pool.size.push_back(size);
    pool.window.stride.push_back(random.Int(1, 3));
    pool.window.dilation.push_back(random.Pick({1, 1, 2}));
    pool.window.pad_begin.push_back(random.Int(0, size - 1));
    pool.window.pad_end.push_back(random.Int(0, size - 1));
    x.push_back(2 * size + random.Int(0, is_volume ? 2 : 9));
  }
  return {
      StrCat("random ", index), pool, {{random.Floats(x)}}, {is_volume ? "separable" : "windowed"}};
}

// A shape with one long axis, in a random order.
Input RandomInput(Random& random, float low, float high) {
  const int rank = static_cast<int>(random.Int(1, 4));
  Dims shape = random.Shape(rank, 5);
  shape[random.Int(0, rank - 1)] = random.Pick({1, 19, 130, 600});
  return {random.Floats(shape, low, high), false, random.Permutation(rank)};
}

}  // namespace

std::vector<Case> PoolCases() {
  Random random(5);
  const Pool stem = {
      PoolMode::kMax, {3, 3}, {.stride = {2, 2}, .pad_begin = {1, 1}, .pad_end = {1, 1}}};
  std::vector<Case> cases = {
      {"negative values ignore the padding",
       stem,
       {{random.Floats({1, 64, 30, 30}, -2, -1)}},
       {"windowed"}},
      {"NaN wins", stem, {{With(random.Floats({1, 3, 8, 8}), 9, kNan)}}, {"windowed"}},
      {"adaptive",
       AdaptivePool{PoolMode::kMean},
       {{random.Floats({1, 9, 11, 7})}, Constant(Tensor::FromInts({3, 2}))},
       {"windowed", "separable"}},
  };
  for (const PoolMode mode : {PoolMode::kMax, PoolMode::kMean}) {
    for (const Dims& order : {Dims{0, 1, 2, 3}, Dims{0, 2, 3, 1}}) {
      const Input x = {random.Floats({2, 300, 7, 7}), false, order};
      cases.push_back({"whole image", Pool{mode, {7, 7}}, {x}, {"global", "windowed"}});
      cases.push_back({"adaptive, whole image",
                       AdaptivePool{mode},
                       {x, Constant(Tensor::FromInts({1}))},
                       {"global"}});
    }
  }
  for (int i = 0; i < 80; ++i) cases.push_back(RandomPool(random, i));
  return cases;
}

std::vector<Case> LargePoolCases() {
  Random random(28);
  std::vector<Case> cases = {
      {"a window wider than the image",
       Pool{PoolMode::kMax, {13, 13}, {.pad_begin = {6, 6}, .pad_end = {6, 6}}},
       {{random.Floats({1, 100, 11, 12})}},
       {"separable"}},
  };
  for (int i = 0; i < 20; ++i) cases.push_back(RandomPool(random, i, true));
  return cases;
}

std::vector<Case> ReduceCases() {
  using Mode = Reduce::Mode;
  Random random(6);
  std::vector<Case> cases = {
      {"rank 0", Reduce{}, {{random.Floats({})}}, {"vectorized"}},
      {"long sum", Reduce{}, {{random.Floats({300000}, 0, 1)}}, {"vectorized"}},
  };
  for (const Mode mode : {Mode::kMax, Mode::kMin, Mode::kSum}) {
    for (const int64_t axis : {0, 1}) {
      for (const float special : {kNan, kInfinity, -kInfinity}) {
        cases.push_back({"special value",
                         Reduce{mode, {axis}},
                         {{With(random.Floats({20, 150}), 200, special)}},
                         {"vectorized"}});
      }
    }
  }
  for (int i = 0; i < 150; ++i) {
    Reduce op = {.mode = static_cast<Mode>(i % 6), .keep_dims = random.Flip()};
    const Input x = op.mode == Mode::kProduct ? RandomInput(random, 0.99f, 1.01f)
                                              : RandomInput(random, -0.5f, 1);
    for (int axis = 0; axis < x.order.size(); ++axis) {
      if (random.Flip()) op.axes.push_back(axis);
    }
    cases.push_back({StrCat("random ", i), op, {x}, {"vectorized"}});
  }
  return cases;
}

std::vector<Case> ScanCases() {
  Random random(25);
  std::vector<Case> cases;
  for (int i = 0; i < 120; ++i) {
    const Input x = RandomInput(random, -9, 9);
    const int64_t axis = random.Int(0, x.order.size() - 1);
    const DType dtype = random.Pick({DType::kF32, DType::kI32, DType::kI64});
    cases.push_back({StrCat("sums ", i),
                     Cumulate{false, random.Flip(), random.Flip()},
                     {{dtype == DType::kF32 ? random.Floats(x.tensor.shape())
                                            : random.Bytes({dtype, x.tensor.shape()}),
                       false, x.order},
                      Constant(Tensor::FromInts({axis}))},
                     {"running_sums"}});
    // Whole numbers tie often.
    const float special = random.Pick({0.0f, kNan, kInfinity, -kInfinity});
    for (float& value : std::span(x.tensor.data<float>(), x.tensor.count()))
      value = random.Int(0, i % 2 == 0 ? 30 : 1) == 0 ? special : std::round(value);
    const Tensor k = Tensor::FromInts(
        {random.Int(1, std::min(x.tensor.shape()[axis], random.Pick<int64_t>({3, 600})))});
    cases.push_back(
        {StrCat("top ", i), TopK{axis, random.Flip()}, {x, Constant(k)}, {"threshold"}});
    cases.back().output = random.Flip();
    cases.push_back({StrCat("search ", i),
                     ArgReduce{random.Flip(), axis, random.Flip(), random.Flip()},
                     {x},
                     {"vectorized"}});
  }
  for (const int64_t length : {1, 3, 21, 48}) {
    const Input x = {With(random.Floats({300, length}), 250, kNan)};
    cases.push_back({"short rows", ArgReduce{.axis = 1}, {x}, {"vectorized"}});
  }
  return cases;
}

std::vector<Case> IndexingCases() {
  Random random(26);
  // The last axis holds an index for each of the `extents`.
  const auto places = [&](const Dims& shape, const Dims& extents) {
    std::vector<int64_t> values(ElementCount(shape));
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = random.Int(-extents[i % extents.size()], extents[i % extents.size()] - 1);
    return Input{Tensor::FromInts(shape, values)};
  };
  std::vector<Case> cases;
  for (int i = 0; i < 40; ++i) {
    const DType dtype = random.Pick({DType::kI32, DType::kI64});
    const Dims shape = random.Shape(static_cast<int>(random.Int(1, 4)), 6);
    const int rank = shape.size();
    const Input x = {random.Bytes({dtype, shape})};
    const int axis = static_cast<int>(random.Int(0, rank - 1));
    Dims picked = shape;
    for (int64_t& extent : picked) extent = random.Int(1, extent);
    picked[axis] = random.Pick({1, 400});
    cases.push_back({StrCat("elements ", i),
                     GatherElements{axis},
                     {x, places(picked, {shape[axis]})},
                     {"indexed_copies"}});

    const int depth = static_cast<int>(random.Int(1, rank - axis));
    Dims batched = shape.Sub(0, axis);
    batched.push_back(90);
    batched.push_back(depth);
    cases.push_back({StrCat("slabs ", i),
                     GatherND{axis},
                     {x, places(batched, shape.Sub(axis, axis + depth))},
                     {"indexed_copies"}});

    Dims updates = shape.Sub(depth - 1, rank);
    updates[0] = 7;
    cases.push_back({StrCat("scatter ", i),
                     ScatterND{},
                     {x, places({7, depth}, shape.Sub(0, depth)), {random.Bytes({dtype, updates})}},
                     {"indexed_copies"}});
  }
  return cases;
}

std::vector<Case> SoftmaxCases() {
  Random random(7);
  std::vector<Case> cases = {
      {"long row", Softmax{}, {{random.Floats({2, 50000}, -4, 4)}}, {"vectorized"}}};
  for (const bool log : {false, true}) {
    for (const int64_t axis : {0, 1}) {
      cases.push_back({"large values",
                       Softmax{axis, log},
                       {{random.Floats({20, 21}, 1000, 1010)}},
                       {"vectorized"}});
      for (const float special : {kNan, kInfinity, -kInfinity}) {
        cases.push_back({"special value",
                         Softmax{axis, log},
                         {{With(random.Floats({20, 21}), 50, special)}},
                         {"vectorized"}});
      }
    }
  }
  for (int i = 0; i < 60; ++i) {
    const Input x = RandomInput(random, -2, 2);
    cases.push_back({StrCat("random ", i),
                     Softmax{random.Int(0, x.order.size() - 1), random.Flip()},
                     {x},
                     {"vectorized"}});
  }
  for (const bool log : {false, true}) {
    for (const int64_t length : {2, 21, 47}) {
      cases.push_back({"short rows",
                       Softmax{1, log},
                       {{With(With(random.Floats({200, length}), 9, kNan), 390, -kInfinity)}},
                       {"vectorized"}});
    }
  }
  return cases;
}

}  // namespace relite::test
