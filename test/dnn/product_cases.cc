#include <cmath>

#include "dnn/ops/conv_chain.h"
#include "dnn/ops/matmul.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

struct Extras {
  bool bias = true;
  bool residual = true;
  bool constant = true;
};

// The weights are scaled so that results are near 1, where the activations bend.
Case ProductCase(Random& random, std::string purpose, const Op& op, const Dims& x,
                 const Dims& weights, std::vector<std::string_view> algorithms,
                 const Extras& extras = {}) {
  const std::array factors = {Operand::Of({DType::kF32, x}), Operand::Of({DType::kF32, weights})};
  const Operand y = Operand::Of(op.Infer(factors).front());
  const auto scale = static_cast<float>(3 / std::sqrt(op.Flops(factors, {&y, 1}) / 2 / y.count()));
  std::vector<Input> inputs = {
      {random.Floats(x)}, {random.Floats(weights, -scale, scale), extras.constant}, {}, {}};
  if (extras.bias)
    inputs[kBiasInput] = {random.Floats({op.As<Conv>() ? y.shape[1] : y.shape.back()})};
  if (extras.residual) inputs[kResidualInput] = {random.Floats(y.shape)};
  // An activation can shrink the results, but not the errors of the sums, which reach about 4.
  return {std::move(purpose), op, std::move(inputs), std::move(algorithms), 4};
}

Window Padded(int64_t pad, int64_t stride = 1, int64_t dilation = 1) {
  return {{stride, stride}, {dilation, dilation}, {pad, pad}, {pad, pad}};
}

Case RandomConv(Random& random, int index) {
  const int rank = static_cast<int>(random.Pick({1, 2, 2, 2}));
  const bool depthwise = random.Int(0, 2) == 0;
  Conv conv = {.groups = depthwise ? random.Int(1, 40) : random.Pick({1, 1, 1, 2, 3}),
               .activation = AnyActivation(random)};
  const int64_t in = depthwise ? 1 : random.Int(1, 20);
  Dims x = {random.Int(1, 2), in * conv.groups};
  Dims filter = {(depthwise ? 1 : random.Int(1, 70)) * conv.groups, in};
  const bool square = random.Flip();
  for (int axis = 0; axis < rank; ++axis) {
    filter.push_back(square ? 3 : random.Int(1, 5));
    conv.window.stride.push_back(square ? 1 : random.Int(1, 3));
    conv.window.dilation.push_back(square ? 1 : random.Pick({1, 1, 2}));
    conv.window.pad_begin.push_back(random.Int(0, 3));
    conv.window.pad_end.push_back(random.Int(0, 3));
    x.push_back((filter.back() - 1) * conv.window.dilation.back() + random.Int(1, 16));
  }
  return ProductCase(random, StrCat("random ", index), conv, x, filter, {},
                     {random.Flip(), random.Flip(), random.Int(0, 3) > 0});
}

Case RandomMatMul(Random& random, int index) {
  const MatMul op = {random.Flip(), random.Flip(), AnyActivation(random)};
  Dims a = random.Shape(static_cast<int>(random.Int(0, 2)), 3);
  Dims b = random.Flip() ? a : Dims();
  for (Dims* shape : {&a, &b}) {
    for (int64_t& extent : *shape) extent = random.Int(0, 3) == 0 ? 1 : extent;
  }
  const int64_t rows = random.Pick<int64_t>({1, random.Int(1, 30)});
  const int64_t depth = random.Int(1, 40);
  const int64_t columns = random.Int(1, 140);
  for (const int64_t extent : op.transpose_a ? Dims{depth, rows} : Dims{rows, depth})
    a.push_back(extent);
  for (const int64_t extent : op.transpose_b ? Dims{columns, depth} : Dims{depth, columns})
    b.push_back(extent);
  return ProductCase(random, StrCat("random ", index), op, a, b, {"packed_gemm"},
                     {random.Flip(), random.Flip(), random.Flip()});
}

}  // namespace

std::vector<Case> ConvCases() {
  Random random(1);
  const auto make = [&](std::string purpose, const Conv& conv, const Dims& x, const Dims& filter,
                        std::vector<std::string_view> algorithms, const Extras& extras = {}) {
    return ProductCase(random, std::move(purpose), conv, x, filter, std::move(algorithms), extras);
  };
  const std::vector<std::string_view> dense_3x3 = {"implicit_gemm", "winograd_f23", "winograd_f43"};
  const Activation relu = {Activation::Kind::kRelu};
  std::vector<Case> cases = {
      make("ragged tiles", {Padded(1)}, {1, 17, 9, 7}, {33, 17, 3, 3}, dense_3x3),
      make("one output", {}, {1, 5, 3, 3}, {7, 5, 3, 3}, dense_3x3),
      make("a block of tiles per thread", {Padded(1), 1, relu}, {3, 16, 50, 46}, {20, 16, 3, 3},
           dense_3x3),
      make("several depth blocks", {Padded(1), 1, relu}, {1, 260, 7, 7}, {130, 260, 3, 3},
           dense_3x3),
      make("first layer", {Padded(3, 2)}, {2, 3, 37, 41}, {64, 3, 7, 7}, {"implicit_gemm"}),
      make("patches", {Padded(0, 4)}, {1, 3, 16, 20}, {48, 3, 4, 4}, {"implicit_gemm"}),
      make("padded 1x1", {Padded(2)}, {1, 8, 4, 4}, {8, 8, 1, 1}, {"implicit_gemm"}),
      make("channel multiplier", {Padded(1), 6}, {1, 6, 8, 8}, {12, 1, 3, 3}, {"implicit_gemm"}),
      make("same padding", {{.stride = {2, 2}, .padding = Window::Padding::kSameLower}},
           {1, 4, 10, 9}, {9, 4, 4, 3}, {"implicit_gemm"}),
      make("single pixel", {}, {1, 64, 1, 1}, {10, 64, 1, 1}, {"gemm_1x1"}),
      make("strided 1x1", {Padded(0, 2)}, {2, 24, 15, 13}, {96, 24, 1, 1}, {"gemm_1x1"}),
      make("streamed weights", {{}, 1, relu}, {1, 600, 7, 7}, {300, 600, 1, 1}, {"gemm_1x1"}),
      make("streamed weights, many rows", {}, {1, 300, 23, 23}, {250, 300, 1, 1}, {"gemm_1x1"}),
      make("filter of the run", {Padded(1), 2}, {1, 8, 6, 6}, {40, 4, 3, 3}, {"implicit_gemm"},
           {.constant = false}),
      make("3x3 filter of the run", {Padded(1)}, {1, 9, 6, 6}, {20, 9, 3, 3}, dense_3x3,
           {.constant = false}),
      make("mostly padding", {Padded(12, 1, 12), 2, relu}, {2, 12, 14, 30}, {40, 6, 3, 3},
           {"tap_by_tap"}),
      make("deep taps and a long line", {Padded(4, 1, 3)}, {1, 530, 1, 110}, {5, 530, 2, 2},
           {"tap_by_tap"}),
      make("dilated depthwise", {Padded(4, 1, 4), 20}, {1, 20, 19, 23}, {20, 1, 3, 3},
           {"depthwise", "sweep"}),
      make("dilated unevenly, with uneven padding",
           {{{}, {2, 5}, {0, 7}, {3, 1}}, 17, {Activation::Kind::kSilu}}, {2, 17, 21, 4},
           {17, 1, 3, 3}, {"depthwise", "sweep"}),
      make("dilated groups", {Padded(1, 1, 3), 9}, {1, 18, 11, 12}, {18, 2, 3, 3}, {"sweep"}),
      make("lines wholly in the padding", {Padded(5), 16}, {1, 16, 2, 2}, {16, 1, 3, 3},
           {"depthwise"}),
  };
  for (const int64_t size : {3, 5, 7}) {
    for (const int64_t stride : {1, 2}) {
      cases.push_back(make("depthwise with a lane tail", {Padded(size / 2, stride), 58, relu},
                           {2, 58, 9, 45}, {58, 1, size, size}, {"depthwise", "sweep"}));
      for (int64_t height = 1; height <= 4; ++height) {
        cases.push_back(make("every band height",
                             {Padded(size / 2, stride), 16, AnyActivation(random)},
                             {1, 16, height * stride, 3}, {16, 1, size, size}, {"sweep"}));
      }
    }
  }
  for (const int64_t stride : {1, 2}) {
    for (const auto [in, out] : {std::pair{4, 4}, {2, 2}, {1, 2}, {3, 4}, {8, 8}, {16, 16}}) {
      const std::string_view taker = out <= 4 ? "sweep" : "implicit_gemm";
      cases.push_back(make("narrow groups", {Padded(1, stride), 19, AnyActivation(random)},
                           {2, 19 * in, 11, 6}, {19 * out, in, 3, 3}, {taker}));
    }
  }
  for (const auto [height, stride] :
       {std::pair{3, 1}, {4, 1}, {5, 1}, {5, 2}, {6, 2}, {7, 2}, {10, 2}}) {
    for (const auto [in, out] : {std::pair{3, 70}, {12, 16}}) {
      cases.push_back(make("bands of lines, in ragged runs",
                           {Padded(2, stride), 1, AnyActivation(random)}, {2, in, 13, 60 * stride},
                           {out, in, height, random.Int(3, 5)}, {"winograd_lines"},
                           {random.Flip(), random.Flip()}));
    }
  }
  Random lines(2);
  for (int i = 0; i < 24; ++i) {
    const int64_t stride = lines.Int(1, 2), height = lines.Int(2 * stride + 1, 5 * stride);
    const int64_t width = lines.Int(1, 7), in = lines.Pick({1, 2, 3, 5});
    const auto pads = [&] { return Dims{lines.Int(0, height - 1), lines.Int(0, width - 1)}; };
    const Window window = {{stride, lines.Int(1, 4)}, {1, 1}, pads(), pads()};
    const Dims x = {lines.Int(1, 2), in, height + lines.Int(0, 7), width + lines.Pick({0, 1, 50})};
    cases.push_back(ProductCase(lines, "bands of lines, with any padding", Conv{window}, x,
                                {lines.Pick({1, 3, 17}), in, height, width}, {"winograd_lines"}));
  }
  for (const int64_t out : {1, 8, 9, 16, 23, 24, 33, 40}) {
    for (int64_t rows = 1; rows <= 9; ++rows) {
      cases.push_back(make("narrow, with depth in pairs", {{}, 1, AnyActivation(random)},
                           {1, 14, 1, rows}, {out, 14, 1, 1}, {"gemm_1x1"},
                           {random.Flip(), random.Flip()}));
    }
  }
  cases.push_back(
      make("pairs in several depth blocks", {Padded(1)}, {1, 58, 5, 4}, {24, 58, 3, 3}, dense_3x3));
  Case planar =
      make("planar input", {Padded(1, 2)}, {1, 3, 40, 40}, {32, 3, 3, 3}, {"implicit_gemm"});
  planar.inputs[0].order = {0, 2, 3, 1};
  cases.push_back(planar);
  for (const int64_t groups : {1, 8}) {
    Case poisoned = make("NaN survives the activation", {Padded(1, 2), groups, relu}, {1, 8, 9, 9},
                         {8, 8 / groups, 3, 3}, {"implicit_gemm"});
    With(poisoned.inputs[0].tensor, 40, kNan);
    cases.push_back(poisoned);
  }
  for (int i = 0; i < 150; ++i) cases.push_back(RandomConv(random, i));
  return cases;
}

// The images between the links are just large enough for three threads to run them in bands.
std::vector<Case> ConvChainCases() {
  Random random(3);
  struct Link {
    Conv conv;
    Dims filter;
  };
  const auto make = [&](std::string purpose, const Dims& x, const std::vector<Link>& links,
                        bool residual) {
    ConvChain chain;
    std::vector<Input> inputs = {{random.Floats(x)}};
    Dims shape = x;
    for (const auto& [conv, filter] : links) {
      const Case alone = ProductCase(random, {}, conv, shape, filter, {}, {random.Flip()});
      chain.links.push_back(conv);
      inputs.insert(inputs.end(), {alone.inputs[1], alone.inputs[kBiasInput]});
      shape = alone.inputs[kResidualInput].tensor.shape();
    }
    inputs.push_back(residual ? Input{random.Floats(shape)} : Input{});
    return Case{std::move(purpose), chain, std::move(inputs), {"bands"}, 8};
  };
  const Activation silu = {Activation::Kind::kSilu};
  const Activation clamp = {Activation::Kind::kClamp, 0, 6};
  const Link expand = {{{}, 1, silu}, {50, 2, 1, 1}};
  const Link project = {{}, {3, 50, 1, 1}};
  const auto filter = [&](int64_t size, const Window& window) {
    return Link{{window, 50, clamp}, {50, 1, size, size}};
  };
  return {
      make("inverted residual", {2, 2, 67, 61}, {expand, filter(3, Padded(1)), project}, true),
      make("strided, without a tail", {1, 2, 91, 88}, {expand, filter(5, Padded(2, 2))}, true),
      make("without a head", {1, 50, 90, 89}, {filter(3, Padded(0)), project}, false),
      make("dilated", {1, 2, 90, 90}, {expand, filter(3, Padded(3, 1, 3)), project}, true),
      make("small images", {90, 2, 10, 9}, {expand, filter(3, Padded(1, 2)), project}, false),
      make("bands wholly in the padding", {1, 2, 8, 1000},
           {expand, filter(3, {{2, 2}, {}, {11, 0}, {12, 1}})}, false),
      make("first layer", {1, 1, 181, 177},
           {{{Padded(1, 2)}, {50, 1, 3, 3}}, filter(3, Padded(1, 2)), project}, false),
  };
}

std::vector<Case> MatMulCases() {
  Random random(2);
  std::vector<Case> cases = {
      ProductCase(random, "classifier", MatMul{.transpose_b = true}, {1, 1280}, {1000, 1280},
                  {"packed_gemm"}),
      ProductCase(random, "deep and transposed", MatMul{.transpose_a = true}, {2500, 9}, {2500, 70},
                  {"packed_gemm"}),
      ProductCase(random, "one deep row each", MatMul{}, {3, 1, 1303}, {3, 1303, 117},
                  {"packed_gemm"}),
      ProductCase(random, "many rows", MatMul{}, {3, 200, 33}, {33, 50}, {"packed_gemm"}),
  };
  for (int64_t rows = 1; rows <= 8; ++rows) {
    for (const int64_t columns : {3, 7, 16, 30, 48, 61}) {
      cases.push_back(
          ProductCase(random, "every tile", MatMul{}, {rows, 5}, {5, columns}, {"packed_gemm"}));
    }
  }
  for (int i = 0; i < 120; ++i) cases.push_back(RandomMatMul(random, i));
  return cases;
}

}  // namespace relite::test
