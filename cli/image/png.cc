#include <png.h>

#include <csetjmp>
#include <cstring>
#include <new>

#include "cli/image/decode.h"
#include "cli/image/exif.h"

namespace relite::cli {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, OnError, OnWarning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image Read() {
    if (info_ == nullptr) throw std::bad_alloc();
    Guarded([&] {
      png_set_read_fn(png_, this, OnRead);
      png_read_info(png_, info_);
      // Whatever is stored becomes 16-bit little-endian RGB.
      png_set_expand_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_strip_alpha(png_);
      png_set_swap(png_);
      png_set_interlace_handling(png_);
    });
    Image image(png_get_image_height(png_, info_), png_get_image_width(png_, info_));
    std::vector<png_bytep> rows(image.height);
    for (int64_t y = 0; y < image.height; ++y)
      rows[y] = reinterpret_cast<png_bytep>(image.Pixel(y, 0));
    Guarded([&] {
      png_read_update_info(png_, info_);
      png_read_image(png_, rows.data());
      png_read_end(png_, info_);
    });

    png_uint_32 exif_size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &exif_size, &exif);
    return TurnUpright(std::move(image), {reinterpret_cast<const char*>(exif), exif_size});
  }

 private:
  // libpng leaves `calls` by longjmp on an error, so they must own nothing.
  template <typename Calls>
  void Guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) Fail("cannot decode the PNG: {}", error_);
    calls();
  }

  static void OnError(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  // Warnings concern chunks that are not used, such as colour profiles.
  static void OnWarning(png_structp, png_const_charp) {}

  static void OnRead(png_structp png, png_bytep destination, size_t count) {
    std::string_view& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "the file is truncated");
    std::memcpy(destination, unread.data(), count);
    unread.remove_prefix(count);
  }

  std::string_view unread_;
  std::string error_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image DecodePng(std::string_view bytes) { return PngReader(bytes).Read(); }

}  // namespace relite::cli
