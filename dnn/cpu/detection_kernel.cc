#include "dnn/cpu/detection_kernel.h"

#include <algorithm>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/detection_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

void Blend(std::span<const Bilinear> samples, int64_t channels, bool max, float* out) {
  ForEachVector(channels, [&](int64_t first, int64_t count) HWY_ATTR {
    Vec result = Splat(max ? -HUGE_VALF : 0);
    for (const Bilinear& sample : samples) {
      Vec value = Splat(0);
      for (int i = 0; i < 4; ++i) {
        const Vec pixel = LoadUpTo(sample.pixels[i] + first, count);
        value = hn::MulAdd(pixel, Splat(sample.weights[i]), value);
      }
      result = max ? Larger(result, value) : hn::Add(result, value);
    }
    StoreUpTo(result, out + first, count);
  });
}

template <bool kDistance>
void CompareAs(const float* pixel, std::span<const float* const> others, int64_t channels,
               float* sums) {
  constexpr int kCompared = DetectionKernels::kCompared;
  for (size_t at = 0; at < others.size(); at += kCompared) {
    Vec totals[kCompared];
    for (Vec& total : totals) total = Splat(0);
    ForEachVector(channels, [&](int64_t first, int64_t count) HWY_ATTR {
      const Vec a = LoadUpTo(pixel + first, count);
      for (int i = 0; i < kCompared; ++i) {
        const Vec b = LoadUpTo(others[at + i] + first, count);
        totals[i] = kDistance ? hn::Add(hn::AbsDiff(a, b), totals[i]) : hn::MulAdd(a, b, totals[i]);
      }
    });
    for (int i = 0; i < kCompared; ++i) sums[at + i] += hn::ReduceSum(kTag, totals[i]);
  }
}

void Compare(const float* pixel, std::span<const float* const> others, int64_t channels,
             bool distance, float* sums) {
  (distance ? CompareAs<true> : CompareAs<false>)(pixel, others, channels, sums);
}

constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<Entry> kEntries;
constexpr int64_t kEntryLanes = kLanes / 2;
static_assert(kEntryLanes <= DetectionKernels::kSpareEntries);
using Ints = hn::Vec<decltype(kInts)>;
using Entries = hn::Vec<decltype(kEntries)>;

// Rises with the float. Both zeros are one value, and NaN is one above all others.
HWY_INLINE Ints KeysOf(Ints bits) {
  constexpr int32_t kNan = 0x7f800001;
  const Ints size = hn::And(bits, hn::Set(kInts, INT32_MAX));
  return hn::IfThenElse(hn::Lt(size, hn::Set(kInts, kNan)),
                        hn::IfNegativeThenElse(bits, hn::Neg(size), size), hn::Set(kInts, kNan));
}

// Stores a whole vector, which begins with the chosen lanes, and returns their number.
HWY_INLINE int64_t StoreChosen(Entries entries, hn::Mask<decltype(kEntries)> chosen, Entry* to) {
  hn::StoreU(hn::Compress(entries, chosen), kEntries, to);
  return static_cast<int64_t>(hn::CountTrue(kEntries, chosen));
}

int64_t Collect(const Ranking& given, std::span<const int32_t> bits, int64_t first, Entry bar,
                Entry* out) {
  const Ranking ranking = given;  // Stores could otherwise change it.
  const Ints worst = hn::Set(kInts, static_cast<int32_t>(bar >> 32));
  int64_t stored = 0;
  ForEachVector(std::ssize(bits), [&](int64_t at, int64_t count) HWY_ATTR {
    const Ints loaded =
        count >= kLanes ? hn::LoadU(kInts, &bits[at]) : hn::LoadN(kInts, &bits[at], count);
    const Ints ranks =
        hn::Xor(ranking.is_float ? KeysOf(loaded) : loaded, hn::Set(kInts, ranking.rank_flip));
    if (hn::AllTrue(kInts, hn::Gt(ranks, worst))) return;
    const Ints positions = hn::Xor(hn::Iota(kInts, static_cast<int32_t>(first + at)),
                                   hn::Set(kInts, ranking.position_flip));
    const auto offer = [&](Ints pairs, int64_t real) HWY_ATTR {
      const Entries entries = hn::BitCast(kEntries, pairs);
      const auto beats = hn::Lt(entries, hn::Set(kEntries, bar));
      stored += StoreChosen(entries, hn::And(beats, hn::FirstN(kEntries, real)), out + stored);
    };
    offer(hn::InterleaveWholeLower(kInts, positions, ranks), count);
    offer(hn::InterleaveWholeUpper(kInts, positions, ranks),
          std::max<int64_t>(count - kEntryLanes, 0));
  });
  return stored;
}

HWY_INLINE Entry Median(Entry a, Entry b, Entry c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

int64_t Partition(std::span<Entry> entries, Entry* scratch) {
  const int64_t count = std::ssize(entries);
  const auto median = [&](int64_t at, int64_t step) {
    return Median(entries[at - step], entries[at], entries[at + step]);
  };
  const int64_t ninth = count / 9;
  const Entry pivot =
      ninth < 8 ? median(count / 2, count / 3)
                : Median(median(ninth, ninth), median(4 * ninth, ninth), median(7 * ninth, ninth));
  // Neither side's stores pass what has been read.
  int64_t low = 0, read = 0;
  if constexpr (kEntryLanes > 2) {
    for (; read + kEntryLanes <= count; read += kEntryLanes) {
      const Entries loaded = hn::LoadU(kEntries, &entries[read]);
      const auto is_low = hn::Lt(loaded, hn::Set(kEntries, pivot));
      StoreChosen(loaded, hn::Not(is_low), scratch + (read - low));
      low += StoreChosen(loaded, is_low, &entries[low]);
    }
  }
  for (; read < count; ++read) {
    const Entry entry = entries[read];
    scratch[read - low] = entries[low] = entry;
    low += entry < pivot;
  }
  std::copy_n(scratch, count - low, &entries[low]);
  return low;
}

constexpr int64_t kFew = 4 * kEntryLanes;

// An entry's place is the number of lower ones, which takes no branch to find.
void SortFew(std::span<Entry> entries) {
  std::array<Entry, kFew> copy;
  copy.fill(INT64_MAX);
  std::ranges::copy(entries, copy.begin());
  for (size_t i = 0; i < entries.size(); ++i) {
    size_t place = 0;
    for (int64_t at = 0; at < kFew; at += kEntryLanes) {
      const Entries others = hn::LoadU(kEntries, &copy[at]);
      place += hn::CountTrue(kEntries, hn::Lt(others, hn::Set(kEntries, copy[i])));
    }
    entries[place] = copy[i];
  }
}

// Quicksort of the parts that hold a wanted place. A heap bounds the time where pivots keep
// failing.
void OrderWithin(int levels, std::span<Entry> entries, int64_t first, int64_t end, Entry* scratch) {
  if (end <= 0 || first >= std::ssize(entries)) return;
  if (end == 1 && !entries.empty()) {
    for (Entry& other : entries.subspan(1)) {
      const Entry lowest = std::min(entries[0], other);
      other = std::max(entries[0], other);
      entries[0] = lowest;
    }
    return;
  }
  if (std::ssize(entries) <= kFew) return SortFew(entries);
  if (levels == 0) {
    std::make_heap(entries.begin(), entries.end());
    return std::sort_heap(entries.begin(), entries.end());
  }
  const int64_t low = Partition(entries, scratch);
  OrderWithin(levels - 1, entries.first(low), first, end, scratch);
  OrderWithin(levels - 1, entries.subspan(low), first - low, end - low, scratch);
}

void Order(std::span<Entry> entries, int64_t first, int64_t end, Entry* scratch) {
  OrderWithin(2 * static_cast<int>(std::bit_width(entries.size())), entries, first, end, scratch);
}

// A NaN makes its box's area NaN, so it does not matter which side Min and Max return.
bool Hides(const BoxColumns& boxes, int64_t count, const float* corners, float overlap) {
  const Vec left = Splat(corners[0]), top = Splat(corners[1]);
  const Vec right = Splat(corners[2]), bottom = Splat(corners[3]);
  const Vec area = hn::Mul(hn::Sub(right, left), hn::Sub(bottom, top));
  for (int64_t first = 0; first < count; first += kLanes) {
    const auto load = [&](int row) HWY_ATTR { return LoadUpTo(boxes[row] + first, count - first); };
    const auto common = [&](Vec low, Vec high, int low_row, int high_row) HWY_ATTR {
      return hn::Max(hn::Sub(hn::Min(high, load(high_row)), hn::Max(low, load(low_row))), Splat(0));
    };
    const Vec shared = hn::Mul(common(left, right, BoxColumns::kLeft, BoxColumns::kRight),
                               common(top, bottom, BoxColumns::kTop, BoxColumns::kBottom));
    const Vec joined = hn::Sub(hn::Add(area, load(BoxColumns::kArea)), shared);
    const auto hidden = hn::Gt(shared, hn::Mul(joined, Splat(overlap)));
    if (!hn::AllFalse(kTag, hn::And(hidden, hn::FirstN(kTag, std::min(count - first, kLanes)))))
      return true;
  }
  return false;
}

constexpr DetectionKernels kKernels = {Blend, Compare, Collect, Partition, Order, Hides};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

DetectionKernels DetectionKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, kKernels); }

}  // namespace relite::cpu
#endif
