// Pad, Tile and PixelShuffle, each as a few strided copies.
#include "dnn/core/algorithm.h"
#include "dnn/cpu/strided_copy.h"
#include "dnn/ops/pad.h"

namespace relite::cpu {
namespace {

// Each padded axis triples the copies.
constexpr int kMostPaddedAxes = 4;

const char* DeclineEmpty(const Problem& problem) {
  return problem.inputs[0].count() == 0 || problem.outputs[0].count() == 0 ? "takes no empty input"
                                                                           : nullptr;
}

Kernel CopyKernelOf(const Problem& problem, const Dims& shape, const Dims& from, const Dims& to) {
  return [copy = StridedCopy({problem.inputs[0].dtype, shape}, from, to, problem.handle.isa)](
             const Args& args) { copy.Run(args.handle, args.input<void>(0), args.output<void>()); };
}

// Along one axis, `length` outputs from `to` on take the inputs from `from` on, `step` apart.
struct Run {
  int64_t to, length, from, step;
  bool fills = false;
};

// Before, within and after the `kept` elements that remain of the input.
std::array<Run, 3> RunsOf(Pad::Mode mode, int64_t begin, int64_t kept, int64_t end) {
  const int64_t first = std::max<int64_t>(-begin, 0);
  const int64_t last = first + kept - 1;
  begin = std::max<int64_t>(begin, 0);
  const auto runs = [&](int64_t before, int64_t after, int64_t step) {
    const bool fills = mode == Pad::Mode::kConstant;
    return std::array<Run, 3>{{{0, begin, before, step, fills},
                               {begin, kept, first, 1},
                               {begin + kept, end, after, step, fills}}};
  };
  if (mode == Pad::Mode::kReflect) return runs(first + begin, last - 1, -1);
  return mode == Pad::Mode::kWrap ? runs(last + 1 - begin, first, 1) : runs(first, last, 0);
}

int64_t Kept(const Operand& x, const Pad::Amounts& amounts, int axis) {
  return x.shape[axis] + std::min<int64_t>(amounts.begin[axis], 0) +
         std::min<int64_t>(amounts.end[axis], 0);
}

const char* DeclinePad(const Problem& problem) {
  if (const char* reason = DeclineEmpty(problem)) return reason;
  const Pad::Mode mode = problem.op.Get<Pad>().mode;
  const Pad::Amounts amounts = Pad::AmountsOf(problem.inputs);
  int padded = 0;
  for (int axis = 0; axis < amounts.begin.size(); ++axis) {
    const int64_t kept = Kept(problem.inputs[0], amounts, axis);
    const int64_t added = std::max(amounts.begin[axis], amounts.end[axis]);
    if (kept <= 0) return "takes no empty input";
    if ((mode == Pad::Mode::kReflect && added >= kept) ||
        (mode == Pad::Mode::kWrap && added > kept))
      return "goes over the input only once";
    padded += added > 0;
  }
  return padded > kMostPaddedAxes ? "pads at most four axes" : nullptr;
}

// A copy for each combination of the axes' runs.
Kernel PreparePad(const Problem& problem) {
  struct Box {
    StridedCopy copy;
    int64_t from, to;  // In bytes.
    bool fills;
  };
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const Pad::Amounts amounts = Pad::AmountsOf(problem.inputs);
  std::vector<std::vector<Run>> runs(x.rank());
  Dims counts;
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (const Run& run : RunsOf(problem.op.Get<Pad>().mode, amounts.begin[axis],
                                 Kept(x, amounts, axis), amounts.end[axis])) {
      if (run.length > 0) runs[axis].push_back(run);
    }
    counts.push_back(std::ssize(runs[axis]));
  }
  std::vector<Box> boxes;
  ForEachIndex(counts, [&](const Dims& choice) {
    Dims shape, from, to, strides;
    bool fills = false;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Run& run = runs[axis][choice[axis]];
      shape.push_back(run.length);
      from.push_back(run.from);
      to.push_back(run.to);
      strides.push_back(run.step * x.strides[axis]);
      fills |= run.fills;
    }
    if (fills) strides = Dims::Filled(x.rank(), 0);
    boxes.push_back({{{x.dtype, shape}, strides, y.strides, problem.handle.isa},
                     OffsetOf(from, x.strides) * SizeOf(x.dtype),
                     OffsetOf(to, y.strides) * SizeOf(x.dtype),
                     fills});
  });
  return [boxes = std::move(boxes)](const Args& args) {
    static constexpr int64_t kZero = 0;
    const void* given = args.input<void>(Pad::kFillInput);
    const void* fill = given != nullptr ? given : &kZero;
    for (const Box& box : boxes) {
      box.copy.Run(args.handle, box.fills ? fill : args.input<std::byte>(0) + box.from,
                   args.output<std::byte>() + box.to);
    }
  };
}

const char* DeclineTile(const Problem& problem) {
  if (const char* reason = DeclineEmpty(problem)) return reason;
  return 2 * problem.inputs[0].rank() > kMaxRank ? "takes at most six axes" : nullptr;
}

Kernel PrepareTile(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  Dims shape, from, to;
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (const bool repeats : {true, false}) {
      shape.push_back(repeats ? y.shape[axis] / x.shape[axis] : x.shape[axis]);
      from.push_back(repeats ? 0 : x.strides[axis]);
      to.push_back(y.strides[axis] * (repeats ? x.shape[axis] : 1));
    }
  }
  return CopyKernelOf(problem, shape, from, to);
}

Kernel PreparePixelShuffle(const Problem& problem) {
  const auto& op = problem.op.Get<PixelShuffle>();
  const Operand& deep = op.to_depth ? problem.outputs[0] : problem.inputs[0];
  const Operand& wide = op.to_depth ? problem.inputs[0] : problem.outputs[0];
  const int64_t block = op.block;
  // Both are seen as (N, C, H, the row in a square, W, the column in it).
  const Dims shape = {wide.shape[0], wide.shape[1], deep.shape[2], block, deep.shape[3], block};
  const Dims& d = deep.strides;
  const int64_t column = d[1] * (op.adjacent_channels ? 1 : wide.shape[1]);
  const int64_t channel = d[1] * (op.adjacent_channels ? block * block : 1);
  const Dims in_deep = {d[0], channel, d[2], column * block, d[3], column};
  const Dims& w = wide.strides;
  const Dims in_wide = {w[0], w[1], w[2] * block, w[2], w[3] * block, w[3]};
  return op.to_depth ? CopyKernelOf(problem, shape, in_wide, in_deep)
                     : CopyKernelOf(problem, shape, in_deep, in_wide);
}

const Register<Pad> kPad({.name = "blocked_copy", .decline = DeclinePad, .prepare = PreparePad});
const Register<Tile> kTile({.name = "blocked_copy",
                            .decline = DeclineTile,
                            .prepare = PrepareTile});
const Register<PixelShuffle> kPixelShuffle({.name = "blocked_copy",
                                            .decline = DeclineEmpty,
                                            .prepare = PreparePixelShuffle});

}  // namespace
}  // namespace relite::cpu
