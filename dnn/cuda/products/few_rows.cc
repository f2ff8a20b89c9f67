// Conv and MatMul with few rows, as in classifiers and squeeze-excite blocks.
#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/products/as_product.h"
#include "dnn/cuda/products/few_rows_kernel.h"

namespace relite::cuda {
namespace {

template <typename T>
Kernel PrepareAs(const Problem& problem) {
  const ProductSize size = ProductSize::Of(problem);
  DotProducts<T> prepared = {.results = size.results(),
                             .rows = Divisor::Of(size.rows),
                             .columns = Divisor::Of(size.columns),
                             .product = ProductOf<T>(problem)};
  // Where the right factor's rows are contiguous, a block takes at least 8 columns of them.
  const Lines<const T>& right = prepared.product.right;
  const bool interleaved = size.columns > 1 && right.line_step == 1;
  const int64_t members = CeilDiv(size.depth, 4 * DotProducts<T>::kInFlight);
  prepared.teams = Teams::Of(
      interleaved ? std::min<int64_t>(members, Teams::kThreads / 8) : members, interleaved);
  return [prepared](const Args& args) {
    DotProducts<T> body = prepared;
    Bind(body.product, args);
    Launch(args, body.teams.GridFor(body.results), body);
  };
}

const RegisterProduct kFewRows({
    .name = "few_rows",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineProduct(problem)) return reason;
      const ProductSize size = ProductSize::Of(problem);
      if (size.rows > 8) return "takes at most 8 rows";
      const int64_t most = std::min<int64_t>(INT32_MAX, LimitsOf(problem.handle).blocks[0]);
      return size.results() <= most ? nullptr : "has more results than a grid has blocks";
    },
    // Every row reads the right factor again.
    .cost =
        [](const Problem& problem) {
          return kLaunchMicroseconds + ProductSize::Of(problem).rows * MemoryTime(problem);
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareAs<T>(problem); });
        },
});

}  // namespace
}  // namespace relite::cuda
