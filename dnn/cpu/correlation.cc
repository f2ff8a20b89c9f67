// Correlation of channels-last images, with vectors across channels.
#include "dnn/core/work.h"
#include "dnn/cpu/sampled_images.h"
#include "dnn/ops/sample.h"

namespace relite::cpu {
namespace {

class Correlator {
 public:
  explicit Correlator(const Problem& problem)
      : op_(problem.op.Get<Correlation>()),
        kernels_(DetectionKernels::For(problem.handle.isa)),
        first_(problem.inputs[0]),
        second_(problem.inputs[1]),
        shape_(problem.outputs[0].shape),
        out_stride_(PixelStride(shape_, problem.outputs[0].strides)),
        displacements_(RoundUp(shape_[1], DetectionKernels::kCompared)) {
    for (int64_t i = 0; i < shape_[1]; ++i) {
      displacements_[i] = {op_.Displacement(i / op_.displacements()),
                           op_.Displacement(i % op_.displacements())};
    }
  }

  void operator()(const Args& args) const {
    const int64_t cycles = shape_[1] * op_.side() * op_.side() * (5 + first_.shape()[1] / 16);
    args.handle.ParallelRanges(shape_[0] * shape_[2] * shape_[3], cycles,
                               [&](int64_t first, int64_t last, int) {
                                 for (int64_t pixel = first; pixel < last; ++pixel) {
                                   for (int64_t channel = 0; channel < shape_[1]; channel += kChunk)
                                     Correlate(args, pixel, channel);
                                 }
                               });
  }

 private:
  static constexpr int64_t kChunk = 128;
  // Of a window's side, which padding lets be any.
  static constexpr int64_t kLongestUnchecked = 16;

  // A chunk of one output pixel's channels.
  void Correlate(const Args& args, int64_t pixel, int64_t channel) const {
    const int64_t left = op_.Start(pixel % shape_[3]);
    const int64_t top = op_.Start(pixel / shape_[3] % shape_[2]);
    const float* a = first_.Image(args.input(0), pixel / shape_[3] / shape_[2]);
    const float* b = second_.Image(args.input(1), pixel / shape_[3] / shape_[2]);
    const int64_t depth = first_.shape()[1];
    const size_t count = std::min(kChunk, std::ssize(displacements_) - channel);
    std::array<float, kChunk> sums = {};
    std::array<const float*, kChunk> others;
    for (int64_t row = top; row < top + op_.side(); ++row) {
      for (int64_t column = left; column < left + op_.side(); ++column) {
        if (op_.side() > kLongestUnchecked && IsTaskCancelled()) return;
        for (size_t i = 0; i < count; ++i) {
          const auto [down, right] = displacements_[channel + i];
          others[i] = second_.Pixel(b, row + down, column + right);
        }
        kernels_.compare(first_.Pixel(a, row, column), {others.data(), count}, depth, op_.distance,
                         sums.data());
      }
    }
    const auto terms = static_cast<float>(op_.side() * op_.side() * depth);
    std::transform(sums.begin(), sums.begin() + std::min(kChunk, shape_[1] - channel),
                   args.output() + pixel * out_stride_ + channel,
                   [terms](float sum) { return sum / terms; });
  }

  Correlation op_;
  DetectionKernels kernels_;
  SampledImages first_, second_;
  Dims shape_;  // Of the output.
  int64_t out_stride_;
  std::vector<std::array<int64_t, 2>> displacements_;  // Padded for the kernel.
};

const Register<Correlation> kCorrelation({
    .name = "vectorized",
    .decline = DeclineUnlessFloat32,
    .input_layout = [](const Problem&, int) { return Layout::kChannelsLast; },
    .output_layout = Layout::kChannelsLast,
    .prepare = [](const Problem& problem) -> Kernel { return Correlator(problem); },
});

}  // namespace
}  // namespace relite::cpu
