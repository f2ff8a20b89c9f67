#include "cli/image/to_tensor.h"

#include <algorithm>
#include <cmath>

namespace relite::cli {
namespace {

struct Axes {
  size_t channel, y, x;
};

Axes FindAxes(const Shape& declared) {
  const size_t rank = declared.size();
  const auto holds_channels = [&](size_t axis) {
    return declared[axis] == 1 || declared[axis] == 3;
  };
  if (rank == 3 || rank == 4) {
    if (holds_channels(rank - 3)) return {rank - 3, rank - 2, rank - 1};
    if (holds_channels(rank - 1)) return {rank - 1, rank - 3, rank - 2};
  }
  Fail(
      "an image needs a shape of [N,] C, H, W or [N,] H, W, C with 1 or 3 channels, not {}; "
      "give --shape or a .npy file",
      ShapeText(declared));
}

std::vector<double> PerChannel(const std::vector<double>& given, size_t channels,
                               double otherwise) {
  if (given.size() == channels) return given;
  if (given.size() > 1) {
    Fail("it has {} channel(s), but --mean or --std has {} numbers", channels, given.size());
  }
  return std::vector<double>(channels, given.empty() ? otherwise : given.front());
}

// The longer side is rounded down, as in torchvision.
Size WithShorterSide(const Image& image, int64_t side) {
  const int64_t shorter = std::min(image.height, image.width);
  return {image.height * side / shorter, image.width * side / shorter};
}

// `wanted` may have free sides.
Image Fit(const Image& image, Size wanted, const ImageOptions& options) {
  Size scaled = options.shorter_side > 0 ? WithShorterSide(image, options.shorter_side)
                                         : Size{image.height, image.width};
  const Size kept = {wanted.height == kFree ? scaled.height : wanted.height,
                     wanted.width == kFree ? scaled.width : wanted.width};
  Image::RequireSize(kept.height, kept.width);
  if (options.crop) {
    scaled = {std::max(kept.height, image.height * kept.width / image.width),
              std::max(kept.width, image.width * kept.height / image.height)};
  } else if (options.shorter_side == 0) {
    scaled = kept;
  } else if (scaled.height < kept.height || scaled.width < kept.width) {
    Fail("--resize {} makes the image {}x{}, which does not cover the input's {}x{}",
         options.shorter_side, scaled.width, scaled.height, kept.width, kept.height);
  }
  return Resize(image, scaled, kept, options.filter);
}

// The weights of ITU-R BT.601.
double Luma(const uint16_t* pixel) {
  return 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
}

}  // namespace

Tensor ImageToTensor(const Image& image, DLDataType dtype, const Shape& declared,
                     const ImageOptions& options) {
  const bool as_bytes = dtype.code == kDLUInt && dtype.bits == 8;
  if (!as_bytes && !IsFloat(dtype)) {
    Fail("an image needs a float or uint8 input, not {}; give a .npy file", DTypeName(dtype));
  }
  if (as_bytes && !(options.mean.empty() && options.deviation.empty() && options.white == 1)) {
    Fail("--scale, --mean and --std need a float input, not uint8");
  }

  const Axes axes = FindAxes(declared);
  const int64_t channels = declared[axes.channel];
  const Image sized = Fit(image, {declared[axes.y], declared[axes.x]}, options);
  const std::vector<double> offsets = PerChannel(options.mean, channels, 0);
  const std::vector<double> divisors = PerChannel(options.deviation, channels, 1);
  // Published means are for either range, and the wrong one would give a plausible, wrong answer.
  if (const double largest = std::ranges::max(offsets); largest > options.white) {
    Fail(
        "--mean {} is brighter than white, which is {}; add --scale 255 if it is for values from 0 "
        "to 255",
        largest, options.white);
  }

  const int64_t pixels = sized.height * sized.width;
  std::vector<double> values(pixels * channels);
  for (int64_t i = 0; i < pixels; ++i) {
    const uint16_t* pixel = &sized.samples[i * Image::kChannels];
    for (int64_t c = 0; c < channels; ++c) {
      const double level =
          (channels == 1 ? Luma(pixel) : pixel[options.bgr ? 2 - c : c]) / Image::kWhite;
      values[axes.channel < axes.y ? c * pixels + i : i * channels + c] =
          as_bytes ? std::round(level * 255) : (level * options.white - offsets[c]) / divisors[c];
    }
  }

  Shape shape(declared.size(), 1);
  shape[axes.channel] = channels;
  shape[axes.y] = sized.height;
  shape[axes.x] = sized.width;
  Tensor tensor(dtype, shape);
  tensor.Assign(values);
  return tensor;
}

}  // namespace relite::cli
