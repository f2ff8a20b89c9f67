// Kernels that only move elements.
#pragma once

#include "dnn/cuda/elemwise/element.h"
#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/quad.h"

namespace relite::cuda {

// Two tensors seen as words of 1, 2, 4, 8 or 16 bytes.
struct Words {
  static constexpr int kWidest = sizeof(Quad<uint32_t>);

  RELITE_DEVICE void Move(int64_t to_offset, int64_t from_offset) const {
    if (size == kWidest) {
      using Widest = Quad<uint32_t>;
      static_cast<Widest*>(to)[to_offset] = static_cast<const Widest*>(from)[from_offset];
    } else {
      StoreBits(LoadBits(from, from_offset, size), to, to_offset, size);
    }
  }

  void* to;
  const void* from;
  int size;
};

struct CopyWords {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < loops.items; item += thread.GlobalCount()) {
      const auto place = loops.At(item);
      words.Move(place.offsets[0], place.offsets[1]);
    }
  }

  Words words;
  Loops<2> loops;  // Of `to` and `from`.
};

// Copies matrices whose rows are contiguous in `to` and whose columns are in `from`. A block turns
// a tile in shared memory, so that a warp both reads and writes neighbouring addresses.
struct TransposeTiles {
  static constexpr uint32_t kMostThreads = 256;
  static constexpr int kSide = 32;
  static constexpr int kLinesPerPass = kMostThreads / kSide;

  struct Shared {
    uint64_t tile[kSide][kSide + 1];  // The spare cell spreads a column over the banks.
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const auto place = tiles.At(thread.block_x);
    const int64_t rows_left = rows - place.offsets[2];
    const int64_t columns_left = columns - place.offsets[3];
    const int lane = static_cast<int>(thread.index % kSide);
    const int first_line = static_cast<int>(thread.index / kSide);
    RELITE_UNROLL
    for (int pass = 0; pass < kSide / kLinesPerPass; ++pass) {
      const int column = first_line + pass * kLinesPerPass;
      if (lane >= rows_left || column >= columns_left) continue;
      shared.tile[lane][column] =
          LoadBits(words.from, place.offsets[1] + column * from_column_stride + lane, words.size);
    }
    SyncBlock();
    RELITE_UNROLL
    for (int pass = 0; pass < kSide / kLinesPerPass; ++pass) {
      const int row = first_line + pass * kLinesPerPass;
      if (row >= rows_left || lane >= columns_left) continue;
      StoreBits(shared.tile[row][lane], words.to, place.offsets[0] + row * to_row_stride + lane,
                words.size);
    }
  }

  Words words;  // Of at most 8 bytes.
  int64_t rows, columns;
  int64_t to_row_stride, from_column_stride;
  Loops<4> tiles;  // A tile's offsets in `to` and `from`, and its first row and column.
};

struct GatherWords {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    const int64_t lowest = index_type.kind == ElementType::Kind::kSigned ? -extent : 0;
    for (int64_t item = thread.GlobalIndex(); item < loops.items; item += thread.GlobalCount()) {
      const auto place = loops.At(item);
      const auto index = static_cast<int64_t>(index_type.LoadInteger(indices, place.offsets[2]));
      if (index < lowest || index >= extent) {
        *fault = Fault::kIndexOutOfRange;
        return;
      }
      words.Move(place.offsets[0],
                 place.offsets[1] + (index < 0 ? index + extent : index) * stride);
    }
  }

  Words words;
  const void* indices;
  ElementType index_type;
  int64_t extent, stride;  // Of the gathered axis of `from`.
  Fault* fault;
  Loops<3> loops;  // Of `to`, `from` without the gathered axis, and the indices.
};

}  // namespace relite::cuda
