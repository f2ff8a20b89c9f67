#include "dnn/cpu/conv_sweep.h"

namespace relite::cpu {
namespace {

SweepKernels KernelsFor(const Problem& problem, const ConvGeometry& g) {
  return SweepKernels::For(problem.handle.isa, g.x.size, g.x.stride, g.is_depthwise());
}

int64_t PackedFloats(const ConvGeometry& g, int64_t lanes) {
  return CheckedMul(RoundUp(g.out_channels, lanes), g.in_channels / g.groups * g.taps());
}

Weights PackFilter(const Problem& problem, const ConvGeometry& g, int64_t lanes) {
  return {problem, 1, "sweep", PackedFloats(g, lanes),
          [shape = problem.inputs[1].shape, strides = problem.inputs[1].strides, lanes](
              const float* source, float* packed) {
            for (int64_t vector = 0; vector * lanes < shape[0]; ++vector) {
              const int64_t first = std::min(vector * lanes, shape[0] - lanes);
              ForEachIndex(Dims{shape[1], shape[3], shape[2]}, [&](const Dims& tap) {
                const float* from = source + OffsetOf(Dims{first, tap[0], tap[2], tap[1]}, strides);
                for (int64_t lane = 0; lane < lanes; ++lane) *packed++ = from[lane * strides[0]];
              });
            }
          }};
}

const char* Decline(const Problem& problem) {
  if (const char* reason = DeclineConv(problem)) return reason;
  const ConvGeometry g(problem);
  const SweepKernels kernels = KernelsFor(problem, g);
  if (kernels.most_rows == 0 || g.y.size != g.x.size || g.y.stride != g.x.stride ||
      (g.x.stride > 1 && (g.y.dilation != 1 || g.x.dilation != 1))) {
    return "takes only 3x3 filters, or depthwise 5x5 and 7x7, with a stride of 2 or a dilation";
  }
  if (g.in_channels < kernels.lanes || g.in_channels > g.out_channels ||
      kernels.lanes % (g.out_channels / g.groups) != 0) {
    return "takes only groups that fill a vector together, with no more inputs than outputs";
  }
  return nullptr;
}

Kernel Prepare(const Problem& problem) {
  Sweep sweep(problem);
  const ConvGeometry& g = sweep.geometry();
  // Tasks are bands of lines, and also ranges of channels where that leaves too few.
  const int64_t bands = CeilDiv(g.y.output, Sweep::MostRows(problem));
  const int threads = problem.handle.threads;
  const int64_t ranges = threads == 1
                             ? 1
                             : std::clamp<int64_t>(CeilDiv(int64_t{2} * threads, g.images * bands),
                                                   1, std::max<int64_t>(sweep.vectors() / 2, 1));
  const auto cycles = static_cast<int64_t>(problem.op.Flops(problem.inputs, problem.outputs) / 48 /
                                           (g.images * bands * ranges));
  return [sweep = std::move(sweep), bands, ranges, cycles](const Args& args) {
    const ConvGeometry& g = sweep.geometry();
    const float* packed = sweep.weights().Get(args);
    const int64_t line_floats = g.x.input * g.in_stride;
    const auto run_task = [&](int64_t task) {
      const int64_t range = task % ranges;
      const int64_t band = task / ranges % bands;
      const int64_t image = task / ranges / bands;
      const int64_t first = g.y.output * band / bands;
      const int64_t pixel = (image * g.y.output + first) * g.x.output;
      sweep.Run(
          first, g.y.output * (band + 1) / bands - first, sweep.vectors() * range / ranges,
          sweep.vectors() * (range + 1) / ranges,
          {args.input(0) + image * g.y.input * line_floats, g.y.input, line_floats, packed,
           args.input(kBiasInput), Advanced(args.input(kResidualInput), pixel * g.residual_stride),
           args.output() + pixel * g.out_stride});
    };
    args.handle.ParallelRanges(g.images * bands * ranges, cycles,
                               [&](int64_t first, int64_t last, int) {
                                 for (int64_t task = first; task < last; ++task) run_task(task);
                               });
  };
}

const Register<Conv> kSweep({
    .name = "sweep",
    .decline = Decline,
    .input_layout = ConvInputLayout,
    .output_layout = Layout::kChannelsLast,
    .workspace =
        [](const Problem& problem) {
          const ConvGeometry g(problem);
          return Weights::WorkspaceBytes(problem.inputs[1],
                                         PackedFloats(g, KernelsFor(problem, g).lanes));
        },
    .cost =
        [](const Problem& problem) {
          const ConvGeometry g(problem);
          const int64_t lanes = KernelsFor(problem, g).lanes;
          constexpr double kFmasPerCycle = 1.5;
          return static_cast<double>(g.out_pixels()) * PackedFloats(g, lanes) / lanes /
                 kFmasPerCycle;
        },
    .prepare = Prepare,
});

}  // namespace

int64_t Sweep::MostRows(const Problem& problem) {
  const ConvGeometry g(problem);
  return KernelsFor(problem, g).most_rows * std::min(g.y.dilation, g.y.output);
}

Sweep::Sweep(const Problem& problem)
    : g_(problem),
      kernels_(KernelsFor(problem, g_)),
      finish_(Finish::Of(problem.op.Get<Conv>().activation, problem.handle.isa)),
      weights_(PackFilter(problem, g_, kernels_.lanes)) {}

void Sweep::Run(int64_t first_line, int64_t lines, int64_t first_vector, int64_t end_vector,
                const Data& data) const {
  for (int64_t phase = 0; phase < std::min(g_.x.dilation, g_.x.output); ++phase)
    RunPhase(phase, first_line, lines, first_vector, end_vector, data);
}

void Sweep::RunPhase(int64_t phase, int64_t first_line, int64_t lines, int64_t first_vector,
                     int64_t end_vector, const Data& data) const {
  const WindowAxis& x = g_.x;
  const WindowAxis& y = g_.y;
  const int64_t pad = CeilDiv(std::max<int64_t>(x.pad_begin - phase, 0), x.dilation);
  const int64_t first_input = std::min(x.Position(phase, pad), x.input);
  // A step that is larger than the image is never taken.
  const int64_t x_step = std::min(x.dilation, std::max(x.input, x.output));
  const int64_t line_pixels = std::min(y.dilation, y.output) * x.output;
  const SweepShape shape = {.inputs = CeilDiv(x.input - first_input, x.dilation),
                            .outputs = CeilDiv(x.output - phase, x.dilation),
                            .pad_begin = pad,
                            .in_channels = g_.in_channels,
                            .out_channels = g_.out_channels,
                            .group_inputs = g_.in_channels / g_.groups,
                            .group_outputs = g_.out_channels / g_.groups,
                            .in_stride = x_step * g_.in_stride,
                            .residual_stride = x_step * g_.residual_stride,
                            .out_stride = x_step * g_.out_stride,
                            .residual_line = line_pixels * g_.residual_stride,
                            .out_line = line_pixels * g_.out_stride,
                            .finish = finish_};
  for (int64_t y_phase = 0; y_phase < std::min(y.dilation, lines); ++y_phase) {
    const int64_t count = CeilDiv(lines - y_phase, y.dilation);
    const int64_t bands = CeilDiv(count, kernels_.most_rows);
    for (int64_t index = 0; index < bands; ++index) {
      const int64_t rows = count * (index + 1) / bands - count * index / bands;
      const int64_t line = y_phase + count * index / bands * y.dilation;
      const int64_t pixel = line * x.output + phase;
      SweepBand band = {.first_vector = first_vector,
                        .end_vector = end_vector,
                        .filter = data.packed,
                        .bias = data.bias,
                        .residual = Advanced(data.residual, pixel * g_.residual_stride),
                        .out = data.out + pixel * g_.out_stride};
      for (int64_t i = 0; i < (rows - 1) * y.stride + y.size; ++i) {
        const int64_t at = y.Position(first_line + line, i);
        if (0 <= at && at < y.input)
          band.lines[i] =
              data.lines + at % data.ring * data.line_floats + first_input * g_.in_stride;
      }
      kernels_.by_rows[rows - 1](shape, band);
    }
  }
}

}  // namespace relite::cpu
