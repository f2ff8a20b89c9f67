// Pooling.
#include "dnn/ops/pool_backward.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

PoolMode ModeOf(Source& op, fb::PoolingMode mode) {
  if (mode == fb::PoolingMode::MAX) return PoolMode::kMax;
  const DType dtype = op.dtype(op.Input(0));
  if (dtype != DType::kI8 && dtype != DType::kU8) op.NeedFloat(op.Input(0));
  if (mode == fb::PoolingMode::AVERAGE) return PoolMode::kMean;
  if (mode == fb::PoolingMode::AVERAGE_COUNT_EXCLUDE_PADDING) return PoolMode::kMeanSkipPadding;
  UnsupportedChoice("mode", mode, fb::EnumNamePoolingMode);
}

Pool PoolOf(Source& op) {
  const auto& p = op.Params<fb::Pooling>();
  NeedPlainLayout(p.format());
  const Dims pad = {p.pad_h(), p.pad_w()};
  return {
      .mode = ModeOf(op, p.mode()),
      .size = {p.window_h(), p.window_w()},
      .window = {.stride = {p.stride_h(), p.stride_w()}, .pad_begin = pad, .pad_end = pad},
  };
}

Outputs ImportPooling(Source& op) { return {op.Add(PoolOf(op), op.Inputs())}; }

Outputs ImportPoolingBackward(Source& op) {
  op.NeedFloat(op.Input(0));
  return {op.Add(PoolBackward{PoolOf(op)}, op.Inputs())};
}

Outputs ImportAdaptivePooling(Source& op) {
  const auto& params = op.Params<fb::AdaptivePooling>();
  NeedPlainLayout(params.format());
  return {op.Add(AdaptivePool{ModeOf(op, params.mode())}, op.Inputs())};
}

const Importers kFamily = {
    {"AdaptivePooling", ImportAdaptivePooling},
    {"Pooling", ImportPooling},
    {"PoolingBackward", ImportPoolingBackward},
};

}  // namespace
}  // namespace relite::mge
