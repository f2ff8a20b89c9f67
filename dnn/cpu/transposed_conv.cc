// Transposed convolution over any number of axes. Each input pixel is multiplied by the whole
// filter, and each output pixel then sums what lands on it, so no product is with an inserted zero.
#include "dnn/core/work.h"
#include "dnn/cpu/caches.h"
#include "dnn/cpu/common.h"
#include "dnn/cpu/gemm.h"
#include "dnn/cpu/overlap_kernel.h"
#include "dnn/cpu/weights.h"
#include "dnn/ops/conv_transpose.h"

namespace relite::cpu {
namespace {

constexpr int64_t kMostOuterTerms = 256;
constexpr int64_t kRunFloats = 4096;  // Stays in L1 for the activation's pass.

// In `axes`, `output` is the extent of this operator's input, and `input` that of its output.
struct Geometry {
  explicit Geometry(const Problem& problem)
      : x(problem.inputs[0]),
        filter(problem.inputs[1]),
        y(problem.outputs[0]),
        op(problem.op.Get<ConvTranspose>()),
        axes(op.Axes(x.shape, filter.shape, y.shape)),
        taps(ElementCount(filter.shape.Sub(2, x.rank()))),
        slice_pixels(ElementCount(x.shape.Sub(3, x.rank()))) {}

  bool is_depthwise() const { return op.groups == x.shape[1] && op.groups == y.shape[1]; }
  // Of one group, with the columns as [tap][channel].
  Panels PanelsFor(Isa isa) const { return {isa, x.shape[1] / op.groups, taps * filter.shape[1]}; }

  const Operand &x, &filter, &y;
  const ConvTranspose& op;
  std::vector<WindowAxis> axes;
  int64_t taps;
  int64_t slice_pixels;  // A slice is the input at one position along the first axis.
};

// Computes the output from values that lie as [slice % ring][pixel][group][tap][channel].
class Overlap {
 public:
  // With a `tap_stride` of 0, the values are the input and the weights lie as [tap][channel].
  Overlap(const Geometry& g, int64_t ring, int64_t pixel_stride, int64_t tap_stride, Isa isa)
      : extents_(g.y.shape.Sub(2, g.y.rank())), axes_(g.axes.size()) {
    const bool has_weights = tap_stride == 0;
    const int64_t groups = has_weights ? 1 : g.op.groups;
    shape_ = {groups, g.y.shape[1] / groups, g.taps * tap_stride,
              PixelStride(g.y.shape, g.y.strides), Finish::Of(g.op.activation, isa)};
    kernel_ = OverlapKernelFor(isa, has_weights);
    int64_t weight_stride = shape_.channels;
    for (int i = extents_.size() - 1; i >= 0; --i) {
      const WindowAxis& axis = g.axes[i];
      AxisTerms& table = axes_[i];
      table.starts.reserve(axis.input + 1);
      for (int64_t out = 0; out < axis.input; ++out) {
        if (IsTaskCancelled()) return;
        // Steps through the inputs that reach `out`, from the last one back.
        const int64_t place = out + axis.pad_begin;
        for (int64_t in = std::min(place / axis.stride, axis.output - 1);
             in >= 0 && place - in * axis.stride < axis.span(); --in) {
          const int64_t distance = place - in * axis.stride;
          if (distance < 0 || distance % axis.dilation != 0) continue;
          const int64_t tap = distance / axis.dilation;
          table.terms.push_back(
              {(i == 0 ? in % ring : in) * pixel_stride + tap * tap_stride, tap * weight_stride});
        }
        table.starts.push_back(std::ssize(table.terms));
      }
      cycles_ *= std::max<double>(1, static_cast<double>(table.terms.size()) / axis.input);
      pixel_stride *= axis.output;
      tap_stride *= axis.size;
      weight_stride *= axis.size;
    }
    cycles_ *= 2 + g.y.shape[1] / 8.0;
  }

  // The outputs of one image from `first` up to `last` along the first axis. `line` has the data.
  void Run(const Handle& handle, int64_t first, int64_t last, const OverlapLine& line) const {
    const int64_t inner = ElementCount(extents_.Sub(1, extents_.size()));
    const int64_t longest = CeilDiv(kRunFloats, shape_.groups * shape_.channels);
    handle.ParallelRanges((last - first) * inner, static_cast<int64_t>(cycles_),
                          [&](int64_t begin, int64_t end, int) {
                            for (int64_t pixel = begin; pixel < end;) {
                              pixel += RunFrom(first * inner + pixel,
                                               std::min(end - pixel, longest), line);
                            }
                          });
  }

 private:
  struct AxisTerms {
    std::vector<int64_t> starts = {0};
    std::vector<Term> terms;
  };

  // Returns how many pixels it computed: `most`, unless the line ends first.
  int64_t RunFrom(int64_t pixel, int64_t most, OverlapLine line) const {
    std::array<Term, kMostOuterTerms> outer;
    outer[0] = {0, 0};
    int64_t count = 1;
    int64_t rest = pixel / extents_.back();
    for (int i = extents_.size() - 2; i >= 0; rest /= extents_[i--]) {
      const int64_t* range = &axes_[i].starts[rest % extents_[i]];
      for (int64_t t = range[1] - range[0] - 1; t >= 0; --t) {
        const Term term = axes_[i].terms[range[0] + t];
        for (int64_t j = 0; j < count; ++j)
          outer[t * count + j] = {outer[j].value + term.value, outer[j].weight + term.weight};
      }
      count *= range[1] - range[0];
    }
    const int64_t column = pixel % extents_.back();
    line.outer = std::span(outer).first(count);
    line.terms = axes_.back().terms.data();
    line.starts = &axes_.back().starts[column];
    line.pixels = std::min(most, extents_.back() - column);
    line.out += pixel * shape_.out_stride;
    kernel_(shape_, line);
    return line.pixels;
  }

  Dims extents_;
  std::vector<AxisTerms> axes_;
  OverlapShape shape_;
  OverlapKernel kernel_;
  double cycles_ = 1;  // For one pixel.
};

const char* Decline(const Problem& problem, bool depthwise) {
  if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
  const Geometry g(problem);
  if (depthwise && !g.is_depthwise())
    return "takes only one input and one output channel per group";
  if (!depthwise && g.is_depthwise()) return "leaves one channel per group to depthwise";
  double terms = 1;
  for (const WindowAxis& axis : std::span(g.axes).first(g.axes.size() - 1))
    terms *= std::min({axis.size, axis.output, CeilDiv(axis.span(), axis.stride)});
  return terms > kMostOuterTerms ? "would sum too many lines" : nullptr;
}

Layout InputLayout(const Problem&, int input) {
  if (input == 0) return Layout::kChannelsLast;
  return input == 1 || input == kBiasInput ? Layout::kRowMajor : Layout::kAny;
}

// The products are made one band of slices at a time, in a ring that stays in L2.
struct Bands {
  Bands(const Geometry& g, const Panels& panels)
      : pixel_floats(CheckedMul(g.op.groups, panels.columns())) {
    const WindowAxis& axis = g.axes[0];
    // Every band reads all the weights, which takes longer once they have left L2.
    const bool resident = g.op.groups * panels.packed_floats() <= kL2Bytes / 4 / kFloat;
    const int64_t pixels =
        std::max<int64_t>(kL2Bytes / 4 / kFloat / pixel_floats, resident ? 48 : 240);
    slices =
        CeilDiv(axis.output, std::max<int64_t>(axis.output / CeilDiv(pixels, g.slice_pixels), 1));
    ring = std::min(slices + RoundUp((axis.span() - 1) / axis.stride, slices), axis.output);
  }

  static constexpr int64_t kFloat = sizeof(float);
  int64_t pixel_floats;
  int64_t slices;  // In each band but the last.
  int64_t ring;    // In slices.
};

int64_t GemmWorkspace(const Problem& problem) {
  const Geometry g(problem);
  const Panels panels = g.PanelsFor(problem.handle.isa);
  const Bands bands(g, panels);
  return CheckedAdd(
      Weights::WorkspaceBytes(g.filter, CheckedMul(g.op.groups, panels.packed_floats())),
      TensorType{DType::kF32, {bands.ring, g.slice_pixels, bands.pixel_floats}}.bytes());
}

Weights PackFilter(const Problem& problem, const Geometry& g, const Panels& panels) {
  // Panels::Pack cannot put the taps outside the channels.
  const auto pack = [panels, groups = g.op.groups, taps = g.taps](const float* source,
                                                                  float* packed) {
    const int64_t channels = panels.columns() / taps;
    std::fill_n(packed, groups * panels.packed_floats(), 0.0f);
    for (int64_t row = 0; row < groups * panels.depth(); ++row, source += panels.columns()) {
      float* group = packed + row / panels.depth() * panels.packed_floats();
      int64_t tap = 0;
      int64_t channel = 0;
      for (int64_t index = 0; index < panels.count(); ++index) {
        const Panel panel = panels[index];
        float* to = group + panel.offset + row % panels.depth() * panel.width;
        for (int64_t column = 0; column < panel.columns; ++column) {
          to[column] = source[channel * taps + tap];
          if (++channel == channels) channel = 0, ++tap;
        }
      }
    }
  };
  return {problem, 1, StrCat("transposed panels, groups ", g.op.groups),
          g.op.groups * panels.packed_floats(), pack};
}

Kernel PrepareGemm(const Problem& problem) {
  const Geometry g(problem);
  const Panels panels = g.PanelsFor(problem.handle.isa);
  const Bands bands(g, panels);
  const WindowAxis axis = g.axes[0];
  const int64_t in_stride = PixelStride(g.x.shape, g.x.strides);
  const auto product_of = [&](int64_t slices) {
    return Gemm(panels, RowGrid::Matrix(slices * g.slice_pixels, in_stride), {{0, panels.depth()}},
                0, bands.pixel_floats, {},
                static_cast<int>(CeilDiv(problem.handle.threads, g.op.groups)));
  };
  return [axis, bands, groups = g.op.groups, images = g.x.shape[0],
          in_slice = g.slice_pixels * in_stride, ring_slice = g.slice_pixels * bands.pixel_floats,
          out_image = g.y.strides[0], weights = PackFilter(problem, g, panels),
          full = product_of(bands.slices), last = product_of((axis.output - 1) % bands.slices + 1),
          overlap = Overlap(g, bands.ring, bands.pixel_floats, g.filter.shape[1],
                            problem.handle.isa)](const Args& args) {
    const float* packed = weights.Get(args);
    float* ring = weights.RestOfWorkspace(args);
    // The outputs before this one take nothing from `slice` or a later one.
    const auto first_reached = [&](int64_t slice) {
      if (slice == 0 || slice >= axis.output) return slice == 0 ? 0 : axis.input;
      return std::clamp<int64_t>(axis.Position(slice, 0), 0, axis.input);
    };
    for (int64_t image = 0; image < images; ++image) {
      for (int64_t slice = 0; slice < axis.output; slice += bands.slices) {
        const Gemm& gemm = slice + bands.slices < axis.output ? full : last;
        const float* in = args.input(0) + (image * axis.output + slice) * in_slice;
        float* products = ring + slice % bands.ring * ring_slice;
        const int64_t tasks = gemm.task_count();
        args.handle.ParallelFor(groups * tasks, [&](int64_t task, int) {
          const int64_t group = task / tasks;
          gemm.RunTask(task % tasks, {.left = in + group * gemm.panels().depth(),
                                      .packed = packed + group * gemm.panels().packed_floats(),
                                      .out = products + group * gemm.panels().columns()});
        });
        overlap.Run(args.handle, first_reached(slice), first_reached(slice + bands.slices),
                    {.values = ring,
                     .bias = args.input(kBiasInput),
                     .out = args.output() + image * out_image});
      }
    }
  };
}

Kernel PrepareDepthwise(const Problem& problem) {
  const Geometry g(problem);
  Weights weights(problem, 1, "taps outermost", g.filter.count(),
                  [taps = g.taps, channels = g.op.groups](const float* source, float* packed) {
                    for (int64_t i = 0; i < taps * channels; ++i)
                      packed[i % taps * channels + i / taps] = source[i];
                  });
  return [weights = std::move(weights), images = g.x.shape[0], extent = g.axes[0].input,
          in_image = g.x.strides[0], out_image = g.y.strides[0],
          overlap = Overlap(g, g.axes[0].output, PixelStride(g.x.shape, g.x.strides), 0,
                            problem.handle.isa)](const Args& args) {
    const float* packed = weights.Get(args);
    for (int64_t image = 0; image < images; ++image) {
      overlap.Run(args.handle, 0, extent,
                  {.values = args.input(0) + image * in_image,
                   .weights = packed,
                   .bias = args.input(kBiasInput),
                   .out = args.output() + image * out_image});
    }
  };
}

const Register<ConvTranspose> kGemm({
    .name = "gemm_overlap",
    .decline = [](const Problem& problem) { return Decline(problem, false); },
    .input_layout = InputLayout,
    .output_layout = Layout::kChannelsLast,
    .workspace = GemmWorkspace,
    .prepare = PrepareGemm,
});

const Register<ConvTranspose> kDepthwise({
    .name = "depthwise",
    .decline = [](const Problem& problem) { return Decline(problem, true); },
    .input_layout = InputLayout,
    .output_layout = Layout::kChannelsLast,
    .workspace =
        [](const Problem& problem) {
          return Weights::WorkspaceBytes(problem.inputs[1], problem.inputs[1].count());
        },
    .prepare = PrepareDepthwise,
});

}  // namespace
}  // namespace relite::cpu
