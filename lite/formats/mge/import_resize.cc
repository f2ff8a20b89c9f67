// Image resizing.
#include "dnn/ops/resize.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

Resize ResizeOf(fb::Interpolation mode) {
  switch (mode) {
    case fb::Interpolation::NEAREST:
      return {Resize::Mode::kNearest, Resize::Coordinates::kAsymmetricFloat32,
              Resize::Rounding::kFloor};
    case fb::Interpolation::LINEAR:
      return {Resize::Mode::kLinear};
    case fb::Interpolation::CUBIC:
      return {Resize::Mode::kCubic};
    default:
      UnsupportedChoice("mode", mode, fb::EnumNameInterpolation);
  }
}

Outputs ImportResize(Source& op) {
  const auto& params = op.Params<fb::Resize>();
  NeedPlainLayout(params.format());
  Resize resize = ResizeOf(params.mode());
  resize.axes = {2, 3};
  return {op.Add(resize, op.Inputs())};
}

const Importers kFamily = {{"Resize", ImportResize}};

}  // namespace
}  // namespace relite::mge
