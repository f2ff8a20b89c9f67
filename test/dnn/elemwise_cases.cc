#include <cmath>

#include "dnn/ops/elemwise.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

using Mode = Elemwise::Mode;

constexpr double kTiny = 1e-30;  // Denormal results may be flushed.

constexpr std::array kVectorModes = {Mode::kIdentity, Mode::kAbs,  Mode::kNegate, Mode::kFloor,
                                     Mode::kCeil,     Mode::kExp,  Mode::kSqrt,   Mode::kReciprocal,
                                     Mode::kErf,      Mode::kAdd,  Mode::kSub,    Mode::kMul,
                                     Mode::kDiv,      Mode::kMax,  Mode::kMin,    Mode::kPRelu,
                                     Mode::kMulAdd,   Mode::kClip, Mode::kMulAdd4};

// Every pair of the special values meets when these lie along different axes.
Tensor Specials(int axis, int rank) {
  const std::vector<float> values = {0.0f, -0.0f, 1,     -1,     1e-20f,    -2.5f,      88.5f,
                                     100,  -100,  1e15f, -1e15f, kInfinity, -kInfinity, kNan};
  Dims shape = Dims::Filled(rank, 1);
  shape[axis] = std::ssize(values);
  return Tensor::FromFloats(shape, values);
}

Tensor Sweep(float low, float high) {
  std::vector<float> values(4001);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = std::lerp(low, high, static_cast<float>(i) / 4000);
  return Tensor::FromFloats({std::ssize(values)}, values);
}

Case RandomBroadcast(Random& random, int index) {
  const Elemwise op = {
      random.Pick({Mode::kAdd, Mode::kSub, Mode::kMax, Mode::kMulAdd, Mode::kMulAdd4}),
      AnyActivation(random)};
  const int rank = static_cast<int>(random.Int(0, 5));
  Dims shape = random.Shape(rank, 6);
  if (rank > 0) shape[random.Int(0, rank - 1)] = random.Pick({3, 8, 40, 300});
  const Dims order = random.Permutation(rank);
  std::vector<Input> inputs;
  for (int i = 0; i < op.InputCount(); ++i) {
    Dims own = shape;
    const bool broadcasts = random.Flip();
    for (int64_t& extent : own) extent = broadcasts && random.Flip() ? 1 : extent;
    inputs.push_back(
        {random.Floats(own), false, random.Int(0, 4) > 0 ? order : random.Permutation(rank)});
  }
  return {StrCat("random ", index), op, inputs, {"vectorized"}, 1};
}

}  // namespace

std::vector<Case> ElemwiseCases() {
  Random random(3);
  std::vector<Case> cases;
  const auto add = [&](std::string purpose, const Elemwise& op, std::vector<Input> inputs,
                       double floor) {
    cases.push_back({std::move(purpose), op, std::move(inputs), {"vectorized"}, floor});
  };
  for (const Mode mode : kVectorModes) {
    const Elemwise op = {mode};
    const std::string name(EnumNames(mode)[static_cast<size_t>(mode)]);
    std::vector<Input> ordinary;
    std::vector<Input> special;
    for (int i = 0; i < op.InputCount(); ++i) {
      ordinary.push_back({random.Floats({5, 37}, -3, 3)});
      special.push_back({Specials(i, op.InputCount())});
    }
    add(name, op, ordinary, mode >= Mode::kMulAdd ? 9 : kTiny);
    if (mode != Mode::kMulAdd4) add(name + " of special values", op, special, kTiny);
  }
  add("exp over its range", {Mode::kExp}, {{Sweep(-87, 88.7f)}}, kTiny);
  add("erf over its range", {Mode::kErf}, {{Sweep(-5, 5)}}, 0.5);
  add("erf near zero", {Mode::kErf}, {{Sweep(-0.49f, 0.49f)}}, kTiny);
  add("sigmoid in its tail", {Mode::kIdentity, {Activation::Kind::kSigmoid}}, {{Sweep(-80, 20)}},
      kTiny);
  add("tanh near zero", {Mode::kIdentity, {Activation::Kind::kTanh}}, {{Sweep(-1, 1)}}, kTiny);
  for (const Activation& activation : kActivations) {
    const std::string name(EnumNames(activation.kind)[static_cast<size_t>(activation.kind)]);
    add(name, {Mode::kIdentity, activation}, {{Sweep(-12, 12)}}, 1);
    add(name + " of special values", {Mode::kIdentity, activation}, {{Specials(0, 1)}}, 1);
  }

  const Dims image = {2, 24, 13, 11};
  const Dims nhwc = {0, 2, 3, 1};
  struct Broadcast {
    std::string name;
    Dims x, other, order;
  };
  for (const auto& [name, x, other, order] :
       std::vector<Broadcast>{{"vector", image, image},
                              {"long vector", {70001}, {70001}},
                              {"scalar", image, {}},
                              {"row", {300, 77}, {77}},
                              {"channel, NCHW", image, {1, 24, 1, 1}},
                              {"channel, NHWC", image, {1, 24, 1, 1}, nhwc},
                              {"RGB", {1, 3, 50, 41}, {1, 3, 1, 1}, nhwc},
                              {"N1HW, NCHW", image, {2, 1, 13, 11}},
                              {"N1HW, NHWC", image, {2, 1, 13, 11}, nhwc},
                              {"channel blocks of 4", {2, 3, 13, 11, 4}, {1, 3, 1, 1, 4}},
                              {"channel blocks of 8", {2, 3, 23, 21, 8}, {1, 3, 1, 1, 8}}}) {
    const auto full = [&] { return Input{random.Floats(x), false, order}; };
    const auto part = [&] { return Input{random.Floats(other), false, order}; };
    add(name, {Mode::kSub, {Activation::Kind::kRelu}}, {full(), part()}, 1);
    add(name + " on the left", {Mode::kSub}, {part(), full()}, 1);
    add(name + ", three inputs", {Mode::kMulAdd, {Activation::Kind::kSilu}},
        {full(), part(), part()}, 1);
    add(name + ", four inputs", {Mode::kMulAdd4}, {full(), part(), part(), full()}, 1);
  }
  for (int i = 0; i < 120; ++i) cases.push_back(RandomBroadcast(random, i));

  const Input three = Constant(random.Floats({}, 3, 3));
  add("cube", {Mode::kPow}, {{Sweep(-9, 9)}, three}, kTiny);
  add("cube of special values", {Mode::kPow}, {{Specials(0, 1)}, three}, kTiny);

  const Input half = Constant(random.Floats({}, 0.5f, 0.5f));
  add("root", {Mode::kPow}, {{Sweep(-9, 9)}, half}, kTiny);
  add("root of special values", {Mode::kPow}, {{Specials(0, 1)}, half}, kTiny);

  const auto mask = [&](const Dims& shape) {
    const Tensor tensor({DType::kBool, shape});
    std::generate_n(tensor.data<uint8_t>(), tensor.count(),
                    [&] { return random.Pick<uint8_t>({0, 0, 1, 200}); });
    return Input{tensor};
  };
  const Dims scores = {2, 3, 9, 301};
  for (const Dims& shape : {scores, Dims{9, 301}, Dims{2, 1, 9, 1}, Dims{}}) {
    add("selection", {Mode::kSelect}, {mask(shape), {random.Floats(scores)}, {random.Floats({})}},
        kTiny);
    add("selection among layouts", {Mode::kSelect, {Activation::Kind::kRelu}},
        {mask(shape), {random.Floats({301})}, {random.Floats(scores), false, nhwc}}, kTiny);
  }
  add("selection of special values", {Mode::kSelect},
      {mask({5, 1, 1}), {Specials(1, 3)}, {Specials(2, 3)}}, kTiny);
  return cases;
}

// Apart from the table above, which the CUDA tests share.
std::vector<Case> MoreElemwiseModeCases() {
  Random random(27);
  std::vector<Case> cases;
  const auto add = [&](std::string purpose, const Elemwise& op, std::vector<Input> inputs,
                       double floor) {
    cases.push_back({std::move(purpose), op, std::move(inputs), {"vectorized"}, floor});
  };
  for (const Mode mode : {Mode::kRound, Mode::kLog, Mode::kLog1p, Mode::kExpm1, Mode::kSoftplus,
                          Mode::kSin, Mode::kCos}) {
    const std::string name = Op(Elemwise{mode}).Describe();
    add(name, {mode}, {{random.Floats({5, 37}, -3, 3)}}, kTiny);
    add(name + " of special values", {mode}, {{Specials(0, 1)}}, kTiny);
  }
  add("powers", {Mode::kPow}, {{random.Floats({5, 37}, -1, 3)}, {random.Floats({37}, -3, 3)}},
      kTiny);
  add("powers of special values", {Mode::kPow}, {{Specials(0, 2)}, {Specials(1, 2)}}, kTiny);
  add("expm1 over its range", {Mode::kExpm1}, {{Sweep(-100, 88.7f)}}, kTiny);
  add("softplus in its tails", {Mode::kSoftplus}, {{Sweep(-60, 100)}}, kTiny);
  add("log around 1", {Mode::kLog}, {{Sweep(0, 2)}}, kTiny);
  add("log1p from its pole", {Mode::kLog1p}, {{Sweep(-1, 1)}}, kTiny);
  add("halves", {Mode::kRound}, {{Sweep(-1000, 1000)}}, kTiny);
  for (const Mode mode : {Mode::kSin, Mode::kCos}) {
    add("small angles", {mode}, {{Sweep(-7, 7)}}, 1e-3);
    add("large angles", {mode}, {{Sweep(-10000, 10000)}}, 1);
  }
  add("large powers", {Mode::kPow}, {{Sweep(0.01f, 9)}, {Sweep(-15, 40)}}, kTiny);
  const Dims nhwc = ChannelsLastOrder(4);
  for (const int64_t channels : {3, 24, 70}) {
    const Input planar = {random.Floats({2, channels, 9, 45})};
    const Input pixels = {random.Floats({2, channels, 9, 45}), false, nhwc};
    add("two layouts", {Mode::kSub}, {planar, pixels}, 1);
    add("two layouts", {Mode::kMulAdd}, {pixels, planar, {random.Floats({channels, 1, 1})}}, 1);
  }
  for (const DType dtype : {DType::kI32, DType::kI64}) {
    for (const Mode mode : {Mode::kAdd, Mode::kSub, Mode::kMul}) {
      for (const Dims& other : {Dims{5, 37}, Dims{37}, Dims{5, 1}}) {
        cases.push_back({"integers wrap",
                         Elemwise{mode},
                         {{random.Bytes({dtype, {5, 37}})}, {random.Bytes({dtype, other})}},
                         {"predicates"}});
      }
    }
  }
  return cases;
}

std::vector<Case> CopyCases() {
  Random random(4);
  std::vector<Case> cases;
  for (int i = 0; i < 100; ++i) {
    const int rank = static_cast<int>(random.Int(0, 4));
    Dims shape = random.Shape(rank, 5);
    if (rank > 0) shape[random.Int(0, rank - 1)] = random.Pick({17, 64, 700, 2100});
    const DType dtype =
        random.Pick({DType::kF32, DType::kF32, DType::kI32, DType::kU8, DType::kF16, DType::kI64});
    cases.push_back({StrCat("random ", i),
                     Copy{},
                     {{random.Bytes({dtype, shape}), false, random.Permutation(rank)}},
                     {"blocked_copy"},
                     {},
                     random.Permutation(rank)});
  }
  for (const Dims& shape : {Dims{2, 16, 32}, Dims{1, 85, 169}, Dims{3, 12, 70}, Dims{2, 7, 9}}) {
    cases.push_back({"transposition",
                     Copy{},
                     {{random.Bytes({DType::kF32, shape})}},
                     {"blocked_copy"},
                     {},
                     {0, 2, 1}});
  }
  for (const int64_t ways : {2, 3, 4}) {
    for (const int64_t length : {5, 58, 1030}) {
      cases.push_back({"deinterleaving",
                       Copy{},
                       {{random.Bytes({DType::kF32, {3, length, ways}})}},
                       {"blocked_copy"},
                       {},
                       {0, 2, 1}});
      cases.push_back({"interleaving",
                       Copy{},
                       {{random.Bytes({DType::kF32, {3, ways, length}})}},
                       {"blocked_copy"},
                       {},
                       {0, 2, 1}});
    }
  }
  return cases;
}

}  // namespace relite::test
