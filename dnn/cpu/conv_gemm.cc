#include "dnn/cpu/conv_gemm.h"

namespace relite::cpu {
namespace {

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

double Cost(const Problem& problem) {
  const ConvGeometry g(problem);
  const Panels panels = ConvProduct::PanelsOf(problem, g);
  return g.groups * std::max(ConvProduct::Cycles(panels, g.out_pixels(), panels.depth()),
                             StreamingCycles(panels.packed_floats()));
}

Gemm MakeGemm(const Problem& problem, const ConvGeometry& g,
              const std::optional<PaddedImage>& padded) {
  const int64_t height = padded ? padded->height() : g.y.input;
  const int64_t width = padded ? padded->width() : g.x.input;
  const int64_t pixel = padded ? g.in_channels : g.in_stride;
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
  return {ConvProduct::PanelsOf(problem, g),
          rows,
          segments,
          g.residual_stride,
          g.out_stride,
          Finish::Of(problem.op.Get<Conv>().activation, problem.handle.isa),
          threads};
}

Kernel Prepare(const Problem& problem) {
  return [product = ConvProduct(problem)](const Args& args) {
    const Gemm& gemm = product.gemm;
    const float* packed = product.weights.Get(args);
    const float* left = product.Left(args);
    const int64_t depth = product.g.in_channels / product.g.groups;
    const int64_t tasks = gemm.task_count();
    args.handle.ParallelFor(product.g.groups * tasks, [&](int64_t task, int) {
      const int64_t group = task / tasks;
      const int64_t channel = group * gemm.panels().columns();
      gemm.RunTask(task % tasks,
                   {left + group * depth, packed + group * gemm.panels().packed_floats(),
                    Advanced(args.input(kBiasInput), channel),
                    Advanced(args.input(kResidualInput), channel), args.output() + channel});
    });
  };
}

Algorithm GemmAlgorithm(std::string_view name, const char* (*decline)(const Problem&)) {
  return {.name = name,
          .decline = decline,
          .input_layout = ConvProduct::InputLayout,
          .output_layout = Layout::kChannelsLast,
          .in_place_inputs = 1 << kResidualInput,
          .workspace = ConvProduct::WorkspaceBytes,
          .cost = Cost,
          .prepare = Prepare};
}

const Register<Conv> kGeneral(GemmAlgorithm("implicit_gemm", DeclineGeneral));
const Register<Conv> kPointwise(GemmAlgorithm("gemm_1x1", DeclinePointwise));

}  // namespace

Panels ConvProduct::PanelsOf(const Problem& problem, const ConvGeometry& g) {
  const int64_t inputs = g.in_channels / g.groups;
  return {problem.handle.isa, g.taps() * inputs, g.out_channels / g.groups, inputs % 2 == 0};
}

Weights ConvProduct::PackFilter(const Problem& problem, const ConvGeometry& g) {
  const Panels panels = PanelsOf(problem, g);
  const Operand& filter = problem.inputs[1];
  return {problem, 1, StrCat("conv panels, groups ", g.groups), g.groups * panels.packed_floats(),
          [panels, groups = g.groups, offsets = FilterOffsets(filter), stride = filter.strides[0]](
              const float* source, float* packed) {
            for (int64_t group = 0; group < groups; ++group) {
              panels.Pack(source + group * panels.columns() * stride, offsets, stride,
                          packed + group * panels.packed_floats());
            }
          }};
}

double ConvProduct::Cycles(const Panels& panels, double rows, double depth) {
  // A tile of one vector's width waits for its loads.
  const double slowdown = panels[0].vectors == 1 ? 1.5 : 1;
  return slowdown * ProductCycles(rows, depth, panels.padded_columns(),
                                  panels.kernels().lanes * panels.kernels().depth_step);
}

// The padded copy reads any strides, which spares the first layer a transposition.
Layout ConvProduct::InputLayout(const Problem& problem, int input) {
  return input == 0 && ConvGeometry(problem).is_padded() ? Layout::kAny
                                                         : ConvInputLayout(problem, input);
}

int64_t ConvProduct::WorkspaceBytes(const Problem& problem) {
  const ConvGeometry g(problem);
  const int64_t packed = CheckedMul(g.groups, PanelsOf(problem, g).packed_floats());
  return CheckedAdd(Weights::WorkspaceBytes(problem.inputs[1], packed),
                    g.is_padded() ? PaddedImage::Bytes(g) : 0);
}

ConvProduct::ConvProduct(const Problem& problem)
    : g(problem),
      weights(PackFilter(problem, g)),
      padded(g.is_padded() ? std::make_optional<PaddedImage>(problem, g) : std::nullopt),
      gemm(MakeGemm(problem, g, padded)) {}

const float* ConvProduct::Left(const Args& args) const {
  return padded ? padded->Fill(args.handle, args.input(0), weights.RestOfWorkspace(args))
                : args.input(0);
}

}  // namespace relite::cpu
