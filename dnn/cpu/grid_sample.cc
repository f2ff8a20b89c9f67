// Bilinear sampling of a channels-last image, as deformable attention and warping use it.
#include <cmath>

#include "dnn/cpu/common.h"
#include "dnn/cpu/resize_kernel.h"
#include "dnn/ops/sample.h"

namespace relite::cpu {
namespace {

// The pixels along one axis that a position blends.
struct Neighbours {
  Neighbours(const GridSample& op, float coordinate, int64_t extent) {
    // Each step rounds, as in the model's own arithmetic.
    const float from_start = coordinate + 1;
    const float scaled = from_start * static_cast<float>(op.align_corners ? extent - 1 : extent);
    const double exact = op.align_corners ? scaled / 2 : (scaled - 1) / 2;
    const double position = exact > -2 ? std::min(exact, extent + 1.0) : -2;
    const int64_t below = static_cast<int64_t>(position + 2) - 2;
    for (const int64_t at : {below, below + 1}) {
      pixels[count] = std::clamp<int64_t>(at, 0, extent - 1);
      weights[count] = static_cast<float>(1 - std::abs(at - position));
      count += pixels[count] == at || op.padding == GridSample::Padding::kBorder;
    }
  }

  int count = 0;
  std::array<int64_t, 2> pixels;
  std::array<float, 2> weights;
};

Kernel Prepare(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  return [op = problem.op.Get<GridSample>(), shape = x.shape, strides = x.strides,
          points = y.shape[2] * y.shape[3], out_stride = PixelStride(y.shape, y.strides),
          blend = ResizeKernels::For(problem.handle.isa).across](const Args& args) {
    const ResizeRun pixel = {.pixels = 1, .channels = shape[1]};
    args.handle.ParallelRanges(
        shape[0] * points, 50 + shape[1] / 2, [&](int64_t first, int64_t last, int) {
          for (int64_t point = first; point < last; ++point) {
            const Neighbours columns(op, args.input(1)[2 * point], shape[3]);
            const Neighbours rows(op, args.input(1)[2 * point + 1], shape[2]);
            const float* image = args.input(0) + point / points * strides[0];
            std::array<const float*, 4> sources;
            std::array<float, 4> weights;
            int count = 0;
            for (int r = 0; r < rows.count; ++r) {
              for (int c = 0; c < columns.count; ++c, ++count) {
                sources[count] =
                    image + rows.pixels[r] * strides[2] + columns.pixels[c] * strides[3];
                weights[count] = rows.weights[r] * columns.weights[c];
              }
            }
            float* out = args.output() + point * out_stride;
            if (count == 0) {
              std::fill_n(out, pixel.channels, 0.0f);
            } else {
              blend(pixel, sources.data(), weights.data(), count, out, pixel.channels);
            }
          }
        });
  };
}

const Register<GridSample> kBilinear({
    .name = "bilinear",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
      const auto& op = problem.op.Get<GridSample>();
      if (problem.inputs[0].rank() != 4 || problem.inputs[1].dtype != DType::kF32)
        return "takes only two spatial axes and a float32 grid";
      return op.mode == Resize::Mode::kLinear && op.padding != GridSample::Padding::kReflection
                 ? nullptr
                 : "interpolates only linearly, and without reflection";
    },
    .input_layout =
        [](const Problem&, int input) {
          return input == 0 ? Layout::kChannelsLast : Layout::kRowMajor;
        },
    .output_layout = Layout::kChannelsLast,
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
