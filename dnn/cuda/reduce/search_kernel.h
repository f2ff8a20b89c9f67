// TopK and KeepBoxes.
#pragma once

#include <cmath>
#include <cstring>

#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/rounding.h"

namespace relite::cuda {

// These rise with the value. Both zeros are one value, and NaN is one above all others.
RELITE_DEVICE uint32_t KeyOf(int32_t value) { return static_cast<uint32_t>(value) ^ 1u << 31; }
RELITE_DEVICE uint32_t KeyOf(float value) {
  constexpr uint32_t kSign = 1u << 31, kInfinity = 0x7f800000;
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof(bits));
  const uint32_t size = bits & ~kSign;
  return size > kInfinity ? UINT32_MAX : bits & kSign ? kSign - size : kSign + size;
}
RELITE_DEVICE uint32_t KeyOf(Half value) { return KeyOf(ToFloat(value)); }

// One level of a merge sort whose runs are cut off after k entries. An entry holds a rank above a
// position, so all are distinct, and a thread finds its own entry's place by counting lower ones.
template <typename T>
struct MergeRanks {
  static constexpr uint32_t kMostThreads = 256;
  static constexpr int64_t kFirstWidth = 64;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < lines * slots.value;
         item += thread.GlobalCount()) {
      int64_t line = item;
      const int64_t slot = slots.Peel(line);
      width == kFirstWidth ? Rank(line, slot) : Merge(line, slot);
    }
  }

  RELITE_DEVICE void Rank(int64_t line, int64_t position) const {
    const T* values = LineOf(line);
    const uint64_t entry = EntryAt(values, position);
    const int64_t first = position - position % kFirstWidth;
    int64_t place = 0;
    for (int64_t i = first; i < Least(first + kFirstWidth, extent); ++i)
      place += EntryAt(values, i) < entry;
    Store(line, position / kFirstWidth, place, entry);
  }

  RELITE_DEVICE void Merge(int64_t line, int64_t slot) const {
    const int64_t spacing = Least(width / 2, k);
    const auto length = [&](int64_t run) { return Least(spacing, extent - run * (width / 2)); };
    const int64_t run = slot / spacing;
    if (slot % spacing >= length(run)) return;
    const uint64_t* runs = from + line * extent;
    const uint64_t entry = runs[slot];
    int64_t lower = 0;
    for (int64_t end = length(run ^ 1); lower < end;) {
      const int64_t middle = (lower + end) / 2;
      if (runs[(run ^ 1) * spacing + middle] < entry) {
        lower = middle + 1;
      } else {
        end = middle;
      }
    }
    Store(line, run / 2, slot % spacing + lower, entry);
  }

  // The last level writes the outputs.
  RELITE_DEVICE void Store(int64_t line, int64_t run, int64_t place, uint64_t entry) const {
    if (place >= k) return;
    if (width < extent) {
      to[line * extent + run * Least(width, k) + place] = entry;
    } else if (place >= k - given) {
      const int64_t position = static_cast<uint32_t>(entry ^ flips);
      const int64_t at = (line / inner * given + place - (k - given)) * inner + line % inner;
      y[at] = LineOf(line)[position * inner];
      positions[at] = position;
    }
  }

  RELITE_DEVICE const T* LineOf(int64_t line) const {
    return x + line / inner * extent * inner + line % inner;
  }
  RELITE_DEVICE uint64_t EntryAt(const T* values, int64_t position) const {
    return (uint64_t{KeyOf(values[position * inner])} << 32 | position) ^ flips;
  }
  static RELITE_DEVICE int64_t Least(int64_t a, int64_t b) { return a < b ? a : b; }

  int64_t lines, extent, inner, k;
  int64_t given;   // The last of the k.
  uint64_t flips;  // Reverse the order of ranks, or of positions.
  int64_t width;   // The elements behind each run that this level makes.
  Divisor slots;   // That it reads in each line.
  const T* x;
  const uint64_t* from;
  uint64_t* to;
  T* y;
  int64_t* positions;
};

// A block for each list, which takes a box per thread at a time. All comparisons run side by side,
// and one thread then walks their results in order.
template <typename T>
struct SuppressBoxes {
  static constexpr uint32_t kMostThreads = 256;
  static constexpr int kWords = kMostThreads / 32;

  struct Shared {
    uint32_t hidden_by[kMostThreads][kWords];  // A bit for each earlier thread's box.
    bool is_out[kMostThreads];
    int count;
  };

  struct Box {
    RELITE_DEVICE float Area() const { return Times(right - left, bottom - top); }

    float left, top, right, bottom;
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const T* list = boxes + int64_t{thread.block_x} * length * 4;
    int32_t* kept = positions + thread.block_x * limit;
    int count = 0;
    for (int64_t first = 0; first < length && count < limit; first += kMostThreads) {
      bool is_out = first + thread.index >= length;
      const Box box = is_out ? Box{} : BoxAt(list, first + thread.index);
      for (int i = 0; i < count && !is_out; ++i) is_out = Hides(BoxAt(list, kept[i]), box);
      uint32_t* hidden_by = shared.hidden_by[thread.index];
      for (int word = 0; word < kWords; ++word) hidden_by[word] = 0;
      for (uint32_t i = 0; i < thread.index && !is_out; ++i) {
        if (Hides(BoxAt(list, first + i), box)) hidden_by[i / 32] |= 1u << i % 32;
      }
      shared.is_out[thread.index] = is_out;
      SyncBlock();
      if (thread.index == 0) shared.count = Walk(shared, first, count, kept);
      SyncBlock();
      count = shared.count;
    }
    for (int64_t i = count + thread.index; i < limit; i += kMostThreads)
      kept[i] = count > 0 ? kept[count - 1] : 0;
    if (thread.index == 0) counts[thread.block_x] = count;
  }

  RELITE_DEVICE int Walk(const Shared& shared, int64_t first, int count, int32_t* kept) const {
    uint32_t taken[kWords] = {};
    for (uint32_t i = 0; i < kMostThreads && count < limit; ++i) {
      uint32_t hiding = shared.is_out[i];
      for (int word = 0; word < kWords; ++word) hiding |= taken[word] & shared.hidden_by[i][word];
      if (hiding != 0) continue;
      taken[i / 32] |= 1u << i % 32;
      kept[count++] = static_cast<int32_t>(first + i);
    }
    return count;
  }

  static RELITE_DEVICE Box BoxAt(const T* list, int64_t index) {
    const T* box = list + index * 4;
    return {ToFloat(box[0]), ToFloat(box[1]), ToFloat(box[2]), ToFloat(box[3])};
  }

  RELITE_DEVICE bool Hides(const Box& a, const Box& b) const {
    const float common = Times(fmaxf(fminf(a.right, b.right) - fmaxf(a.left, b.left), 0),
                               fmaxf(fminf(a.bottom, b.bottom) - fmaxf(a.top, b.top), 0));
    return common > (a.Area() + b.Area() - common) * overlap;
  }

  int64_t length, limit;
  float overlap;
  const T* boxes;
  int32_t *positions, *counts;
};

}  // namespace relite::cuda
