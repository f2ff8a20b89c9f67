// The operators that transformers add to those of image networks.
#include "dnn/naive/evaluate.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/normalize.h"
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
  for (const DType from : {kF16, kI64, kI32, kBool, kU8, kI8})
    add(random.Bytes({from, shape}), kF32);
  for (const DType to : {kI32, kBool}) add(random.Bytes({kI64, shape}), to);
  for (const DType from : {kI32, kBool}) add(random.Bytes({from, shape}), kI64);
  add(Tensor::FromInts({0, 1, -1, 256, int64_t{1} << 32, 0}), kBool);
  const auto edges = std::to_array<float>({0, -0.0f, 0.9f, -0.9f, -1.5f, 1e-40f, 6e-8f, 65519,
                                           65520, 0x1p31f, -0x1p31f, 5e9f, 0x1p63f, -0x1p63f,
                                           -1e30f, kInfinity, -kInfinity, kNan});
  for (const DType to : {kF16, kI64, kI32, kBool}) {
    add(random.Floats(shape, -1000, 1000), to);
    add(Tensor::FromFloats({std::ssize(edges)}, edges), to);
  }
  return cases;
}

}  // namespace relite::test
