// Depthwise and narrow-group convolutions with small square windows, in bands of lines.
#pragma once

#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/sweep_kernel.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {

class Sweep {
 public:
  struct Data {
    // Input line y of the image starts at `lines + y % ring * line_floats`.
    const float* lines;
    int64_t ring;
    int64_t line_floats;
    const float* packed;
    const float* bias;      // May be null.
    const float* residual;  // Of the first line to compute; may be null.
    float* out;             // Likewise.
  };

  // The lines that one pass of the kernel over each grid computes.
  static int64_t MostRows(const Problem& problem);

  explicit Sweep(const Problem& problem);

  const ConvGeometry& geometry() const { return g_; }
  const Weights& weights() const { return weights_; }

  int64_t vectors() const { return CeilDiv(g_.out_channels, kernels_.lanes); }

  // Computes the given output lines of one image, for the given vectors of channels. Callers that
  // share out the vectors keep the last two together, since they may overlap.
  void Run(int64_t first_line, int64_t lines, int64_t first_vector, int64_t end_vector,
           const Data& data) const;

 private:
  // For the outputs whose x is `phase` modulo the dilation.
  void RunPhase(int64_t phase, int64_t first_line, int64_t lines, int64_t first_vector,
                int64_t end_vector, const Data& data) const;

  ConvGeometry g_;
  SweepKernels kernels_;
  Finish finish_;
  Weights weights_;
};

}  // namespace relite::cpu
