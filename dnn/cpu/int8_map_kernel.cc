#include "dnn/cpu/int8_map_kernel.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/int8_map_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/int8-inl.h"
#include "dnn/ops/quantized.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

// Calls body(a, b, out, count) for each vector.
template <typename In, typename Out, typename Second = In, typename Body>
HWY_INLINE void MapVectors(Int8Map map, const Body& body) {
  for (int64_t row = 0; row < map.rows; ++row) {
    const In* a = static_cast<const In*>(map.a) + row * map.a_stride;
    const Second* b = static_cast<const Second*>(map.b) + row * map.b_stride;
    Out* out = static_cast<Out*>(map.out) + row * map.out_stride;
    ForEachVector(map.columns, [&](int64_t i, int64_t count) HWY_ATTR {
      [[clang::always_inline]] body(a + i, b + i, out + i, count);
    });
  }
}

template <typename Code>
HWY_INLINE Vec LoadCentred(const Code* from, int64_t count, int32_t zero_point) {
  return hn::ConvertTo(kTag, hn::Sub(LoadCodes(from, count), hn::Set(kInts, zero_point)));
}

// Rounds once on every target.
HWY_INLINE Vec FusedMulAdd(Vec x, float factor, Vec addend) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(x, Splat(factor), addend);
#else
  std::array<float, kLanes> xs;
  std::array<float, kLanes> sums;
  StoreAll(x, xs.data());
  StoreAll(addend, sums.data());
  for (int64_t i = 0; i < kLanes; ++i) sums[i] = std::fma(xs[i], factor, sums[i]);
  return LoadAll(sums.data());
#endif
}

template <typename Code, bool kHalvesAway = false>
void Quantize(const Int8Map& map) {
  const CodeWriter write(std::is_signed_v<Code>, map.out_coding.zero_point);
  const Vec scale = Splat(map.out_coding.scale);
  MapVectors<float, Code>(map,
                          [&](const float* x, const float*, Code* out, int64_t count) HWY_ATTR {
                            const Vec scaled = hn::Div(LoadUpTo(x, count), scale);
                            write(kHalvesAway ? RoundAway(scaled) : scaled, out, count);
                          });
}

template <typename Code>
void Dequantize(const Int8Map& map) {
  const Coding coding = map.a_coding;
  MapVectors<Code, float>(map, [&](const Code* x, const Code*, float* out, int64_t count) HWY_ATTR {
    StoreUpTo(hn::Mul(LoadCentred(x, count, coding.zero_point), Splat(coding.scale)), out, count);
  });
}

template <typename Code>
void Add(const Int8Map& map) {
  const float a_ratio = map.a_coding.scale / map.out_coding.scale;
  const float b_ratio = map.b_coding.scale / map.out_coding.scale;
  const Vec offset = Splat(static_cast<float>(map.out_coding.zero_point) -
                           std::fma(static_cast<float>(map.a_coding.zero_point), a_ratio,
                                    static_cast<float>(map.b_coding.zero_point) * b_ratio));
  const CodeWriter write(std::is_signed_v<Code>, 0);
  MapVectors<Code, Code>(map, [&](const Code* a, const Code* b, Code* out, int64_t count) HWY_ATTR {
    const Vec rest = FusedMulAdd(LoadCentred(b, count, 0), b_ratio, offset);
    write(FusedMulAdd(LoadCentred(a, count, 0), a_ratio, rest), out, count);
  });
}

template <typename Code>
void Multiply(const Int8Map& map) {
  const Vec ratio = Splat(map.a_coding.scale * map.b_coding.scale / map.out_coding.scale);
  const Vec offset = Splat(static_cast<float>(map.out_coding.zero_point));
  const int32_t a_zero = map.a_coding.zero_point;
  const int32_t b_zero = map.b_coding.zero_point;
  const CodeWriter write(std::is_signed_v<Code>, 0);
  MapVectors<Code, Code>(map, [&](const Code* a, const Code* b, Code* out, int64_t count) HWY_ATTR {
    const Vec product = hn::Mul(LoadCentred(a, count, a_zero), LoadCentred(b, count, b_zero));
    write(hn::Add(hn::Mul(product, ratio), offset), out, count);
  });
}

template <typename First, typename Code, QuantizedBinary::Mode kMode>
void CombineReal(const Int8Map& map) {
  const Coding a_coding = map.a_coding;
  const Coding b_coding = map.b_coding;
  const Vec scale = Splat(map.out_coding.scale);
  const CodeWriter write(std::is_signed_v<Code>, map.out_coding.zero_point);
  MapVectors<First, Code, Code>(
      map, [&](const First* a, const Code* b, Code* out, int64_t count) HWY_ATTR {
        Vec p;
        if constexpr (sizeof(First) == 1) {
          p = LoadCentred(a, count, a_coding.zero_point);
        } else {
          p = hn::ConvertTo(kTag, LoadFirst(kInts, a, count));
        }
        p = hn::Mul(p, Splat(a_coding.scale));
        const Vec q = hn::Mul(LoadCentred(b, count, b_coding.zero_point), Splat(b_coding.scale));
        Vec real = kMode == QuantizedBinary::Mode::kRealMul ? hn::Mul(p, q) : hn::Add(p, q);
        if (kMode == QuantizedBinary::Mode::kRealAddRelu)
          real = hn::IfThenZeroElse(hn::Lt(real, Splat(0)), real);
        write(RoundAway(hn::Div(real, scale)), out, count);
      });
}

template <typename First, typename Code>
constexpr std::array<Int8MapKernels::Map, 3> kRealModes = {
    CombineReal<First, Code, QuantizedBinary::Mode::kRealAdd>,
    CombineReal<First, Code, QuantizedBinary::Mode::kRealAddRelu>,
    CombineReal<First, Code, QuantizedBinary::Mode::kRealMul>};

void LookUp(const Int8Map& map) {
  const auto* table = static_cast<const uint8_t*>(map.b);
  const int64_t columns = map.columns;
  for (int64_t row = 0; row < map.rows; ++row) {
    const uint8_t* codes = static_cast<const uint8_t*>(map.a) + row * map.a_stride;
    uint8_t* out = static_cast<uint8_t*>(map.out) + row * map.out_stride;
    if constexpr (kByteLanes <= 16) {
      for (int64_t i = 0; i < columns; ++i) out[i] = table[codes[i]];
      continue;
    }
    // One shuffle looks among 16 entries, so the high four bits choose among 16 shuffles.
    for (int64_t i = 0; i < columns; i += kByteLanes) {
      const Bytes x = LoadFirst(kBytes, codes + i, columns - i);
      const Bytes low = hn::And(x, hn::Set(kBytes, 15));
      const Bytes high = hn::Xor(x, low);
      Bytes found = hn::Zero(kBytes);
      for (int first = 0; first < 256; first += 16) {
        found =
            hn::IfThenElse(hn::Eq(high, hn::Set(kBytes, first)),
                           hn::TableLookupBytes(hn::LoadDup128(kBytes, table + first), low), found);
      }
      StoreFirst(found, kBytes, out + i, columns - i);
    }
  }
}

// In row-major order.
template <typename Code, typename Body>
HWY_INLINE void ForEachTap(const Int8Window& window, int64_t channel, const Body& body) {
  for (int64_t y = 0; y < window.height; ++y) {
    const Code* row = static_cast<const Code*>(window.first) + y * window.y_stride + channel;
    for (int64_t x = 0; x < window.width; ++x) {
      [[clang::always_inline]] body(row + x * window.x_stride);
    }
  }
}

template <typename Code>
void Largest(const Int8Window& window) {
  const hn::ScalableTag<Code> tag;
  for (int64_t first = 0; first < window.channels; first += kByteLanes) {
    const int64_t count = window.channels - first;
    auto largest = hn::Set(tag, std::numeric_limits<Code>::min());
    ForEachTap<Code>(window, first, [&](const Code* tap) HWY_ATTR {
      largest = hn::Max(largest, LoadFirst(tag, tap, count));
    });
    StoreFirst(largest, tag, static_cast<Code*>(window.out) + first, count);
  }
}

template <typename Code>
void WindowMean(const Int8Window& window) {
  const CodeWriter write(std::is_signed_v<Code>, 0);
  ForEachVector(window.channels, [&](int64_t first, int64_t count) HWY_ATTR {
    Vec sum = Splat(0);
    ForEachTap<Code>(window, first, [&](const Code* tap) HWY_ATTR {
      sum = hn::Add(sum, hn::Mul(LoadCentred(tap, count, window.coding.zero_point),
                                 Splat(window.coding.scale)));
    });
    const Vec scaled = hn::Div(hn::Div(sum, Splat(window.divisor)), Splat(window.out_coding.scale));
    write(hn::Add(scaled, Splat(static_cast<float>(window.out_coding.zero_point))),
          static_cast<Code*>(window.out) + first, count);
  });
}

template <typename Code>
void ImageMean(const Int8Window& window) {
  const CodeWriter write(std::is_signed_v<Code>, window.out_coding.zero_point);
  const Vec multiplier = Splat(window.coding.scale / (window.out_coding.scale * window.divisor));
  const auto start = static_cast<int32_t>(-window.coding.zero_point * window.height * window.width);
  ForEachVector(window.channels, [&](int64_t first, int64_t count) HWY_ATTR {
    Ints sum = hn::Set(kInts, start);
    ForEachTap<Code>(window, first,
                     [&](const Code* tap) HWY_ATTR { sum = hn::Add(sum, LoadCodes(tap, count)); });
    write(hn::Mul(hn::ConvertTo(kTag, sum), multiplier), static_cast<Code*>(window.out) + first,
          count);
  });
}

template <typename Code>
void IntegerMean(const Int8Window& window) {
  const CodeWriter write(std::is_signed_v<Code>, 0);
  const Vec divisor = Splat(std::max(window.divisor, 1.0f));
  ForEachVector(window.channels, [&](int64_t first, int64_t count) HWY_ATTR {
    Ints sum = hn::Zero(kInts);
    ForEachTap<Code>(window, first,
                     [&](const Code* tap) HWY_ATTR { sum = hn::Add(sum, LoadCodes(tap, count)); });
    write(RoundAway(hn::Div(hn::ConvertTo(kTag, sum), divisor)),
          static_cast<Code*>(window.out) + first, count);
  });
}

std::array<float, 2> Range(const float* values, int64_t count) {
  constexpr int64_t kChains = 4;  // To hide the latency.
  std::array<Vec, kChains> low;
  low.fill(Splat(0));
  std::array<Vec, kChains> high = low;
  const auto widen = [&](int64_t chain, Vec x) HWY_ATTR {
    low[chain] = hn::IfThenElse(hn::Lt(x, low[chain]), x, low[chain]);
    high[chain] = hn::IfThenElse(hn::Gt(x, high[chain]), x, high[chain]);
  };
  int64_t i = 0;
  for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
    for (int64_t chain = 0; chain < kChains; ++chain)
      widen(chain, LoadAll(values + i + chain * kLanes));
  }
  for (; i < count; i += kLanes) widen(0, LoadUpTo(values + i, count - i));
  for (int64_t chain = 1; chain < kChains; ++chain) {
    widen(0, low[chain]);
    widen(0, high[chain]);
  }
  return {hn::ReduceMin(kTag, low[0]), hn::ReduceMax(kTag, high[0])};
}

template <typename Code>
constexpr Int8MapKernels kKernels = {Quantize<Code>,
                                     Dequantize<Code>,
                                     Add<Code>,
                                     Multiply<Code>,
                                     LookUp,
                                     Largest<Code>,
                                     WindowMean<Code>,
                                     ImageMean<Code>,
                                     Quantize<Code, true>,
                                     {kRealModes<Code, Code>, kRealModes<int32_t, Code>},
                                     IntegerMean<Code>,
                                     Range};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

const Int8MapKernels& Int8MapKernels::For(Isa isa, DType codes) {
  return codes == DType::kI8 ? RELITE_FOR_ISA(isa, kKernels<int8_t>)
                             : RELITE_FOR_ISA(isa, kKernels<uint8_t>);
}

}  // namespace relite::cpu
#endif
