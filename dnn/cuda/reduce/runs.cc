#include "dnn/cuda/reduce/runs.h"

#include "dnn/cuda/float_types.h"

namespace relite::cuda {

Runs Runs::Of(const Operand& x, const Operand& y, const Dims& axes) {
  Dims kept = x.shape;
  Dims along = Dims::Filled(x.rank(), 1);
  Dims y_strides = Dims::Filled(x.rank(), 0);
  for (int axis = 0, y_axis = 0; axis < x.rank(); ++axis) {
    if (axes.contains(axis)) std::swap(kept[axis], along[axis]);
    if (!axes.contains(axis) || y.rank() == x.rank()) y_strides[axis] = y.strides[y_axis++];
  }
  return {NestOf(kept, {x.strides, y_strides}), NestOf(along, {x.strides}), ElementCount(kept),
          ElementCount(along)};
}

Teams Runs::TeamsFor(const Handle& handle, int64_t parts) const {
  constexpr int64_t kValuesPerThread = 4;
  constexpr int64_t kWarp = 32;
  const bool interleaved =
      count > 1 && std::abs(starts[0].strides[0]) < std::abs(steps[0].strides[0]);
  int64_t members = CeilDiv(BusyThreads(handle), std::max<int64_t>(count * parts, 1));
  if (interleaved) {
    // A block still reads 8 neighbouring floats, which is the unit in which memory is fetched.
    members = std::min(members, std::max(kWarp, Teams::kThreads / count));
  } else {
    members = std::max(members, kWarp);
  }
  return Teams::Of(std::min(members, CeilDiv(length, parts * kValuesPerThread)), interleaved);
}

const char* DeclineRuns(const Problem& problem, int64_t count) {
  if (const char* reason = DeclineUnlessFloat(problem.inputs[0])) return reason;
  return DeclineGrid(LimitsOf(problem.handle), {.x = std::max<int64_t>(count, 1)}, 1, 0);
}

}  // namespace relite::cuda
