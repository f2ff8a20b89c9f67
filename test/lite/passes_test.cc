// Each row also compares the optimized run with the reference.
#include <gtest/gtest.h>

#include <limits>

#include "dnn/ops/matmul.h"
#include "dnn/ops/reshape.h"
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

void ExpectKernels(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    for (const bool free_extents : {false, true}) {
      Net net;
      const ValueId x = net.Input({2, kC, kC, kC}, free_extents);
      net.Output(row.build(net, x, net.Convolve(x, kC, kC, 3, 2)));
      std::string kernels = net.Kernels() + " ";
      for (size_t at = 0; (at = kernels.find("Copy ")) != std::string::npos;) kernels.erase(at, 5);
      EXPECT_EQ(kernels, StrCat(row.kernels, " ")) << row.purpose;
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

}  // namespace
}  // namespace relite::test
