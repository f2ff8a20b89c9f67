// Conversion between colour spaces, with MegEngine's arithmetic.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// x is (N, H, W, C), of uint8 or float32. The last four formats are 4:2:0 frames of uint8, stored
// as (N, H * 3 / 2, W, 1): the luma, and then the chroma in pairs (nv) or in two planes.
struct ConvertColor {
  static constexpr std::string_view kName = "ConvertColor";
  static constexpr Arity kInputs = {1, 1};

  enum class Format { kGray, kRgb, kBgr, kYuv, kRgba, kNv21, kNv12, kYv12, kYu12 };
  // What happens to a pixel between reading and writing its channels.
  enum class Step { kCopy, kToGray, kToYuv, kFromYuv, kFromFullRange, kFromStudioRange };

  Format source = Format::kRgb;
  Format target = Format::kGray;  // One of the first four. kYuv needs RGB, BGR or RGBA.
  bool studio_range = false;      // A frame's luma runs from 16 to 235, as in BT.601.

  bool reads_frame() const { return source >= Format::kNv21; }
  bool has_chroma_planes() const { return source >= Format::kYv12; }
  Step step() const;

  // In a frame, chroma sample (row, column) is at u or v + row * row_stride + column * stride.
  struct Chroma {
    int64_t u, v, row_stride, stride;
  };
  Chroma ChromaOf(int64_t height, int64_t width) const;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("source", source);
    visit("target", target);
    visit("studio_range", studio_range);
  }
};

constexpr auto EnumNames(ConvertColor::Format) {
  return std::to_array<std::string_view>(
      {"gray", "rgb", "bgr", "yuv", "rgba", "nv21", "nv12", "yv12", "yu12"});
}

constexpr int ChannelsOf(ConvertColor::Format format) {
  using enum ConvertColor::Format;
  return format == kRgba ? 4 : format == kGray || format > kRgba ? 1 : 3;
}

// R, G and B, or Y, U and V. T is float, or int32_t for bytes, which are not saturated yet.
template <typename T>
struct Color {
  T a, b, c;
};

template <ConvertColor::Step kStep>
[[gnu::always_inline]] inline Color<float> Converted(Color<float> x) {
  using enum ConvertColor::Step;
  if constexpr (kStep == kToGray || kStep == kToYuv) {
    const float y = 0.299f * x.a + 0.587f * x.b + 0.114f * x.c;
    return {y, 0.492f * (x.c - y) + 0.5f, 0.877f * (x.a - y) + 0.5f};
  } else if constexpr (kStep == kFromYuv) {
    const float u = x.b - 0.5f, v = x.c - 0.5f;
    return {x.a + 1.140f * v, x.a - 0.581f * v - 0.395f * u, x.a + 2.032f * u};
  }
  return x;
}

template <ConvertColor::Step kStep>
[[gnu::always_inline]] inline Color<int32_t> Converted(Color<int32_t> x) {
  using enum ConvertColor::Step;
  // The float coefficients, with 14 binary places.
  const auto whole = [](int32_t fixed) { return (fixed + (1 << 13)) >> 14; };
  const int32_t u = x.b - 128, v = x.c - 128;
  if constexpr (kStep == kToGray || kStep == kToYuv) {
    const int32_t y = whole(4899 * x.a + 9617 * x.b + 1868 * x.c);
    return {y, whole(8061 * (x.c - y)) + 128, whole(14369 * (x.a - y)) + 128};
  } else if constexpr (kStep == kFromYuv) {
    return {x.a + whole(18678 * v), x.a + whole(-9519 * v - 6472 * u), x.a + whole(33292 * u)};
  } else if constexpr (kStep == kFromFullRange) {
    return {x.a + (359 * v >> 8), x.a - ((88 * u + 183 * v) >> 8), x.a + (454 * u >> 8)};
  } else if constexpr (kStep == kFromStudioRange) {
    const int32_t y = (x.a * 257 * 18997 >> 16) - 1160;  // 1.164 * (Y - 16) + 0.5, in 64ths.
    return {(y + 102 * v) >> 6, (y - 25 * u - 52 * v) >> 6, (y + 128 * u) >> 6};
  }
  return x;
}

// Calls body(std::integral_constant<Step, step>).
template <typename Body>
void VisitStep(ConvertColor::Step step, const Body& body) {
  using enum ConvertColor::Step;
  const auto visit = [&]<auto... kSteps> {
    ((step == kSteps ? body(std::integral_constant<ConvertColor::Step, kSteps>()) : void()), ...);
  };
  visit.template operator()<kCopy, kToGray, kToYuv, kFromYuv, kFromFullRange, kFromStudioRange>();
}

}  // namespace relite
