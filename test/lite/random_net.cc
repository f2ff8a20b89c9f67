#include "dnn/ops/matmul.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"

namespace relite::test {
namespace {

// Grows a graph of images by random steps, each reading values that earlier steps made.
class Grower {
 public:
  explicit Grower(uint64_t seed) : net_(seed), random_(net_.random) {
    const Dims shape = {random_.Int(1, 2), 2 * random_.Int(1, 10), random_.Int(2, 9),
                        random_.Int(2, 9)};
    images_.push_back({net_.Input(shape, random_.Flip()), shape});
    for (int64_t steps = random_.Int(3, 25); steps > 0; --steps) images_.push_back(Step(Recent()));
    net_.Output(images_.back().id);
    for (int64_t more = random_.Int(0, 2); more > 0; --more) net_.Output(Recent().id);
  }

  Net Take() { return std::move(net_); }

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
    switch (random_.Int(0, 19)) {
      case 18: {
        // Only some of these axes make a layer normalization, and only some shapes its scale.
        const Dims axes = random_.Pick<Dims>({{-1}, {3}, {2, 3}, {1}, {1, 3}});
        ValueId y = net_.Standardize(x.id, axes);
        for (int64_t more = random_.Int(0, 3); more > 0; --more) {
          if (random_.Int(0, 4) == 0) images_.push_back({y, shape});
          const Dims affine =
              random_.Pick<Dims>({{shape[3]}, {1, shape[3]}, shape.Sub(2, 4), {channels, 1, 1}});
          y = net_.Apply(random_.Pick({Mode::kMul, Mode::kAdd}), {y, net_.Floats(affine)});
        }
        return {y, shape};
      }
      case 19:
        if (random_.Flip()) return {net_.Gelu(x.id, random_.Int(0, Net::kGeluOrders - 1)), shape};
        return {net_.Apply(Mode::kMul, {x.id, net_.Apply(Mode::kErf, {Like(x, -1).id})}), shape};
      case 16:
        return {net_.Apply(Mode::kMulAdd, {net_.Apply(Mode::kAbs, {x.id}),
                                           net_.Floats({channels, 1, 1}), Like(x, -1).id}),
                shape};
      case 17:
        return {net_.DoubleOnHost(x.id), shape};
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

}  // namespace

Net RandomNet(uint64_t seed) { return Grower(seed).Take(); }

}  // namespace relite::test
