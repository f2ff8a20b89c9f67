// Conv and MatMul in tiles of three sizes, each with the depth whole or split among blocks.
#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/products/as_product.h"
#include "dnn/cuda/products/tiled_kernel.h"

namespace relite::cuda {
namespace {

constexpr int64_t kMostParts = 32;
constexpr double kLoadMicroseconds = 0.6;  // No step is shorter than a trip to memory.
constexpr double kStepsAround = 0.5;       // A block's work before and after its loop.

template <typename Shape>
class Tiling {
 public:
  Tiling(const Problem& problem, bool split)
      : size_(ProductSize::Of(problem)),
        multiprocessors_(LimitsOf(problem.handle).multiprocessors),
        memory_time_(MemoryTime(problem)),
        steps_(std::max<int64_t>(CeilDiv(size_.depth, Shape::kDepth), 1)),
        part_steps_(split ? BestPartSteps() : steps_) {}

  int64_t parts() const { return CeilDiv(steps_, part_steps_); }
  int64_t workspace() const { return WorkspaceFor(parts()); }
  double cost() const { return CostWith(part_steps_); }
  Grid grid() const { return {tiles(), parts(), 1, MultiplyTiles<float, Shape>::kMostThreads}; }

  // Where the tiles alone fill the device many times over, a split only adds traffic.
  bool leaves_device_idle() const { return tiles() < 8 * multiprocessors_; }

  template <typename T>
  Kernel Prepare(const Problem& problem) const {
    const MultiplyTiles<T, Shape> prepared = {
        Divisor::Of(CeilDiv(size_.rows, Shape::kRows)),
        Divisor::Of(CeilDiv(size_.columns, Shape::kColumns)),
        static_cast<uint32_t>(part_steps_ * Shape::kDepth),
        {nullptr, quads(), Divisor::Of(CeilDiv(size_.columns, 4)), Divisor::Of(size_.rows)},
        ProductOf<T>(problem)};
    return [prepared, grid = grid()](const Args& args) {
      MultiplyTiles<T, Shape> body = prepared;
      Bind(body.product, args);
      if (grid.y > 1) body.partial.quads = reinterpret_cast<Quad<float>*>(args.workspace);
      Launch(args, grid, body);
      if (grid.y == 1) return;
      Launch(args, GridForItems(args.handle, body.partial.quads_per_part),
             AddParts<T>{static_cast<int>(grid.y), body.partial, body.product});
    };
  }

 private:
  // The share of the full rate. A thread reads 4 + r quads of shared memory for r rows of work, so
  // few rows make that memory the limit.
  static constexpr double kEfficiency = 1.5 * Shape::kRowsPerThread / (4 + Shape::kRowsPerThread);

  int64_t tiles() const {
    return size_.batches * CeilDiv(size_.rows, Shape::kRows) *
           CeilDiv(size_.columns, Shape::kColumns);
  }
  int64_t quads() const { return size_.batches * size_.rows * CeilDiv(size_.columns, 4); }
  int64_t WorkspaceFor(int64_t parts) const {
    return parts == 1 ? 0 : parts * quads() * int64_t{sizeof(Quad<float>)};
  }

  // The busiest multiprocessor decides.
  double CostWith(int64_t part_steps) const {
    constexpr double kStepFlops = 2.0 * Shape::kRows * Shape::kColumns * Shape::kDepth;
    const int64_t parts = CeilDiv(steps_, part_steps);
    const double rate = kEfficiency * kFlopsPerMicrosecond / multiprocessors_;
    const double step = CeilDiv(tiles() * parts, multiprocessors_) * kStepFlops / rate;
    const double first =
        std::max((part_steps + kStepsAround) * std::max(step, kLoadMicroseconds), memory_time_);
    const double second = kLaunchMicroseconds + WorkspaceFor(parts) / kBytesPerMicrosecond;
    return kLaunchMicroseconds + first + (parts > 1 ? second : 0);
  }

  // Of the ways to make two parts or more, if there are any.
  int64_t BestPartSteps() const {
    int64_t best = CeilDiv(steps_, 2);
    for (int64_t parts = 3; parts <= std::min(steps_, kMostParts); ++parts) {
      const int64_t part_steps = CeilDiv(steps_, parts);
      if (CostWith(part_steps) < CostWith(best)) best = part_steps;
    }
    return best;
  }

  ProductSize size_;
  int64_t multiprocessors_;
  double memory_time_;
  int64_t steps_;
  int64_t part_steps_;
};

template <typename Shape>
Algorithm Tiled(std::string_view name, bool split) {
  const auto tiling = [split](const Problem& problem) { return Tiling<Shape>(problem, split); };
  return {
      .name = name,
      .decline = [=](const Problem& problem) -> const char* {
        if (const char* reason = DeclineProduct(problem)) return reason;
        const Tiling<Shape> plan = tiling(problem);
        if (split && plan.parts() == 1) return "has too little depth to split";
        if (split && !plan.leaves_device_idle()) return "fills the device without a split";
        return DeclineGrid<MultiplyTiles<float, Shape>>(problem.handle, plan.grid());
      },
      .workspace = [=](const Problem& problem) { return tiling(problem).workspace(); },
      .cost = [=](const Problem& problem) { return tiling(problem).cost(); },
      .prepare =
          [=](const Problem& problem) {
            return VisitFloat(problem.inputs[0].dtype, [&]<typename T>(T) {
              return tiling(problem).template Prepare<T>(problem);
            });
          },
  };
}

const RegisterProduct kSmall(Tiled<SmallTile>("tiled_32x32", false));
const RegisterProduct kMedium(Tiled<MediumTile>("tiled_64x64", false));
const RegisterProduct kLarge(Tiled<LargeTile>("tiled_128x64", false));
const RegisterProduct kSmallSplit(Tiled<SmallTile>("tiled_32x32_split", true));
const RegisterProduct kMediumSplit(Tiled<MediumTile>("tiled_64x64_split", true));
const RegisterProduct kLargeSplit(Tiled<LargeTile>("tiled_128x64_split", true));

}  // namespace
}  // namespace relite::cuda
