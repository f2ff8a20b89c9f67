#include <cmath>

#include "dnn/ops/elemwise.h"
#include "dnn/ops/quantize.h"
#include "dnn/ops/quantized.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

using enum IntegerProduct::Input;
using Kind = Activation::Kind;

constexpr DType kU8 = DType::kU8;
constexpr DType kI8 = DType::kI8;

DType AnyCodes(Random& random) { return random.Pick({kU8, kI8}); }

Tensor Filled(const TensorType& type, int code) {
  Tensor tensor(type);
  std::fill_n(tensor.data<uint8_t>(), tensor.count(), static_cast<uint8_t>(code));
  return tensor;
}

Tensor Scalar(float value) { return Tensor::FromFloats({}, {&value, 1}); }

// A plain product is the usual one: constant weights around the middle code, and codes as result.
void AddProductInputs(Random& random, Case& test_case, const Dims& a, const Dims& b,
                      bool is_plain) {
  const DType left = AnyCodes(random);
  const DType right = AnyCodes(random);
  const std::array factors = {Operand::Of(TensorType{left, a}), Operand::Of(TensorType{right, b})};
  const Operand y = Operand::Of(test_case.op.Infer(factors).front());
  const bool is_conv = test_case.op.As<QuantizedConv>() != nullptr;
  const int64_t columns = is_conv ? y.shape[1] : y.shape.back();
  const auto some = [&] { return random.Flip() ? Dims{columns} : Dims{}; };
  const auto input = [&](const Tensor& tensor) { return Input{tensor, is_plain || random.Flip()}; };

  std::vector<Input>& inputs = test_case.inputs;
  inputs = {{random.Bytes({left, a})}, input(random.Bytes({right, b}))};
  inputs.resize(IntegerProduct::kInputs.most);
  if (random.Int(0, 3) > 0) inputs[kAZeroPoint] = {random.Bytes({left, {}}), random.Flip()};
  if (is_plain) {
    inputs[kBZeroPoint] = Constant(Filled({right, some()}, right == kU8 ? 128 : 0));
  } else if (random.Flip()) {
    inputs[kBZeroPoint] = input(random.Bytes({right, some()}));
  }
  if (random.Flip()) {
    const Tensor bias({DType::kI32, some()});
    std::generate_n(bias.data<int32_t>(), bias.count(), [&] { return random.Int(-9999, 9999); });
    inputs[kBias] = input(bias);
  }
  const int64_t result = is_plain ? 2 : random.Int(0, 2);
  if (result == 0) return;
  // Most results fall within the codes, and some beyond.
  const double depth = test_case.op.Flops(factors, {&y, 1}) / 2 / y.count();
  const auto unit = static_cast<float>((result == 1 ? 2e-4 : 0.01) / std::sqrt(depth));
  inputs[kMultiplier] = input(random.Floats(some(), unit / 4, unit));
  if (!is_plain && random.Flip()) inputs[kAddend] = input(random.Floats(some(), -2, 2));
  if (result == 2) inputs[kYZeroPoint] = input(random.Bytes({AnyCodes(random), {}}));
  const Activation activation =
      result == 1 ? AnyActivation(random)
                  : random.Pick<Activation>({{}, {}, {Kind::kRelu}, {Kind::kClamp, -20.5f, 31.5f}});
  const auto activate = [&](auto op) {
    op.activation = activation;
    test_case.op = op;
  };
  is_conv ? activate(test_case.op.Get<QuantizedConv>())
          : activate(test_case.op.Get<QuantizedMatMul>());
  if (result == 1) test_case.error_floor = 4;
}

Case ProductCase(Random& random, std::string purpose, const Op& op, const Dims& a, const Dims& b,
                 std::string_view algorithm, bool is_plain = true) {
  Case test_case = {std::move(purpose), op, {}, {algorithm}};
  AddProductInputs(random, test_case, a, b, is_plain);
  return test_case;
}

QuantizedConv Padded(int64_t pad, int64_t stride = 1, int64_t groups = 1) {
  return {.window = {{stride, stride}, {}, {pad, pad}, {pad, pad}}, .groups = groups};
}

Case RandomConv(Random& random, int index) {
  const bool is_depthwise = index % 2 == 0;
  const bool is_3x3 = random.Flip();
  QuantizedConv conv = {.groups = is_depthwise ? random.Int(1, 140) : random.Pick({1, 1, 2, 3})};
  const int64_t in = is_depthwise ? 1 : random.Pick<int64_t>({random.Int(1, 13), 4, 8});
  Dims x = {random.Int(1, 2), in * conv.groups};
  Dims filter = {(is_depthwise ? 1 : random.Int(1, 70)) * conv.groups, in};
  const int64_t most_pad = random.Pick({0, 1, 3});
  for (int64_t axes = random.Pick({1, 2, 2, 2, 2}); axes > 0; --axes) {
    filter.push_back(is_3x3 ? 3 : random.Int(1, 5));
    conv.window.stride.push_back(random.Pick({1, 1, 2, 2, 3}));
    conv.window.dilation.push_back(random.Pick({1, 1, 1, 2}));
    conv.window.pad_begin.push_back(random.Int(0, most_pad));
    conv.window.pad_end.push_back(random.Int(0, most_pad));
    x.push_back((filter.back() - 1) * conv.window.dilation.back() + random.Int(1, 7));
  }
  return ProductCase(random, StrCat("random convolution ", index), conv, x, filter,
                     is_depthwise ? "depthwise" : "implicit_gemm", random.Flip());
}

Case RandomMatMul(Random& random, int index) {
  const QuantizedMatMul op = {.transpose_a = random.Int(0, 3) == 0, .transpose_b = random.Flip()};
  const int64_t depth = random.Pick<int64_t>({random.Int(1, 70), 4, 64});
  const auto factor = [&](Dims shape, int64_t rows, int64_t columns, bool transposed) {
    shape.push_back(transposed ? columns : rows);
    shape.push_back(transposed ? rows : columns);
    return shape;
  };
  const Dims a =
      factor(random.Pick<Dims>({{}, {3}, {2, 1}}), index % 20 + 1, depth, op.transpose_a);
  const Dims b =
      factor(random.Pick<Dims>({{}, {}, {1}, {3}}), depth, random.Int(1, 140), op.transpose_b);
  return ProductCase(random, StrCat("random product ", index), op, a, b, "packed_gemm",
                     random.Flip());
}

// Pairs of these products leave 16 bits, and the bias makes the sum wrap around.
void AddExtremes(std::vector<Case>& cases) {
  const Tensor bias({DType::kI32, {}});
  *bias.data<int32_t>() = INT32_MAX - 5;
  for (int bits = 0; bits < 16; ++bits) {
    const DType left = bits & 1 ? kI8 : kU8;
    const DType right = bits & 2 ? kI8 : kU8;
    const int a = (bits & 4 ? 255 : 0) ^ (left == kI8 ? 0x80 : 0);
    const int b = (bits & 8 ? 255 : 0) ^ (right == kI8 ? 0x80 : 0);
    for (const bool has_zero_points : {false, true}) {
      const auto add = [&](const Op& op, const Dims& x, const Dims& w, std::string_view algorithm) {
        cases.push_back({StrCat("extreme codes ", bits),
                         op,
                         {{Filled({left, x}, a)},
                          Constant(Filled({right, w}, b)),
                          Constant(has_zero_points ? Filled({left, {}}, ~a) : Tensor()),
                          Constant(has_zero_points ? Filled({right, {}}, ~b) : Tensor()),
                          Constant(bias)},
                         {algorithm}});
      };
      add(QuantizedMatMul{}, {2, 260}, {260, 17}, "packed_gemm");
      add(Padded(1, 1, 5), {1, 5, 3, 3}, {5, 1, 3, 3}, "depthwise");
    }
  }
}

Case RoundingCase(Random& random, float multiplier) {
  return {StrCat("multiplier ", multiplier),
          QuantizedMatMul{},
          {{random.Bytes({kI8, {40, 1}})},
           Constant(random.Bytes({kI8, {1, 20}})),
           {},
           {},
           {},
           Constant(Scalar(multiplier)),
           Constant(Filled({kU8, {}}, 77))},
          {"packed_gemm"}};
}

// Values on, and next to, the borders between codes.
Tensor Borders(float scale) {
  std::vector<float> values = {kNan, kInfinity, -kInfinity, 3e38f, -3e38f, -0.0f};
  for (int code = -300; code < 300; ++code) {
    const float border = (static_cast<float>(code) + 0.5f) * scale;
    values.insert(values.end(),
                  {border, std::nextafter(border, 1e9f), std::nextafter(border, -1e9f)});
  }
  return Tensor::FromFloats({std::ssize(values)}, values);
}

void AddMaps(Random& random, std::vector<Case>& cases) {
  const DType codes = AnyCodes(random);
  const Dims shape = random.Pick<Dims>({{}, {1500}, {2, 37, 3, 5}, {3, 70, 2}, {20000}});
  const auto x = [&](const Tensor& tensor) {
    return Input{tensor, false, random.Permutation(tensor.shape().size())};
  };
  const auto scale = [&] { return Input{random.Floats({}, 0.01f, 0.03f), random.Flip()}; };
  const auto zero_point = [&] {
    return random.Int(0, 3) == 0 ? Input{} : Input{random.Bytes({codes, {}}), random.Flip()};
  };
  const auto add = [&](const Op& op, std::vector<Input> inputs) {
    cases.push_back({StrCat(op.Describe(), " ", shape), op, std::move(inputs), {"vectorized"}});
    if (random.Flip()) cases.back().output_order = random.Permutation(shape.size());
  };
  add(Quantize{codes}, {x(random.Floats(shape, -4, 4)), scale(), zero_point()});
  add(Dequantize{}, {x(random.Bytes({codes, shape})), scale(), zero_point()});
  add(Lookup{}, {x(random.Bytes({codes, shape})), {random.Bytes({AnyCodes(random), {256}})}});
  Dims other = shape;
  for (int64_t& extent : other) extent = random.Pick<int64_t>({extent, extent, 1});
  for (const auto mode : {QuantizedBinary::Mode::kAdd, QuantizedBinary::Mode::kMul}) {
    add(QuantizedBinary{mode},
        {x(random.Bytes({codes, shape})), scale(), zero_point(), x(random.Bytes({codes, other})),
         scale(), zero_point(), scale(), zero_point()});
  }
  // Powers of two give many ties.
  const auto even = [&] { return Input{Scalar(random.Pick({0.5f, 0.25f, 0.125f}))}; };
  const Tensor sums({DType::kI32, shape});
  std::generate_n(sums.data<int32_t>(), sums.count(), [&] { return random.Int(-300, 300); });
  using enum QuantizedBinary::Mode;
  for (const auto mode : {kRealAdd, kRealAddRelu, kRealMul}) {
    const bool is_wide = random.Flip();
    const bool has_ties = random.Flip();
    const auto some = [&] { return has_ties ? even() : scale(); };
    add(QuantizedBinary{mode},
        {x(is_wide ? sums : random.Bytes({codes, shape})), some(), is_wide ? Input{} : zero_point(),
         x(random.Bytes({codes, other})), some(), zero_point(), some(), zero_point()});
  }
}

void AddPools(Random& random, std::vector<Case>& cases) {
  const DType codes = AnyCodes(random);
  Dims shape = {random.Int(1, 2), random.Int(1, 140)};
  Pool pool = {.ceil_mode = random.Flip()};
  for (int64_t axes = random.Pick({1, 2, 2}); axes > 0; --axes) {
    pool.size.push_back(random.Int(1, 4));
    pool.window.stride.push_back(random.Int(1, 3));
    pool.window.dilation.push_back(random.Pick({1, 1, 2}));
    pool.window.pad_begin.push_back(random.Int(0, pool.size.back() - 1));
    pool.window.pad_end.push_back(random.Int(0, pool.size.back() - 1));
    shape.push_back(random.Int(7, 11));
  }
  const Tensor x = random.Bytes({codes, shape});
  cases.push_back({"largest codes", pool, {{x}}, {"windowed_int8"}});
  pool.mode = PoolMode::kMeanSkipPadding;
  cases.push_back({"mean of integers", pool, {{x}}, {"windowed_int8"}});
  cases.push_back({"adaptive",
                   AdaptivePool{random.Pick({PoolMode::kMax, PoolMode::kMeanSkipPadding})},
                   {{x}, Constant(Tensor::FromInts({random.Int(1, 3)}))},
                   {"windowed_int8"}});
  pool.mode = random.Pick({PoolMode::kMean, PoolMode::kMeanSkipPadding});
  for (const QuantizedMeanPool& mean : {QuantizedMeanPool{pool}, QuantizedMeanPool{}}) {
    cases.push_back({"mean of codes",
                     mean,
                     {{x},
                      {random.Floats({}, 0.02f, 0.03f)},
                      {random.Bytes({codes, {}})},
                      {random.Floats({}, 0.02f, 0.04f)},
                      {random.Bytes({codes, {}})}},
                     {"windowed_int8"}});
  }
}

}  // namespace

std::vector<Case> IntegerProductCases() {
  Random random(81);
  std::vector<Case> cases = {
      ProductCase(random, "first layer", Padded(3, 2), {1, 3, 9, 70}, {20, 3, 7, 7},
                  "implicit_gemm"),
      ProductCase(random, "several blocks of rows", Padded(0), {1, 16, 15, 15}, {96, 16, 1, 1},
                  "implicit_gemm"),
      ProductCase(random, "streamed weights", Padded(1), {1, 128, 3, 3}, {250, 128, 3, 3},
                  "implicit_gemm"),
      ProductCase(random, "padded lines in pieces", Padded(1), {1, 62, 2, 300}, {3, 62, 1, 3},
                  "implicit_gemm"),
      ProductCase(random, "narrower than the window", Padded(1, 2, 70), {1, 70, 1, 1},
                  {70, 1, 3, 3}, "depthwise"),
      ProductCase(random, "tall", QuantizedMatMul{}, {600, 61}, {61, 10}, "packed_gemm", false),
  };
  for (const float multiplier : {0.5f, -0.015625f, 0.99f, 1.5f, 1e9f, kInfinity, kNan})
    cases.push_back(RoundingCase(random, multiplier));
  AddExtremes(cases);
  cases.push_back(
      {"first layer with a channel of padding",
       Padded(1),
       {{random.Bytes({kI8, {1, 4, 3, 70}})}, Constant(random.Bytes({kI8, {5, 4, 3, 3}}))},
       {"implicit_gemm"}});
  for (int i = 0; i < 160; ++i) cases.push_back(RandomConv(random, i));
  for (int i = 0; i < 80; ++i) cases.push_back(RandomMatMul(random, i));
  for (size_t i = 0, count = cases.size(); i < count; ++i) {
    const auto* conv = cases[i].op.As<QuantizedConv>();
    if (conv == nullptr || cases[i].inputs.size() <= kYZeroPoint ||
        !cases[i].inputs[kYZeroPoint].tensor || i % 2 == 0) {
      continue;
    }
    QuantizedConv dividing = *conv;
    dividing.y_scale = random.Pick({0.5f, 0.7f, 3.0f});
    cases.push_back(Case(cases[i]));
    cases.back().op = dividing;
  }
  return cases;
}

std::vector<Case> CodeCases() {
  Random random(82);
  std::vector<Case> cases;
  for (const DType codes : {kU8, kI8}) {
    for (const float scale : {0.25f, 0.0137f}) {
      for (const bool halves_away : {false, true}) {
        cases.push_back({"borders",
                         Quantize{.to = codes, .halves_away = halves_away},
                         {{Borders(scale)}, {Scalar(scale)}, {Filled({codes, {}}, 101)}},
                         {"vectorized"}});
      }
    }
  }
  for (const Tensor& x :
       {random.Floats({3}, 1, 2), random.Floats({77}, -2, -1), random.Floats({70001}, -1, 3),
        random.Floats({5, 7}, 0, 0), With(With(random.Floats({200}), 0, kNan), 199, kNan),
        With(random.Floats({40001}), 40000, -9)}) {
    for (const int output : {0, 1}) {
      cases.push_back({"range", FitQuantization{}, {{x}}, {"vectorized"}});
      cases.back().output = output;
    }
  }
  for (const int64_t length : {15, 16, 58, 1030}) {
    cases.push_back({"channel shuffle",
                     Copy{},
                     {{random.Bytes({kU8, {3, 2, length}})}},
                     {"blocked_copy"},
                     {},
                     {0, 2, 1}});
  }
  for (int i = 0; i < 20; ++i) {
    AddMaps(random, cases);
    AddPools(random, cases);
  }
  return cases;
}

}  // namespace relite::test
