// ArgReduce and Softmax.
#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/reduce/reduce_kernel.h"
#include "dnn/cuda/reduce/runs.h"
#include "dnn/ops/reduce.h"

namespace relite::cuda {
namespace {

template <typename Body>
Kernel PrepareAlong(const Problem& problem, int64_t given_axis, Body prepared) {
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const int axis = NormalizeAxis(given_axis, x.rank());
  const Runs runs = Runs::Of(x, y, {axis});
  prepared.runs = {.teams = runs.TeamsFor(problem.handle, 1),
                   .length = runs.length,
                   .x_stride = x.strides[axis],
                   .y_stride = y.rank() == x.rank() ? y.strides[axis] : 0,
                   .starts = ToLoops<2>(runs.starts)};
  return [prepared, grid = prepared.runs.teams.GridFor(runs.count)](const Args& args) {
    Body body = prepared;
    body.x = args.input<typename Body::Input>(0);
    body.y = args.output<typename Body::Output>();
    Launch(args, grid, body);
  };
}

const Register<ArgReduce> kArgReduce({
    .name = "teams",
    .decline =
        [](const Problem& problem) { return DeclineRuns(problem, problem.outputs[0].count()); },
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          const auto& op = problem.op.Get<ArgReduce>();
          return VisitFloat(problem.inputs[0].dtype, [&]<typename T>(T) {
            return PrepareAlong(problem, op.axis, ArgReduceRuns<T>{op.smallest, op.last_wins});
          });
        },
});

const Register<Softmax> kSoftmax({
    .name = "teams",
    .decline =
        [](const Problem& problem) {
          Dims starts = problem.inputs[0].shape;
          starts[NormalizeAxis(problem.op.Get<Softmax>().axis, starts.size())] = 1;
          return DeclineRuns(problem, ElementCount(starts));
        },
    .in_place_inputs = 1,
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          const auto& op = problem.op.Get<Softmax>();
          return VisitFloat(problem.inputs[0].dtype, [&]<typename T>(T) {
            return PrepareAlong(problem, op.axis, SoftmaxRuns<T>{op.log});
          });
        },
});

}  // namespace
}  // namespace relite::cuda
