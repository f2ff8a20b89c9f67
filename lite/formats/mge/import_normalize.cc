// Normalizations by the input's own statistics. Outputs 1 and 2, the statistics, serve training.
#include "dnn/ops/normalize.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

Outputs ImportLayerNorm(Source& op) {
  const auto& params = op.Params<fb::LayerNorm>();
  const uint64_t count = params.axis_count();
  Require(0 < count && count <= kMaxRank, "cannot normalize ", count, " axes");
  std::vector<ValueId> inputs = {op.Input(0)};
  if (params.affine()) inputs.insert(inputs.end(), {op.Input(1), op.Input(2)});
  return {op.Add(LayerNorm{-static_cast<int64_t>(count), params.epsilon()}, inputs), kNoValue,
          kNoValue};
}

Outputs AddGroupNorm(Source& op, int64_t groups) {
  const auto& params = op.Params<fb::GroupNorm>();
  NeedPlainLayout(params.format());
  std::vector<ValueId> inputs = {op.Input(0)};
  if (params.affine()) {
    for (const size_t i : {1, 2}) inputs.push_back(op.ReshapeTo({-1}, op.Input(i)));
  }
  return {op.Add(GroupNorm{groups, params.epsilon()}, inputs), kNoValue, kNoValue};
}

Outputs ImportGroupNorm(Source& op) {
  const int64_t groups = op.Params<fb::GroupNorm>().groups();
  Require(groups > 0, "it has no groups");
  return AddGroupNorm(op, groups);
}

Outputs ImportInstanceNorm(Source& op) { return AddGroupNorm(op, 0); }

const Importers kFamily = {
    {"GroupNorm", ImportGroupNorm},
    {"InstanceNorm", ImportInstanceNorm},
    {"LayerNorm", ImportLayerNorm},
};

}  // namespace
}  // namespace relite::mge
