// Reduce, and pooling over the whole image.
#include "dnn/ops/reduce.h"

#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/reduce/reduce_kernel.h"
#include "dnn/cuda/reduce/runs.h"
#include "dnn/ops/pool.h"

namespace relite::cuda {
namespace {

using Mode = Reduce::Mode;

Pool PoolOf(const Problem& problem) {
  return AsPool(problem.op, problem.inputs[0].shape, problem.outputs[0].shape);
}

Reduce ReduceOf(const Problem& problem) {
  if (const auto* reduce = problem.op.As<Reduce>()) return *reduce;
  return {.mode = PoolOf(problem).mode == PoolMode::kMax ? Mode::kMax : Mode::kMean,
          .first_axis = 2};
}

Combiner CombinerOf(Mode mode) {
  using enum Combiner::Kind;
  if (mode == Mode::kMax) return {kMax};
  if (mode == Mode::kMin) return {kMin};
  return {mode == Mode::kProduct ? kProduct : kSum};
}

// How many parts each run is cut into, where long and few runs would leave the device idle.
int64_t PartsOf(const Problem& problem) {
  constexpr int64_t kLongestWhole = 1024;  // A team finishes these sooner than a second launch.
  constexpr int64_t kShortestPart = 256;
  constexpr int64_t kThreadsPerPart = 32;
  constexpr int64_t kMostParts = 1024;
  const int64_t runs = std::max<int64_t>(problem.outputs[0].count(), 1);
  const int64_t length = problem.inputs[0].count() / runs;
  if (length <= kLongestWhole) return 1;
  return std::min({length / kShortestPart, kMostParts,
                   CeilDiv(BusyThreads(problem.handle) / kThreadsPerPart, runs)});
}

template <typename T>
ReduceRuns<T> BodyFor(const Problem& problem, Mode mode, const Runs& runs, int64_t parts) {
  return {.combine = CombinerOf(mode),
          .divisor = 1,
          .part_length = CeilDiv(runs.length, parts),
          .teams = runs.TeamsFor(problem.handle, parts),
          .runs = ToLoops<2>(runs.starts),
          .steps = ToLoops<1>(runs.steps)};
}

template <typename T>
void Run(const Args& args, ReduceRuns<T> body, const T* x, void* y, int64_t parts) {
  body.x = x;
  body.y = y;
  Grid grid = body.teams.GridFor(body.runs.items);
  grid.y = parts;
  Launch(args, grid, body);
}

template <typename T>
Kernel PrepareAs(const Problem& problem) {
  const Reduce op = ReduceOf(problem);
  const Operand& x = problem.inputs[0];
  // An adaptive pool's second input is a size, not a list of axes.
  const Dims axes =
      problem.op.As<Reduce>() ? op.ReducedAxes(problem.inputs) : op.ReducedAxes(x.rank());
  Runs runs = Runs::Of(x, problem.outputs[0], axes);
  const int64_t parts = PartsOf(problem);
  const auto finishing = [&](auto body) {
    body.stores_half = std::is_same_v<T, Half>;
    if (op.mode == Mode::kMean) body.divisor = static_cast<float>(runs.length);
    return body;
  };

  // The parts' results lie in the workspace as a matrix, with a column for each run.
  Runs columns = {runs.starts, {{parts, {runs.count}}}, runs.count, parts};
  int64_t stride = 1;
  for (size_t i = 0; parts > 1 && i < runs.starts.size(); ++i) {
    columns.starts[i].strides[0] = runs.starts[i].strides[1] = stride;
    stride *= runs.starts[i].count;
  }
  ReduceRuns<T> first = BodyFor<T>(problem, op.mode, runs, parts);
  first.squares = op.mode == Mode::kSumOfSquares;
  if (parts == 1) {
    return [only = finishing(first)](const Args& args) {
      Run(args, only, args.input<T>(0), args.output<T>(), 1);
    };
  }
  return [first, parts,
          second = finishing(BodyFor<float>(problem, op.mode, columns, 1))](const Args& args) {
    auto* partial = reinterpret_cast<float*>(args.workspace);
    Run(args, first, args.input<T>(0), partial, parts);
    Run(args, second, partial, args.output<T>(), 1);
  };
}

Kernel Prepare(const Problem& problem) {
  return VisitFloat(problem.inputs[0].dtype, [&]<typename T>(T) { return PrepareAs<T>(problem); });
}

const char* Decline(const Problem& problem) {
  return DeclineRuns(problem, problem.outputs[0].count());
}

int64_t Workspace(const Problem& problem) {
  const int64_t parts = PartsOf(problem);
  return parts == 1 ? 0 : parts * problem.outputs[0].count() * SizeOf(DType::kF32);
}

const Register<Reduce> kReduce({
    .name = "teams",
    .decline = Decline,
    .workspace = Workspace,
    .cost = StreamingCost,
    .prepare = Prepare,
});

const Register<Pool, AdaptivePool> kGlobal({
    .name = "global",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = Decline(problem)) return reason;
      const auto is_whole = [](const WindowAxis& axis) {
        return axis.size == axis.input && axis.dilation == 1 && axis.pad_begin + axis.pad_end == 0;
      };
      return std::ranges::all_of(PoolOf(problem).Axes(problem.inputs[0].shape), is_whole)
                 ? nullptr
                 : "takes only a window over the whole image";
    },
    .workspace = Workspace,
    // Below any windowed algorithm's, which would give a whole image to one thread.
    .cost = MemoryTime,
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cuda
