// Copy, Concat and Gather.
#include <optional>

#include "dnn/cuda/cost.h"
#include "dnn/cuda/elemwise/copy_kernel.h"
#include "dnn/cuda/elemwise/element_type.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/slice.h"

namespace relite::cuda {
namespace {

constexpr int kTo = 0;
constexpr int kFrom = 1;

// Joins pairs of neighbouring words into one, if both sides allow it. Other operands must not move
// along the innermost loop.
bool Widen(LoopNest& nest) {
  if (nest[0].count % 2 != 0 || nest[0].strides[2] != 0) return false;
  if (!HasAlignedRuns(nest, kTo, 2) || !HasAlignedRuns(nest, kFrom, 2)) return false;
  nest[0] = InSteps(nest[0], 2);
  for (Loop& loop : nest) {
    loop.strides[kTo] /= 2;
    loop.strides[kFrom] /= 2;
  }
  return true;
}

// A body for each size of word that the strides allow, the narrowest first. A word of `from` may
// also lie at any multiple of `from_step` elements.
template <typename Body, int kOperands>
std::vector<Body> ForEachWidth(LoopNest nest, int element_size, int64_t from_step = 0) {
  std::vector<Body> bodies;
  for (int size = element_size;; size *= 2, from_step /= 2) {
    bodies.push_back({.words = {.size = size}, .loops = ToLoops<kOperands>(nest)});
    if (size == Words::kWidest || from_step % 2 != 0 || !Widen(nest)) return bodies;
  }
}

// The widest of them that these addresses allow.
template <typename Body>
Body WidestFor(const std::vector<Body>& bodies, void* to, const void* from) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from);
  size_t widest = bodies.size() - 1;
  while (widest > 0 && address % bodies[widest].words.size != 0) --widest;
  Body body = bodies[widest];
  body.words = {to, from, body.words.size};
  return body;
}

std::optional<TransposeTiles> AsTransposition(LoopNest nest, int element_size) {
  // Below this, most of a tile is empty, and the caches serve the few strided streams well.
  constexpr int64_t kShortestSide = 8;
  const auto rows = std::find_if(nest.begin() + 1, nest.end(),
                                 [](const Loop& loop) { return loop.strides[kFrom] == 1; });
  Loop& columns = nest[0];
  if (rows == nest.end() || columns.strides[kTo] != 1 || std::abs(columns.strides[kFrom]) <= 1 ||
      std::min(rows->count, columns.count) < kShortestSide)
    return std::nullopt;
  TransposeTiles body = {.words = {.size = element_size},
                         .rows = rows->count,
                         .columns = columns.count,
                         .to_row_stride = rows->strides[kTo],
                         .from_column_stride = columns.strides[kFrom]};
  rows->strides[2] = columns.strides[3] = 1;
  *rows = InSteps(*rows, TransposeTiles::kSide);
  columns = InSteps(columns, TransposeTiles::kSide);
  body.tiles = ToLoops<4>(nest);
  return body;
}

Grid GridOf(const TransposeTiles& body) {
  return {.x = body.tiles.items, .threads = TransposeTiles::kMostThreads};
}

class StridedCopy {
 public:
  StridedCopy(const Operand& from, const Dims& to_strides, const Handle& handle) {
    const LoopNest nest = NestOf(from.shape, {to_strides, from.strides});
    const auto size = static_cast<int>(SizeOf(from.dtype));
    tiles_ = AsTransposition(nest, size);
    if (tiles_ && DeclineGrid<TransposeTiles>(handle, GridOf(*tiles_)) != nullptr) tiles_.reset();
    if (!tiles_) widths_ = ForEachWidth<CopyWords, 2>(nest, size);
  }

  void Run(const Args& args, void* to, const void* from) const {
    if (tiles_) {
      TransposeTiles body = *tiles_;
      body.words = {to, from, body.words.size};
      Launch(args, GridOf(body), body);
    } else {
      const CopyWords body = WidestFor(widths_, to, from);
      Launch(args, GridForItems(args.handle, body.loops.items), body);
    }
  }

 private:
  std::optional<TransposeTiles> tiles_;
  std::vector<CopyWords> widths_;
};

Kernel PrepareCopy(const Problem& problem) {
  return [copy = StridedCopy(problem.inputs[0], problem.outputs[0].strides, problem.handle)](
             const Args& args) { copy.Run(args, args.output<void>(), args.input<void>(0)); };
}

Kernel PrepareConcat(const Problem& problem) {
  struct Part {
    int input;
    int64_t offset;  // In bytes.
    StridedCopy copy;
  };
  const Operand& y = problem.outputs[0];
  const int axis = NormalizeAxis(problem.op.Get<Concat>().axis, y.rank());
  std::vector<Part> parts;
  int64_t offset = 0;
  for (int i = 0; i < problem.inputs.size(); ++i) {
    const Operand& x = problem.inputs[i];
    if (x.count() > 0) parts.push_back({i, offset, {x, y.strides, problem.handle}});
    offset += x.shape[axis] * y.strides[axis] * SizeOf(y.dtype);
  }
  return [parts = std::move(parts)](const Args& args) {
    for (const Part& part : parts)
      part.copy.Run(args, args.output<std::byte>() + part.offset, args.input<void>(part.input));
  };
}

Kernel PrepareGather(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Operand& indices = problem.inputs[1];
  const Operand& y = problem.outputs[0];
  const int axis = NormalizeAxis(problem.op.Get<Gather>().axis, x.rank());
  Dims x_strides = Dims::Filled(y.rank(), 0);
  Dims index_strides = x_strides;
  std::copy_n(x.strides.begin(), axis, x_strides.begin());
  std::ranges::copy(indices.strides, index_strides.begin() + axis);
  std::copy(x.strides.begin() + axis + 1, x.strides.end(),
            x_strides.begin() + axis + indices.rank());

  const auto size = static_cast<int>(SizeOf(x.dtype));
  std::vector<GatherWords> widths = ForEachWidth<GatherWords, 3>(
      NestOf(y.shape, {y.strides, x_strides, index_strides}), size, x.strides[axis]);
  for (GatherWords& body : widths) {
    body.index_type = ElementTypeOf(indices.dtype);
    body.extent = x.shape[axis];
    body.stride = x.strides[axis] / (body.words.size / size);
  }
  return [widths = std::move(widths)](const Args& args) {
    GatherWords body = WidestFor(widths, args.output<void>(), args.input<void>(0));
    body.indices = args.input<void>(1);
    body.fault = StateOf(args.handle).fault;
    Launch(args, GridForItems(args.handle, body.loops.items), body);
  };
}

const Register<Copy> kCopy({.name = "words", .cost = StreamingCost, .prepare = PrepareCopy});
const Register<Concat> kConcat({.name = "words", .cost = StreamingCost, .prepare = PrepareConcat});
const Register<Gather> kGather({.name = "words", .cost = StreamingCost, .prepare = PrepareGather});

}  // namespace
}  // namespace relite::cuda
