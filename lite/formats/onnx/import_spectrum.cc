// Window functions, Fourier transforms and mel filters.
#include <numbers>

#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "dnn/ops/spectrum.h"
#include "lite/formats/onnx/expansions.h"
#include "lite/formats/onnx/tensors.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

DType OutputType(Source& node) { return DTypeOf(node.Int("output_datatype").value_or(1)); }

// a0 + a1 * cos(t) + a2 * cos(2t), where t makes one turn over the window.
Outputs CosineWindow(Source& node, double a0, double a1, double a2 = 0) {
  const ValueId size = node.CastTo(DType::kF64, node.ReshapeTo({}, node.Input(0)));
  const ValueId period =
      node.Flag("periodic", true) ? size : node.Apply(Mode::kSub, {size, node.ScalarLike(size, 1)});
  const ValueId turns = node.Apply(Mode::kDiv, {CountUpTo(node, size), period});
  ValueId sum = node.ScalarLike(size, a0);
  for (const auto& [harmonic, weight] : {std::pair(1, a1), std::pair(2, a2)}) {
    const ValueId wave =
        node.Apply(Mode::kCos, {Scaled(node, turns, 2 * std::numbers::pi * harmonic)});
    sum = node.Apply(Mode::kMulAdd, {wave, node.ScalarLike(size, weight), sum});
  }
  return {node.CastTo(OutputType(node), sum)};
}

Outputs ImportBlackman(Source& node) { return CosineWindow(node, 0.42, -0.5, 0.08); }
Outputs ImportHann(Source& node) { return CosineWindow(node, 0.5, -0.5); }

Outputs ImportHamming(Source& node) {
  if (node.opset() < 29) return CosineWindow(node, 25.0 / 46, -21.0 / 46);
  return CosineWindow(node, node.Float("alpha").value_or(0.54f),
                      -node.Float("beta").value_or(0.46f));
}

Outputs ImportDft(Source& node) {
  ValueId axis =
      node.opset() < 20 ? node.IntVector({node.Int("axis").value_or(1)}) : node.OptionalInput(2);
  if (axis == kNoValue) axis = node.IntVector({-2});
  const Dft dft = {node.Flag("inverse"), node.Flag("onesided")};
  return {node.Add(dft, {node.Input(0), axis, node.OptionalInput(1)})};
}

Outputs ImportStft(Source& node) {
  ValueId signal = node.Input(0);
  // PyTorch leaves out the last axis of a real signal.
  if (node.type(signal).rank() == 2) signal = node.Add(Unsqueeze{.axes = {2}}, {signal});
  const ValueId window = node.OptionalInput(2);
  ValueId length = node.OptionalInput(3);
  if (length == kNoValue)
    length = window == kNoValue ? ExtentOf(node, signal, 1) : ExtentOf(node, window, 0);
  ValueId frames = node.Add(Frames{}, {signal, node.Input(1), length});
  if (window != kNoValue) {
    // A window of another length is an error, even one that would broadcast.
    const ValueId column = node.Add(
        Concat{}, {node.ReshapeTo({1}, node.CastTo(DType::kI64, length)), node.IntVector({1})});
    frames = node.Apply(Mode::kMul, {frames, node.Add(Reshape{}, {window, column})});
  }
  return {node.Add(Dft{.onesided = node.Flag("onesided", true)}, {frames, node.IntVector({2})})};
}

Outputs ImportMelWeightMatrix(Source& node) {
  return {node.Add(MelFilters{OutputType(node)}, node.Inputs())};
}

const Importers kFamily = {
    {"BlackmanWindow", ImportBlackman},         {"DFT", ImportDft},
    {"HammingWindow", ImportHamming},           {"HannWindow", ImportHann},
    {"MelWeightMatrix", ImportMelWeightMatrix}, {"STFT", ImportStft},
};

}  // namespace
}  // namespace relite::onnx
