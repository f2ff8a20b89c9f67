// Rewrites that find an operator which an exporter spelled out.
#include "dnn/ops/matmul.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/reshape.h"
#include "lite/passes/optimize.h"
#include "test/lite/rewrite_rows.h"

namespace relite::test {
namespace {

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

}  // namespace
}  // namespace relite::test
