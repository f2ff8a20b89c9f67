// Each row also compares the optimized run with the reference, which computes in floats. Scales are
// powers of two and zero points are even, so that both round alike.
#include "dnn/ops/quantized.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "dnn/ops/quantize.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"

namespace relite::test {
namespace {

// Also the height and width, so that a wrong axis has the right size. A matrix of this size is too
// large to be dequantized as the graph is built.
constexpr int64_t kC = 16;

struct Coded : Net {
  Coded(DType dtype, bool free_extents)
      : dtype(dtype), x(Requantized(Input({2, kC, kC, kC}, free_extents), 0x1p-7f)) {}

  // `code` counts from the lowest.
  ValueId Zero(DType type, int code) {
    const auto bits = static_cast<std::byte>(type == DType::kI8 ? code - 128 : code);
    return graph.AddConstant(Tensor::FromBytes({type, {}}, {&bits, 1}));
  }
  ValueId Requantized(ValueId real, float scale = 0x1p-4f, int zero = 120) {
    const ValueId codes = Add(Quantize{dtype}, {real, Scalar(scale), Zero(dtype, zero)});
    return Add(Dequantize{}, {codes, Scalar(scale), Zero(dtype, zero)});
  }
  ValueId Scales(int exponent) {
    const Tensor scales({DType::kF32, {kC}});
    for (int c = 0; c < kC; ++c) scales.data<float>()[c] = std::ldexp(1.0f, exponent - c % 3);
    return graph.AddConstant(scales);
  }
  ValueId Codes(const Dims& shape) { return graph.AddConstant(random.Bytes({DType::kI8, shape})); }
  ValueId Weights(const Dims& shape, int64_t axis = 0) {
    return Add(Dequantize{.granularity = {axis}}, {Codes(shape), Scales(-7)});
  }
  // With -14, it is whole in the units of a product with x.
  ValueId Bias(int exponent = -14) {
    return Add(Dequantize{.granularity = {0}}, {Codes({kC}), Scales(exponent)});
  }
  ValueId Product() { return Add(Conv{}, {x, Weights({kC, kC, 1, 1}), Bias()}); }
  ValueId Other() { return Requantized(Product()); }

  // As a dynamically quantized model has it, before its scale.
  ValueId Sums(bool convolves) {
    const std::vector<ValueId> fit = graph.AddNode(FitQuantization{}, {x});
    const ValueId codes = Add(Quantize{}, {x, fit[0], fit[1]});
    fitted_scale = Apply(Mode::kMul, {fit[0], Scalar(0x1p-8f)});
    return Add(Cast{}, {convolves ? Add(QuantizedConv{}, {codes, Codes({kC, kC, 1, 1}), fit[1]})
                                  : Add(QuantizedMatMul{}, {codes, Codes({kC, kC}), fit[1]})});
  }
  ValueId Scaled(bool convolves) {
    const ValueId sums = Sums(convolves);
    return Apply(Mode::kMul, {sums, fitted_scale});
  }

  DType dtype;
  ValueId x;
  ValueId fitted_scale = kNoValue;
};

struct Row {
  const char* purpose;
  std::function<ValueId(Coded&)> build;
  const char* kernels;  // After the first Quantize, and without copies.
};

void ExpectKernels(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    for (const DType dtype : {DType::kU8, DType::kI8}) {
      Coded net(dtype, /*free_extents=*/dtype == DType::kI8);
      net.Output(row.build(net));
      std::string kernels = net.Kernels() + " ";
      for (size_t at = 0; (at = kernels.find("Copy ")) != std::string::npos;) kernels.erase(at, 5);
      EXPECT_EQ(kernels, StrCat("Quantize ", row.kernels, " "))
          << row.purpose << ", " << ToString(dtype);
    }
  }
}

TEST(Qdq, ProductsStayInCodes) {
  ExpectKernels({
      {"convolution", [](Coded& n) { return n.Other(); }, "QuantizedConv Dequantize"},
      {"padded",
       [](Coded& n) {
         const Conv conv = {.window = {.pad_begin = {1, 1}}, .groups = kC};
         return n.Requantized(n.Add(conv, {n.x, n.Weights({kC, 1, 3, 3})}));
       },
       "QuantizedConv Dequantize"},
      {"bias between the sums' units",
       [](Coded& n) {
         const ValueId conv = n.Add(Conv{}, {n.x, n.Weights({kC, kC, 1, 1}), n.Bias(-17)});
         n.Output(n.Apply(Mode::kMul, {conv, n.Scalar(1024)}));
         return n.Requantized(n.Add(Conv{}, {n.x, n.Weights({kC, kC, 1, 1}), n.Bias(-17)}),
                              0x1p-14f);
       },
       "QuantizedConv Elemwise QuantizedConv Dequantize"},
      {"bias beyond int32",
       [](Coded& n) { return n.Add(Conv{}, {n.x, n.Weights({kC, kC, 1, 1}), n.Bias(14)}); },
       "QuantizedConv"},
      {"two clamps",
       [](Coded& n) {
         const ValueId clip = n.Apply(Mode::kClip, {n.Product(), n.Scalar(-1), n.Scalar(0.7f)});
         return n.Requantized(n.Activate(clip, {Kind::kRelu}));
       },
       "QuantizedConv Lookup Dequantize"},
      {"relu", [](Coded& n) { return n.Requantized(n.Activate(n.Product(), {Kind::kRelu})); },
       "QuantizedConv Dequantize"},
      {"matrix and bias",
       [](Coded& n) {
         const ValueId product = n.Add(MatMul{}, {n.x, n.Weights({kC, kC}, 1)});
         return n.Requantized(n.Apply(Mode::kAdd, {n.Bias(), product}));
       },
       "QuantizedMatMul Dequantize"},
      {"transposed matrix",
       [](Coded& n) {
         return n.Requantized(n.Add(MatMul{.transpose_b = true}, {n.x, n.Weights({kC, kC})}));
       },
       "QuantizedMatMul Dequantize"},
      {"float result", [](Coded& n) { return n.Activate(n.Product(), {Kind::kSilu}); },
       "QuantizedConv"},
  });
}

TEST(Qdq, OtherProductsKeepTheirFloats) {
  ExpectKernels({
      {"the result is also an output",
       [](Coded& n) {
         const ValueId product = n.Product();
         n.Output(product);
         return n.Requantized(product);
       },
       "QuantizedConv Quantize Dequantize"},
      {"scales along the input channels",
       [](Coded& n) { return n.Requantized(n.Add(Conv{}, {n.x, n.Weights({kC, kC, 1, 1}, 1)})); },
       "Dequantize Conv Quantize Dequantize"},
      {"scales along the depth",
       [](Coded& n) { return n.Requantized(n.Add(MatMul{}, {n.x, n.Weights({kC, kC})})); },
       "Dequantize MatMul Quantize Dequantize"},
      {"float weights", [](Coded& n) { return n.Convolve(n.x, kC, kC); }, "Dequantize Conv"},
      {"an addend along the rows",
       [](Coded& n) {
         const ValueId product = n.Add(MatMul{}, {n.x, n.Weights({kC, kC}, 1)});
         const ValueId column = n.Add(Reshape{}, {n.Bias(-7), n.Ints({kC, 1})});
         return n.Requantized(n.Apply(Mode::kAdd, {product, column}));
       },
       "QuantizedMatMul Elemwise Quantize Dequantize"},
      {"an addend along a convolution's width",
       [](Coded& n) {
         const ValueId conv = n.Add(Conv{}, {n.x, n.Weights({kC, kC, 1, 1})});
         return n.Requantized(n.Apply(Mode::kAdd, {conv, n.Bias(-7)}));
       },
       "QuantizedConv Elemwise Quantize Dequantize"},
  });
}

TEST(Qdq, OtherOperatorsStayInCodes) {
  const auto sum = [](Coded& n) {
    return n.Activate(n.Apply(Mode::kAdd, {n.x, n.Other()}), {Kind::kRelu});
  };
  ExpectKernels({
      {"a relu that the codes imply", [&](Coded& n) { return n.Requantized(sum(n), 0x1p-5f, 0); },
       "QuantizedConv QuantizedBinary Dequantize"},
      {"one that they do not", [&](Coded& n) { return n.Requantized(sum(n)); },
       "QuantizedConv QuantizedBinary Lookup Dequantize"},
      {"product", [](Coded& n) { return n.Requantized(n.Apply(Mode::kMul, {n.x, n.Other()})); },
       "QuantizedConv QuantizedBinary Dequantize"},
      {"a function of one tensor",
       [](Coded& n) {
         return n.Requantized(n.Apply(Mode::kMul, {n.x, n.Activate(n.x, {Kind::kSigmoid})}));
       },
       "Lookup Dequantize"},
      {"views and a maximum",
       [](Coded& n) {
         const ValueId pooled = n.Add(Pool{.size = {2, 2}}, {n.x});
         return n.Requantized(n.Add(Transpose{{0, 1, 3, 2}}, {pooled}), 0x1p-7f);
       },
       "Pool Dequantize"},
      {"concatenation", [](Coded& n) { return n.Requantized(n.Add(Concat{1}, {n.x, n.Other()})); },
       "QuantizedConv Lookup Dequantize"},
      {"window mean",
       [](Coded& n) { return n.Requantized(n.Add(Pool{PoolMode::kMean, {2, 2}}, {n.x})); },
       "QuantizedMeanPool Dequantize"},
      {"image mean", [](Coded& n) { return n.Requantized(n.Add(kImageMean, {n.x}), 0x1p-9f); },
       "QuantizedMeanPool Dequantize"},
  });
}

TEST(Qdq, NearMissesKeepTheirFloats) {
  ExpectKernels({
      {"a mean over other axes",
       [](Coded& n) { return n.Requantized(n.Add(Reduce{Reduce::Mode::kMean, {1, 2}}, {n.x})); },
       "Dequantize Reduce Quantize Dequantize"},
      {"a negative scale turns a maximum around",
       [](Coded& n) { return n.Requantized(n.Add(Pool{.size = {2, 2}}, {n.x}), -0x1p-6f); },
       "Dequantize Pool Quantize Dequantize"},
      {"a function that varies by channel",
       [](Coded& n) { return n.Requantized(n.Apply(Mode::kMul, {n.x, n.Scales(1)})); },
       "Dequantize Elemwise Quantize Dequantize"},
      {"a shared product behind a view",
       [](Coded& n) {
         const ValueId view = n.Add(Transpose{{0, 1, 3, 2}}, {n.Product()});
         n.Output(view);
         return n.Requantized(view);
       },
       "QuantizedConv Quantize Dequantize"},
  });
}

TEST(Qdq, ADeviceKeepsTheFloatOperators) {
  Coded net(DType::kU8, false);
  net.Output(net.Other());
  const std::shared_ptr<const Model> model = net.Load();
  const auto operators = [&](Form form) {
    const Program program = model->ProgramFor(ValuesOf(model->outputs()), form);
    std::vector<std::string_view> names;
    for (const Node& node : program.graph->nodes) names.push_back(node.op.name());
    return Join(names, " ");
  };
  EXPECT_EQ(operators(Form::kForDevice), "Quantize Dequantize Conv Quantize Dequantize");
  EXPECT_EQ(operators(Form::kForCpu), "Quantize QuantizedConv Dequantize");
}

TEST(IntegerProducts, TakeTheirScaleBiasAndActivation) {
  const auto plus = [](Coded& n, ValueId y, const Dims& shape) {
    return n.Apply(Mode::kAdd, {n.Floats(shape), y});
  };
  ExpectKernels({
      {"matrix", [&](Coded& n) { return n.Gelu(plus(n, n.Scaled(false), {kC})); },
       "Dequantize FitQuantization Quantize Elemwise QuantizedMatMul"},
      {"convolution",
       [&](Coded& n) { return n.Activate(plus(n, n.Scaled(true), {1, kC, 1, 1}), {Kind::kRelu}); },
       "Dequantize FitQuantization Quantize Elemwise QuantizedConv"},
      {"a bias along the rows", [&](Coded& n) { return plus(n, n.Scaled(false), {kC, 1}); },
       "Dequantize FitQuantization Quantize Elemwise QuantizedMatMul Elemwise"},
      {"a bias after the activation",
       [&](Coded& n) { return plus(n, n.Activate(n.Scaled(false), {Kind::kRelu}), {kC}); },
       "Dequantize FitQuantization Quantize Elemwise QuantizedMatMul Elemwise"},
      {"a bias that adds an axis",
       [&](Coded& n) { return plus(n, n.Scaled(false), {1, 1, 1, 1, kC}); },
       "Dequantize FitQuantization Quantize Elemwise QuantizedMatMul Elemwise"},
      {"sums that are also an output",
       [](Coded& n) {
         const ValueId sums = n.Sums(false);
         n.Output(sums);
         return n.Apply(Mode::kMul, {sums, n.fitted_scale});
       },
       "Dequantize FitQuantization Quantize Elemwise QuantizedMatMul Cast Elemwise"},
  });
}

}  // namespace
}  // namespace relite::test
