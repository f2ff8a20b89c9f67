#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/products/as_product.h"
#include "dnn/cuda/products/depthwise_kernel.h"
#include "dnn/ops/conv.h"

namespace relite::cuda {
namespace {

using Sizes = DepthwiseQuads<float>;

int64_t ChannelTiles(const ProductSize& size) { return CeilDiv(size.batches, Sizes::kChannels); }

Grid GridOf(const ProductSize& size) {
  return {.x = ChannelTiles(size) * CeilDiv(size.rows, Sizes::kPixels),
          .threads = Sizes::kMostThreads};
}

template <typename T>
Kernel PrepareAs(const Problem& problem) {
  const ProductSize size = ProductSize::Of(problem);
  const DepthwiseQuads<T> prepared = {Divisor::Of(ChannelTiles(size)), Divisor::Of(size.depth),
                                      ProductOf<T>(problem, /*depthwise=*/true)};
  return [prepared, grid = GridOf(size)](const Args& args) {
    DepthwiseQuads<T> body = prepared;
    Bind(body.product, args);
    Launch(args, grid, body);
  };
}

const Register<Conv> kDepthwise({
    .name = "depthwise",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineProduct(problem)) return reason;
      const ProductSize size = ProductSize::Of(problem);
      if (size.columns != 1 || problem.inputs[1].shape[1] != 1)
        return "takes only one input and one output channel per group";
      if (size.depth > Sizes::kMostTaps) return "has no room for so large a window";
      return DeclineGrid<Sizes>(problem.handle, GridOf(size));
    },
    .input_layout = ProductInputLayout,
    .output_layout = kConvOutputLayout,
    .cost =
        [](const Problem& problem) {
          constexpr double kEfficiency = 0.5;  // Each product needs a load from the cache.
          const double arithmetic =
              ProductSize::Of(problem).flops() / (kEfficiency * kFlopsPerMicrosecond);
          return kLaunchMicroseconds + std::max(arithmetic, MemoryTime(problem));
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareAs<T>(problem); });
        },
});

}  // namespace
}  // namespace relite::cuda
