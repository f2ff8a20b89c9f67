// Warp, Remap, and ResizeImage on 8-bit images. Threads share out the rows of the output.
#include "dnn/core/algorithm.h"
#include "dnn/cpu/resize_kernel.h"
#include "dnn/cpu/warp_kernel.h"

namespace relite::cpu {
namespace {

Sampling SamplingOf(const Problem& problem) {
  return Sampling::Of(problem.op, problem.inputs, problem.outputs[0]);
}

const char* DeclineRuns(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Sampling sampling = SamplingOf(problem);
  if (x.dtype != DType::kF32 && !IsInteger(x.dtype)) return "takes only float32 and 8-bit images";
  if (sampling.blends_lines()) return "does not have OpenCV's filters";
  if (sampling.given_per_image != 0 && problem.inputs[1].dtype != DType::kF32)
    return "takes only float32 positions";
  if (problem.inputs.has(Warp::kIndexInput) &&
      problem.inputs[Warp::kIndexInput].dtype != DType::kI32)
    return "takes only int32 indices";
  return x.count() <= INT32_MAX ? nullptr : "takes only offsets of 31 bits";
}

Kernel PrepareRuns(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const Sampling sampling = SamplingOf(problem);
  const auto stride_of = [&](int axis) { return x.shape[axis] > 1 ? x.strides[axis] : 0; };
  WarpImages images = {
      sampling,     y.dtype,
      x.shape[1],   {static_cast<int32_t>(stride_of(3)), static_cast<int32_t>(stride_of(2))},
      stride_of(1), y.strides[3],
      y.strides[1], sampling.has_table() ? WeightTable(sampling) : std::vector<float>()};
  return [images = std::move(images), sample = WarpKernelFor(problem.handle.isa), x = x.type(),
          image_stride = stride_of(0), shape = y.shape, strides = y.strides](const Args& args) {
    const int32_t* indices = args.input<int32_t>(Warp::kIndexInput);
    for (int64_t i = 0; indices != nullptr && i < shape[0]; ++i) {
      Require(0 <= indices[i] && indices[i] < x.shape[0], "index ", indices[i],
              " is out of range for ", x.shape[0], " images");
    }
    const int64_t pitch = WarpScratch::Pitch(images.sampling), elements = x.count();
    // Runs go down this many rows before they move right, and so share input even if it is turned.
    // A map is read in order.
    const int64_t band_rows = images.sampling.source == Sampling::Source::kMap ? 1 : 16;
    const int64_t cycles = 100 + shape[3] * (4 + shape[1]);
    args.handle.ParallelRanges(
        shape[0] * shape[2], cycles, [&](int64_t first, int64_t last, int thread) {
          WarpScratch& scratch = reinterpret_cast<WarpScratch*>(args.workspace)[thread];
          for (int64_t band = first; band < last; band += band_rows) {
            for (int64_t column = 0; column < shape[3]; column += pitch) {
              for (int64_t line = band; line < std::min(band + band_rows, last); ++line) {
                const int64_t n = line / shape[2], row = line % shape[2];
                const int64_t start = (indices != nullptr ? indices[n] : n) * image_stride;
                const int64_t to = n * strides[0] + row * strides[2] + column * strides[3];
                const WarpRun run = {
                    .image = args.input<std::byte>(0) + start * SizeOf(x.dtype),
                    .readable = elements - start,
                    .given = args.input(1) + n * images.sampling.given_per_image,
                    .row = static_cast<int32_t>(row),
                    .first = static_cast<int32_t>(column),
                    .count = static_cast<int32_t>(std::min(pitch, shape[3] - column)),
                    .has_same_columns = line != band,
                    .out = args.output<std::byte>() + to * SizeOf(images.to)};
                sample(images, run, scratch);
              }
            }
          }
        });
  };
}

const Register<ResizeImage, Warp, Remap> kRuns({
    .name = "pixel_runs",
    .decline = DeclineRuns,
    .input_layout = [](const Problem&,
                       int input) { return input == 0 ? Layout::kCompact : Layout::kRowMajor; },
    .workspace =
        [](const Problem& problem) {
          return problem.handle.threads * int64_t{sizeof(WarpScratch)};
        },
    // A resize of floats has `separable`, which shares work between the rows.
    .cost = [](const Problem& problem) { return static_cast<double>(problem.outputs[0].count()); },
    .prepare = PrepareRuns,
});

ByteLines WithoutTaps(const Problem& problem) {
  const Dims& x = problem.inputs[0].shape;
  return {LineSum(SamplingOf(problem)), x[1], x[3], problem.outputs[0].shape[3]};
}

Kernel PrepareLines(const Problem& problem) {
  const Sampling sampling = SamplingOf(problem);
  ByteLines lines = WithoutTaps(problem);
  for (const int axis : {0, 1}) {
    lines.taps[axis] = MostSamples(sampling, axis);
    for (int32_t out = 0; out < sampling.output[axis]; ++out) {
      std::vector<Sample> samples = SamplesOf(sampling, axis, out);
      samples.resize(lines.taps[axis], {samples.back().position, 0});
      for (const Sample& sample : samples) {
        lines.positions[axis].push_back(static_cast<int32_t>(sample.position));
        lines.weights[axis].push_back(static_cast<float>(sample.weight));
      }
    }
  }
  return [lines = std::move(lines), blend = ResizeKernels::For(problem.handle.isa).blend_lines,
          batch = problem.inputs[0].shape[0], in_rows = int64_t{sampling.input[1]},
          rows = int64_t{sampling.output[1]}](const Args& args) {
    const int64_t cycles = lines.out_pixels * lines.taps[0] * lines.taps[1];
    args.handle.ParallelRanges(batch * rows, cycles, [&](int64_t first, int64_t last, int thread) {
      for (int64_t n = first / rows; n * rows < last; ++n) {
        blend(lines, args.input<uint8_t>(0) + n * in_rows * lines.in_pixels * lines.channels,
              std::max<int64_t>(first - n * rows, 0), std::min(last - n * rows, rows),
              args.output<uint8_t>() + n * rows * lines.out_pixels * lines.channels,
              reinterpret_cast<float*>(args.workspace) + thread * lines.scratch_floats());
      }
    });
  };
}

const Register<ResizeImage> kLines({
    .name = "byte_lines",
    .decline = [](const Problem& problem) -> const char* {
      const Sampling sampling = SamplingOf(problem);
      return sampling.blends_lines() && sampling.dtype == DType::kU8
                 ? nullptr
                 : "takes only OpenCV's filters on uint8";
    },
    .input_layout =
        [](const Problem&, int input) {
          return input == 0 ? Layout::kDenseChannelsLast : Layout::kAny;
        },
    .output_layout = Layout::kDenseChannelsLast,
    .workspace =
        [](const Problem& problem) {
          return problem.handle.threads * WithoutTaps(problem).scratch_floats() *
                 int64_t{sizeof(float)};
        },
    .prepare = PrepareLines,
});

}  // namespace
}  // namespace relite::cpu
