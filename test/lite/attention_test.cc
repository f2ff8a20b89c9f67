// Each row also compares the optimized run with the reference, which is never fused.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "dnn/ops/matmul.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"

namespace relite::test {
namespace {

// There are as many queries as keys and as values in a head, so that a wrong axis has the right
// size.
constexpr int64_t kSize = 9;

struct Block : Net {
  explicit Block(bool free_extents) : free_extents(free_extents) {}

  ValueId Heads() { return Add(Transpose{{0, 2, 1, 3}}, {Given({2, kSize, 3, kSize})}); }
  ValueId Given(const Dims& shape) { return Input(shape, free_extents); }
  ValueId Swapped(ValueId x) { return Add(Transpose{{0, 1, 3, 2}}, {x}); }
  ValueId Times(ValueId x, float factor) { return Apply(Mode::kMul, {x, Scalar(factor)}); }
  ValueId Plus(ValueId a, ValueId b) { return Apply(Mode::kAdd, {a, b}); }
  ValueId Scores() { return Add(MatMul{}, {Heads(), Swapped(Heads())}); }
  ValueId Weights(ValueId scores) { return Add(Softmax{}, {scores}); }
  ValueId Weigh(ValueId weights) { return Add(MatMul{}, {weights, Heads()}); }
  ValueId Attend(ValueId scores) { return Weigh(Weights(scores)); }
  ValueId Guarded(ValueId x, float stand_in) {
    return Apply(Mode::kSelect,
                 {Apply(Mode::kNot, {Apply(Mode::kEqual, {x, x})}), Scalar(stand_in), x});
  }
  // Hides every key from the first query, and the future from the others.
  ValueId Mask() {
    const Tensor mask({DType::kF32, {kSize, kSize}});
    for (int64_t i = 0; i < mask.count(); ++i)
      mask.data<float>()[i] = i % kSize < i / kSize ? 0 : -INFINITY;
    return graph.AddConstant(mask);
  }
  ValueId Flags() { return Apply(Mode::kLess, {Floats({2, 1, kSize, kSize}), Scalar(0)}); }
  ValueId AlsoOutput(ValueId id) {
    Output(id);
    return id;
  }

  bool free_extents;
};

void Expect(const char* purpose, const char* kernels, const std::function<ValueId(Block&)>& build) {
  for (const bool free_extents : {false, true}) {
    Block block(free_extents);
    block.Output(build(block));
    std::string seen = block.Kernels() + " ";
    for (size_t at = 0; (at = seen.find("Copy ")) != std::string::npos;) seen.erase(at, 5);
    EXPECT_EQ(seen, StrCat(kernels, " ")) << purpose;
  }
}

TEST(Attention, IsFoundInTheFormsThatExportersWrite) {
  Expect("bare", "Attention", [](Block& b) { return b.Attend(b.Scores()); });
  Expect("divided, with a padding mask", "Attention", [](Block& b) {
    const ValueId key = b.Add(Transpose{{0, 2, 3, 1}}, {b.Given({2, kSize, 3, kSize})});
    const ValueId scores = b.Apply(Mode::kDiv, {b.Add(MatMul{}, {b.Heads(), key}), b.Scalar(3)});
    return b.Attend(b.Plus(b.Given({2, 1, 1, kSize}), scores));
  });
  Expect("both factors scaled, masked and guarded", "Attention", [](Block& b) {
    const ValueId scores =
        b.Add(MatMul{}, {b.Times(b.Heads(), 0.5f), b.Times(b.Swapped(b.Heads()), -0.7f)});
    return b.Weigh(b.Guarded(b.Weights(b.Plus(scores, b.Mask())), 0));
  });
  Expect("filled where a mask is true", "Attention", [](Block& b) {
    return b.Attend(b.Apply(Mode::kSelect, {b.Flags(), b.Scalar(-1e9f), b.Times(b.Scores(), 2)}));
  });
  Expect("filled where it is false, and then biased", "Attention", [](Block& b) {
    const ValueId scores = b.Apply(Mode::kSelect, {b.Flags(), b.Scores(), b.Scalar(-1)});
    return b.Attend(b.Plus(scores, b.Given({kSize})));
  });
  Expect("computed factors", "Attention", [](Block& b) {
    const auto scaled = [&](ValueId x) { return b.Apply(Mode::kMul, {b.Input({1}, false), x}); };
    return b.Attend(b.Add(MatMul{.transpose_b = true}, {scaled(b.Heads()), scaled(b.Heads())}));
  });
  Expect("a constant for each key", "Attention",
         [](Block& b) { return b.Attend(b.Plus(b.Scores(), b.Floats({kSize}))); });
  Expect("a bias that adds an axis", "Attention", [](Block& b) {
    return b.Attend(b.Plus(b.Times(b.Scores(), 2), b.Given({4, 1, 1, kSize, 1})));
  });
  Expect("a cache", "Attention", [](Block& b) {
    const auto cached = [&] {
      return b.AlsoOutput(b.Add(Concat{2}, {b.Given({2, 3, 20, kSize}), b.Heads()}));
    };
    const ValueId scores = b.Add(MatMul{}, {b.Given({2, 3, 1, kSize}), b.Swapped(cached())});
    return b.Add(MatMul{}, {b.Weights(scores), cached()});
  });
  Expect("a mask made from the shape of the scores", "Attention", [](Block& b) {
    const ValueId scores = b.Scores();
    const ValueId mask = b.Add(Broadcast{}, {b.Given({kSize}), b.Add(Shape{}, {scores})});
    return b.Attend(b.Plus(b.Times(scores, 2), mask));
  });
  Expect("one's result is another's scores", "Attention Softmax MatMul",
         [](Block& b) { return b.Attend(b.Attend(b.Times(b.Scores(), 2))); });
}

TEST(Attention, LeavesNearMissesAlone) {
  Expect("another axis", "MatMul Softmax MatMul",
         [](Block& b) { return b.Weigh(b.Add(Softmax{2}, {b.Scores()})); });
  Expect("a logarithm", "MatMul Softmax MatMul",
         [](Block& b) { return b.Weigh(b.Add(Softmax{-1, true}, {b.Scores()})); });
  Expect("weights on the right", "MatMul Softmax MatMul",
         [](Block& b) { return b.Add(MatMul{}, {b.Heads(), b.Weights(b.Scores())}); });
  Expect("transposed values", "MatMul Softmax MatMul", [](Block& b) {
    return b.Add(MatMul{.transpose_b = true}, {b.Weights(b.Scores()), b.Heads()});
  });
  Expect("capped scores", "MatMul Softmax MatMul",
         [](Block& b) { return b.Attend(b.Activate(b.Scores(), {Kind::kTanh})); });
  Expect("an activated result", "MatMul Softmax MatMul",
         [](Block& b) { return b.Activate(b.Attend(b.Scores()), {Kind::kRelu}); });
  Expect("wanted weights", "MatMul Softmax MatMul",
         [](Block& b) { return b.Weigh(b.AlsoOutput(b.Weights(b.Scores()))); });
  Expect("wanted scores", "MatMul Softmax MatMul",
         [](Block& b) { return b.Attend(b.AlsoOutput(b.Scores())); });
  Expect("a scaled bias", "MatMul Elemwise Softmax MatMul", [](Block& b) {
    return b.Attend(b.Times(b.Plus(b.Scores(), b.Given({2, 3, kSize, kSize})), 2));
  });
  Expect("a scaled fill", "MatMul Elemwise Elemwise Softmax MatMul", [](Block& b) {
    return b.Attend(b.Times(b.Apply(Mode::kSelect, {b.Flags(), b.Scores(), b.Scalar(-1)}), 2));
  });
  Expect("a bias beneath the fill", "MatMul Elemwise Softmax MatMul", [](Block& b) {
    const ValueId scores = b.Plus(b.Scores(), b.Given({2, 3, kSize, kSize}));
    return b.Attend(b.Apply(Mode::kSelect, {b.Flags(), scores, b.Scalar(-1)}));
  });
  Expect("a factor for each key", "MatMul Elemwise Softmax MatMul",
         [](Block& b) { return b.Attend(b.Apply(Mode::kMul, {b.Scores(), b.Floats({kSize})})); });
  Expect("a divided constant", "MatMul Elemwise Softmax MatMul",
         [](Block& b) { return b.Attend(b.Apply(Mode::kDiv, {b.Scalar(1e-4f), b.Scores()})); });
  Expect("another stand-in for NaN",
         "MatMul Elemwise Elemwise Softmax Elemwise Elemwise Elemwise MatMul", [](Block& b) {
           return b.Weigh(b.Guarded(b.Weights(b.Plus(b.Times(b.Scores(), 2), b.Mask())), 1));
         });
}

}  // namespace
}  // namespace relite::test
