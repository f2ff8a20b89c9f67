#include <turbojpeg.h>

#include <algorithm>
#include <memory>
#include <new>

#include "cli/image/decode.h"
#include "cli/image/exif.h"

namespace relite::cli {
namespace {

struct Segments {
  std::string_view exif;  // TurboJPEG does not hand it out.
  bool has_end = false;
};

// Segments are 0xFF, a marker and a big-endian length that counts itself.
Segments Survey(std::string_view bytes) {
  constexpr uint8_t kApplication1 = 0xE1;
  constexpr uint8_t kStartOfScan = 0xDA;
  constexpr std::string_view kEndOfImage = "\xFF\xD9";
  constexpr std::string_view kExifPrefix("Exif\0\0", 6);
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(bytes[at]); };
  Segments segments;
  for (size_t at = 2; at + 4 <= bytes.size();) {
    const uint8_t marker = byte(at + 1);
    if (byte(at) != 0xFF || marker == 0xFF || marker == 0) {  // Padding.
      ++at;
      continue;
    }
    if (marker == kStartOfScan) {
      segments.has_end = bytes.find(kEndOfImage, at) != bytes.npos;
      break;
    }
    const size_t length = byte(at + 2) << 8 | byte(at + 3);
    const std::string_view contents = bytes.substr(at + 4, length - 2);
    if (marker == kApplication1 && segments.exif.empty() && contents.starts_with(kExifPrefix)) {
      segments.exif = contents.substr(kExifPrefix.size());
    }
    at += 2 + length;
  }
  return segments;
}

// Cameras and phones write files that draw these warnings. After any other, part of the picture is
// made up.
bool IsHarmless(std::string_view warning) {
  constexpr std::string_view kKinds[] = {"extraneous bytes", "Invalid SOS parameters",
                                         "JFIF revision"};
  return std::ranges::any_of(
      kKinds, [&](std::string_view kind) { return warning.find(kind) != warning.npos; });
}

}  // namespace

Image DecodeJpeg(std::string_view bytes) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> decoder(tj3Init(TJINIT_DECOMPRESS),
                                                             tj3Destroy);
  if (!decoder) throw std::bad_alloc();
  const Segments segments = Survey(bytes);
  // Only the first warning is reported, so a harmless one could hide that the end is missing.
  if (!segments.has_end) Fail("cannot decode the JPEG: it is truncated");
  const auto check = [&](int status) {
    if (status == 0) return;
    const bool is_warning = tj3GetErrorCode(decoder.get()) == TJERR_WARNING;
    const char* message = tj3GetErrorStr(decoder.get());
    if (!is_warning || !IsHarmless(message)) Fail("cannot decode the JPEG: {}", message);
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  check(tj3DecompressHeader(decoder.get(), data, bytes.size()));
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
  return TurnUpright(std::move(image), segments.exif);
}

}  // namespace relite::cli
