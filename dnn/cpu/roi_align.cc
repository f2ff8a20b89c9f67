// RoiAlign, with vectors across channels.
#include "dnn/cpu/sampled_images.h"
#include "dnn/ops/sample.h"

namespace relite::cpu {
namespace {

class RegionSampler {
 public:
  static constexpr int64_t kMostSamples = 8;  // Along a side.

  explicit RegionSampler(const Problem& problem)
      : op_(problem.op.Get<RoiAlign>()),
        kernels_(DetectionKernels::For(problem.handle.isa)),
        x_(problem.inputs[0]),
        regions_(problem.inputs[1].shape[0]),
        columns_(problem.inputs[1].shape[1]),
        out_stride_(PixelStride(problem.outputs[0].shape, problem.outputs[0].strides)) {}

  void operator()(const Args& args) const {
    // Here, since a task on another thread cannot fail.
    for (int64_t region = 0; region < regions_; ++region) ImageIndex(args, region);
    const int64_t cycles = op_.size[1] * ElementCount(op_.samples) * (30 + x_.shape()[1] / 4);
    args.handle.ParallelRanges(regions_ * op_.size[0], cycles,
                               [&](int64_t first, int64_t last, int) {
                                 for (int64_t line = first; line < last; ++line) Pool(args, line);
                               });
  }

 private:
  using Side = std::array<PixelPair, kMostSamples>;

  int64_t ImageIndex(const Args& args, int64_t region) const {
    return ImageOf(columns_ == 5 ? args.input(1)[5 * region]
                                 : static_cast<double>(args.input<int64_t>(2)[region]),
                   x_.shape()[0]);
  }

  // One region along one axis.
  class Bins {
   public:
    Bins(const RoiAlign& op, const float* corners, int axis, int64_t extent)
        : samples_(op.samples[axis]),
          spacing_(1 / static_cast<float>(samples_)),
          extent_(static_cast<float>(extent)),
          clamps_(op.clamps) {
#pragma clang fp contract(off)  // Each step rounds, as in the reference.
      start_ = corners[0] * op.scale - op.offset;
      const float length = corners[2] * op.scale - op.offset - start_;
      size_ = std::max(length, op.least_side) / static_cast<float>(op.size[axis]);
    }

    std::span<const PixelPair> Fill(int64_t bin, Side& side) const {
#pragma clang fp contract(off)
      for (int64_t i = 0; i < samples_; ++i) {
        const float at =
            start_ + size_ * (static_cast<float>(bin) + spacing_ * (static_cast<float>(i) + 0.5f));
        side[i] = -1 <= at && at <= extent_
                      ? PixelPair::At(0, clamps_ ? std::clamp(at, 0.0f, extent_ - 1) : at)
                      : PixelPair::Outside();
      }
      return std::span(side).first(samples_);
    }

   private:
    int64_t samples_;
    float spacing_, extent_, start_, size_;
    bool clamps_;
  };

  // One line of one region's bins.
  void Pool(const Args& args, int64_t line) const {
    const int64_t region = line / op_.size[0];
    const float* corners = args.input(1) + (region + 1) * columns_ - 4;
    const float* image = x_.Image(args.input(0), ImageIndex(args, region));
    const bool max = op_.mode == RoiAlign::Mode::kMax;
    const float factor = max ? 1 : 1 / static_cast<float>(op_.samples[0] * op_.samples[1]);
    Side row_room, column_room;
    const auto rows = Bins(op_, corners + 1, 0, x_.shape()[2]).Fill(line % op_.size[0], row_room);
    const Bins across(op_, corners, 1, x_.shape()[3]);
    std::array<Bilinear, kMostSamples * kMostSamples> samples;
    for (int64_t bin = 0; bin < op_.size[1]; ++bin) {
      const auto columns = across.Fill(bin, column_room);
      size_t count = 0;
      for (const PixelPair& row : rows) {
        for (const PixelPair& column : columns)
          samples[count++] = x_.Sample(image, row, column, factor);
      }
      float* out = args.output() + (line * op_.size[1] + bin) * out_stride_;
      if (x_.suits_vectors()) {
        kernels_.blend({samples.data(), count}, x_.shape()[1], max, out);
      } else {
        x_.BlendScalars({samples.data(), count}, max, out);
      }
    }
  }

  RoiAlign op_;
  DetectionKernels kernels_;
  SampledImages x_;
  int64_t regions_, columns_, out_stride_;
};

// A few samples of a large image cost less than changing its layout would.
Layout RegionLayout(const Problem& problem, int input) {
  if (input > 0) return Layout::kRowMajor;
  constexpr int64_t kCopiesPerSample = 8;
  const double samples = static_cast<double>(problem.outputs[0].count()) *
                         ElementCount(problem.op.Get<RoiAlign>().samples);
  return samples * kCopiesPerSample < problem.inputs[0].count() ? Layout::kAny
                                                                : Layout::kChannelsLast;
}

const Register<RoiAlign> kRoiAlign({
    .name = "bilinear",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
      const auto& op = problem.op.Get<RoiAlign>();
      if (op.mode == RoiAlign::Mode::kMaxTerm) return "does not take the largest term";
      if (problem.inputs.has(2) && problem.inputs[2].dtype != DType::kI64)
        return "takes only int64 batch indices";
      return op.samples.contains(0) || std::ranges::max(op.samples) > RegionSampler::kMostSamples
                 ? "takes only 1 to 8 samples along a side"
                 : nullptr;
    },
    .input_layout = RegionLayout,
    .output_layout = Layout::kChannelsLast,
    .prepare = [](const Problem& problem) -> Kernel { return RegionSampler(problem); },
});

}  // namespace
}  // namespace relite::cpu
