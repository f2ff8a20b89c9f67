#include "dnn/cuda/windows/products.h"

namespace relite::cuda {

const char* DeclineProducts(const Problem& problem, const std::vector<WindowAxis>& axes,
                            const ProductShape& shape) {
  constexpr int64_t kLimit = 1 << 30;
  if (const char* reason = DeclineUnlessFloat(problem.inputs[0])) return reason;
  if (const char* reason = DeclineSliding(axes)) return reason;
  const bool fits = std::max({shape.batches, shape.rows, shape.columns, shape.length}) < kLimit &&
                    TapCount(axes) < kLimit;
  return fits ? nullptr : "takes only products whose sides are below 2^30";
}

Grid TileGrid(const ProductShape& shape) {
  return {CeilDiv(shape.rows, ProductTile::kSide), CeilDiv(shape.columns, ProductTile::kSide),
          shape.batches, ProductTile::kThreads};
}

double DirectCost(const Problem& problem, const ProductShape& shape, double steps) {
  constexpr double kEfficiency = 0.03;        // Each product needs two loads.
  constexpr double kTermMicroseconds = 0.05;  // For one thread, which waits for those loads.
  const double terms = steps * shape.length;
  const double flops = 2 * terms * problem.outputs[0].count();
  return kLaunchMicroseconds + std::max({MemoryTime(problem), terms * kTermMicroseconds,
                                         flops / (kEfficiency * kFlopsPerMicrosecond)});
}

// The busiest multiprocessor decides, and ragged tiles cost as much as whole ones.
double TiledCost(const Problem& problem, const ProductShape& shape, double steps) {
  constexpr double kEfficiency = 0.4;         // Fetching and multiplying take turns.
  constexpr double kFetchMicroseconds = 0.6;  // A trip to memory.
  constexpr double kTurnFlops = 2.0 * ProductTile::kSide * ProductTile::kSide * ProductTile::kDepth;
  const Grid grid = TileGrid(shape);
  const int multiprocessors = LimitsOf(problem.handle).multiprocessors;
  const double rate = kEfficiency * kFlopsPerMicrosecond / multiprocessors;
  const double turn = std::max(
      CeilDiv(grid.x * grid.y * grid.z, multiprocessors) * kTurnFlops / rate, kFetchMicroseconds);
  return kLaunchMicroseconds +
         std::max(MemoryTime(problem), steps * CeilDiv(shape.length, ProductTile::kDepth) * turn);
}

}  // namespace relite::cuda
