// Winograd's method down the image only: six products along a line give two to four lines of
// output. Its transforms run along whole lines, so few channels waste no lanes, and it takes the
// tall and strided filters of first layers.
#include "dnn/cpu/caches.h"
#include "dnn/cpu/conv_gemm.h"
#include "dnn/cpu/winograd_kernel.h"
#include "dnn/cpu/winograd_points.h"

namespace relite::cpu {
namespace {

constexpr int64_t kPoints = kWinogradLinePoints;
constexpr int64_t kLine = kAlignment / sizeof(float);

// A stride of s makes s filters without one, the phases, each of which reads every s-th line. They
// follow each other in the depth of a product. A task makes one band of lines for one run of
// pixels.
struct Geometry : ConvGeometry {
  explicit Geometry(const Problem& problem)
      : ConvGeometry(problem),
        phases(y.stride),
        phase_taps(CeilDiv(y.size, phases)),
        phase_depth(x.size * in_channels),
        band_lines(kPoints + 1 - phase_taps),
        bands(CeilDiv(y.output, band_lines)),
        panels(problem.handle.isa, phases * phase_depth, out_channels, phase_depth % 2 == 0) {
    constexpr int64_t kProductFloats = 6144;  // Half of a small L1 cache.
    constexpr int64_t kTile = 24;             // Whole tiles of 6 or 8 rows.
    const int64_t fitting = std::max(kProductFloats / kPoints / out_channels / kTile, int64_t{1});
    run_pixels = std::min(std::min(fitting, int64_t{4}) * kTile, x.output);
    runs = CeilDiv(x.output, run_pixels);
    spread_floats = RoundUp(InputFloats(run_pixels), kLine);
    product_floats = RoundUp(run_pixels * out_channels, kLine);
  }

  int64_t InputFloats(int64_t pixels) const {
    return ((pixels - 1) * x.stride + x.size) * in_channels;
  }
  int64_t tasks() const { return images * bands * runs; }
  int64_t packed_floats() const { return CheckedMul(kPoints, panels.packed_floats()); }
  int64_t thread_floats() const { return kPoints * (phases * spread_floats + product_floats); }

  int64_t phases, phase_taps, phase_depth, band_lines, bands;
  Panels panels;  // Of one point.
  int64_t run_pixels, runs;
  int64_t spread_floats, product_floats;  // Of one transformed line, and of one point's results.
};

Weights PackFilter(const Problem& problem, const Geometry& g) {
  return {problem, 1, StrCat("winograd lines, stride ", g.phases), g.packed_floats(),
          [g, offsets = FilterOffsets(problem.inputs[1]), stride = problem.inputs[1].strides[0]](
              const float* source, float* packed) {
            const int64_t depth = g.panels.depth();
            std::vector<float> factor;  // [output channel][depth]
            for (int64_t point = 0; point < kPoints; ++point) {
              factor.assign(g.out_channels * depth, 0);
              for (int64_t y = 0; y < g.y.size; ++y) {
                const float weight = WinogradWeight(kPoints, point, g.phase_taps, y / g.phases);
                const int64_t* line = &offsets[y * g.phase_depth];
                for (int64_t channel = 0; channel < g.out_channels; ++channel) {
                  float* to = &factor[channel * depth + y % g.phases * g.phase_depth];
                  for (int64_t k = 0; k < g.phase_depth; ++k)
                    to[k] += weight * source[channel * stride + line[k]];
                }
              }
              g.panels.Pack(factor.data(), 1, depth, packed + point * g.panels.packed_floats());
            }
          }};
}

Gemm MakeGemm(const Geometry& g) {
  std::vector<Segment> segments(g.phases);
  for (int64_t phase = 0; phase < g.phases; ++phase)
    segments[phase] = {phase * g.spread_floats, g.phase_depth};
  const int64_t step = g.run_pixels > 1 ? g.x.stride * g.in_channels : 0;
  return {g.panels, RowGrid::Matrix(g.run_pixels, step), segments, 0, g.out_channels, kNoFinish, 1};
}

class WinogradLines {
 public:
  explicit WinogradLines(const Problem& problem)
      : g_(problem),
        weights_(PackFilter(problem, g_)),
        padded_(problem, g_),
        gemm_(MakeGemm(g_)),
        kernels_(WinogradLineKernels::For(problem.handle.isa, g_.band_lines)),
        finish_(Finish::Of(problem.op.Get<Conv>().activation, problem.handle.isa)) {}

  // Zeros for the lines below the image, each thread's own memory, and the padded input.
  static int64_t WorkspaceBytes(const Problem& problem) {
    const Geometry g(problem);
    const int64_t floats = g.spread_floats + problem.handle.threads * g.thread_floats();
    return CheckedAdd(CheckedMul(floats, sizeof(float)), PaddedImage::Bytes(g));
  }

  void operator()(const Args& args) const {
    auto* const zeros = reinterpret_cast<float*>(args.workspace);
    float* const scratch = std::fill_n(zeros, g_.spread_floats, 0.0f);
    const float* input = padded_.Fill(args.handle, args.input(0),
                                      scratch + args.handle.threads * g_.thread_floats());
    args.handle.ParallelRanges(g_.tasks(), g_.run_pixels * g_.packed_floats() / 32,
                               [&](int64_t first, int64_t last, int thread) {
                                 for (int64_t task = first; task < last; ++task)
                                   RunTask(args, task, input, zeros,
                                           scratch + thread * g_.thread_floats());
                               });
  }

 private:
  void RunTask(const Args& args, int64_t task, const float* input, const float* zeros,
               float* spread) const {
    const int64_t image = task / g_.runs / g_.bands;
    const int64_t top = task / g_.runs % g_.bands * g_.band_lines;
    const int64_t left = task % g_.runs * g_.run_pixels;
    const int64_t pixels = std::min(g_.run_pixels, g_.x.output - left);
    const int64_t point_stride = g_.phases * g_.spread_floats;
    float* const products = spread + kPoints * point_stride;

    for (int64_t phase = 0; phase < g_.phases; ++phase) {
      std::array<const float*, kPoints> lines;
      for (int64_t i = 0; i < kPoints; ++i) {
        const int64_t y = (top + i) * g_.phases + phase;
        const int64_t pixel = (image * padded_.height() + y) * padded_.width() + left * g_.x.stride;
        lines[i] = y < padded_.height() ? input + pixel * g_.in_channels : zeros;
      }
      kernels_.input(lines, g_.InputFloats(pixels), spread + phase * g_.spread_floats,
                     point_stride);
    }
    for (int64_t point = 0; point < kPoints; ++point) {
      gemm_.RunRows(0, pixels,
                    {.left = spread + point * point_stride,
                     .packed = weights_.Get(args) + point * g_.panels.packed_floats(),
                     .out = products + point * g_.product_floats});
    }
    const int64_t pixel = (image * g_.y.output + top) * g_.x.output + left;
    kernels_.output({.points = products,
                     .point_stride = g_.product_floats,
                     .channels = g_.out_channels,
                     .height = std::min(g_.band_lines, g_.y.output - top),
                     .width = pixels,
                     .line_pixels = g_.x.output,
                     .bias = args.input(kBiasInput),
                     .residual = Advanced(args.input(kResidualInput), pixel * g_.residual_stride),
                     .residual_stride = g_.residual_stride,
                     .out = args.output() + pixel * g_.out_stride,
                     .out_stride = g_.out_stride,
                     .finish = &finish_});
  }

  Geometry g_;
  Weights weights_;
  PaddedImage padded_;
  Gemm gemm_;
  WinogradLineKernels kernels_;
  Finish finish_;
};

const char* Decline(const Problem& problem) {
  if (const char* reason = DeclineConv(problem)) return reason;
  if (!problem.inputs[1].value) return "takes only a constant filter";
  const ConvGeometry g(problem);
  const int64_t phase_taps = CeilDiv(g.y.size, g.y.stride);
  if (g.groups != 1 || g.y.dilation != 1 || g.x.dilation != 1 || g.y.stride > 2 || phase_taps < 3 ||
      phase_taps >= kPoints) {
    return "takes only dense filters of 3 to 5 lines, or 5 to 10 with a stride of 2";
  }
  const auto is_modest = [](const WindowAxis& axis) {
    return std::max(axis.pad_begin, axis.pad_end) < axis.size;
  };
  return is_modest(g.y) && is_modest(g.x) ? nullptr : "takes only padding within the window";
}

double Cost(const Problem& problem) {
  const Geometry g(problem);
  const double rows = static_cast<double>(g.images) * g.bands * g.x.output * kPoints;
  // Every task reads all the filters.
  const bool filters_fit = g.packed_floats() * int64_t{sizeof(float)} <= kL2Bytes / 2;
  const double streaming = StreamingCycles(g.packed_floats()) * (filters_fit ? 1 : g.tasks());
  // Each point of each vector is transformed, stored and read back.
  constexpr double kCyclesPerVector = 3;
  constexpr double kCyclesPerProduct = 150;
  const double floats = static_cast<double>(g.phases) * g.x.stride * g.in_channels + g.out_channels;
  const double vectors = floats / GemmKernels::For(problem.handle.isa).lanes;
  return std::max(ConvProduct::Cycles(g.panels, rows, g.panels.depth()), streaming) +
         kCyclesPerVector * vectors * rows + kCyclesPerProduct * kPoints * g.tasks();
}

const Register<Conv> kWinogradLines({
    .name = "winograd_lines",
    .attributes = kReproducible | kAmplifiesRounding,
    .decline = Decline,
    .input_layout =
        [](const Problem& problem, int input) {
          return input == 0 ? Layout::kAny : ConvInputLayout(problem, input);
        },
    .output_layout = Layout::kChannelsLast,
    .in_place_inputs = 1 << kResidualInput,
    .workspace = WinogradLines::WorkspaceBytes,
    .cost = Cost,
    .prepare = [](const Problem& problem) -> Kernel { return WinogradLines(problem); },
});

}  // namespace
}  // namespace relite::cpu
