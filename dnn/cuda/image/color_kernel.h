// ConvertColor on row-major images, with the formulas of dnn/ops/color.h. A thread takes one pixel.
#pragma once

#include <type_traits>

#include "dnn/cuda/kernels/loops.h"

namespace relite::cuda {

// In the order of ConvertColor::Step.
enum class ColorStep { kCopy, kToGray, kToYuv, kFromYuv, kFromFullRange, kFromStudioRange };

template <typename T>
struct ConvertPixels {
  static constexpr uint32_t kMostThreads = 256;

  using Wide = std::conditional_t<std::is_integral_v<T>, int32_t, float>;
  struct Color {
    Wide a, b, c;
  };

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t pixel = thread.GlobalIndex(); pixel < pixels; pixel += thread.GlobalCount()) {
      const Color color = Converted(Read(pixel));
      T* out = y + pixel * out_channels;
      out[writes_bgr ? 2 : 0] = Narrowed(color.a);
      if (out_channels == 1) continue;
      out[1] = Narrowed(color.b);
      out[writes_bgr ? 0 : 2] = Narrowed(color.c);
    }
  }

  RELITE_DEVICE Color Read(int64_t pixel) const {
    if (frame_size == 0) {
      const T* in = x + pixel * in_channels;
      if (in_channels == 1) return {in[0], in[0], in[0]};
      return {in[reads_bgr ? 2 : 0], in[1], in[reads_bgr ? 0 : 2]};
    }
    const int64_t column = width.Peel(pixel), row = height.Peel(pixel);
    const T* frame = x + pixel * frame_size;
    const T* chroma = frame + row / 2 * chroma_row_stride + column / 2 * chroma_stride;
    return {frame[row * width.value + column], chroma[u_offset], chroma[v_offset]};
  }

  static RELITE_DEVICE int32_t Whole(int32_t fixed) { return (fixed + (1 << 13)) >> 14; }

  RELITE_DEVICE Color Converted(Color in) const {
    if (step == ColorStep::kCopy) return in;
    if constexpr (std::is_integral_v<T>) {
      const int32_t u = in.b - 128, v = in.c - 128;
      if (step == ColorStep::kFromYuv)
        return {in.a + Whole(18678 * v), in.a + Whole(-9519 * v - 6472 * u),
                in.a + Whole(33292 * u)};
      if (step == ColorStep::kFromFullRange)
        return {in.a + (359 * v >> 8), in.a - ((88 * u + 183 * v) >> 8), in.a + (454 * u >> 8)};
      if (step == ColorStep::kFromStudioRange) {
        const int32_t luma = (in.a * 257 * 18997 >> 16) - 1160;
        return {(luma + 102 * v) >> 6, (luma - 25 * u - 52 * v) >> 6, (luma + 128 * u) >> 6};
      }
      const int32_t luma = Whole(4899 * in.a + 9617 * in.b + 1868 * in.c);
      return {luma, Whole(8061 * (in.c - luma)) + 128, Whole(14369 * (in.a - luma)) + 128};
    } else {
      const float u = in.b - 0.5f, v = in.c - 0.5f;
      if (step == ColorStep::kFromYuv)
        return {in.a + 1.140f * v, in.a - 0.581f * v - 0.395f * u, in.a + 2.032f * u};
      const float luma = 0.299f * in.a + 0.587f * in.b + 0.114f * in.c;
      return {luma, 0.492f * (in.c - luma) + 0.5f, 0.877f * (in.a - luma) + 0.5f};
    }
  }

  static RELITE_DEVICE T Narrowed(Wide value) {
    if constexpr (std::is_integral_v<T>) value = value < 0 ? 0 : value < 255 ? value : 255;
    return static_cast<T>(value);
  }

  int64_t pixels;
  ColorStep step;
  int in_channels, out_channels;
  bool reads_bgr, writes_bgr;
  int64_t frame_size;  // 0 unless x holds 4:2:0 frames.
  Divisor width, height;
  int64_t u_offset, v_offset, chroma_row_stride, chroma_stride;
  const T* x;
  T* y;
};

}  // namespace relite::cuda
