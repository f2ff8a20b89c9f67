// The operators that sequence models add to those of image networks.
#include <cmath>

#include "dnn/naive/evaluate.h"
#include "dnn/ops/attention.h"
#include "dnn/ops/batch_norm_training.h"
#include "dnn/ops/conv_variants.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/linear_algebra.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/recurrent.h"
#include "dnn/ops/recurrent_layers.h"
#include "dnn/ops/slice.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

template <typename Index>
Tensor Indices(Random& random, DType dtype, const Dims& shape, int64_t extent) {
  Tensor indices({dtype, shape});
  std::generate_n(indices.data<Index>(), indices.count(),
                  [&] { return static_cast<Index>(random.Int(-extent, extent - 1)); });
  return indices;
}

}  // namespace

std::vector<Case> LayerNormCases() {
  Random random(8);
  std::vector<Case> cases;
  const auto add = [&](std::string purpose, const LayerNorm& op, std::vector<Input> inputs) {
    cases.push_back({std::move(purpose), op, std::move(inputs), {"vectorized"}});
  };
  for (const int64_t length : {1, 2, 7, 16, 33, 384, 1031, 70001}) {
    const auto affine = [&] { return Input{random.Floats({length}), random.Flip()}; };
    const Input x = {random.Floats({length > 2000 ? 2 : 29, length}, -2, 3)};
    add("plain", {}, {x});
    add("scale and bias", {}, {x, affine(), affine()});
    add("scale alone", {}, {x, affine()});
    add("bias alone", {}, {x, {}, affine()});
  }
  add("several axes", {1, 0.5f},
      {{random.Floats({3, 4, 5, 6})}, {random.Floats({4, 5, 6})}, {random.Floats({4, 5, 6})}});
  add("a mean far above the spread", {}, {{random.Floats({9, 768}, 10000, 10001)}});
  for (const float value : {0.0f, 0.1f, -12345.678f})
    add("constant rows", {-1, 1e-12f}, {{random.Floats({3, 385}, value, value)}});
  for (const float special : {kNan, kInfinity, 1e6f})
    add("special value", {}, {{With(random.Floats({4, 50}), 70, special)}});
  return cases;
}

std::vector<Case> AttentionCases() {
  Random random(12);
  std::vector<Case> cases;
  const auto add = [&](std::string purpose, const Attention& op, std::vector<Input> inputs) {
    // The values lie within 1, and a mean of many can be far smaller than its rounding.
    cases.push_back({std::move(purpose), op, std::move(inputs), {"fused"}, 1});
  };
  for (int i = 0; i < 80; ++i) {
    const int64_t heads = random.Int(1, 3);
    const int64_t queries = random.Pick({1, 2, 3, 24, 25, 77});
    const int64_t keys = random.Pick({1, 5, 16, 33, 70, 290});
    const int64_t depth = random.Pick({1, 4, 19, 32});
    const int64_t width = random.Pick({1, 7, 32, 70});
    const auto shared_or = [&](int64_t extent) { return random.Int(0, 3) == 0 ? 1 : extent; };
    const Attention op = {.scale = random.Pick({1.0f, -0.3f}),
                          .key_is_transposed = random.Flip(),
                          .mask_marks_hidden = random.Flip(),
                          .fill = random.Pick({-kInfinity, -1.0f})};
    Dims key = {shared_or(heads), keys, depth};
    if (op.key_is_transposed) std::swap(key[1], key[2]);
    std::vector<Input> inputs = {{random.Floats({shared_or(2), heads, queries, depth})},
                                 {random.Floats(key), false, random.Permutation(3)},
                                 {random.Floats({shared_or(2), 1, keys, width})},
                                 {}};
    if (random.Flip())
      inputs.back() = {random.Floats({shared_or(2), 1, shared_or(queries), shared_or(keys)})};
    const Dims flags = {shared_or(heads), shared_or(queries), shared_or(keys)};
    const Tensor mask = naive::Compute(Elemwise{Elemwise::Mode::kLess},
                                       {random.Floats(flags), random.Floats(flags)});
    inputs.push_back(random.Flip() ? Input{mask} : Input{});
    for (int64_t factors = random.Int(0, 2); factors > 0; --factors)
      inputs.push_back({random.Floats({1})});
    add(StrCat("random ", i), op, std::move(inputs));
    cases.back().output_order = random.Flip() ? Dims{0, 2, 1, 3} : random.Permutation(4);
  }
  const auto one_head = [&](int64_t queries, int64_t keys, int64_t depth, const Tensor& bias) {
    return std::vector<Input>{{random.Floats({queries, depth})},
                              {random.Floats({keys, depth})},
                              {random.Floats({keys, 20})},
                              {bias}};
  };
  add("long heads", {0.1f}, one_head(7, 9, 300, {}));
  add("a bias with more rows and columns than the product", {},
      {{random.Floats({1, 8})},
       {random.Floats({1, 8})},
       {random.Floats({21, 8})},
       {random.Floats({30, 21})}});
  for (const int64_t queries : {2, 30}) {
    add("many keys", {}, one_head(queries, 5000, 4, {}));
    for (const bool nan_to_zero : {false, true}) {
      for (const float special : {-kInfinity, kInfinity, kNan, -3e38f}) {
        const Attention op = {.nan_to_zero = nan_to_zero};
        add("a special score", op,
            one_head(queries, 21, 8, With(random.Floats({queries, 21}), 40, special)));
        add("a special row", op,
            one_head(queries, 21, 8, With(random.Floats({queries, 1}), 1, special)));
      }
    }
  }
  return cases;
}

std::vector<Case> RecurrentCases() {
  using enum Recurrent::Cell;
  using enum GateFunction::Kind;
  Random random(13);
  std::vector<Case> cases;
  const auto add = [&](const Recurrent& op, int64_t steps, int64_t batch, int64_t units) {
    const auto maybe = [&](bool applies, const Dims& shape) {
      return applies && random.Flip() ? Input{random.Floats(shape)} : Input{};
    };
    const int64_t width = op.GateCount() * units;
    // Small weights keep one step's rounding from growing in the next.
    const float bound = 0.5f / std::sqrt(static_cast<float>(units));
    std::vector<int64_t> lengths(batch);
    for (int64_t& length : lengths) length = random.Int(batch > 1 ? 0 : 1, steps);
    const Cast narrowed = {random.Pick({DType::kI32, DType::kI64})};
    const std::vector<Input> inputs = {
        {random.Floats({steps, batch, width})},
        {random.Floats({width, units}, -bound, bound), random.Flip(), random.Permutation(2)},
        random.Flip() ? Input{naive::Compute(narrowed, {Tensor::FromInts({batch}, lengths)})}
                      : Input{},
        maybe(true, {batch, units}),
        maybe(op.cell == kLstm, {batch, units}),
        maybe(op.cell == kLstm, {3 * units}),
        maybe(op.linear_before_reset, {units})};
    for (int output = 0; output < (op.cell == kLstm ? 3 : 2); ++output) {
      cases.push_back({Op(op).Describe(), op, inputs, {"packed_steps"}});
      cases.back().output = output;
    }
  };
  const auto any_function = [&] {
    return GateFunction{random.Pick({kSigmoid, kTanh, kRelu, kAffine, kLeakyRelu, kThresholdedRelu,
                                     kScaledTanh, kHardSigmoid, kSoftsign}),
                        0.4f, 0.3f};
  };
  for (Recurrent op : {Recurrent{kSimple}, Recurrent{kGru}, Recurrent{kLstm},
                       Recurrent{.cell = kGru, .linear_before_reset = true}}) {
    // Threads share out the units of the first two, and the samples of the third.
    add(op, 3, 1, 229);
    add(op, 2, 3, op.cell == kSimple ? 370 : 213);
    add(op, 2, 50, 37);
    for (const float special : {kNan, kInfinity, -kInfinity, 200.0f}) {
      const int64_t width = op.GateCount() * 20;
      cases.push_back({"a special value",
                       op,
                       {{With(random.Floats({3, 2, width}), 3 * width - 1, special)},
                        Constant(random.Floats({width, 20}, -0.1f, 0.1f))},
                       {"packed_steps"}});
    }
    for (int i = 0; i < 16; ++i) {
      op.reverse = random.Flip();
      if (i >= 6) {
        op.gate = any_function();
        op.candidate = any_function();
        op.output = any_function();
        op.clip = random.Pick({0.0f, 0.6f});
        op.input_forget = op.cell == kLstm && random.Flip();
      }
      add(op, random.Int(1, 5), random.Pick({1, 2, 9}), random.Pick({3, 16, 41, 70}));
    }
  }
  return cases;
}

std::vector<Case> RecipeCases() {
  Random random(12);
  std::vector<Case> cases;
  const auto add = [&](const Op& op, const std::vector<Dims>& shapes, int outputs = 1) {
    std::vector<Input> inputs;
    inputs.reserve(shapes.size());
    for (const Dims& shape : shapes) inputs.push_back({random.Floats(shape, -0.5f, 0.5f)});
    for (int output = 0; output < outputs; ++output) {
      cases.push_back(
          {StrCat(op.Describe(), ", output ", output), op, inputs, {"composed"}, {}, {}, output});
    }
  };
  const Window window = {.stride = {2, 1}, .pad_begin = {1, 0}, .pad_end = {1, 2}};
  const Activation relu = {Activation::Kind::kRelu};
  add(BatchConv{window, relu}, {{3, 5, 9, 7}, {3, 17, 5, 3, 2}, {17}, {3, 17, 5, 8}});
  add(BatchConv{}, {{2, 6, 5, 5}, {2, 6, 1, 1, 3, 3}});
  add(ConvPool{{window, 1, relu}, {.size = {2, 3}}}, {{2, 5, 9, 7}, {19, 5, 3, 3}, {19}});
  add(SeparableConv{{window}}, {{2, 5, 9, 7}, {7, 5, 1, 3}, {7, 5, 1, 5}});
  add(BatchNormTraining{}, {{3, 5, 7, 6}, {1, 5, 1, 1}, {1, 5, 1, 1}}, 3);
  add(Cross{0, -1, 1}, {{3, 4, 21}, {4, 21, 3}});
  add(RecurrentCell{}, {{3, 7}, {19, 7}, {19}, {3, 19}, {19, 19}, {1, 19}});
  add(RecurrentCell{CellKind::kLstm}, {{3, 7}, {20, 7}, {20}, {3, 5}, {20, 5}, {20}, {3, 5}}, 3);
  add(RecurrentLayers{CellKind::kRelu, 9, 1, false, false}, {{4, 3, 7}, {9, 16}}, 2);
  add(RecurrentLayers{CellKind::kLstm, 5, 2, true}, {{4, 3, 7}, {20, 62}, {4, 3, 5}, {4, 3, 5}}, 3);
  return cases;
}

std::vector<Case> GatherCases() {
  Random random(9);
  std::vector<Case> cases = {
      {"embedding",
       Gather{},
       {Constant(random.Floats({100, 384})), {Indices<int64_t>(random, DType::kI64, {2, 77}, 100)}},
       {"row_copies"}}};
  for (int i = 0; i < 60; ++i) {
    const int rank = static_cast<int>(random.Int(1, 4));
    Dims shape = random.Shape(rank, 5);
    shape[random.Int(0, rank - 1)] = random.Pick({3, 40, 700});
    const int64_t axis = random.Int(-rank, rank - 1);
    const int64_t extent = shape[NormalizeAxis(axis, rank)];
    const Dims places = random.Shape(static_cast<int>(random.Int(0, 2)), 6);
    const DType dtype = random.Pick({DType::kU8, DType::kI16, DType::kI32, DType::kI64});
    cases.push_back(
        {StrCat("random ", i),
         Gather{axis},
         {{random.Bytes({dtype, shape}), false, random.Flip() ? Dims() : random.Permutation(rank)},
          {random.Flip() ? Indices<int32_t>(random, DType::kI32, places, extent)
                         : Indices<int64_t>(random, DType::kI64, places, extent)}},
         {"row_copies"}});
  }
  return cases;
}

std::vector<Case> PredicateCases() {
  using enum Elemwise::Mode;
  Random random(11);
  // Few values, so that many are equal.
  const auto operand = [&](DType dtype, const Dims& shape, bool transposed) {
    Tensor x({DType::kF32, shape});
    std::generate_n(x.data<float>(), x.count(), [&] {
      if (dtype == DType::kBool) return random.Pick({0.0f, 0.0f, 1.0f, 128.0f});
      return random.Pick({0.0f, -0.0f, 1.0f, -1.0f, 0x1p32f, kInfinity, kNan});
    });
    const Tensor stored = naive::Compute(Cast{dtype == DType::kBool ? DType::kU8 : dtype}, {x});
    return Input{Tensor::FromBytes({dtype, shape},
                                   {stored.data(), static_cast<size_t>(stored.type().bytes())}),
                 false, transposed ? Dims{2, 0, 1} : Dims()};
  };
  std::vector<Case> cases;
  const auto add = [&](const Elemwise& op, DType dtype) {
    const Dims full = {3, 41, 131};
    for (const Dims& other : {full, Dims{41, 1}, Dims{131}, Dims{}}) {
      for (const int side : {0, 1}) {
        std::vector<Input> inputs = {operand(dtype, other, false)};
        if (op.InputCount() == 2)
          inputs.insert(inputs.begin() + side, operand(dtype, full, side == 1 && other == full));
        cases.push_back({Op(op).Describe(), op, inputs, {"predicates"}});
      }
    }
  };
  for (const auto mode : {kLess, kLessEqual, kEqual}) {
    for (const DType dtype : {DType::kF32, DType::kI32, DType::kI64}) add({mode}, dtype);
  }
  for (const auto mode : {kNot, kAnd, kOr, kXor}) add({mode}, DType::kBool);
  return cases;
}

std::vector<Case> CommonCastCases() {
  using enum DType;
  Random random(10);
  std::vector<Case> cases;
  const auto add = [&](const Tensor& x, DType to) {
    cases.push_back({StrCat(x.dtype(), " to ", to),
                     Cast{to},
                     {{x, false, random.Permutation(x.shape().size())}},
                     {"vectorized"},
                     0});
  };
  const Dims shape = {3, 67, 101};
  for (const DType from : {kF16, kI64, kI32, kBool, kU8, kI8, kI16, kU16})
    add(random.Bytes({from, shape}), kF32);
  for (const DType to : {kI32, kBool}) add(random.Bytes({kI64, shape}), to);
  for (const DType from : {kI32, kBool, kU8}) add(random.Bytes({from, shape}), kI64);
  for (const DType to : {kF16, kI32}) add(random.Bytes({kU8, shape}), to);
  add(random.Bytes({kI32, shape}), kU8);
  add(Tensor::FromInts({0, 1, -1, 256, int64_t{1} << 32, 0}), kBool);
  const auto edges = std::to_array<float>({0, -0.0f, 0.9f, -0.9f, -1.5f, 1e-40f, 6e-8f, 65519,
                                           65520, 0x1p31f, -0x1p31f, 5e9f, 0x1p63f, -0x1p63f,
                                           -1e30f, kInfinity, -kInfinity, kNan});
  for (const DType to : {kF16, kI64, kI32, kBool, kU8, kI8}) {
    add(random.Floats(shape, -1000, 1000), to);
    add(Tensor::FromFloats({std::ssize(edges)}, edges), to);
  }
  return cases;
}

}  // namespace relite::test
