// Blends the taps of a run of pixels. Sums keep the reference's order and rounding.
#include "dnn/cpu/warp_kernel.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/warp_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"
#include "dnn/cpu/warp_taps-inl.h"

#pragma clang fp contract(off)

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE::warp {
namespace {

constexpr hn::Rebind<uint8_t, Tag> kBytes;
constexpr hn::RebindToUnsigned<Tag> kWords;
using Words = hn::Vec<decltype(kWords)>;
constexpr float kUnderHalf = 0x1.fffffep-2f;  // Adding it rounds no smaller fraction up.

template <typename V>
HWY_INLINE V Finite(V sum, V border) {
  return hn::IfThenElse(hn::IsFinite(sum), sum, border);
}

// `least` is the type's lowest value.
HWY_INLINE auto ToBytes(Vec sum, float least) {
  const Vec inside = hn::Min(hn::Max(sum, Splat(least)), Splat(least + 255));
  const Vec shifted = hn::Add(inside, hn::CopySignToAbs(Splat(kUnderHalf), inside));
  return hn::TruncateTo(kBytes, hn::BitCast(kWords, hn::ConvertInRangeTo(kInts, shifted)));
}

float LeastOf(DType dtype) { return dtype == DType::kI8 ? -128 : 0; }

// Scalar loads, as many CPUs gather more slowly.
template <typename Word, typename Element>
HWY_NOINLINE void Pick(const Taps& taps, const Element* from, WarpScratch& s) {
  const int64_t pixels = taps.pixels, entries = taps.count * taps.pitch, pitch = taps.pitch;
  for (int64_t tap = 0; tap < entries; tap += pitch) {
    for (int64_t p = tap; p < tap + pixels; p += 4) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        Word word;
        std::memcpy(&word, from + static_cast<uint32_t>(s.offsets[p + i]), sizeof(Word));
        s.picked[p + i] = word;
      }
    }
  }
}

// For two by two taps, of which those side by side usually lie `stride` bytes apart, in one load.
template <typename Word, typename Element>
HWY_NOINLINE void PickPairs(const Taps& taps, const Element* from, int32_t stride, WarpScratch& s) {
  const int64_t pixels = taps.pixels, pitch = taps.pitch;
  const int shift = 8 * stride * static_cast<int>(sizeof(Element));
  for (const int64_t tap : {int64_t{0}, 2 * pitch}) {
    const int32_t *left = s.offsets + tap, *right = left + pitch;
    for (int64_t p = 0; p < pixels; p += 4) {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        std::memcpy(&s.pairs[2 * (p + i)], from + static_cast<uint32_t>(left[p + i]), 8);
    }
    for (int64_t p = 0; p < pixels; p += kLanes) {
      Words low, high;
      hn::LoadInterleaved2(kWords, s.pairs + 2 * p, low, high);
      if (shift < 32)
        high = hn::Or(hn::ShiftRightSame(low, shift), hn::ShiftLeftSame(high, 32 - shift));
      hn::Store(low, kWords, s.picked + tap + p);
      hn::Store(high, kWords, s.picked + tap + pitch + p);
      const auto distance = hn::Sub(hn::Load(kInts, right + p), hn::Load(kInts, left + p));
      if (hn::AllTrue(kInts, hn::Eq(distance, hn::Set(kInts, stride)))) continue;
#pragma clang loop vectorize(disable) unroll_count(4)
      for (int64_t i = p; i < p + kLanes; ++i) {
        Word word;
        std::memcpy(&word, from + right[i], sizeof(Word));
        s.picked[tap + pitch + i] = word;
      }
    }
  }
}

// Of the picked floats, or of one byte of the picked words. A kTaps of 0 serves any number.
template <bool kOfBytes, int kTaps>
HWY_NOINLINE void BlendPicked(const WarpImages& images, const Taps& given, int byte, WarpScratch& s,
                              float* sums, uint8_t* bytes) {
  const int64_t pixels = given.pixels, pitch = given.pitch;
  const int64_t count = kTaps != 0 ? kTaps : given.count;
  const bool reads_border = given.reads_border, replaces = images.sampling.replaces_non_finite;
  const Vec border = Splat(images.sampling.border_value);
  const float least = LeastOf(images.sampling.dtype);
  const auto mask = hn::Set(kInts, least < 0 ? -1 : 0xFF);
  const auto term = [&](int64_t t, int64_t p) HWY_ATTR __attribute__((always_inline)) {
    const auto word = hn::Load(kInts, reinterpret_cast<const int32_t*>(s.picked) + t * pitch + p);
    Vec value = hn::BitCast(kTag, word);
    if constexpr (kOfBytes) {
      const auto top = hn::ShiftLeftSame(word, 24 - 8 * byte);
      value = hn::ConvertTo(kTag, hn::And(hn::ShiftRight<24>(top), mask));
    }
    if (reads_border) {
      const auto outside = hn::IsNegative(hn::Load(kInts, s.outside + t * pitch + p));
      value = hn::IfThenElse(hn::RebindMask(kTag, outside), border, value);
    }
    return hn::Mul(hn::Mul(value, LoadAll(given.first[t] + p)), LoadAll(given.second[t] + p));
  };
  for (int64_t p = 0; p < pixels; p += kLanes) {
    Vec sum = term(0, p);
    for (int64_t t = 1; t < count; ++t) sum = hn::Add(sum, term(t, p));
    if (replaces) sum = Finite(sum, border);
    if (bytes != nullptr) {
      hn::StoreU(ToBytes(sum, least), kBytes, bytes + p);
    } else {
      StoreUpTo(sum, sums + p, pixels - p);
    }
  }
}

template <typename T>
void Spread(const T* from, int64_t count, T* to, int64_t stride) {
  if (stride == 1) return void(std::copy_n(from, count, to));
  for (int64_t p = 0; p < count; ++p) to[p * stride] = from[p];
}

// Two bytes of each word at once, in 16 bits. The fractions are 32nds.
HWY_INLINE Words BlendFixed(const Words (&taps)[4], Vec across, Vec down) {
  const hn::Repartition<int16_t, Tag> halves;
  const auto in_both = [&](Vec value) HWY_ATTR {
    const auto whole = hn::ConvertInRangeTo(kInts, value);
    return hn::BitCast(halves, hn::Or(whole, hn::ShiftLeft<16>(whole)));
  };
  const auto x = in_both(hn::Mul(across, Splat(32))), y = in_both(hn::Mul(down, Splat(32 << 10)));
  const auto blend = [&](const auto& part) HWY_ATTR {
    const auto top = hn::MulAdd(hn::Sub(part(1), part(0)), x, hn::ShiftLeft<5>(part(0)));
    const auto bottom = hn::MulAdd(hn::Sub(part(3), part(2)), x, hn::ShiftLeft<5>(part(2)));
    const auto step = hn::MulHigh(hn::ShiftLeft<1>(hn::Sub(bottom, top)), y);
    return hn::ShiftRight<5>(hn::Add(hn::Add(top, step), hn::Set(halves, 16)));
  };
  const hn::RebindToUnsigned<decltype(halves)> naturals;
  const auto low = blend(
      [&](int t) HWY_ATTR { return hn::And(hn::BitCast(halves, taps[t]), hn::Set(halves, 0xFF)); });
  const auto high = blend([&](int t) HWY_ATTR {
    return hn::BitCast(halves, hn::ShiftRight<8>(hn::BitCast(naturals, taps[t])));
  });
  return hn::BitCast(kWords, hn::Or(low, hn::ShiftLeft<8>(high)));
}

template <int kShift>
HWY_INLINE Words BlendByte(const Words (&taps)[4], const Vec (&first)[4], const Vec (&second)[4]) {
  const auto term = [&](int t) HWY_ATTR {
    const Words byte = hn::And(hn::ShiftRight<kShift>(taps[t]), hn::Set(kWords, 0xFF));
    return hn::Mul(hn::Mul(hn::ConvertTo(kTag, hn::BitCast(kInts, byte)), first[t]), second[t]);
  };
  const Vec sum = hn::Add(hn::Add(hn::Add(term(0), term(1)), term(2)), term(3));
  return hn::ShiftLeft<kShift>(
      hn::BitCast(kWords, hn::ConvertInRangeTo(kInts, hn::Add(sum, Splat(kUnderHalf)))));
}

// The usual photograph: dense pixels of three uint8 channels, from two by two picked words.
template <bool kFixed>
HWY_NOINLINE void BlendTriples(const Taps& taps, uint32_t border, WarpScratch& s, std::byte* out) {
  constexpr int64_t kPitch = WarpScratch::kMostPixels;
  // These drop the fourth byte of each word in a block, and then the fourth word of each block.
  const auto bytes = hn::Dup128VecFromValues(kWords, 0x04020100, 0x09080605, 0x0E0D0C0A, 0);
  constexpr auto kKept =
      std::to_array<int32_t>({0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0});
  const auto kept = hn::IndicesFromVec(
      kWords, hn::And(hn::LoadU(kInts, kKept.data()), hn::Set(kInts, kLanes - 1)));
  const int64_t pixels = taps.pixels;
  const bool reads_border = taps.reads_border;
  auto* dense = reinterpret_cast<uint8_t*>(s.pairs);
  for (int64_t p = 0; p < pixels; p += kLanes) {
    Words words[4];
    Vec first[4], second[4];
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      words[t] = hn::Load(kWords, s.picked + t * kPitch + p);
      if (reads_border) {
        const auto outside = hn::IsNegative(hn::Load(kInts, s.outside + t * kPitch + p));
        words[t] = hn::IfThenElse(hn::RebindMask(kWords, outside),
                                  hn::Set(kWords, border * 0x010101), words[t]);
      }
      first[t] = LoadAll(taps.first[t] + p);
      second[t] = LoadAll(taps.second[t] + p);
    }
    const Words blended =
        kFixed ? BlendFixed(words, LoadAll(s.fractions[0] + p), LoadAll(s.fractions[1] + p))
               : hn::Or3(BlendByte<0>(words, first, second), BlendByte<8>(words, first, second),
                         BlendByte<16>(words, first, second));
    const hn::Repartition<uint8_t, Tag> all_bytes;
    hn::StoreU(
        hn::BitCast(all_bytes, hn::TableLookupLanes(hn::TableLookupBytes(blended, bytes), kept)),
        all_bytes, dense + 3 * p);
  }
  std::memcpy(out, dense, 3 * pixels);
}

int32_t LargestOffset(const Taps& taps, const WarpScratch& s) {
  auto largest = hn::Zero(kInts);
  for (int64_t t = 0; t < taps.count; ++t) {
    for (int64_t p = 0; p < taps.pixels; p += kLanes)
      largest = hn::Max(largest, hn::Load(kInts, s.offsets + t * taps.pitch + p));
  }
  return hn::ReduceMax(kInts, largest);
}

// Vectors run across the pixels. Where bytes are neighbours, one word holds a tap's channels.
void AcrossPixels(const WarpImages& images, const WarpRun& run, const Taps& taps, WarpScratch& s) {
  const bool of_bytes = images.sampling.dtype != DType::kF32, to_bytes = images.to != DType::kF32;
  // Elements that can be read from each tap of channel 0.
  const int64_t room = run.readable - LargestOffset(taps, s);
  const bool in_words = of_bytes && images.in_channel_stride == 1 && images.channels > 1 &&
                        images.channels <= 4 && room >= 4;
  const auto pick = [&]<typename Word>(Word, const auto* image, int64_t first) HWY_ATTR {
    constexpr int64_t kSize = sizeof(*image);
    const int32_t stride = images.in_strides[0];
    if (taps.count == 4 && 0 < stride && stride * kSize <= 4 && (room - first) * kSize >= 8)
      return PickPairs<Word>(taps, image + first, stride, s);
    Pick<Word>(taps, image + first, s);
  };
  const auto blend = !of_bytes ? (taps.count == 4 ? BlendPicked<false, 4> : BlendPicked<false, 0>)
                     : taps.count == 4 ? BlendPicked<true, 4>
                                       : BlendPicked<true, 0>;
  if (in_words) pick(uint32_t{}, run.image, 0);
  const Sampling& sampling = images.sampling;
  const float border = taps.reads_border ? sampling.border_value : 0;
  if (in_words && taps.count == 4 && images.to == DType::kU8 && images.channels == 3 &&
      images.out_pixel_stride == 3 && images.out_channel_stride == 1 &&
      border == std::clamp(std::floor(border), 0.0f, 255.0f)) {
    const bool is_fixed = sampling.source == Sampling::Source::kFixedAffine ||
                          sampling.source == Sampling::Source::kFixedPerspective;
    return (is_fixed ? BlendTriples<true>
                     : BlendTriples<false>)(taps, static_cast<uint32_t>(border), s, run.out);
  }
  for (int64_t c = 0; c < images.channels; ++c) {
    const int64_t from = c * images.in_channel_stride, to = c * images.out_channel_stride;
    if (!of_bytes) pick(uint32_t{}, reinterpret_cast<const float*>(run.image), from);
    if (of_bytes && !in_words) pick(uint8_t{}, run.image, from);
    const int byte = in_words ? static_cast<int>(c) : 0;
    if (to_bytes) {
      blend(images, taps, byte, s, nullptr, s.bytes);
      Spread(s.bytes, run.count, reinterpret_cast<uint8_t*>(run.out) + to, images.out_pixel_stride);
    } else {
      float* out = reinterpret_cast<float*>(run.out) + to;
      blend(images, taps, byte, s, images.out_pixel_stride == 1 ? out : s.sums, nullptr);
      if (images.out_pixel_stride != 1) Spread(s.sums, run.count, out, images.out_pixel_stride);
    }
  }
}

// Vectors run across the channels, which are neighbours in both images. A kChannels or a kTaps of 0
// serves any number.
template <typename T, int kChannels, int kTaps>
HWY_NOINLINE void AcrossChannels(const WarpImages& images, const WarpRun& run, const Taps& taps,
                                 WarpScratch& s) {
  const std::conditional_t<kChannels == 0, Tag, hn::FixedTag<float, 4>> d;
  constexpr int64_t kWidth = hn::MaxLanes(d);
  const int64_t channels = kChannels != 0 ? kChannels : images.channels;
  const int64_t count = kTaps != 0 ? kTaps : taps.count;
  const int64_t pixels = taps.pixels, pitch = taps.pitch, out_stride = images.out_pixel_stride;
  const bool reads_border = taps.reads_border, replaces = images.sampling.replaces_non_finite;
  const auto border = hn::Set(d, images.sampling.border_value);
  const T* image = reinterpret_cast<const T*>(run.image);
  T* out = reinterpret_cast<T*>(run.out);
  const auto part = [&](int64_t p, int64_t c, size_t lanes) HWY_ATTR
      __attribute__((always_inline)) {
        auto sum = hn::Zero(d);
        for (int64_t t = 0; t < count; ++t) {
          const T* from = image + s.offsets[t * pitch + p] + c;
          auto value = border;
          if (!reads_border || s.outside[t * pitch + p] >= 0) {
            const hn::Rebind<T, decltype(d)> narrow;
            const auto stored =
                lanes == kWidth ? hn::LoadU(narrow, from) : hn::LoadN(narrow, from, lanes);
            if constexpr (sizeof(T) == 1) {
              value = hn::ConvertTo(d, hn::PromoteTo(kInts, stored));
            } else {
              value = stored;
            }
          }
          const auto term =
              hn::Mul(hn::Mul(value, hn::Set(d, taps.first[t][p])), hn::Set(d, taps.second[t][p]));
          sum = t == 0 ? term : hn::Add(sum, term);
        }
        if (replaces) sum = Finite(sum, border);
        T* to = out + p * out_stride + c;
        if constexpr (sizeof(T) == 1) {
          hn::StoreN(ToBytes(sum, std::numeric_limits<T>::min()), kBytes,
                     reinterpret_cast<uint8_t*>(to), lanes);
        } else if (lanes == kWidth) {
          hn::StoreU(sum, d, to);
        } else {
          hn::StoreN(sum, d, to, lanes);
        }
      };
  for (int64_t p = 0; p < pixels; ++p) {
    int64_t c = 0;
    for (; c + kWidth <= channels; c += kWidth) part(p, c, kWidth);
    if (c < channels) part(p, c, channels - c);
  }
}

// Nearest neighbours, where no pixel takes the border's value.
template <int kSize>
HWY_NOINLINE void CopyPixels(const WarpImages& images, const WarpRun& run, const WarpScratch& s) {
  const int64_t element = SizeOf(images.to), size = kSize != 0 ? kSize : images.channels * element;
  const int64_t stride = images.out_pixel_stride * element, count = run.count;
  const std::byte* image = run.image;
  std::byte* out = run.out;
#pragma unroll 4
  for (int64_t p = 0; p < count; ++p)
    std::memcpy(out + p * stride, image + s.offsets[p] * element, size);
}

void SampleRun(const WarpImages& images, const WarpRun& run, WarpScratch& s) {
  VisitSource(images.sampling.source,
              [&](auto source) { LocateRun<source>(images.sampling, run, &s); });
  const Taps taps = Expand(images, run.count, s);
  const DType dtype = images.sampling.dtype;
  const int64_t channels = images.channels;
  if (channels == 1 || images.in_channel_stride != 1 || images.out_channel_stride != 1 ||
      dtype != images.to)
    return AcrossPixels(images, run, taps, s);
  if (taps.count == 1 && !taps.reads_border) {
    const int64_t size = channels * SizeOf(dtype);
    return (size == 3    ? CopyPixels<3>
            : size == 12 ? CopyPixels<12>
                         : CopyPixels<0>)(images, run, s);
  }
  if (dtype == DType::kF32) {
    return (channels != 3     ? AcrossChannels<float, 0, 0>
            : taps.count == 4 ? AcrossChannels<float, 3, 4>
                              : AcrossChannels<float, 3, 0>)(images, run, taps, s);
  }
  (channels <= 4         ? AcrossPixels
   : dtype == DType::kU8 ? AcrossChannels<uint8_t, 0, 0>
                         : AcrossChannels<int8_t, 0, 0>)(images, run, taps, s);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE::warp
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

WarpKernel WarpKernelFor(Isa isa) { return RELITE_FOR_ISA(isa, warp::SampleRun); }

}  // namespace relite::cpu
#endif
