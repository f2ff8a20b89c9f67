// Pooling.
#include "dnn/ops/pad.h"
#include "dnn/ops/pool_backward.h"
#include "lite/formats/mge/codes.h"
#include "lite/formats/mge/layouts.h"

namespace relite::mge {
namespace {

PoolMode ModeOf(Source& op, fb::PoolingMode mode) {
  if (mode == fb::PoolingMode::MAX) return PoolMode::kMax;
  const DType dtype = op.dtype(op.Input(0));
  if (dtype != DType::kI8 && dtype != DType::kU8) op.NeedFloat(op.Input(0));
  // Both averages of codes round, which on integers only this mode does.
  if (mode == fb::PoolingMode::AVERAGE)
    return op.InputForm(0).coding ? PoolMode::kMeanSkipPadding : PoolMode::kMean;
  if (mode == fb::PoolingMode::AVERAGE_COUNT_EXCLUDE_PADDING) return PoolMode::kMeanSkipPadding;
  UnsupportedChoice("mode", mode, fb::EnumNamePoolingMode);
}

Pool PoolOf(Source& op) {
  const auto& p = op.Params<fb::Pooling>();
  const Dims pad = {p.pad_h(), p.pad_w()};
  return {
      .mode = ModeOf(op, p.mode()),
      .size = {p.window_h(), p.window_w()},
      .window = {.stride = {p.stride_h(), p.stride_w()}, .pad_begin = pad, .pad_end = pad},
  };
}

Outputs ImportPooling(Source& op) {
  const auto& params = op.Params<fb::Pooling>();
  const Packing packing = InputPacking(params.format());
  Pool pool = PoolOf(op);
  ValueId x = ImageInput(op, 0, packing);
  const std::optional<Coding> coding = op.InputForm(0).coding;
  if (coding && params.mode() == fb::PoolingMode::AVERAGE && pool.window.pad_begin != Dims{0, 0}) {
    const Dims amounts = {params.pad_h(), params.pad_w(), params.pad_h(), params.pad_w()};
    x = op.Add(Pad{}, {x, op.IntVector(amounts), ZeroPointOf(op, *coding), op.IntVector({2, 3})});
    pool.window.pad_begin = pool.window.pad_end = {0, 0};
  }
  return {PackedOutput(op, op.Add(pool, {x}), packing)};
}

Outputs ImportPoolingBackward(Source& op) {
  op.NeedFloat(op.Input(0));
  const Packing packing = InputPacking(op.Params<fb::Pooling>().format());
  const Outputs inputs = {ImageInput(op, 0, packing), ImageInput(op, 1, packing),
                          ImageInput(op, 2, packing)};
  return {PackedOutput(op, op.Add(PoolBackward{PoolOf(op)}, inputs), packing)};
}

Outputs ImportAdaptivePooling(Source& op) {
  const auto& params = op.Params<fb::AdaptivePooling>();
  const Packing packing = InputPacking(params.format());
  const AdaptivePool pool = {ModeOf(op, params.mode())};
  return {PackedOutput(op, op.Add(pool, {ImageInput(op, 0, packing), op.Input(1)}), packing)};
}

const Importers kFamily = {
    {"AdaptivePooling", ImportAdaptivePooling},
    {"Pooling", ImportPooling},
    {"PoolingBackward", ImportPoolingBackward},
};

}  // namespace
}  // namespace relite::mge
