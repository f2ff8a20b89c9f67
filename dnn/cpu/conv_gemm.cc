// Any convolution as a matrix product whose rows are read in place from the channels-last input.
#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/gemm.h"
#include "dnn/cpu/padded_image.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {
namespace {

// Of one group.
Panels PanelsOf(const Problem& problem, const ConvGeometry& g) {
  return {problem.handle.isa, g.taps() * (g.in_channels / g.groups), g.out_channels / g.groups};
}

bool IsPointwise(const ConvGeometry& g) { return g.taps() == 1 && !g.is_padded(); }

const char* DeclineGeneral(const Problem& problem) {
  if (const char* reason = DeclineConv(problem)) return reason;
  const ConvGeometry g(problem);
  if (IsPointwise(g)) return "leaves 1x1 filters to gemm_1x1";
  // Within this, the padded copy costs no more than the arithmetic does.
  const double budget =
      4.0 * (g.y.input * g.x.input + static_cast<double>(g.y.output * g.x.output) * g.taps()) +
      65536;
  return PaddedImage::Pixels(g) > budget ? "would spend most of its memory on padding" : nullptr;
}

const char* DeclinePointwise(const Problem& problem) {
  if (const char* reason = DeclineConv(problem)) return reason;
  return IsPointwise(ConvGeometry(problem)) ? nullptr : "takes only 1x1 filters without padding";
}

// The padded copy reads any strides, which spares the first layer a transposition.
Layout InputLayout(const Problem& problem, int input) {
  return input == 0 && ConvGeometry(problem).is_padded() ? Layout::kAny
                                                         : ConvInputLayout(problem, input);
}

int64_t Workspace(const Problem& problem) {
  const ConvGeometry g(problem);
  const int64_t packed = CheckedMul(g.groups, PanelsOf(problem, g).packed_floats());
  return CheckedAdd(Weights::WorkspaceBytes(problem.inputs[1], packed),
                    g.is_padded() ? PaddedImage::Bytes(g) : 0);
}

double Cost(const Problem& problem) {
  const ConvGeometry g(problem);
  const Panels panels = PanelsOf(problem, g);
  return g.groups * std::max(ProductCycles(g.out_pixels(), panels.depth(), panels.padded_columns(),
                                           panels.kernels().lanes),
                             StreamingCycles(panels.packed_floats()));
}

// The product over an input of the given extents, in which every window lies inside.
Gemm MakeGemm(const Problem& problem, const ConvGeometry& g, int64_t height, int64_t width,
              int64_t pixel) {
  std::vector<Segment> segments;
  for (int64_t ty = 0; ty < g.y.size; ++ty) {
    for (int64_t tx = 0; tx < g.x.size; ++tx) {
      segments.push_back(
          {(ty * g.y.dilation * width + tx * g.x.dilation) * pixel, g.in_channels / g.groups});
    }
  }
  const RowGrid rows = {g.images,
                        g.y.output,
                        g.x.output,
                        height * width * pixel,
                        std::min(g.y.stride, height) * width * pixel,
                        std::min(g.x.stride, width) * pixel};
  const int threads = static_cast<int>(CeilDiv(problem.handle.threads, g.groups));
  return {PanelsOf(problem, g),
          rows,
          segments,
          g.residual_stride,
          g.out_stride,
          Finish::Of(problem.op.Get<Conv>().activation, problem.handle.isa),
          threads};
}

Kernel Prepare(const Problem& problem) {
  const ConvGeometry g(problem);
  const Panels panels = PanelsOf(problem, g);
  const Operand& filter = problem.inputs[1];
  Weights weights(problem, 1, StrCat("conv panels, groups ", g.groups),
                  g.groups * panels.packed_floats(),
                  [panels, groups = g.groups, offsets = FilterOffsets(filter),
                   stride = filter.strides[0]](const float* source, float* packed) {
                    for (int64_t group = 0; group < groups; ++group) {
                      panels.Pack(source + group * panels.columns() * stride, offsets, stride,
                                  packed + group * panels.packed_floats());
                    }
                  });
  std::optional<PaddedImage> padded;
  if (g.is_padded()) padded.emplace(problem, g);
  Gemm gemm = padded ? MakeGemm(problem, g, padded->height(), padded->width(), g.in_channels)
                     : MakeGemm(problem, g, g.y.input, g.x.input, g.in_stride);

  return [groups = g.groups, depth = g.in_channels / g.groups, weights = std::move(weights), padded,
          gemm = std::move(gemm)](const Args& args) {
    const float* packed = weights.Get(args);
    const float* input = args.input(0);
    if (padded) input = padded->Fill(args.handle, input, weights.RestOfWorkspace(args));
    const int64_t tasks = gemm.task_count();
    args.handle.ParallelFor(groups * tasks, [&](int64_t task, int) {
      const int64_t group = task / tasks;
      const int64_t channel = group * gemm.panels().columns();
      gemm.RunTask(task % tasks,
                   {input + group * depth, packed + group * gemm.panels().packed_floats(),
                    Advanced(args.input(kBiasInput), channel),
                    Advanced(args.input(kResidualInput), channel), args.output() + channel});
    });
  };
}

Algorithm GemmAlgorithm(std::string_view name, const char* (*decline)(const Problem&)) {
  return {.name = name,
          .decline = decline,
          .input_layout = InputLayout,
          .output_layout = Layout::kChannelsLast,
          .in_place_inputs = 1 << kResidualInput,
          .workspace = Workspace,
          .cost = Cost,
          .prepare = Prepare};
}

const Register<Conv> kGeneral(GemmAlgorithm("implicit_gemm", DeclineGeneral));
const Register<Conv> kPointwise(GemmAlgorithm("gemm_1x1", DeclinePointwise));

}  // namespace
}  // namespace relite::cpu
