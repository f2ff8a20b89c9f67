// Each row also compares the optimized run with the reference.
#include <gtest/gtest.h>

#include <limits>

#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/pad.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/passes/optimize.h"
#include "test/lite/net.h"

namespace relite::test {
namespace {

constexpr int64_t kC = 4;  // Also the height and width, so that a wrong axis has the right size.
const Dims kPerChannel = {1, kC, 1, 1};

struct Row {
  const char* purpose;
  // Continues from the input and a convolution of it.
  ValueId (*build)(Net& net, ValueId x, ValueId conv);
  const char* kernels;  // Without the copies between layouts.
};

std::string KernelsWithoutCopies(const Net& net) {
  std::string kernels = net.Kernels() + " ";
  for (size_t at = 0; (at = kernels.find("Copy ")) != std::string::npos;) kernels.erase(at, 5);
  return kernels.substr(0, kernels.size() - 1);
}

void ExpectKernels(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    for (const bool free_extents : {false, true}) {
      Net net;
      const ValueId x = net.Input({2, kC, kC, kC}, free_extents);
      net.Output(row.build(net, x, net.Convolve(x, kC, kC, 3, 2)));
      EXPECT_EQ(KernelsWithoutCopies(net), row.kernels) << row.purpose;
    }
  }
}

TEST(Passes, FoldScalesAndShiftsIntoWeights) {
  ExpectKernels({
      {"batch norm", [](Net& n, ValueId, ValueId c) { return n.Normalize(c, kC); }, "Conv"},
      {"twice", [](Net& n, ValueId, ValueId c) { return n.Normalize(n.Normalize(c, kC), kC); },
       "Conv"},
      {"through an identity",
       [](Net& n, ValueId, ValueId c) { return n.Normalize(n.Add(Identity{}, {c}), kC); }, "Conv"},
      {"constant minus result",
       [](Net& n, ValueId, ValueId c) { return n.Apply(Mode::kSub, {n.Floats(kPerChannel), c}); },
       "Conv"},
      {"result minus constant",
       [](Net& n, ValueId, ValueId c) { return n.Apply(Mode::kSub, {c, n.Scalar(2)}); }, "Conv"},
      {"division",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kDiv, {c, n.Floats(kPerChannel, 1, 2)});
       },
       "Conv"},
      {"computed constant",
       [](Net& n, ValueId, ValueId c) {
         const ValueId big = n.Apply(Mode::kExp, {n.Floats({kC * kC * 9})});
         return n.Add(Conv{}, {c, n.Add(Reshape{}, {big, n.Ints({kC, kC, 3, 3})})});
       },
       "Conv Conv"},
      {"bias after a residual",
       [](Net& n, ValueId x, ValueId c) {
         return n.Apply(Mode::kAdd, {n.Apply(Mode::kAdd, {c, x}), n.Floats(kPerChannel)});
       },
       "Conv"},
      {"matrix columns",
       [](Net& n, ValueId x, ValueId) {
         const ValueId product = n.Add(MatMul{.transpose_b = true}, {x, n.Floats({kC, kC})});
         return n.Apply(Mode::kMulAdd, {product, n.Floats({kC}), n.Floats({kC})});
       },
       "MatMul"},
      {"matrix columns, not transposed",
       [](Net& n, ValueId x, ValueId) {
         return n.Apply(Mode::kMul, {n.Add(MatMul{}, {x, n.Floats({kC, kC})}), n.Floats({kC})});
       },
       "MatMul"},
  });
}

TEST(Passes, LeaveScalesThatCannotFold) {
  ExpectKernels({
      {"across an activation",
       [](Net& n, ValueId, ValueId c) { return n.Normalize(n.Activate(c, {Kind::kRelu}), kC); },
       "Conv Elemwise"},
      {"across a residual",
       [](Net& n, ValueId x, ValueId c) { return n.Normalize(n.Apply(Mode::kAdd, {c, x}), kC); },
       "Conv Elemwise"},
      {"along the width",
       [](Net& n, ValueId, ValueId c) { return n.Apply(Mode::kMul, {c, n.Floats({kC})}); },
       "Conv Elemwise"},
      {"adding an axis",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kMul, {c, n.Floats({1, 1, 1, 1, 1})});
       },
       "Conv Elemwise"},
      {"constant over result",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kDiv, {n.Scalar(1), n.Apply(Mode::kAdd, {c, n.Scalar(9)})});
       },
       "Conv Elemwise"},
      {"by infinity",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kMul, {c, n.Scalar(std::numeric_limits<float>::infinity())});
       },
       "Conv Elemwise"},
      {"division by zero",
       [](Net& n, ValueId, ValueId c) { return n.Apply(Mode::kDiv, {c, n.Scalar(0)}); },
       "Conv Elemwise"},
      {"also an output", [](Net& n, ValueId, ValueId c) { return n.Output(c), n.Normalize(c, kC); },
       "Conv Elemwise"},
      {"matrix rows",
       [](Net& n, ValueId x, ValueId) {
         return n.Apply(Mode::kMul, {n.Add(MatMul{}, {x, n.Floats({kC, kC})}), n.Floats({kC, 1})});
       },
       "MatMul Elemwise"},
  });
}

TEST(Passes, FuseResidualsAndActivations) {
  ExpectKernels({
      {"residual block",
       [](Net& n, ValueId x, ValueId c) {
         return n.Activate(n.Apply(Mode::kAdd, {x, n.Normalize(c, kC)}), {Kind::kRelu});
       },
       "Conv"},
      {"two products",
       [](Net& n, ValueId x, ValueId c) { return n.Apply(Mode::kAdd, {n.Convolve(x, kC, kC), c}); },
       "Conv Conv"},
      {"SiLU",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kMul, {n.Activate(c, {Kind::kSigmoid}), c});
       },
       "Conv"},
      {"hard swish",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kMul, {c, n.Activate(c, {Kind::kHardSigmoid, 0.3f, 0.4f})});
       },
       "Conv"},
      {"clip",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kClip, {c, n.Scalar(-0.1f), n.Scalar(0.2f)});
       },
       "Conv"},
      {"crossed bounds",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kClip, {c, n.Scalar(0.3f), n.Scalar(0.2f)});
       },
       "Conv"},
      {"ReLU, then a ceiling",
       [](Net& n, ValueId, ValueId c) {
         return n.Apply(Mode::kMin, {n.Scalar(0.5f), n.Activate(c, {Kind::kRelu})});
       },
       "Conv"},
      {"disjoint clamps",
       [](Net& n, ValueId, ValueId c) {
         return n.Activate(n.Activate(c, {Kind::kClamp, -2, -1}), {Kind::kRelu});
       },
       "Conv"},
  });
}

TEST(Passes, LeaveWhatOnlyResemblesAFusion) {
  ExpectKernels({
      {"sum after an activation",
       [](Net& n, ValueId x, ValueId c) {
         return n.Apply(Mode::kAdd, {n.Activate(c, {Kind::kRelu}), x});
       },
       "Conv Elemwise"},
      {"sum with itself", [](Net& n, ValueId, ValueId c) { return n.Apply(Mode::kAdd, {c, c}); },
       "Conv Elemwise"},
      {"gate of another value",
       [](Net& n, ValueId x, ValueId c) {
         return n.Apply(Mode::kMul, {x, n.Activate(c, {Kind::kSigmoid})});
       },
       "Conv Elemwise"},
      {"two activations",
       [](Net& n, ValueId, ValueId c) {
         return n.Activate(n.Activate(c, {Kind::kTanh}), {Kind::kRelu});
       },
       "Conv Elemwise"},
      {"bounds per channel",
       [](Net& n, ValueId, ValueId c) { return n.Apply(Mode::kMax, {c, n.Floats(kPerChannel)}); },
       "Conv Elemwise"},
      {"a smaller addend",
       [](Net& n, ValueId, ValueId c) { return n.Apply(Mode::kAdd, {c, n.Input({2, kC, 1, 1})}); },
       "Conv Elemwise"},
      {"a larger addend",
       [](Net& n, ValueId x, ValueId) {
         return n.Activate(n.Apply(Mode::kAdd, {n.Convolve(n.Input({2, kC, 1, 1}), kC, kC), x}),
                           {Kind::kRelu});
       },
       "Conv Elemwise"},
  });
}

TEST(Passes, LeaveNeighboursThatOtherRuntimesFoldWrongly) {
  ExpectKernels({
      {"zeros padded before a maximum of negative values",
       [](Net& n, ValueId x, ValueId) {
         const ValueId negative = n.Apply(Mode::kSub, {x, n.Scalar(2)});
         const ValueId padded = n.Add(Pad{}, {negative, n.Ints({0, 0, 1, 1, 0, 0, 1, 1})});
         return n.Add(Pool{PoolMode::kMax, {2, 2}}, {padded});
       },
       "Elemwise Pad Pool"},
      {"zeros padded before a mean that skips its own padding",
       [](Net& n, ValueId x, ValueId) {
         const ValueId padded = n.Add(Pad{}, {x, n.Ints({0, 0, 1, 1, 0, 0, 1, 1})});
         return n.Add(Pool{PoolMode::kMeanSkipPadding, {2, 2}, {.pad_begin = {1, 1}}}, {padded});
       },
       "Pad Pool"},
      {"a transpose of the leading axes before a product",
       [](Net& n, ValueId x, ValueId) {
         return n.Add(MatMul{}, {n.Add(Transpose{{0, 2, 1, 3}}, {x}), x});
       },
       "MatMul"},
      {"a transpose that also moves a leading axis before a transposing product",
       [](Net& n, ValueId x, ValueId) {
         return n.Add(MatMul{true, true}, {x, n.Add(Transpose{{0, 2, 3, 1}}, {x})});
       },
       "MatMul"},
      {"an addition before a product",
       [](Net& n, ValueId x, ValueId) {
         return n.Add(MatMul{}, {n.Apply(Mode::kAdd, {x, n.Floats({kC})}), n.Floats({kC, kC})});
       },
       "Elemwise MatMul"},
      {"an addition before a padded convolution",
       [](Net& n, ValueId x, ValueId) {
         return n.Convolve(n.Apply(Mode::kAdd, {x, n.Floats(kPerChannel)}), kC, kC, 3);
       },
       "Elemwise Conv"},
      {"an addition along a product's rows",
       [](Net& n, ValueId x, ValueId) {
         return n.Apply(Mode::kAdd, {n.Add(MatMul{}, {x, n.Floats({kC, kC})}), n.Floats({kC, 1})});
       },
       "MatMul Elemwise"},
      {"batch norm after a grouped transposed convolution",
       [](Net& n, ValueId x, ValueId) {
         return n.Normalize(n.Add(ConvTranspose{.groups = 2}, {x, n.Floats({kC, 2, 2, 2})}), kC);
       },
       "ConvTranspose"},
      {"through int32",
       [](Net& n, ValueId x, ValueId) {
         return n.Add(Cast{DType::kF32}, {n.Add(Cast{DType::kI32}, {x})});
       },
       "Cast Cast"},
      {"through float16",
       [](Net& n, ValueId x, ValueId) {
         return n.Add(Cast{DType::kF32}, {n.Add(Cast{DType::kF16}, {x})});
       },
       "Cast Cast"},
  });
}

TEST(Passes, WidenHalves) {
  const auto half = [](Net& n, ValueId x) { return n.Add(Cast{DType::kF16}, {x}); };
  // Small whole numbers, on which float16 is exact.
  const auto sum = [&](Net& n, ValueId x) {
    const ValueId whole = half(n, n.Apply(Mode::kFloor, {x}));
    const ValueId filter = half(n, n.Floats({kC, kC, 1, 1}, 3, 3));
    return n.Apply(Mode::kAbs, {n.Add(Transpose{}, {n.Add(Conv{}, {whole, filter})})});
  };
  const auto kernels = [&](bool floors) {
    Net net;
    ValueId y = sum(net, net.Input({2, kC, kC, kC}));
    if (floors) y = net.Apply(Mode::kFloor, {y});
    net.Output(net.Add(Cast{DType::kF32}, {net.Apply(Mode::kNegate, {y})}));
    return KernelsWithoutCopies(net);
  };
  EXPECT_EQ(kernels(false), "Elemwise Cast Cast Conv Elemwise Elemwise Cast Cast");
  EXPECT_EQ(kernels(true),
            "Elemwise Cast Cast Conv Elemwise Cast Elemwise Cast Elemwise Cast Cast");
}

TEST(Passes, SimplifyPowersByAScalar) {
  const auto mode_for = [](const Dims& shape, float exponent, bool as_base = false) {
    Net net;
    std::vector inputs = {net.Apply(Mode::kExp, {net.Input({3, kC})}),
                          net.Floats(shape, exponent, exponent)};
    if (as_base) std::swap(inputs[0], inputs[1]);
    net.Output(net.Add(Elemwise{Mode::kPow, {Kind::kTanh}}, inputs));
    EXPECT_EQ(net.Mismatch(), "") << exponent;
    return Optimize(net.graph, ValuesOf(net.graph.outputs)).nodes.back().op.Get<Elemwise>().mode;
  };
  EXPECT_EQ(mode_for({}, 2), Mode::kMul);
  EXPECT_EQ(mode_for({1, 1}, 0.5f), Mode::kPow);
  EXPECT_EQ(mode_for({}, -1), Mode::kReciprocal);
  EXPECT_EQ(mode_for({}, 1), Mode::kExp);
  EXPECT_EQ(mode_for({}, 3), Mode::kPow);
  EXPECT_EQ(mode_for({}, 2.001f), Mode::kPow);
  EXPECT_EQ(mode_for({1, 1, 1}, 2), Mode::kPow);
  EXPECT_EQ(mode_for({2, 1, kC}, 2), Mode::kPow);
  EXPECT_EQ(mode_for({}, 2, true), Mode::kPow);
}

// A product, whose last extent is known even where the input's are not.
ValueId Project(Net& net, ValueId x) { return net.Add(MatMul{}, {x, net.Floats({kC, kC})}); }

// What sets a spelled-out layer normalization apart from the usual one.
enum class NormTwist {
  kNone,
  kSquareByMul,
  kEpsilonFirst,
  kDifferenceTwice,
  kFirstNearMiss,
  kOtherAxis = kFirstNearMiss,
  kVarianceOverMoreAxes,
  kDroppedAxis,
  kSumForMean,
  kMeanOfAnother,
  kMeanMinusValue,
  kConstantMinusMean,
  kSquareOfAnother,
  kFourthPower,
  kEpsilonPerColumn,
  kEpsilonAddsAxis,
  kNegativeEpsilon,
  kConstantOverSpread,
  kSpreadOverDifference,
  kActivatedSpread,
  kEnd,
};

// Returns the result last, after the values on the way to it.
std::vector<ValueId> SpellOutNorm(Net& n, NormTwist twist) {
  using enum NormTwist;
  const ValueId x = n.Input({kC, kC, kC});
  const ValueId other = n.Input({kC, kC, kC});
  Reduce average = {twist == kSumForMean ? Reduce::Mode::kSum : Reduce::Mode::kMean,
                    {twist == kOtherAxis ? 1 : -1},
                    twist != kDroppedAxis};
  const ValueId mean = n.Add(average, {twist == kMeanOfAnother ? other : x});
  const auto subtract = [&](ValueId from) {
    if (twist == kConstantMinusMean) from = n.Floats({kC, kC, kC});
    return twist == kMeanMinusValue ? n.Apply(Mode::kSub, {mean, from})
                                    : n.Apply(Mode::kSub, {from, mean});
  };
  const ValueId difference = subtract(x);
  const ValueId base = twist == kDifferenceTwice   ? subtract(x)
                       : twist == kSquareOfAnother ? subtract(other)
                                                   : difference;
  const ValueId square = twist == kSquareByMul
                             ? n.Apply(Mode::kMul, {base, base})
                             : n.Apply(Mode::kPow, {base, n.Scalar(twist == kFourthPower ? 4 : 2)});
  if (twist == kVarianceOverMoreAxes) average.axes = {1, 2};
  const ValueId variance = n.Add(average, {square});
  const ValueId epsilon = twist == kEpsilonPerColumn ? n.Floats({kC}, 0, 1)
                          : twist == kEpsilonAddsAxis
                              ? n.Floats({1, 1, 1, 1}, 0, 1)
                              : n.Scalar(twist == kNegativeEpsilon ? -1e-5f : 0.1f);
  const ValueId sum = twist == kEpsilonFirst ? n.Apply(Mode::kAdd, {epsilon, variance})
                                             : n.Apply(Mode::kAdd, {variance, epsilon});
  const ValueId spread = n.Add(
      Elemwise{Mode::kSqrt, {twist == kActivatedSpread ? Kind::kSigmoid : Kind::kNone}}, {sum});
  const ValueId result =
      twist == kSpreadOverDifference
          ? n.Apply(Mode::kDiv, {spread, difference})
          : n.Apply(Mode::kDiv, {twist == kConstantOverSpread ? n.Scalar(1) : difference, spread});
  return {mean, difference, base, square, variance, sum, spread, result};
}

TEST(Passes, FindLayerNormAndNothingThatResemblesIt) {
  const auto expect_none = [](const Net& net, const std::string& purpose) {
    EXPECT_EQ(net.Mismatch(), "") << purpose;
    EXPECT_EQ(net.Kernels().find("LayerNorm"), std::string::npos) << purpose;
  };
  for (int i = 0; i < static_cast<int>(NormTwist::kEnd); ++i) {
    const auto twist = static_cast<NormTwist>(i);
    Net net;
    const std::vector<ValueId> values = SpellOutNorm(net, twist);
    net.Output(values.back());
    if (twist >= NormTwist::kFirstNearMiss) {
      expect_none(net, StrCat("twist ", i));
      continue;
    }
    EXPECT_EQ(KernelsWithoutCopies(net), "LayerNorm") << "twist " << i;
    for (size_t shared = 0; shared + 1 < values.size(); ++shared) {
      for (const bool by_a_node : {false, true}) {
        Net more = net;
        more.Output(by_a_node ? more.Apply(Mode::kAbs, {values[shared]}) : values[shared]);
        expect_none(more, StrCat("twist ", i, " sharing value ", shared));
      }
    }
  }
}

TEST(Passes, FoldOnlyAScaleAndThenABiasIntoLayerNorm) {
  static constexpr auto kNorm = [](Net& n, ValueId x) { return n.Standardize(Project(n, x)); };
  static constexpr auto kThen = [](Net& n, Mode mode, ValueId y, const Dims& shape = {kC}) {
    return n.Apply(mode, {n.Floats(shape), y});
  };
  ExpectKernels({
      {"scale and bias",
       [](Net& n, ValueId x, ValueId) {
         return kThen(n, Mode::kAdd, n.Apply(Mode::kMul, {kNorm(n, x), n.Floats({1, 1, kC})}));
       },
       "MatMul LayerNorm"},
      {"bias alone", [](Net& n, ValueId x, ValueId) { return kThen(n, Mode::kAdd, kNorm(n, x)); },
       "MatMul LayerNorm"},
      {"two axes",
       [](Net& n, ValueId, ValueId) {
         return kThen(n, Mode::kMul, n.Standardize(n.Input({2, 3, kC}, false), {2, 1}), {3, kC});
       },
       "LayerNorm"},
      {"scale after the bias",
       [](Net& n, ValueId x, ValueId) {
         return kThen(n, Mode::kMul, kThen(n, Mode::kAdd, kNorm(n, x)));
       },
       "MatMul LayerNorm Elemwise"},
      {"two scales",
       [](Net& n, ValueId x, ValueId) {
         return kThen(n, Mode::kMul, kThen(n, Mode::kMul, kNorm(n, x)));
       },
       "MatMul LayerNorm Elemwise"},
      {"constant minus result",
       [](Net& n, ValueId x, ValueId) { return kThen(n, Mode::kSub, kNorm(n, x)); },
       "MatMul LayerNorm Elemwise"},
      {"scale per row",
       [](Net& n, ValueId x, ValueId) { return kThen(n, Mode::kMul, kNorm(n, x), {kC, 1}); },
       "MatMul LayerNorm Elemwise"},
      {"scale per row and column",
       [](Net& n, ValueId x, ValueId) { return kThen(n, Mode::kMul, kNorm(n, x), {kC, kC}); },
       "MatMul LayerNorm Elemwise"},
      {"adding an axis",
       [](Net& n, ValueId x, ValueId) {
         return kThen(n, Mode::kMul, kNorm(n, x), {1, 1, 1, 1, kC});
       },
       "MatMul LayerNorm Elemwise"},
      {"a free extent that broadcasts",
       [](Net& n, ValueId, ValueId) {
         return kThen(n, Mode::kAdd, n.Standardize(n.Input({3, 1})));
       },
       "LayerNorm Elemwise"},
      {"also an output",
       [](Net& n, ValueId x, ValueId) {
         const ValueId y = kNorm(n, x);
         return n.Output(y), kThen(n, Mode::kMul, y);
       },
       "MatMul LayerNorm Elemwise"},
  });
}

TEST(Passes, FuseGeluInEveryOrder) {
  for (int64_t order = 0; order < Net::kGeluOrders; ++order) {
    Net net;
    const ValueId product = Project(net, net.Input({5, kC}));
    net.Output(net.Gelu(net.Apply(Mode::kAdd, {product, net.Floats({kC})}), order));
    EXPECT_EQ(KernelsWithoutCopies(net), "MatMul") << "order " << order;
  }
}

// half * x * (one + gate(slope * (x + cubic * x^power))), in GPT-2's order.
struct GeluParts {
  Elemwise gate = {Mode::kIdentity, {Kind::kTanh}};
  float half = 0.5f, one = 1, slope = 0.7978846f, cubic = 0.044715f, power = 3;
  Mode join = Mode::kAdd;
  bool gates_another = false;
  int also_output = -1;  // Which value on the way.

  // Whether the product takes it all in.
  bool Fuses() const {
    Net n;
    const ValueId input = n.Input({5, kC});
    const ValueId x = Project(n, input);
    const ValueId gated = gates_another ? input : x;
    int values = 0;
    const auto add = [&](const Elemwise& op, const std::vector<ValueId>& inputs) {
      const ValueId id = n.Add(op, inputs);
      if (values++ == also_output) n.Output(id);
      return id;
    };
    ValueId inner = gated;
    if (cubic != 0) {
      const ValueId cube = add({Mode::kPow}, {gated, n.Scalar(power)});
      inner = add({Mode::kAdd}, {gated, add({Mode::kMul}, {cube, n.Scalar(cubic)})});
    }
    const ValueId curve = add(gate, {add({Mode::kMul}, {inner, n.Scalar(slope)})});
    const ValueId factor = add({join}, {n.Scalar(one), curve});
    n.Output(n.Apply(Mode::kMul, {add({Mode::kMul}, {x, n.Scalar(half)}), factor}));
    EXPECT_EQ(n.Mismatch(), "");
    return KernelsWithoutCopies(n) == "MatMul";
  }
};

TEST(Passes, LeaveWhatOnlyResemblesGelu) {
  const GeluParts by_erf = {.gate = {Mode::kErf}, .slope = 0.70710678f, .cubic = 0};
  for (const GeluParts& exact : {by_erf, GeluParts{}}) {
    EXPECT_TRUE(exact.Fuses());
    const auto fuses_with = [&]<typename T>(T GeluParts::* part, T value) {
      GeluParts changed = exact;
      changed.*part = value;
      return changed.Fuses();
    };
    EXPECT_FALSE(fuses_with(&GeluParts::half, 0.5001f));
    EXPECT_FALSE(fuses_with(&GeluParts::one, 1.0001f));
    EXPECT_FALSE(fuses_with(&GeluParts::slope, exact.slope * 1.0001f));
    EXPECT_FALSE(fuses_with(&GeluParts::slope, -exact.slope));
    EXPECT_FALSE(fuses_with(&GeluParts::cubic, 0.0447f));
    EXPECT_FALSE(fuses_with(&GeluParts::join, Mode::kSub));
    EXPECT_FALSE(fuses_with(&GeluParts::gates_another, true));
    EXPECT_FALSE(fuses_with(&GeluParts::gate, Elemwise{Mode::kErf, {Kind::kRelu}}));
    EXPECT_FALSE(fuses_with(&GeluParts::gate, Elemwise{Mode::kIdentity, {Kind::kSigmoid}}));
    for (int value = 0; value < (exact.cubic != 0 ? 7 : 4); ++value)
      EXPECT_FALSE(fuses_with(&GeluParts::also_output, value)) << value;
  }
  EXPECT_FALSE(GeluParts{.power = 2}.Fuses());
  EXPECT_FALSE(GeluParts{.gate = {Mode::kErf}}.Fuses());
  ExpectKernels({{"a constant over x",
                  [](Net& n, ValueId x, ValueId) {
                    const ValueId ratio = n.Apply(Mode::kDiv, {n.Scalar(1.4142135f), x});
                    const ValueId gate =
                        n.Apply(Mode::kAdd, {n.Apply(Mode::kErf, {ratio}), n.Scalar(1)});
                    return n.Apply(Mode::kMul, {n.Apply(Mode::kMul, {x, gate}), n.Scalar(0.5f)});
                  },
                  "Elemwise Elemwise Elemwise Elemwise Elemwise"}});
}

TEST(Passes, FoldIntoTransposedConvolutions) {
  for (const int64_t groups : {1, 2, 4}) {
    for (const bool sized : {false, true}) {
      Net net;
      const ValueId y = net.Add(ConvTranspose{{.stride = {2, 2}}, groups},
                                {net.Input({1, 8, 3, 3}), net.Floats({8, kC / groups, 2, 2}),
                                 kNoValue, sized ? net.Ints({6, 6}) : kNoValue});
      const ValueId normalized = net.Normalize(y, kC);
      net.Output(net.Activate(normalized, {Kind::kRelu}));
      EXPECT_EQ(KernelsWithoutCopies(net), "ConvTranspose") << groups;
      // Its fourth input is no residual.
      net.graph.outputs.clear();
      net.Output(net.Apply(Mode::kAdd, {normalized, net.Input({1, kC, 6, 6})}));
      EXPECT_EQ(KernelsWithoutCopies(net), "ConvTranspose Elemwise") << groups;
    }
  }
}

// A group normalization as PyTorch exports it.
struct GroupNormParts {
  Dims grouped = {0, 2, -1};
  Dims factor = {kC, 1, 1};
  int64_t inner_groups = 0;
  bool restores = true;
  bool inner_is_output = false;

  // The operators that are left, and which the reference agrees with.
  std::string Nodes(bool free_extents) const {
    Net net;
    const ValueId x = net.Convolve(net.Input({2, kC, kC, 6}, free_extents), kC, kC);
    const ValueId split = net.Add(Reshape{.zero_copies = true}, {x, net.Ints(grouped)});
    const ValueId inner = net.Add(GroupNorm{inner_groups},
                                  {split, net.Floats({grouped[1]}), net.Floats({grouped[1]})});
    const ValueId y =
        net.Add(Reshape{}, {inner, restores ? net.Add(Shape{}, {x}) : net.Ints({2, kC, 6, kC})});
    net.Output(
        net.Apply(Mode::kAdd, {net.Scalar(3), net.Apply(Mode::kMul, {y, net.Floats(factor)})}));
    if (inner_is_output) net.Output(inner);
    EXPECT_EQ(net.Mismatch(), "");
    std::vector<std::string_view> names;
    for (const Node& node : Optimize(net.graph, ValuesOf(net.graph.outputs)).nodes)
      names.push_back(node.op.name());
    return Join(names);
  }
};

TEST(Passes, FindGroupNormAndNothingThatResemblesIt) {
  for (const bool free_extents : {false, true}) {
    EXPECT_EQ(GroupNormParts{}.Nodes(free_extents), "Conv, GroupNorm");
    const GroupNormParts by_row = {.factor = {kC, 1}};
    EXPECT_EQ(by_row.Nodes(free_extents), "Conv, GroupNorm, Elemwise, Elemwise");
    for (const GroupNormParts& parts :
         {GroupNormParts{.grouped = {0, 8, -1}}, GroupNormParts{.grouped = {1, 2, -1}},
          GroupNormParts{.inner_groups = 1}, GroupNormParts{.restores = false},
          GroupNormParts{.inner_is_output = true}}) {
      EXPECT_NE(parts.Nodes(free_extents).find("Reshape"), std::string::npos);
    }
  }
}

TEST(Passes, AReshapeToItsInputsOwnExtentsNeedsNoArithmetic) {
  const auto nodes_left = [](bool of_itself, const Dims& axes, const Dims& rest) {
    Net net;
    const ValueId x = net.Input({2, 3, 4});
    const ValueId measured = net.Add(Shape{}, {of_itself ? x : net.Input({3, 2, 4})});
    const ValueId picked = net.Add(Gather{}, {measured, net.Ints(axes)});
    net.Output(net.Add(Reshape{}, {x, net.Add(Concat{}, {picked, net.Ints(rest)})}));
    if (rest.contains(0)) net.inputs[0] = net.random.Floats({2, 3, 0});
    EXPECT_EQ(net.Mismatch(), "");
    return Optimize(net.graph, ValuesOf(net.graph.outputs)).nodes.size();
  };
  EXPECT_EQ(nodes_left(true, {0, 1}, {2, 2}), 1);
  EXPECT_EQ(nodes_left(true, {-3}, {-1, 2}), 1);
  EXPECT_EQ(nodes_left(true, {1, 0}, {2, 2}), 4);
  EXPECT_EQ(nodes_left(false, {0, 1}, {2, 2}), 4);
  EXPECT_EQ(nodes_left(true, {0}, {0, 5}), 4);  // That 0 means an empty axis.
}

}  // namespace
}  // namespace relite::test
