// Pooling.
#include "dnn/ops/pool.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

PoolMode ModeOf(Source& op, fb::PoolingMode mode) {
  if (mode == fb::PoolingMode::MAX) return PoolMode::kMax;
  op.NeedFloat(op.Input(0));
  if (mode == fb::PoolingMode::AVERAGE) return PoolMode::kMean;
  if (mode == fb::PoolingMode::AVERAGE_COUNT_EXCLUDE_PADDING) return PoolMode::kMeanSkipPadding;
  UnsupportedChoice("mode", mode, fb::EnumNamePoolingMode);
}

Outputs ImportPooling(Source& op) {
  const auto& p = op.Params<fb::Pooling>();
  NeedPlainLayout(p.format());
  const Dims pad = {p.pad_h(), p.pad_w()};
  const Pool pool = {
      .mode = ModeOf(op, p.mode()),
      .size = {p.window_h(), p.window_w()},
      .window = {.stride = {p.stride_h(), p.stride_w()}, .pad_begin = pad, .pad_end = pad},
  };
  return {op.Add(pool, op.Inputs())};
}

Outputs ImportAdaptivePooling(Source& op) {
  const auto& params = op.Params<fb::AdaptivePooling>();
  NeedPlainLayout(params.format());
  return {op.Add(AdaptivePool{ModeOf(op, params.mode())}, op.Inputs())};
}

const Importers kFamily = {
    {"AdaptivePooling", ImportAdaptivePooling},
    {"Pooling", ImportPooling},
};

}  // namespace
}  // namespace relite::mge
