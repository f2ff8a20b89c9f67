#include "dnn/ops/image.h"

#include <cmath>

#include "dnn/ops/checks.h"
#include "dnn/ops/color.h"

namespace relite {
namespace {

const RegisterOps<ResizeImage, Warp, Remap, SeparableFilter, GaussianBlur, BlockDct, Rotate,
                  ConvertColor>
    kOps;

constexpr int64_t kLargestSide = 1 << 29;  // Positions and their neighbours fit in 32 bits.
constexpr int64_t kLargestWindow = 1 << 16;

std::string_view NameOf(auto choice) { return EnumNames(choice)[static_cast<size_t>(choice)]; }

void RequireImages(const TensorType& x) {
  Require(x.rank() == 4, "expected images of rank 4, got ", x);
  Require(x.dtype != DType::kF64 &&
              (IsFloat(x.dtype) || x.dtype == DType::kI8 || x.dtype == DType::kU8),
          "cannot process images of ", x.dtype);
  Require(x.shape[2] != 0 && x.shape[3] != 0, "the images ", x, " have no pixels");
  Require(std::max(x.shape[2], x.shape[3]) <= kLargestSide, "the images ", x, " are too large");
}

TensorType WithSize(TensorType x, const Operand& size) {
  Require(size.rank() == 1 && MayEqual(size.shape[0], 2), "expected a height and a width, got ",
          size.type());
  x.shape[2] = x.shape[3] = kUnknown;
  if (!size.value) return x;
  const Dims sides = size.value.ToDims();
  for (const int i : {0, 1}) {
    Require(0 < sides[i] && sides[i] <= kLargestSide, "an image cannot have the size ", sides);
    x.shape[2 + i] = sides[i];
  }
  return x;
}

bool IsOpenCvType(DType dtype) { return dtype == DType::kF32 || dtype == DType::kU8; }

}  // namespace

TensorType ResizeImage::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireImages(x);
  Require(like_opencv || (mode != Interpolation::kArea && mode != Interpolation::kLanczos4),
          "the mode ", NameOf(mode), " needs like_opencv");
  const bool filters = like_opencv && mode > Interpolation::kLinear;
  Require(!filters || (x.shape[1] != 1 && x.shape[1] != 3) || IsOpenCvType(x.dtype), "the mode ",
          NameOf(mode), " takes float32 or uint8, got ", x.dtype);
  return WithSize(x, inputs[1]);
}

bool Warp::FollowsOpenCv(const TensorType& x) const {
  return like_opencv && x.shape[1] <= 3 && IsOpenCvType(x.dtype);
}

TensorType Warp::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& matrices = inputs[1];
  RequireImages(x);
  RequireFloat(matrices.dtype);
  Require(matrices.rank() == 3 && MayEqual(matrices.shape[2], 3) &&
              (MayEqual(matrices.shape[1], 2) || matrices.shape[1] == 3),
          "expected matrices of 2 or 3 rows and 3 columns, got ", matrices.type());
  Require(mode != Interpolation::kArea, "a warp has no mode area");
  Require(mode == Interpolation::kLinear || FollowsOpenCv(x), "the mode ", NameOf(mode),
          " needs like_opencv and up to 3 channels of float32 or uint8, got ", x.type());
  if (inputs.has(kIndexInput)) {
    const Operand& indices = inputs[kIndexInput];
    Require(IsInteger(indices.dtype) && indices.rank() == 1 &&
                MayEqual(indices.shape[0], matrices.shape[0]),
            "expected an index for each of the matrices ", matrices.type(), ", got ",
            indices.type());
  } else {
    Require(MayEqual(x.shape[0], matrices.shape[0]), "expected a matrix for each of the images ",
            x.type(), ", got ", matrices.type());
  }
  TensorType y = WithSize(x, inputs[2]);
  y.shape[0] = matrices.shape[0];
  if (to_float) y.dtype = DType::kF32;
  return y;
}

TensorType Remap::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& map = inputs[1];
  RequireImages(x);
  RequireFloat(map.dtype);
  Require(map.rank() == 4 && MayEqual(map.shape[0], x.shape[0]) && MayEqual(map.shape[3], 2) &&
              std::max(map.shape[1], map.shape[2]) <= kLargestSide,
          "the map ", map.type(), " does not suit the images ", x.type());
  Require(mode <= Interpolation::kLinear, "a map has no mode ", NameOf(mode));
  return {x.dtype, {x.shape[0], x.shape[1], map.shape[1], map.shape[2]}};
}

TensorType SeparableFilter::Infer(Operands inputs) const {
  RequireImages(inputs[0]);
  for (const Operand& weights : inputs.subspan(1)) {
    Require(weights.dtype == DType::kF32 && weights.rank() == 1 && weights.shape[0] != 0,
            "expected a vector of float32 weights, got ", weights.type());
  }
  return inputs[0];
}

std::vector<float> GaussianBlur::Weights(bool vertical) const {
  Require(size.size() == 2, "expected a window's height and width, got ", size);
  const double given = vertical && sigma_y > 0 ? sigma_y : sigma_x;
  Require(std::abs(given) < kLargestWindow, "sigma cannot be ", given);
  int64_t count = size[vertical ? 0 : 1];
  if (count == 0 && given > 0) count = std::lround(8 * given + 1) | 1;
  Require(count % 2 == 1 && count < kLargestWindow, "a window cannot have ", count,
          " pixels a side");

  // Without a sigma, small windows have these weights, in 64ths from the centre outward.
  constexpr int kSmall[][4] = {{64}, {32, 16}, {24, 16, 4}, {18, 14, 7, 2}};
  const int64_t radius = count / 2;
  const double sigma = given > 0 ? given : 0.3 * static_cast<double>(radius - 1) + 0.8;
  std::vector<float> weights;
  double total = 0;
  for (int64_t at = -radius; at <= radius; ++at) {
    const double spread = static_cast<double>(at) / sigma;
    weights.push_back(static_cast<float>(
        given <= 0 && radius < 4 ? kSmall[radius][std::abs(at)] : std::exp(-spread * spread / 2)));
    total += weights.back();
  }
  for (float& weight : weights) weight = static_cast<float>(weight / total);
  return weights;
}

TensorType GaussianBlur::Infer(Operands inputs) const {
  RequireImages(inputs[0]);
  for (const bool vertical : {false, true}) Weights(vertical);
  return inputs[0];
}

TensorType BlockDct::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireImages(x);
  Require(0 < block && block <= kLargestWindow, "a block cannot have ", block, " pixels a side");
  TensorType y = {DType::kF32, x.shape};
  y.shape[1] = ElementCount({x.shape[1], block, block});
  for (const int axis : {2, 3}) {
    if (x.shape[axis] == kUnknown) continue;
    Require(x.shape[axis] % block == 0, "blocks of ", block, " do not divide ", x.type());
    y.shape[axis] /= block;
  }
  if (!inputs.has(1) && !inputs.has(2)) return y;
  for (const int i : {1, 2}) {
    Require(inputs.has(i) && IsInteger(inputs[i].dtype) && inputs[i].rank() == 1,
            "expected offsets and coefficients as integer vectors, got ", inputs);
  }
  Require(x.shape[1] == kUnknown || MayEqual(inputs[1].shape[0], x.shape[1] + 1),
          "expected one more offset than ", x.type(), " has channels, got ", inputs[1].type());
  y.shape[1] = inputs[2].shape[0];
  return y;
}

TensorType Rotate::Infer(Operands inputs) const {
  Require(axes.size() == 2, "expected two axes, got ", axes);
  TensorType y = inputs[0];
  const Dims plane = NormalizeAxes(axes, y.rank());
  std::swap(y.shape[plane[0]], y.shape[plane[1]]);
  return y;
}

std::optional<View> Rotate::ViewOf(Operands inputs, int, const Dims& shape) const {
  const Dims plane = NormalizeAxes(axes, shape.size());
  View view = {0, inputs[0].strides};
  std::swap(view.strides[plane[0]], view.strides[plane[1]]);
  const int64_t reversed = plane[clockwise ? 1 : 0];
  if (!shape.contains(0)) view.offset = (shape[reversed] - 1) * view.strides[reversed];
  view.strides[reversed] *= -1;
  return view;
}

ConvertColor::Step ConvertColor::step() const {
  const bool has_luma = source == Format::kGray || source == Format::kYuv || reads_frame();
  if (target == Format::kGray) return has_luma ? Step::kCopy : Step::kToGray;
  if (target == Format::kYuv) return Step::kToYuv;
  if (reads_frame()) return studio_range ? Step::kFromStudioRange : Step::kFromFullRange;
  return source == Format::kYuv ? Step::kFromYuv : Step::kCopy;
}

ConvertColor::Chroma ConvertColor::ChromaOf(int64_t height, int64_t width) const {
  const int64_t luma = height * width;
  Chroma chroma = has_chroma_planes() ? Chroma{luma, luma + luma / 4, width / 2, 1}
                                      : Chroma{luma, luma + 1, width, 2};
  if (source == Format::kNv21 || source == Format::kYv12) std::swap(chroma.u, chroma.v);
  return chroma;
}

TensorType ConvertColor::Infer(Operands inputs) const {
  TensorType y = inputs[0];
  const bool has_colors = source != Format::kYuv && ChannelsOf(source) > 1;
  Require(target <= Format::kYuv && (target != Format::kYuv || has_colors), "cannot convert ",
          NameOf(source), " to ", NameOf(target));
  Require(y.dtype == DType::kU8 || (y.dtype == DType::kF32 && !reads_frame()), "cannot convert ",
          NameOf(source), " images of ", y.dtype);
  Require(y.rank() == 4 && MayEqual(y.shape[3], ChannelsOf(source)), NameOf(source),
          " images are (N, H, W, ", ChannelsOf(source), "), got ", y);
  y.shape[3] = ChannelsOf(target);
  if (!reads_frame()) return y;
  const int64_t multiple = has_chroma_planes() ? 6 : 3;
  Require((y.shape[1] == kUnknown || y.shape[1] % multiple == 0) &&
              (y.shape[2] == kUnknown || y.shape[2] % 2 == 0),
          NameOf(source), " frames have a multiple of ", multiple, " rows and an even width, got ",
          inputs[0].type());
  if (y.shape[1] != kUnknown) y.shape[1] = y.shape[1] / 3 * 2;
  return y;
}

}  // namespace relite
