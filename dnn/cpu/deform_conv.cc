// DeformConv: patches are sampled into the cache, and multiplied on Conv's tiles.
#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/gemm.h"
#include "dnn/cpu/sampled_images.h"
#include "dnn/cpu/weights.h"
#include "dnn/ops/sample.h"

namespace relite::cpu {
namespace {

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

  static PixelPair Moved(int64_t position, float offset) {
    return std::abs(offset) < 0x1p40f ? PixelPair::At(position, offset) : PixelPair::Outside();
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
  SampledImages x_;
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

}  // namespace
}  // namespace relite::cpu
