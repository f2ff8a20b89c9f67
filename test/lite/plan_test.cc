#include <gtest/gtest.h>

#include "dnn/ops/matmul.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"

namespace relite::test {
namespace {

const Reduce kImageMean = {Reduce::Mode::kMean, {2, 3}};

TEST(Plan, ConvertsLayoutsOnlyAtTheEdges) {
  Net net;
  const ValueId stem = net.Convolve(net.Input({1, 3, 9, 9}), 3, 8, 3, 1);
  const ValueId gate = net.Convolve(net.Add(kImageMean, {stem}), 8, 8);
  net.Output(net.Add(Pool{.size = {2, 2}},
                     {net.Convolve(net.Apply(Mode::kMul, {gate, stem}), 8, 8, 3, 8)}));
  EXPECT_EQ(net.Kernels(), "Conv Reduce Conv Elemwise Conv Pool Copy");
}

TEST(Plan, SplitsAndConcatenationsAreViews) {
  Net net;
  const std::vector<ValueId> halves =
      net.graph.AddNode(Split{1, 2}, {net.Convolve(net.Input({2, 3, 5, 5}), 3, 12, 3)});
  const ValueId inner =
      net.Add(Concat{1}, {net.Convolve(halves[0], 6, 5), net.Convolve(halves[1], 6, 7)});
  net.Output(net.Add(kImageMean, {net.Add(Concat{1}, {inner, net.Convolve(inner, 12, 4)})}));
  EXPECT_EQ(net.Kernels(), "Conv Conv Conv Conv Reduce");
}

TEST(Plan, AChannelShuffleIsOneCopy) {
  Net net;
  const ValueId x = net.Convolve(net.Input({2, 3, 5, 6}), 3, 40, 3);
  net.Output(net.Add(kImageMean, {net.Convolve(net.Shuffle(x, {2, 40, 5, 6}, 2), 40, 8)}));
  EXPECT_EQ(net.Kernels(), "Conv Copy Conv Reduce");
}

TEST(Plan, DeliversInputsConstantsAndRepeatsAsOutputs) {
  Net net;
  const ValueId x = net.Input({3, 40});
  const ValueId y = net.Apply(Mode::kExp, {x});
  for (const ValueId id : {x, y, y, net.Floats({100}), net.Add(Concat{0}, {y, x, y})})
    net.Output(id);
  EXPECT_EQ(net.Mismatch(), "");
}

TEST(Plan, HandlesEmptyTensors) {
  Net net;
  const ValueId empty = net.Convolve(net.Input({0, 3, 5, 5}), 3, 4, 3);
  net.Output(net.Add(Concat{0}, {empty, net.Input({2, 4, 5, 5})}));
  net.Output(net.Add(Reduce{Reduce::Mode::kSum, {0}}, {empty}));
  net.Output(net.Add(MatMul{}, {net.Input({70, 0}), net.Input({0, 3})}));
  net.Output(empty);
  EXPECT_EQ(net.Mismatch(), "");
}

TEST(Plan, ALongChainReusesItsMemory) {
  Net net;
  ValueId x = net.Input({1000});
  for (int i = 0; i < 500; ++i) x = net.Apply(Mode::kNegate, {x});
  net.Output(x);
  int64_t arena_bytes = 0;
  EXPECT_EQ(
      net.Mismatch({.allocator = [&](const Device*, bool,
                                     int64_t bytes) { return AllocateHost(arena_bytes = bytes); }}),
      "");
  EXPECT_EQ(arena_bytes, RoundUp(4000, kAlignment));
}

// Grows a graph of images by random steps, each reading values that earlier steps made.
class RandomNet {
 public:
  explicit RandomNet(uint64_t seed) : net_(seed), random_(net_.random) {
    const Dims shape = {random_.Int(1, 2), 2 * random_.Int(1, 10), random_.Int(2, 9),
                        random_.Int(2, 9)};
    images_.push_back({net_.Input(shape, random_.Flip()), shape});
    for (int64_t steps = random_.Int(3, 25); steps > 0; --steps) images_.push_back(Step(Recent()));
    net_.Output(images_.back().id);
    for (int64_t more = random_.Int(0, 2); more > 0; --more) net_.Output(Recent().id);
  }

  const Net& net() const { return net_; }

 private:
  struct Image {
    ValueId id;
    Dims shape;
  };

  Image Recent() {
    return images_[std::max<int64_t>(std::ssize(images_) - random_.Pick({1, 1, 1, 2, 3, 6}), 0)];
  }

  // An image that differs from `x` at most along `axis`.
  Image Like(const Image& x, int axis) {
    for (int tries = 0; tries < 8; ++tries) {
      Image other = images_[random_.Int(0, std::ssize(images_) - 1)];
      Dims shape = other.shape;
      if (axis >= 0) shape[axis] = x.shape[axis];
      if (shape == x.shape) return other;
    }
    return x;
  }

  Image Step(const Image& x) {
    const int64_t channels = x.shape[1];
    Dims shape = x.shape;
    const int axis = random_.Pick({0, 1, 1, 1, 2, 3});
    switch (random_.Int(0, 15)) {
      case 0:
      case 1:
        shape[1] = random_.Pick<int64_t>({channels, 2 * random_.Int(1, 20)});
        return {net_.Convolve(x.id, channels, shape[1], random_.Pick({1, 3})), shape};
      case 2:
        return {net_.Convolve(x.id, channels, channels, 3, channels), shape};
      case 3:
        return {net_.Normalize(x.id, channels), shape};
      case 4:
        return {net_.Activate(x.id, {random_.Pick({Kind::kRelu, Kind::kSigmoid, Kind::kTanh})}),
                shape};
      case 5:
      case 6:
        return {net_.Apply(random_.Pick({Mode::kAdd, Mode::kAdd, Mode::kSub, Mode::kMax}),
                           {x.id, Like(x, -1).id}),
                shape};
      case 7:
        return {net_.Apply(Mode::kMul, {x.id, net_.Activate(Like(x, -1).id, {Kind::kSigmoid})}),
                shape};
      case 8:
        return {net_.Apply(Mode::kAdd,
                           {net_.Convolve(net_.Add(kImageMean, {x.id}), channels, channels), x.id}),
                shape};
      case 9:
      case 10: {
        const Image other = Like(x, axis);
        shape[axis] += other.shape[axis];
        if (ElementCount(shape) > 20000) return x;
        return {net_.Add(Concat{axis}, {x.id, other.id}), shape};
      }
      case 11: {
        const int64_t step = random_.Pick({1, 1, 2, -1});
        const int64_t begin = random_.Int(0, shape[axis] - 1);
        shape[axis] = step > 0 ? CeilDiv(shape[axis] - begin, step) : begin + 1;
        return {net_.Add(Slice{}, {x.id, net_.Ints({begin}), net_.Ints({step * 1000}),
                                   net_.Ints({axis}), net_.Ints({step})}),
                shape};
      }
      case 12:
        return {net_.Shuffle(x.id, shape, channels % 2 == 0 ? 2 : 1), shape};
      case 13: {
        const Dims order = random_.Permutation(4);
        for (int i = 0; i < 4; ++i) shape[i] = x.shape[order[i]];
        return {net_.Add(Transpose{order}, {x.id}), shape};
      }
      case 14:
        return {net_.Add(MatMul{}, {x.id, net_.Floats({shape[3], shape[3]}, -0.5f, 0.5f)}), shape};
      default:
        if (random_.Flip()) return {net_.Add(Softmax{axis}, {x.id}), shape};
        return {net_.Add(Pool{PoolMode::kMean, {3, 3}, {.padding = Window::Padding::kSameUpper}},
                         {x.id}),
                shape};
    }
  }

  Net net_;
  Random& random_;
  std::vector<Image> images_;
};

TEST(Plan, RandomGraphsMatchTheReference) {
  for (int seed = 0; seed < 1500; ++seed) {
    const Isa isa = std::min(static_cast<Isa>(seed % 3), MachineIsa());
    EXPECT_EQ(RandomNet(seed).net().Mismatch({.threads = 1 + seed % 2, .isa = isa}), "")
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace relite::test
