// TopK and KeepBoxes.
#include "dnn/ops/search.h"

#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/reduce/search_kernel.h"

namespace relite::cuda {
namespace {

template <typename T>
Kernel PrepareTopK(const Problem& problem) {
  const auto& op = problem.op.Get<TopK>();
  const Operand& x = problem.inputs[0];
  const int axis = NormalizeAxis(op.axis, x.rank());
  const TopK::Choice choice = op.ChoiceFor(problem.inputs);
  constexpr uint64_t kPositionBits = UINT32_MAX;
  const MergeRanks<T> prepared = {
      .lines = x.count() / x.shape[axis],
      .extent = x.shape[axis],
      .inner = ElementCount(x.shape.Sub(axis + 1, x.rank())),
      .k = choice.k,
      .given = op.kth_only ? 1 : choice.k,
      .flips = (choice.smallest ? 0 : ~kPositionBits) | (choice.last_wins ? kPositionBits : 0),
      .width = MergeRanks<T>::kFirstWidth,
      .slots = Divisor::Of(x.shape[axis])};
  return [prepared](const Args& args) {
    MergeRanks<T> body = prepared;
    body.x = args.input<T>(0);
    body.y = args.output<T>();
    body.positions = args.output<int64_t>(1);
    auto* const runs = reinterpret_cast<uint64_t*>(args.workspace);
    for (int level = 0;; ++level) {
      body.from = body.to;
      body.to = runs + level % 2 * body.lines * body.extent;
      Launch(args, GridForItems(args.handle, body.lines * body.slots.value), body);
      if (body.width >= body.extent) return;
      body.slots = Divisor::Of(CeilDiv(body.extent, body.width) * std::min(body.width, body.k));
      body.width *= 2;
    }
  };
}

const Register<TopK> kTopK({
    .name = "merged_ranks",
    .decline = [](const Problem& problem) -> const char* {
      const Operand& x = problem.inputs[0];
      if (x.dtype != DType::kI32 && DeclineUnlessFloat(x) != nullptr)
        return "takes only float32, float16 and int32";
      if (problem.inputs.has(1) && !problem.inputs[1].value) return "takes only a known k";
      return x.count() == 0 || x.count() > INT32_MAX ? "takes only 1 to 2^31 elements" : nullptr;
    },
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .workspace =
        [](const Problem& problem) {
          return CheckedMul(problem.inputs[0].count(), 2 * sizeof(uint64_t));
        },
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          const DType dtype = problem.inputs[0].dtype;
          if (dtype == DType::kI32) return PrepareTopK<int32_t>(problem);
          return VisitFloat(dtype, [&]<typename T>(T) { return PrepareTopK<T>(problem); });
        },
});

Grid BlockPerList(const Problem& problem) {
  return {problem.inputs[0].shape[0], 1, 1, SuppressBoxes<float>::kMostThreads};
}

template <typename T>
Kernel PrepareSuppression(const Problem& problem) {
  return [op = problem.op.Get<KeepBoxes>(), length = problem.inputs[0].shape[1],
          grid = BlockPerList(problem)](const Args& args) {
    Launch(
        args, grid,
        SuppressBoxes<T>{length, op.limit, op.overlap, length > 0 ? args.input<T>(0) : nullptr,
                         op.limit > 0 ? args.output<int32_t>() : nullptr, args.output<int32_t>(1)});
  };
}

const Register<KeepBoxes> kKeepBoxes({
    .name = "block_per_list",
    .decline =
        [](const Problem& problem) {
          if (const char* reason = DeclineUnlessFloat(problem.inputs[0])) return reason;
          return DeclineGrid<SuppressBoxes<float>>(problem.handle, BlockPerList(problem));
        },
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareSuppression<T>(problem); });
        },
});

}  // namespace
}  // namespace relite::cuda
