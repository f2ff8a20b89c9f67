// RoiAlign, DeformConv and Correlation on channels-last images, with vectors across channels.
#include "dnn/ops/sample.h"

#include <cmath>

#include "dnn/core/work.h"
#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/detection_kernel.h"
#include "dnn/cpu/gemm.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {
namespace {

// The two pixels along one axis that a sample blends. Either may lie outside.
struct Pair {
  static constexpr Pair Outside() { return {-2, 0}; }
  // `offset` must be far from the limits of an integer.
  static Pair At(int64_t base, float offset) {
    auto whole = static_cast<int64_t>(offset);
    whole -= static_cast<float>(whole) > offset;
    return {base + whole, offset - static_cast<float>(whole)};
  }

  int64_t below;
  float fraction;
};

// A batch of images with zeros all around.
class Images {
 public:
  explicit Images(const Operand& x) : shape_(x.shape), strides_(x.strides), zeros_(x.shape[1]) {}

  const Dims& shape() const { return shape_; }
  const float* Image(const float* x, int64_t index) const { return x + index * strides_[0]; }

  const float* Pixel(const float* image, int64_t row, int64_t column) const {
    const bool inside = 0 <= row && row < shape_[2] && 0 <= column && column < shape_[3];
    return inside ? image + row * strides_[2] + column * strides_[3] : zeros_.data();
  }

  Bilinear Sample(const float* image, Pair rows, Pair columns, float factor) const {
    const float upper = factor * (1 - rows.fraction), lower = factor * rows.fraction;
    const float left = 1 - columns.fraction, right = columns.fraction;
    const auto [row, column] = std::pair(rows.below, columns.below);
    const std::array weights = {upper * left, upper * right, lower * left, lower * right};
    if (0 <= row && row + 1 < shape_[2] && 0 <= column && column + 1 < shape_[3]) {
      const float* first = image + row * strides_[2] + column * strides_[3];
      const float* below = first + strides_[2];
      return {{first, first + strides_[3], below, below + strides_[3]}, weights};
    }
    return {{Pixel(image, row, column), Pixel(image, row, column + 1),
             Pixel(image, row + 1, column), Pixel(image, row + 1, column + 1)},
            weights};
  }

  bool suits_vectors() const { return strides_[1] == 1 && shape_[1] > 1; }

  // DetectionKernels::blend for any strides.
  void BlendScalars(std::span<const Bilinear> samples, bool max, float* out) const {
    for (int64_t channel = 0; channel < shape_[1]; ++channel) {
      float result = max ? -Finish::kInfinity : 0;
      for (const auto& [pixels, weights] : samples) {
        float value = 0;
        for (int i = 0; i < 4; ++i) {
          const bool is_first = channel == 0 || pixels[i] == zeros_.data();
          value += weights[i] * pixels[i][is_first ? 0 : channel * strides_[1]];
        }
        result = !max ? result + value : value > result || std::isnan(value) ? value : result;
      }
      out[channel] = result;
    }
  }

 private:
  Dims shape_, strides_;
  std::vector<float> zeros_;
};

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
  using Side = std::array<Pair, kMostSamples>;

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

    std::span<const Pair> Fill(int64_t bin, Side& side) const {
#pragma clang fp contract(off)
      for (int64_t i = 0; i < samples_; ++i) {
        const float at =
            start_ + size_ * (static_cast<float>(bin) + spacing_ * (static_cast<float>(i) + 0.5f));
        side[i] = -1 <= at && at <= extent_
                      ? Pair::At(0, clamps_ ? std::clamp(at, 0.0f, extent_ - 1) : at)
                      : Pair::Outside();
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
      for (const Pair& row : rows) {
        for (const Pair& column : columns) samples[count++] = x_.Sample(image, row, column, factor);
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
  Images x_;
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

// The patches of a band of output pixels, as rows of (taps, channels) that stay in the cache.
struct Bands : ImageGeometry {
  explicit Bands(const Problem& problem)
      : ImageGeometry(problem, problem.op.Get<DeformConv>().window.Resolve(
                                   problem.inputs[0].shape, problem.inputs[1].shape.Sub(2, 4))),
        groups(problem.op.Get<DeformConv>().groups),
        patch(CheckedMul(taps(), in_channels)),
        panels(problem.handle.isa, patch / groups, out_channels / groups,
               in_channels / groups % 2 == 0) {}

  static constexpr int64_t kPixels = 48;

  int64_t floats_per_thread() const { return CheckedMul(patch, kPixels); }
  int64_t packed_floats() const { return CheckedMul(groups, panels.packed_floats()); }

  int64_t groups, patch;
  Panels panels;
};

class DeformedProduct {
 public:
  explicit DeformedProduct(const Problem& problem)
      : g_(problem),
        kernels_(DetectionKernels::For(problem.handle.isa)),
        x_(problem.inputs[0]),
        offset_groups_(DeformConv::OffsetGroupsOf(problem.inputs)),
        offset_strides_(problem.inputs[DeformConv::kOffsetsInput].strides),
        mask_strides_(problem.inputs.has(DeformConv::kMaskInput)
                          ? problem.inputs[DeformConv::kMaskInput].strides
                          : Dims::Filled(4, 0)),
        weights_(PackFilter(problem, g_)),
        gemm_(g_.panels, RowGrid::Matrix(Bands::kPixels, g_.patch), Segments(g_), 0, g_.out_stride,
              {}, 1) {}

  void operator()(const Args& args) const {
    const float* packed = weights_.Get(args);
    args.handle.ParallelFor(
        CeilDiv(g_.out_pixels(), Bands::kPixels), [&](int64_t band, int thread) {
          float* patches = weights_.RestOfWorkspace(args) + thread * g_.floats_per_thread();
          const int64_t first = band * Bands::kPixels;
          const int64_t count = std::min(Bands::kPixels, g_.out_pixels() - first);
          for (int64_t i = 0; i < count; ++i) FillPatch(args, first + i, patches + i * g_.patch);
          for (int64_t group = 0; group < g_.groups; ++group) {
            const int64_t channel = group * g_.panels.columns();
            gemm_.RunRows(0, count,
                          {patches + group * (g_.in_channels / g_.groups),
                           packed + group * g_.panels.packed_floats(),
                           Advanced(args.input(DeformConv::kBiasInput), channel), nullptr,
                           args.output() + first * g_.out_stride + channel});
          }
        });
  }

 private:
  static Weights PackFilter(const Problem& problem, const Bands& g) {
    const Operand& filter = problem.inputs[1];
    return {problem, 1, StrCat("deformed panels, groups ", g.groups), g.packed_floats(),
            [g, offsets = FilterOffsets(filter), stride = filter.strides[0]](const float* source,
                                                                             float* packed) {
              for (int64_t group = 0; group < g.groups; ++group) {
                g.panels.Pack(source + group * g.panels.columns() * stride, offsets, stride,
                              packed + group * g.panels.packed_floats());
              }
            }};
  }

  static std::vector<Segment> Segments(const Bands& g) {
    std::vector<Segment> segments(g.taps());
    for (int64_t tap = 0; tap < g.taps(); ++tap)
      segments[tap] = {tap * g.in_channels, g.in_channels / g.groups};
    return segments;
  }

  static Pair Moved(int64_t position, float offset) {
    return std::abs(offset) < 0x1p40f ? Pair::At(position, offset) : Pair::Outside();
  }

  void FillPatch(const Args& args, int64_t pixel, float* patch) const {
    const int64_t column = pixel % g_.x.output;
    const int64_t row = pixel / g_.x.output % g_.y.output;
    const int64_t n = pixel / g_.x.output / g_.y.output;
    const auto at_pixel = [&](int input, const Dims& strides) {
      return Advanced(args.input(input), n * strides[0] + row * strides[2] + column * strides[3]);
    };
    const float* offsets = at_pixel(DeformConv::kOffsetsInput, offset_strides_);
    const float* mask = at_pixel(DeformConv::kMaskInput, mask_strides_);
    const int64_t channels = g_.in_channels / offset_groups_;
    for (int64_t first = 0, entry = 0; first < g_.in_channels; first += channels) {
      const float* image = x_.Image(args.input(0), n) + first;
      for (int64_t i = 0; i < g_.y.size; ++i) {
        for (int64_t j = 0; j < g_.x.size; ++j, ++entry) {
          const Bilinear sample = x_.Sample(
              image, Moved(g_.y.Position(row, i), offsets[2 * entry * offset_strides_[1]]),
              Moved(g_.x.Position(column, j), offsets[(2 * entry + 1) * offset_strides_[1]]),
              mask != nullptr ? mask[entry * mask_strides_[1]] : 1);
          kernels_.blend({&sample, 1}, channels, false,
                         patch + (i * g_.x.size + j) * g_.in_channels + first);
        }
      }
    }
  }

  Bands g_;
  DetectionKernels kernels_;
  Images x_;
  int64_t offset_groups_;
  Dims offset_strides_, mask_strides_;
  Weights weights_;
  Gemm gemm_;
};

const Register<DeformConv> kDeformConv({
    .name = "sampled_gemm",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
      return problem.inputs[0].rank() == 4 ? nullptr : "takes only two spatial axes";
    },
    .input_layout =
        [](const Problem&, int input) {
          if (input == DeformConv::kBiasInput) return Layout::kRowMajor;
          return input == 0 ? Layout::kChannelsLast : Layout::kAny;
        },
    .output_layout = Layout::kChannelsLast,
    .workspace =
        [](const Problem& problem) {
          const Bands g(problem);
          return CheckedAdd(Weights::WorkspaceBytes(problem.inputs[1], g.packed_floats()),
                            CheckedMul(g.floats_per_thread(), problem.handle.threads * 4));
        },
    .prepare = [](const Problem& problem) -> Kernel { return DeformedProduct(problem); },
});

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
  static constexpr int64_t kLongestUnchecked =
      16;  // Of a window's side, which padding lets be any.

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
  Images first_, second_;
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
