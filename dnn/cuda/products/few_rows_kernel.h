// Products with too few rows to fill a tile, whose time goes into reading the right factor.
#pragma once

#include "dnn/cuda/kernels/teams.h"
#include "dnn/cuda/products/product.h"

namespace relite::cuda {

// A team for each result.
template <typename T>
struct DotProducts {
  static constexpr uint32_t kMostThreads = Teams::kThreads;
  static constexpr int kInFlight = 4;  // Quads of each factor.

  struct Shared {
    float slots[kMostThreads];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Patches& patches = product.patches;
    const Seat seat = teams.SeatOf(thread);
    const bool has_result = seat.team < results;
    auto batch_index = static_cast<uint32_t>(has_result ? seat.team : 0);
    const uint32_t column = columns.Peel(batch_index);
    const uint32_t row = rows.Peel(batch_index);
    const auto batch = product.batches.Walk(batch_index);
    const Patches::Point corner[1] = {patches.CornerOf(row)};

    float sum = 0;
    const uint32_t step = 4 * seat.size;
    for (uint32_t k = 4 * seat.member; has_result && k < patches.depth; k += kInFlight * step) {
      Quad<T> left[kInFlight][1], right[kInFlight];
      RELITE_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        patches.Load(product.left + batch.offsets[kLeft], corner, k + i * step, left[i]);
        right[i] = product.LoadRight(batch, column, k + i * step);
      }
      RELITE_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        RELITE_UNROLL
        for (int lane = 0; lane < 4; ++lane)
          sum += ToFloat(left[i][0].lanes[lane]) * ToFloat(right[i].lanes[lane]);
      }
    }
    sum = seat.Combined(sum, shared.slots, Plus{});
    if (has_result && seat.member == 0) product.Finish({{sum}}, batch, row, column, 1);
  }

  Teams teams;
  int64_t results;  // Below 2^31.
  Divisor rows, columns;
  Product<T> product;
};

}  // namespace relite::cuda
