#include "dnn/cpu/int8_product_kernel.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/int8_product_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int16_t> kShorts;
using Quad = std::array<Ints, 4>;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
using Cell = uint8_t;
// Highway has this instruction only in a target that also needs VBMI, which Cascade Lake lacks.
HWY_INLINE Ints AddProducts(Ints sum, Ints left, Ints right) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
  return sum;
}
#else
using Cell = int16_t;
HWY_INLINE Ints AddProducts(Ints sum, Ints left, Ints right) {
  return hn::Add(
      sum, hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, left), hn::BitCast(kShorts, right)));
}
#endif

constexpr int kCellsPerWord = 4 / sizeof(Cell);
constexpr bool kHasVnni = kCellsPerWord == 4;

// A tile holds its sums, one row of the panel and one broadcast in registers: up to 24 + 4 + 1 of
// 32 with VNNI, and otherwise 10 + 2 + 1 and the products of 16.
constexpr int kWidestPanel = kHasVnni ? 4 : 2;
constexpr int TallestTile(int vectors) {
  return kHasVnni ? std::min(Int8Kernels::kMostRows, 24 / vectors) : 5;
}

// The plain epilogue.
class Narrower {
 public:
  HWY_INLINE explicit Narrower(const Int8Epilogue& e)
      : zero_point_(hn::Set(kShorts, e.zero_point + (e.type == DType::kI8 ? 128 : 0))),
        low_(hn::Set(kBytes, e.low)),
        high_(hn::Set(kBytes, e.high)),
        flip_(hn::Set(kBytes, e.type == DType::kI8 ? 0x80 : 0)),
        y_scale_(e.y_scale) {}

  // Undoes ScatteredColumn. The vectors beyond `kVectors` repeat others.
  template <int kVectors, bool kDivides = false>
  HWY_INLINE Bytes Codes(const Ints* sums, const float* multiplier) const {
    const auto rounded = [&](int v) HWY_ATTR {
      v = std::min(v, kVectors - 1);
      const Vec scaled = hn::Mul(hn::ConvertTo(kTag, sums[v]), LoadAll(multiplier + v * kLanes));
      return RoundInRange(kDivides ? RoundAway(hn::Div(scaled, Splat(y_scale_))) : scaled);
    };
    const auto pair = [&](int v) HWY_ATTR {
      return hn::SaturatedAdd(hn::ReorderDemote2To(kShorts, rounded(v), rounded(v + 1)),
                              zero_point_);
    };
    const Bytes codes = hn::ReorderDemote2To(kBytes, pair(0), pair(kVectors > 2 ? 2 : 0));
    return hn::Xor(hn::Min(hn::Max(codes, low_), high_), flip_);
  }

 private:
  hn::Vec<hn::ScalableTag<int16_t>> zero_point_;
  Bytes low_, high_, flip_;
  float y_scale_;
};

// For each word of consecutive columns, where Narrower puts it.
alignas(64) constexpr auto kNarrowedWords = [] {
  std::array<int32_t, kLanes> words = {};
  for (int64_t i = 0; i < kLanes; ++i) words[i] = i % (kLanes / 4) * 4 + i / (kLanes / 4);
  return words;
}();

HWY_NOINLINE void CopyBytes(const void* from, void* to, int64_t count) {
  std::memcpy(to, from, count);
}

// Only AVX-512 has masks for bytes. Elsewhere a call keeps the rare partial vector out of the way.
template <typename D>
HWY_INLINE void StoreBytes(hn::Vec<D> bytes, D tag, std::byte* out, int64_t count) {
  auto* to = reinterpret_cast<uint8_t*>(out);
  if (kHasVnni) return hn::BlendedStore(bytes, hn::FirstN(tag, count), tag, to);
  if (count >= int64_t{hn::MaxLanes(D())}) return hn::StoreU(bytes, tag, to);
  std::array<uint8_t, kByteLanes> whole;
  hn::StoreU(bytes, tag, whole.data());
  CopyBytes(whole.data(), to, count);
}

HWY_INLINE Bytes LoadBytes(const uint8_t* from, int64_t count) {
  if (kHasVnni) return hn::MaskedLoad(hn::FirstN(kBytes, count), kBytes, from);
  if (count >= kByteLanes) return hn::LoadU(kBytes, from);
  std::array<uint8_t, kByteLanes> whole = {};
  CopyBytes(from, whole.data(), count);
  return hn::LoadU(kBytes, whole.data());
}

// Any epilogue, on rows of sums that are kByteLanes apart.
HWY_NOINLINE void FinishSums(const Int8Epilogue& e, const int32_t* sums, const int32_t* row_sums,
                             int64_t rows, int64_t first_column, int64_t columns, std::byte* out,
                             int64_t out_stride) {
  const DType type = e.type;
  const bool has_addend = e.addend != nullptr;
  const bool has_row_factor = e.row_factor != nullptr;
  const bool clamps = e.finish.clamps;
  const float y_scale = e.y_scale;
  const Vec low = Splat(e.finish.low);
  const Vec high = Splat(e.finish.high);
  const CodeWriter write(type == DType::kI8, e.zero_point);
  ForEachVector(columns, [&](int64_t i, int64_t count) HWY_ATTR {
    const int64_t column = first_column + i;
    const Ints factor = has_row_factor ? hn::LoadU(kInts, e.row_factor + column) : hn::Zero(kInts);
    const Vec multiplier = LoadAll(e.multiplier + column);
    const Vec addend = has_addend ? LoadAll(e.addend + column) : Splat(0);
    for (int64_t r = 0; r < rows; ++r) {
      std::byte* row = out + r * out_stride;
      Ints sum = hn::Load(kInts, sums + r * kByteLanes + i);
      if (has_row_factor) sum = hn::Add(sum, hn::Mul(factor, hn::Set(kInts, row_sums[r])));
      if (type == DType::kI32) {
        StoreFirst(sum, kInts, reinterpret_cast<int32_t*>(row) + i, count);
        continue;
      }
      Vec scaled = hn::Mul(hn::ConvertTo(kTag, sum), multiplier);
      if (has_addend) scaled = hn::Add(scaled, addend);
      if (clamps) scaled = Clamp(scaled, low, high);
      if (type == DType::kF32) {
        StoreUpTo(scaled, reinterpret_cast<float*>(row) + i, count);
      } else {
        write(y_scale != 0 ? RoundAway(hn::Div(scaled, Splat(y_scale))) : scaled, row + i, count);
      }
    }
  });
  if (type == DType::kF32)
    e.finish.Revisit(reinterpret_cast<float*>(out), rows, out_stride / 4, columns);
}

template <int kRows, int kVectors>
void RunTiles(Int8Tiles& tiles) {
  const Int8Epilogue& e = *tiles.epilogue;
  Ints sums[kRows][kVectors];
  // Every loop over the sums must unroll, or they would live in memory.
  const auto each_sum = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        [[clang::always_inline]] body(sums[r][v], r, v);
      }
    }
  };

  for (int64_t tile = 0; tile < tiles.count; ++tile) {
    each_sum([&](Ints& sum, int r, int v) HWY_ATTR {
      sum = r > 0 ? sums[0][v] : hn::LoadU(kInts, e.start + tiles.first_column + v * kLanes);
    });
    const uint8_t* rows[kRows];
    std::copy_n(tiles.rows, kRows, rows);
    const int32_t* panel = tiles.panel;
    uintptr_t prefetch = tiles.prefetch;
    const int64_t prefetch_step = tiles.prefetch_step;
    const int64_t* offset = tiles.offsets.data();
    const int64_t* const end = offset + tiles.offsets.size();
#pragma nounroll
    do {
      Ints weights[kVectors];
      int32_t word = 0;
      each_sum([&](Ints& sum, int r, int v) HWY_ATTR {
        if (r == 0) weights[v] = hn::Load(kInts, panel + v * kLanes);
        if (v == 0) std::memcpy(&word, rows[r] + *offset, sizeof(word));
        sum = AddProducts(sum, hn::Set(kInts, word), weights[v]);
      });
      __builtin_prefetch(std::bit_cast<const void*>(prefetch), 0, 2);
      prefetch += prefetch_step;
      panel += kVectors * kLanes;
    } while (++offset != end);
    tiles.prefetch = prefetch;

    std::byte* const out = tiles.out;
    const int64_t stride = tiles.out_stride;
    const int64_t columns = tiles.columns;
    if (e.is_plain && e.y_scale == 0) {
      const Narrower narrower(e);
      float multiplier[kVectors * kLanes];
      std::copy_n(e.multiplier + tiles.first_column, kVectors * kLanes, multiplier);
      const auto order = hn::SetTableIndices(kInts, kNarrowedWords.data());
      const hn::CappedTag<uint8_t, std::bit_ceil<size_t>(kVectors * kLanes)> row;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        Ints words = hn::BitCast(kInts, narrower.Codes<kVectors>(sums[r], multiplier));
        if constexpr (kLanes > 4) words = hn::TableLookupLanes(words, order);
        StoreBytes(hn::ResizeBitCast(row, words), row, out + r * stride, columns);
      }
    } else {
      HWY_ALIGN int32_t spilled[kRows * kByteLanes];
      each_sum([&](Ints& sum, int r, int v)
                   HWY_ATTR { hn::Store(sum, kInts, spilled + r * kByteLanes + v * kLanes); });
      FinishSums(e, spilled, tiles.row_sums, kRows, tiles.first_column, columns, out, stride);
    }
    tiles.rows += kRows;
    tiles.row_sums += kRows;
    tiles.out = out + kRows * stride;
  }
}

void Stage(const Int8Line& line, uint8_t* cells) {
  const auto [codes, pixels, channels, pixel_stride, channel_stride, before, after, flip, padding] =
      line;
  Cell* HWY_RESTRICT to = std::fill_n(reinterpret_cast<Cell*>(cells), before, Cell{padding});
  std::fill_n(to + pixels * channels, after, Cell{padding});
  const hn::ScalableTag<Cell> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  constexpr int64_t kStep = hn::MaxLanes(wide);
  const auto load = [&](const uint8_t* from, int64_t count) HWY_ATTR {
    const auto flipped = hn::Xor(LoadFirst(narrow, from, count), hn::Set(narrow, flip));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return flipped;
#else
    return hn::PromoteTo(wide, flipped);
#endif
  };
  if (channel_stride == 1) {
    const int64_t runs = pixel_stride == channels ? 1 : pixels;
    const int64_t length = pixel_stride == channels ? pixels * channels : channels;
    for (int64_t run = 0; run < runs; ++run) {
      for (int64_t i = 0; i < length; i += kStep) {
        StoreFirst(load(codes + run * pixel_stride + i, length - i), wide, to + run * length + i,
                   length - i);
      }
    }
  } else if ((channels == 3 || channels == 4) && pixel_stride == 1 && pixels >= kStep) {
    for (int64_t next = 0; next < pixels; next += kStep) {
      const int64_t x = std::min(next, pixels - kStep);
      const auto plane = [&](int64_t c) HWY_ATTR {
        return load(line.codes + c * line.channel_stride + x, kStep);
      };
      if (channels == 3) {
        hn::StoreInterleaved3(plane(0), plane(1), plane(2), wide, to + 3 * x);
      } else {
        hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), wide, to + 4 * x);
      }
    }
  } else {
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t x = 0; x < pixels; ++x)
        to[x * channels + c] = codes[x * pixel_stride + c * channel_stride] ^ flip;
    }
  }
}

// Words of the four vectors' bytes, in the order of ScatteredColumn.
HWY_INLINE Quad Interleave(Bytes a, Bytes b, Bytes c, Bytes d) {
  const auto low_ab = hn::BitCast(kShorts, hn::InterleaveLower(kBytes, a, b));
  const auto high_ab = hn::BitCast(kShorts, hn::InterleaveUpper(kBytes, a, b));
  const auto low_cd = hn::BitCast(kShorts, hn::InterleaveLower(kBytes, c, d));
  const auto high_cd = hn::BitCast(kShorts, hn::InterleaveUpper(kBytes, c, d));
  return {hn::BitCast(kInts, hn::InterleaveLower(kShorts, low_ab, low_cd)),
          hn::BitCast(kInts, hn::InterleaveUpper(kShorts, low_ab, low_cd)),
          hn::BitCast(kInts, hn::InterleaveLower(kShorts, high_ab, high_cd)),
          hn::BitCast(kInts, hn::InterleaveUpper(kShorts, high_ab, high_cd))};
}

HWY_INLINE Quad LoadQuad(const int32_t* from) {
  return {hn::LoadU(kInts, from), hn::LoadU(kInts, from + kLanes),
          hn::LoadU(kInts, from + 2 * kLanes), hn::LoadU(kInts, from + 3 * kLanes)};
}

HWY_INLINE Quad AddProducts(const Quad& sums, const Quad& left, const Quad& right) {
  return {AddProducts(sums[0], left[0], right[0]), AddProducts(sums[1], left[1], right[1]),
          AddProducts(sums[2], left[2], right[2]), AddProducts(sums[3], left[3], right[3])};
}

void RunDepthwise(const Int8Depthwise& d, const uint8_t* image, int64_t line, std::byte* out) {
  const Int8Epilogue& e = *d.epilogue;
  const Narrower narrower(e);
  const Bytes flip = hn::Set(kBytes, d.flip);
  const int64_t cells = RoundUp(d.y.size * d.x.size, kCellsPerWord);
  std::array<const uint8_t*, Int8Depthwise::kMostTaps> taps;
  std::fill_n(taps.begin(), cells, d.padding);
  const int64_t first_row = d.y.FirstTap(line);
  const int64_t end_row = d.y.EndTap(line);

  for (int64_t x = 0; x < d.x.output; ++x, out += d.out_stride) {
    for (int64_t tx = 0; tx < d.x.size; ++tx) {
      const int64_t column = d.x.Position(x, tx);
      const bool is_inside = 0 <= column && column < d.x.input;
      for (int64_t ty = first_row; ty < end_row; ++ty) {
        taps[ty * d.x.size + tx] =
            is_inside ? image + (d.y.Position(line, ty) * d.x.input + column) * d.in_stride
                      : d.padding;
      }
    }
    const int32_t* weights = d.panels;
    for (int64_t first = 0; first < d.channels; first += kByteLanes) {
      const int64_t count = std::min(kByteLanes, d.channels - first);
      const auto load = [&](int64_t tap)
                            HWY_ATTR { return hn::Xor(LoadBytes(taps[tap] + first, count), flip); };
      Quad sums = LoadQuad(e.start + first);
      for (int64_t tap = 0; tap < cells; tap += kCellsPerWord, weights += kByteLanes) {
        const Bytes zero = hn::Zero(kBytes);
        const Quad words = kHasVnni
                               ? Interleave(load(tap), load(tap + 1), load(tap + 2), load(tap + 3))
                               : Interleave(load(tap), zero, load(tap + 1), zero);
        sums = AddProducts(sums, words, LoadQuad(weights));
      }
      if (e.is_plain) {
        StoreBytes(e.y_scale != 0 ? narrower.Codes<4, true>(sums.data(), e.multiplier + first)
                                  : narrower.Codes<4>(sums.data(), e.multiplier + first),
                   kBytes, out + first, count);
        continue;
      }
      HWY_ALIGN int32_t scattered[kByteLanes];
      HWY_ALIGN int32_t ordered[kByteLanes];
      for (int v = 0; v < 4; ++v) hn::Store(sums[v], kInts, scattered + v * kLanes);
      for (int64_t i = 0; i < kByteLanes; i += 4)
        std::copy_n(scattered + ScatteredColumn(i, kLanes), 4, ordered + i);
      FinishSums(e, ordered, nullptr, 1, first, count, out + first * SizeOf(e.type), 0);
    }
  }
}

// Each column of the input is interleaved once, and added to every output that it belongs to.
template <int kStride, bool kFlips, bool kDivides = false>
void Slide(const Int8Depthwise& d, const uint8_t* image, int64_t line, std::byte* out) {
  const Int8Epilogue& e = *d.epilogue;
  const Narrower narrower(e);
  std::array<const uint8_t*, 3> rows;
  std::array<int64_t, 3> steps;
  for (int ty = 0; ty < 3; ++ty) {
    const int64_t y = d.y.Position(line, ty);
    const bool is_inside = 0 <= y && y < d.y.input;
    rows[ty] = is_inside ? image + y * d.x.input * d.in_stride : d.padding;
    steps[ty] = is_inside ? d.in_stride : 0;
  }
  const auto width = static_cast<uint64_t>(d.x.input);
  const int64_t out_stride = d.out_stride;
  const Bytes flip = hn::Set(kBytes, d.flip);
  const Ints padding = hn::BitCast(kInts, hn::Set(kBytes, *d.padding ^ d.flip));

  for (int64_t first = 0; first < d.channels; first += kByteLanes) {
    const int64_t count = std::min(kByteLanes, d.channels - first);
    int64_t x = -d.x.pad_begin;
    const auto next_column = [&]() HWY_ATTR __attribute__((always_inline)) -> Quad {
      const int64_t column = x++;
      if (HWY_UNLIKELY(static_cast<uint64_t>(column) >= width))
        return {padding, padding, padding, padding};
      const auto load = [&](int ty) HWY_ATTR {
        const Bytes codes = LoadBytes(rows[ty] + column * steps[ty] + first, count);
        return kFlips ? hn::Xor(codes, flip) : codes;
      };
      const Bytes last = load(2);
      return Interleave(load(0), load(1), last, last);
    };
    const Quad left = LoadQuad(d.panels + 3 * first);
    const Quad middle = LoadQuad(d.panels + 3 * first + kByteLanes);
    const Quad right = LoadQuad(d.panels + 3 * first + 2 * kByteLanes);
    const int32_t* const start = e.start + first;
    const float* const multiplier = e.multiplier + first;

    // The sums of the outputs that have seen one column and two.
    Quad begun = AddProducts(LoadQuad(start), next_column(), left);
    Quad nearly = begun;
    if (kStride == 1) {
      const Quad column = next_column();
      nearly = AddProducts(begun, column, middle);
      begun = AddProducts(LoadQuad(start), column, left);
    }
    std::byte* to = out + first;
#pragma nounroll
    for (int64_t rest = d.x.output; rest > 0; --rest, to += out_stride) {
      if (kStride == 2) nearly = AddProducts(begun, next_column(), middle);
      const Quad column = next_column();
      const Quad sums = AddProducts(nearly, column, right);
      if (kStride == 1) nearly = AddProducts(begun, column, middle);
      begun = AddProducts(LoadQuad(start), column, left);
      StoreBytes(narrower.Codes<4, kDivides>(sums.data(), multiplier), kBytes, to, count);
    }
  }
}

[[maybe_unused]] void RunDepthwise3x3(const Int8Depthwise& d, const uint8_t* image, int64_t line,
                                      std::byte* out) {
  if (d.epilogue->y_scale != 0)
    return (d.x.stride == 1 ? Slide<1, true, true> : Slide<2, true, true>)(d, image, line, out);
  if (d.x.stride == 1) return (d.flip != 0 ? Slide<1, true> : Slide<1, false>)(d, image, line, out);
  (d.flip != 0 ? Slide<2, true> : Slide<2, false>)(d, image, line, out);
}

template <int kVectors, int... kHeights>
constexpr void AddKernels(Int8Kernels& all, std::integer_sequence<int, kHeights...>) {
  all.tallest_tile[kVectors - 1] = sizeof...(kHeights);
  all.tiles[kVectors - 1] = {RunTiles<kHeights + 1, kVectors>...};
}

constexpr Int8Kernels kKernels = []<int... kWidths>(std::integer_sequence<int, kWidths...>) {
  Int8Kernels all = {.lanes = kLanes,
                     .cells_per_word = kCellsPerWord,
                     .widest_panel = kWidestPanel,
                     .stage = Stage,
                     .depthwise = RunDepthwise,
                     .depthwise_3x3 = kHasVnni ? RunDepthwise3x3 : nullptr};
  (AddKernels<kWidths + 1>(all, std::make_integer_sequence<int, TallestTile(kWidths + 1)>()), ...);
  return all;
}(std::make_integer_sequence<int, kWidestPanel>());

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

const Int8Kernels& Int8Kernels::For(Isa isa) {
#if HWY_ARCH_X86
  if (isa == Isa::kAvx512 && !__builtin_cpu_supports("avx512vnni")) isa = Isa::kAvx2;
#endif
  return RELITE_FOR_ISA(isa, kKernels);
}

}  // namespace relite::cpu
#endif
