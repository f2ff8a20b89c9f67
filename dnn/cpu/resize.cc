// Resizes in the order that the operands lie in memory. Each input line is resampled once along the
// innermost resized axis, and kept while the output lines that blend it are written.
#include <cmath>
#include <ranges>

#include "dnn/cpu/common.h"
#include "dnn/cpu/resize_kernel.h"
#include "dnn/ops/sampling.h"

namespace relite::cpu {
namespace {

constexpr int64_t kKeptFloats = 6144;  // The kept lines stay in L1, beside the output.
constexpr int64_t kMostLines = 96;
constexpr int64_t kWidestVector = 16;

std::vector<ResizeAxis> AxesOf(const Problem& problem) {
  if (problem.op.As<ResizeImage>() != nullptr) {
    const Dims& x = problem.inputs[0].shape;
    const Dims& y = problem.outputs[0].shape;
    return {{x[0], y[0]}, {x[1], y[1]}, {x[2], y[2]}, {x[3], y[3]}};
  }
  std::span<const float> region;
  if (problem.inputs.has(Resize::kRegionInput)) {
    const Tensor& given = problem.inputs[Resize::kRegionInput].value;
    region = {given.data<float>(), static_cast<size_t>(given.count())};
  }
  return problem.op.Get<Resize>().Axes(problem.inputs[0].shape, problem.inputs[1].value,
                                       std::vector<double>(region.begin(), region.end()));
}

// One axis of a Resize, or else of a ResizeImage.
class AxisFilter {
 public:
  AxisFilter(const Problem& problem, const std::vector<ResizeAxis>& axes, int64_t index)
      : axis(axes[index]), resize_(problem.op.As<Resize>()), image_axis_(index == 2 ? 1 : 0) {
    if (resize_ == nullptr)
      sampling_ = Sampling::Of(problem.op, problem.inputs, problem.outputs[0]);
  }

  // No output has more samples.
  double MostTaps() const {
    if (axis.is_identity()) return 1;
    if (resize_ == nullptr) return static_cast<double>(MostSamples(sampling_, image_axis_));
    if (resize_->mode == Resize::Mode::kNearest) return 1;
    const double width = 2 * RadiusOf(resize_->mode);
    return resize_->antialias && axis.scale < 1 ? std::ceil(width / axis.scale) : width;
  }
  std::vector<Sample> Samples(int64_t out) const {
    return resize_ != nullptr ? SamplesOf(*resize_, axis, out)
                              : SamplesOf(sampling_, image_axis_, static_cast<int32_t>(out));
  }

  const ResizeAxis& axis;

 private:
  const Resize* resize_;
  int image_axis_;
  Sampling sampling_ = {};
};

// One axis's samples, as ResizeRun reads them.
struct TapTable {
  explicit TapTable(const AxisFilter& filter)
      : outputs(filter.axis.output), taps(static_cast<int64_t>(filter.MostTaps())) {
    positions.resize(CheckedMul(taps, outputs));
    weights.resize(positions.size());
    std::vector<Sample> samples = {{0, 1}};
    for (int64_t out = 0; out < outputs; ++out) {
      if (filter.axis.is_identity()) {
        samples[0].position = out;
      } else {
        samples = filter.Samples(out);
      }
      // Halves of a sample fill the row, since a weight of 0 would turn an infinity into NaN.
      while (std::ssize(samples) < taps) {
        samples.back().weight /= 2;
        samples.push_back(samples.back());
      }
      // Rounding of the position can add a last sample, whose weight is as small as that error.
      for (int64_t t = 0; t < taps; ++t) {
        positions[t * outputs + out] = static_cast<int32_t>(samples[t].position);
        weights[t * outputs + out] = static_cast<float>(samples[t].weight);
      }
    }
  }

  int64_t outputs, taps;
  std::vector<int32_t> positions;
  std::vector<float> weights;
};

// The resampled lines that a thread keeps, by their offset in the input.
class KeptLines {
 public:
  KeptLines(int64_t count, int64_t floats) : count_(count), floats_(floats) {
    std::fill_n(offsets_.begin(), count_, INT64_MIN);
  }

  // Points `lines` at those of `wanted`, and calls fill(offset, line) for each that is new.
  void Fetch(const int64_t* wanted, const float** lines, const auto& fill) {
    const auto kept_end = offsets_.begin() + count_;
    const auto is_unwanted = [&](int64_t offset) {
      return std::find(wanted, wanted + count_, offset) == wanted + count_;
    };
    for (int64_t i = 0; i < count_; ++i) {
      auto slot = std::find(offsets_.begin(), kept_end, wanted[i]);
      const bool is_new = slot == kept_end;
      if (is_new) slot = std::find_if(offsets_.begin(), kept_end, is_unwanted);
      float* line = &values_[(slot - offsets_.begin()) * floats_];
      if (is_new) fill(*slot = wanted[i], line);
      lines[i] = line;
    }
  }

 private:
  int64_t count_, floats_;
  std::array<int64_t, kMostLines> offsets_;
  alignas(kAlignment) std::array<float, kKeptFloats> values_;
};

class Resizer {
 public:
  explicit Resizer(const Problem& problem) : kernels_(ResizeKernels::For(problem.handle.isa)) {
    const std::vector<ResizeAxis> axes = AxesOf(problem);
    const Operand& x = problem.inputs[0];
    const Operand& y = problem.outputs[0];
    Dims order;
    for (const int64_t axis : OrderOf(y.shape, y.strides)) {
      if (axes[axis].output > 1 || !axes[axis].is_identity()) order.push_back(axis);
    }
    if (order.empty()) order.push_back(0);
    if (const int64_t last = order.back(); order.size() > 1 && axes[last].is_identity() &&
                                           x.strides[last] == 1 && y.strides[last] == 1) {
      channels_ = y.shape[last];
      order.pop_back();
    }
    // The innermost resized axis goes last.
    const auto reversed = std::views::reverse(order);
    const auto resized =
        std::ranges::find_if(reversed, [&](int64_t axis) { return !axes[axis].is_identity(); });
    if (resized != reversed.end()) std::rotate(reversed.begin(), resized, resized + 1);

    for (const int64_t axis : order) {
      axes_.push_back(
          {TapTable({problem, axes, axis}), x.shape[axis], x.strides[axis], y.strides[axis]});
    }
    for (const Axis& axis : outer()) {
      line_shape_.push_back(axis.table.outputs);
      blended_ *= axis.table.taps;
    }
    // Unblended pixels of whole vectors are as cheap to compute again as to keep.
    keeps_ = blended_ > 1 || channels_ < kWidestVector;
    const Axis& line = axes_.back();
    const auto skips = [](int32_t a, int32_t b) { return b < a || b > a + 1; };
    repeats_ =
        axes_.size() > 1 && channels_ * blended_ * line.table.taps == 1 && line.in_stride == 1 &&
        line.out_stride == 1 &&
        std::ranges::adjacent_find(line.table.positions, skips) == line.table.positions.end();
    kept_floats_ = kKeptFloats / blended_ / kWidestVector * kWidestVector;
    piece_channels_ = std::min(channels_, kept_floats_);
    piece_pixels_ = std::min(kept_floats_ / piece_channels_, axes_.back().table.outputs);
  }

  void operator()(const Args& args) const {
    const int64_t pieces =
        CeilDiv(axes_.back().table.outputs, piece_pixels_) * CeilDiv(channels_, piece_channels_);
    const int64_t lines = ElementCount(line_shape_);
    const int64_t cycles = 20 + piece_pixels_ * piece_channels_ * (blended_ + 1) / 8;
    args.handle.ParallelRanges(pieces * lines, cycles, [&](int64_t first, int64_t last, int) {
      for (int64_t end = 0; first < last; first = end) {
        end = std::min(last, RoundUp(first + 1, lines));
        RunPiece(first / lines, first % lines, end - first, args.input(0), args.output());
      }
    });
  }

 private:
  struct Axis {
    TapTable table;
    int64_t input, in_stride, out_stride;
  };

  std::span<const Axis> outer() const { return std::span(axes_).first(axes_.size() - 1); }

  // The `blended_` input lines behind one output line, whose offset it returns.
  int64_t FindLines(const Dims& index, int64_t* offsets, float* weights) const {
    offsets[0] = 0;
    weights[0] = 1;
    int64_t count = 1;
    int64_t out_offset = 0;
    for (int i = 0; i < index.size(); ++i) {
      const Axis& axis = axes_[i];
      for (int64_t t = axis.table.taps - 1; t >= 0; --t) {
        const int64_t entry = t * axis.table.outputs + index[i];
        for (int64_t j = 0; j < count; ++j) {
          offsets[t * count + j] = offsets[j] + axis.table.positions[entry] * axis.in_stride;
          weights[t * count + j] = weights[j] * axis.table.weights[entry];
        }
      }
      count *= axis.table.taps;
      out_offset += index[i] * axis.out_stride;
    }
    return out_offset;
  }

  // A piece is the same pixels and channels of every line.
  void RunPiece(int64_t piece, int64_t first_line, int64_t line_count, const float* in,
                float* out) const {
    const Axis& x = axes_.back();
    const int64_t channel_cuts = CeilDiv(channels_, piece_channels_);
    const int64_t pixel = piece / channel_cuts * piece_pixels_;
    const int64_t channel = piece % channel_cuts * piece_channels_;
    const ResizeRun run = {std::min(piece_pixels_, x.table.outputs - pixel),
                           std::min(piece_channels_, channels_ - channel),
                           x.input,
                           x.in_stride,
                           x.table.taps,
                           x.table.outputs,
                           &x.table.positions[pixel],
                           &x.table.weights[pixel]};
    in += channel;
    out += pixel * x.out_stride + channel;

    Dims index = line_shape_;
    for (int i = index.size() - 1; i >= 0; first_line /= line_shape_[i--])
      index[i] = first_line % line_shape_[i];
    KeptLines kept(blended_, kept_floats_);
    std::array<int64_t, kMostLines> offsets;
    std::array<float, kMostLines> weights;
    std::array<const float*, kMostLines> lines;
    for (; line_count > 0; --line_count, NextIndex(line_shape_, index)) {
      float* to = out + FindLines(index, offsets.data(), weights.data());
      if (repeats_) {
        const Axis& y = outer().back();
        const int64_t count = std::min(line_count, y.table.outputs - index.back());
        const auto rows = std::span(y.table.positions).subspan(index.back(), count);
        kernels_.repeat(run, in + (offsets[0] - rows[0] * y.in_stride), y.in_stride, rows, to,
                        y.out_stride);
        index.back() += count - 1;
        line_count -= count - 1;
        continue;
      }
      if (!keeps_) {
        kernels_.along(run, in + offsets[0], to, x.out_stride);
        continue;
      }
      kept.Fetch(offsets.data(), lines.data(), [&](int64_t offset, float* line) {
        kernels_.along(run, in + offset, line, run.channels);
      });
      kernels_.across(run, lines.data(), weights.data(), blended_, to, x.out_stride);
    }
  }

  ResizeKernels kernels_;
  std::vector<Axis> axes_;  // The last runs along a line.
  Dims line_shape_;
  int64_t channels_ = 1;  // Contiguous, and not resized.
  int64_t blended_ = 1;
  bool keeps_, repeats_;
  int64_t kept_floats_, piece_channels_, piece_pixels_;
};

const char* Decline(const Problem& problem) {
  if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
  const Resize* resize = problem.op.As<Resize>();
  const bool crops = problem.inputs.has(Resize::kRegionInput);
  if (crops && (!problem.inputs[Resize::kRegionInput].value ||
                problem.inputs[Resize::kRegionInput].dtype != DType::kF32))
    return "takes only a constant float32 region";
  double taps = 1;
  double fewest = INFINITY;  // Any resized axis may turn out to be the innermost.
  const std::vector<ResizeAxis> axes = AxesOf(problem);
  for (int64_t index = 0; index < std::ssize(axes); ++index) {
    const ResizeAxis& axis = axes[index];
    if (axis.input > INT32_MAX) return "takes only extents of 31 bits";
    if (axis.is_identity()) continue;
    if (crops && (Extrapolates(*resize, axis, 0) || Extrapolates(*resize, axis, axis.output - 1)))
      return "does not extrapolate";
    const double most = AxisFilter(problem, axes, index).MostTaps();
    taps *= most;
    fewest = std::min(fewest, most);
  }
  return taps / fewest > kMostLines ? "would blend too many lines" : nullptr;
}

const Register<Resize, ResizeImage> kSeparable({
    .name = "separable",
    .decline = Decline,
    .prepare = [](const Problem& problem) -> Kernel { return Resizer(problem); },
});

}  // namespace
}  // namespace relite::cpu
