// Builds small graphs, and runs them optimized and on the reference.
#pragma once

#include <string>
#include <vector>

#include "dnn/ops/conv.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/reduce.h"
#include "lite/runtime/context.h"
#include "test/support/random.h"

namespace relite::test {

using Mode = Elemwise::Mode;
using Kind = Activation::Kind;

inline const Reduce kImageMean = {Reduce::Mode::kMean, {2, 3}};

class Net {
 public:
  explicit Net(uint64_t seed = 1) : random(seed) {}

  // With `free_extents`, the graph knows only the rank, as it does for a MegEngine model.
  ValueId Input(const Dims& shape, bool free_extents = true);
  ValueId Floats(const Dims& shape, float low = -1, float high = 1) {
    return graph.AddConstant(random.Floats(shape, low, high));
  }
  ValueId Scalar(float value) { return graph.AddConstant(Tensor::FromFloats({}, {&value, 1})); }
  ValueId Ints(const Dims& values) { return graph.AddConstant(Tensor::FromInts(values)); }

  ValueId Add(const Op& op, const std::vector<ValueId>& inputs) { return graph.Add(op, inputs); }
  ValueId Apply(Mode mode, const std::vector<ValueId>& inputs) {
    return Add(Elemwise{mode}, inputs);
  }
  ValueId Activate(ValueId x, const Activation& activation) {
    return Add(Elemwise{Mode::kIdentity, activation}, {x});
  }
  // Keeps the height and width.
  ValueId Convolve(ValueId x, int64_t in, int64_t out, int64_t size = 1, int64_t groups = 1);
  ValueId Normalize(ValueId x, int64_t channels);
  // The two as exporters spell them out. GELU's factors come in one of kGeluOrders orders.
  ValueId Standardize(ValueId x, const Dims& axes = {-1});
  ValueId Gelu(ValueId x, int64_t order = 0);
  static constexpr int64_t kGeluOrders = 96;
  ValueId Shuffle(ValueId x, const Dims& shape, int64_t groups);

  // 2 * x by a custom operator, which no device can run.
  ValueId DoubleOnHost(ValueId x);

  void Output(ValueId id) { graph.AddOutput(StrCat("out", graph.outputs.size()), id); }

  std::shared_ptr<const Model> Load() const { return std::make_shared<const Model>(graph); }
  std::vector<Tensor> Run(Context& context) const;

  // Describes the first output in which an optimized run differs from the reference, if any.
  std::string Mismatch(const ContextOptions& options = {}) const;
  // The operators of the optimized run's kernels in order, or else the mismatch.
  std::string Kernels(const ContextOptions& options = {}) const;

  Random random;
  Graph graph;
  std::vector<Tensor> inputs;
};

// A seeded graph of images, with every kind of node that the rewrites and the planner treat
// specially.
Net RandomNet(uint64_t seed);

}  // namespace relite::test
