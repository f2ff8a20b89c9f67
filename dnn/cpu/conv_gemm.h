// Any convolution as a matrix product whose rows are read in place from the channels-last input.
#pragma once

#include <optional>

#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/gemm.h"
#include "dnn/cpu/padded_image.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {

struct ConvProduct {
  // Of one group.
  static Panels PanelsOf(const Problem& problem, const ConvGeometry& g);
  static Weights PackFilter(const Problem& problem, const ConvGeometry& g);
  static double Cycles(const Panels& panels, double rows, double depth);
  static Layout InputLayout(const Problem& problem, int input);
  static int64_t WorkspaceBytes(const Problem& problem);

  explicit ConvProduct(const Problem& problem);

  // The left factor: the input, or its padded copy in the workspace.
  const float* Left(const Args& args) const;

  ConvGeometry g;
  Weights weights;
  std::optional<PaddedImage> padded;
  Gemm gemm;  // Of one group.
};

}  // namespace relite::cpu
