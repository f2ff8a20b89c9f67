// A piece is split into planes, converted by plain loops that the compiler vectorizes, and joined.
#include "dnn/cpu/color_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/color_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

// Short, so that the reads of one piece overlap the writes of the one before.
constexpr int64_t kPieceBytes = 256;

template <int kChannels, typename T>
HWY_INLINE void Split(const T* in, int64_t count, T* a, T* b, T* c) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kWidth = hn::MaxLanes(d);
  int64_t p = 0;
  for (; p + kWidth <= count; p += kWidth) {
    hn::Vec<decltype(d)> x, y, z, alpha;
    if constexpr (kChannels == 3) hn::LoadInterleaved3(d, in + 3 * p, x, y, z);
    if constexpr (kChannels == 4) hn::LoadInterleaved4(d, in + 4 * p, x, y, z, alpha);
    hn::StoreU(x, d, a + p);
    hn::StoreU(y, d, b + p);
    hn::StoreU(z, d, c + p);
  }
#pragma clang loop vectorize(disable) unroll(disable)
  for (; p < count; ++p) {
    a[p] = in[kChannels * p];
    b[p] = in[kChannels * p + 1];
    c[p] = in[kChannels * p + 2];
  }
}

template <typename T>
HWY_INLINE void Join(const Color<const T*>& planes, int64_t count, T* out) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kWidth = hn::MaxLanes(d);
  const auto [a, b, c] = planes;
  int64_t p = 0;
  for (; p + kWidth <= count; p += kWidth)
    hn::StoreInterleaved3(hn::LoadU(d, a + p), hn::LoadU(d, b + p), hn::LoadU(d, c + p), d,
                          out + 3 * p);
#pragma clang loop vectorize(disable) unroll(disable)
  for (; p < count; ++p) {
    out[3 * p] = a[p];
    out[3 * p + 1] = b[p];
    out[3 * p + 2] = c[p];
  }
}

// Each sample serves two pixels.
template <int kStride>
HWY_INLINE void Double(const uint8_t* HWY_RESTRICT chroma, int64_t count,
                       uint8_t* HWY_RESTRICT plane) {
#pragma clang loop interleave(disable)
  for (int64_t i = 0; i < count / 2; ++i) plane[2 * i] = plane[2 * i + 1] = chroma[kStride * i];
}

template <ConvertColor::Step kStep, typename T>
HWY_NOINLINE void Convert(const Color<const T*>& from, int64_t count, T* HWY_RESTRICT a,
                          T* HWY_RESTRICT b, T* HWY_RESTRICT c) {
  using Wide = std::conditional_t<std::is_integral_v<T>, int32_t, float>;
  const auto narrow = [](Wide value) {
    return static_cast<T>(std::is_integral_v<T> ? std::clamp<Wide>(value, 0, 255) : value);
  };
  const auto [x, y, z] = from;
#pragma clang loop interleave(disable)
  for (int64_t p = 0; p < count; ++p) {
    const Color<Wide> color = Converted<kStep>(Color<Wide>{x[p], y[p], z[p]});
    a[p] = narrow(color.a);
    if constexpr (kStep == ConvertColor::Step::kToGray) continue;
    b[p] = narrow(color.b);
    c[p] = narrow(color.c);
  }
}

template <typename T>
void Run(const ConvertColor& op, const ColorRun& run) {
  using enum ConvertColor::Format;
  constexpr int64_t kPiece = kPieceBytes / sizeof(T);
  const int in_channels = ChannelsOf(op.source), out_channels = ChannelsOf(op.target);
  const ConvertColor::Step step = op.step();
  alignas(kAlignment) T a[kPiece], b[kPiece], c[kPiece], results[3][kPiece];
  for (int64_t first = 0; first < run.pixels; first += kPiece) {
    const int64_t count = std::min(kPiece, run.pixels - first);
    const T* in = static_cast<const T*>(run.in) + first * in_channels;
    T* out = static_cast<T*>(run.out) + first * out_channels;
    Color<const T*> planes = {a, b, c};
    if (in_channels == 1) planes = {in, in, in};
    if (in_channels == 3) Split<3>(in, count, a, b, c);
    if (in_channels == 4) Split<4>(in, count, a, b, c);
    if (op.source == kBgr) std::swap(planes.a, planes.c);
    if constexpr (std::is_integral_v<T>) {
      if (op.reads_frame() && out_channels == 3) {
        for (const auto& [chroma, plane] : {std::pair(run.u, b), std::pair(run.v, c)}) {
          if (op.has_chroma_planes()) {
            Double<1>(chroma + first / 2, count, plane);
          } else {
            Double<2>(chroma + first, count, plane);
          }
        }
        planes = {in, b, c};
      }
    }
    if (step != ConvertColor::Step::kCopy) {
      VisitStep(step, [&](auto known) {
        constexpr bool kExists = std::is_integral_v<T> || known <= ConvertColor::Step::kFromYuv;
        if constexpr (kExists && known != ConvertColor::Step::kCopy)
          Convert<known>(planes, count, out_channels == 1 ? out : results[0], results[1],
                         results[2]);
      });
      planes = {results[0], results[1], results[2]};
    } else if (out_channels == 1) {
      std::copy_n(planes.a, count, out);
    }
    if (op.target == kBgr) std::swap(planes.a, planes.c);
    if (out_channels == 3) Join(planes, count, out);
  }
}

ColorKernel Choose(DType dtype) { return dtype == DType::kU8 ? Run<uint8_t> : Run<float>; }

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

ColorKernel ColorKernelFor(Isa isa, DType dtype) { return RELITE_FOR_ISA(isa, Choose)(dtype); }

}  // namespace relite::cpu
#endif
