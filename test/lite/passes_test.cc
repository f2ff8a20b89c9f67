// Rewrites that fold, fuse and simplify.
#include <limits>

#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/pad.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/passes/optimize.h"
#include "test/lite/rewrite_rows.h"

namespace relite::test {
namespace {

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
