// Group, instance and local response normalization of channels-last images.
#include <cmath>

#include "dnn/cpu/common.h"
#include "dnn/cpu/normalize_kernel.h"

namespace relite::cpu {
namespace {

Layout InputLayout(const Problem&, int input) {
  return input == 0 ? Layout::kDenseChannelsLast : Layout::kRowMajor;
}

// An image is seen as rows of whole pixels, and cut into parts of rows. The parts' statistics are
// taken in float32, around their own means, and joined in float64.
class GroupNormalizer {
 public:
  explicit GroupNormalizer(const Problem& problem)
      : op_(problem.op.Get<GroupNorm>()),
        kernels_(NormalizeKernels::For(problem.handle.isa)),
        images_(problem.inputs[0].shape[0]),
        channels_(problem.inputs[0].shape[1]),
        groups_(op_.GroupCount(channels_)) {
    const int64_t pixels = problem.inputs[0].count() / images_ / channels_;
    int64_t row_pixels = CeilDiv(kWantedColumns, channels_);
    while (pixels % row_pixels != 0) --row_pixels;
    rows_ = pixels / row_pixels;
    columns_ = row_pixels * channels_;
    parts_ = CeilDiv(rows_, kPartRows);
  }

  // The moments of each part, and then the terms of the whole image.
  int64_t workspace_bytes() const {
    return TensorType{DType::kF32, {parts_ + 1, 3, columns_}}.bytes();
  }

  void operator()(const Args& args) const {
    auto* moments = reinterpret_cast<float*>(args.workspace);
    float* terms = moments + parts_ * 3 * columns_;
    for (int64_t image = 0; image < images_; ++image) {
      const float* x = args.input(0) + image * rows_ * columns_;
      float* y = args.output() + image * rows_ * columns_;
      args.handle.ParallelRanges(parts_, kPartRows * columns_ / 4,
                                 [&](int64_t first, int64_t last, int) {
                                   for (int64_t part = first; part < last; ++part) {
                                     kernels_.moments(x + part * kPartRows * columns_, RowsOf(part),
                                                      columns_, moments + part * 3 * columns_);
                                   }
                                 });
      args.handle.ParallelRanges(
          groups_, 4 * parts_ * columns_ / groups_, [&](int64_t first, int64_t last, int) {
            for (int64_t group = first; group < last; ++group)
              SettleGroup(group, moments, args.input(1), args.input(2), terms);
          });
      args.handle.ParallelRanges(rows_, columns_ / 4, [&](int64_t first, int64_t last, int) {
        kernels_.apply(x + first * columns_, last - first, columns_, terms, y + first * columns_);
      });
    }
  }

 private:
  static constexpr int64_t kWantedColumns = 64;
  static constexpr int64_t kPartRows = 128;

  int64_t RowsOf(int64_t part) const { return std::min(kPartRows, rows_ - part * kPartRows); }

  void SettleGroup(int64_t group, const float* moments, const float* scale, const float* bias,
                   float* terms) const {
    const int64_t width = channels_ / groups_;
    const auto each_column = [&](const auto& body) {
      for (int64_t pixel = 0; pixel < columns_; pixel += channels_) {
        for (int64_t c = group * width; c < (group + 1) * width; ++c) body(pixel + c, c);
      }
    };
    // Distances from the first center keep a large mean out of the squares.
    const double origin = moments[group * width];
    double sum = 0;
    double squares = 0;
    for (int64_t part = 0; part < parts_; ++part, moments += 3 * columns_) {
      const auto rows = static_cast<double>(RowsOf(part));
      each_column([&](int64_t column, int64_t) {
        const double center = moments[column] - origin;
        const double distances = moments[columns_ + column];
        sum += rows * center + distances;
        squares += center * (rows * center + 2 * distances) + moments[2 * columns_ + column];
      });
    }
    const double count = static_cast<double>(rows_) * columns_ / groups_;
    const double mean = origin + sum / count;
    const double variance = std::max(squares / count - sum * sum / (count * count), 0.0);
    const double inverse = 1 / std::sqrt(variance + op_.epsilon);
    each_column([&](int64_t column, int64_t c) {
      const double factor = scale != nullptr ? scale[c] * inverse : inverse;
      terms[column] = static_cast<float>(mean);
      terms[columns_ + column] = static_cast<float>(factor);
      terms[2 * columns_ + column] =
          static_cast<float>((bias != nullptr ? bias[c] : 0) - (mean - terms[column]) * factor);
    });
  }

  GroupNorm op_;
  NormalizeKernels kernels_;
  int64_t images_, channels_, groups_;
  int64_t rows_, columns_, parts_;
};

const Register<GroupNorm> kGroupNorm({
    .name = "vectorized",
    .decline = DeclineUnlessFloat32,
    .input_layout = InputLayout,
    .output_layout = Layout::kDenseChannelsLast,
    .in_place_inputs = 1,
    .workspace = [](const Problem& problem) { return GroupNormalizer(problem).workspace_bytes(); },
    .prepare = [](const Problem& problem) -> Kernel { return GroupNormalizer(problem); },
});

constexpr int64_t kMostSquares = 4096;

// The pixels whose squares fit on the stack together.
int64_t PixelsAtOnce(const Problem& problem) {
  const int64_t size = std::min(problem.op.Get<LocalResponseNorm>().size, kMostSquares);
  return (kMostSquares - size) / (problem.inputs[0].shape[1] + size);
}

Kernel PrepareLocalResponse(const Problem& problem) {
  const int64_t channels = problem.inputs[0].shape[1];
  return [op = problem.op.Get<LocalResponseNorm>(), channels,
          pixels = problem.inputs[0].count() / channels, at_once = PixelsAtOnce(problem),
          run = NormalizeKernels::For(problem.handle.isa).local_response](const Args& args) {
    args.handle.ParallelRanges(pixels, 2 * channels, [&](int64_t first, int64_t last, int) {
      std::array<float, kMostSquares> squares;
      for (; first < last; first += at_once) {
        run(op, args.input(0) + first * channels, std::min(at_once, last - first), channels,
            squares.data(), args.output() + first * channels);
      }
    });
  };
}

const Register<LocalResponseNorm> kLocalResponseNorm({
    .name = "vectorized",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
      return PixelsAtOnce(problem) == 0 ? "takes at most 4096 channels with their windows"
                                        : nullptr;
    },
    .input_layout = InputLayout,
    .output_layout = Layout::kDenseChannelsLast,
    .in_place_inputs = 1,
    .prepare = PrepareLocalResponse,
});

}  // namespace
}  // namespace relite::cpu
