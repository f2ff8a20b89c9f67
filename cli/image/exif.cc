#include "cli/image/exif.h"

#include <algorithm>

namespace relite::cli {
namespace {

// Returns 0 if there is none.
size_t ReadOrientation(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x0112;
  constexpr size_t kEntrySize = 12;  // Tag (2 bytes), type (2), count (4) and value (4).
  const bool big_endian = exif.starts_with("MM");
  const auto number = [&](size_t at, size_t size) {
    size_t value = 0;
    for (size_t i = 0; i < size && at + size <= exif.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(exif[at + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntrySize;
    if (number(entry, 2) == kOrientationTag) return number(entry + 8, 2);
  }
  return 0;
}

}  // namespace

Image TurnUpright(Image image, std::string_view exif) {
  const size_t orientation = ReadOrientation(exif);
  if (orientation < 2 || orientation > 8) return image;
  // The flips apply to the stored axes.
  const bool transposed = orientation >= 5;
  const bool flip_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  Image upright = transposed ? Image(image.width, image.height) : Image(image.height, image.width);
  for (int64_t y = 0; y < image.height; ++y) {
    for (int64_t x = 0; x < image.width; ++x) {
      const int64_t row = flip_y ? image.height - 1 - y : y;
      const int64_t column = flip_x ? image.width - 1 - x : x;
      std::copy_n(image.Pixel(y, x), Image::kChannels,
                  transposed ? upright.Pixel(column, row) : upright.Pixel(row, column));
    }
  }
  return upright;
}

}  // namespace relite::cli
