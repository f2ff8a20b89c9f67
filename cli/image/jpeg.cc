#include <turbojpeg.h>

#include <memory>
#include <new>

#include "cli/image/decode.h"
#include "cli/image/exif.h"

namespace relite::cli {
namespace {

// TurboJPEG does not hand out the EXIF segment. Segments are 0xFF, a marker and a big-endian
// length that counts itself.
std::string_view FindExif(std::string_view bytes) {
  constexpr uint8_t kApplication1 = 0xE1;
  constexpr uint8_t kStartOfScan = 0xDA;
  constexpr std::string_view kExifPrefix("Exif\0\0", 6);
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(bytes[at]); };
  for (size_t at = 2; at + 4 <= bytes.size() && byte(at) == 0xFF && byte(at + 1) != kStartOfScan;) {
    if (byte(at + 1) == 0xFF) {  // Padding.
      ++at;
      continue;
    }
    const size_t length = byte(at + 2) << 8 | byte(at + 3);
    const std::string_view contents = bytes.substr(at + 4, length - 2);
    if (byte(at + 1) == kApplication1 && contents.starts_with(kExifPrefix)) {
      return contents.substr(kExifPrefix.size());
    }
    at += 2 + length;
  }
  return {};
}

}  // namespace

Image DecodeJpeg(std::string_view bytes) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> decoder(tj3Init(TJINIT_DECOMPRESS),
                                                             tj3Destroy);
  if (!decoder) throw std::bad_alloc();
  // Warnings count too: after one, part of the picture is made up.
  const auto check = [&](int status) {
    if (status != 0) Fail("cannot decode the JPEG: {}", tj3GetErrorStr(decoder.get()));
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  check(tj3DecompressHeader(decoder.get(), data, bytes.size()));
  // A stream of tables alone is valid, and a file cut before its first frame looks like one.
  if (tj3Get(decoder.get(), TJPARAM_JPEGWIDTH) < 0) Fail("cannot decode the JPEG: it is truncated");
  Image image(tj3Get(decoder.get(), TJPARAM_JPEGHEIGHT), tj3Get(decoder.get(), TJPARAM_JPEGWIDTH));

  const int colorspace = tj3Get(decoder.get(), TJPARAM_COLORSPACE);
  const bool inks = colorspace == TJCS_CMYK || colorspace == TJCS_YCCK;
  const int64_t count = image.height * image.width;
  std::vector<unsigned char> pixels(count * 4);
  check(tj3Decompress8(decoder.get(), data, bytes.size(), pixels.data(), 0,
                       inks ? TJPF_CMYK : TJPF_RGBA));
  // Inks are stored inverted, so black scales a colour just as the opaque alpha leaves it alone.
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t c = 0; c < Image::kChannels; ++c) {
      image.samples[i * Image::kChannels + c] =
          int64_t{Image::kWhite} * pixels[i * 4 + c] * pixels[i * 4 + 3] / (255 * 255);
    }
  }
  return TurnUpright(std::move(image), FindExif(bytes));
}

}  // namespace relite::cli
