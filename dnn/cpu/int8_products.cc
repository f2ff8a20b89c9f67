// The algorithms for convolutions and matrix products of 8-bit codes.
#include <cstring>

#include "dnn/cpu/image.h"
#include "dnn/cpu/int8_gemm.h"

namespace relite::cpu {
namespace {

using enum IntegerProduct::Input;

ImageGeometry ImageOf(const Problem& problem) {
  const Conv conv = problem.op.Get<QuantizedConv>().Real();
  return {problem, conv.Axes(problem.inputs[kA].shape, problem.inputs[kB].shape)};
}

Int8Gemm::Strides StridesOf(const Operand& image) {
  const Dims& strides = image.strides;
  return {strides[0], strides[1], image.rank() == 4 ? strides[2] : 0, strides.back()};
}

// Such an image is copied anyway, which spares the first layer a transposition.
bool HasFewChannels(const Problem& problem) {
  const Operand& x = problem.inputs[kA];
  return x.shape[1] < 4 || (x.shape[1] == 4 && x.dtype == DType::kI8);
}

const char* DeclineConv(const Problem& problem) {
  const char* reason = DeclineIntegerProduct(problem, problem.outputs[0].shape[1]);
  return reason != nullptr ? reason : DeclineUnlessImage(problem);
}

Layout ConvLayout(const Problem&, int input) {
  return input == kA ? Layout::kChannelsLast : input == kB ? Layout::kAny : Layout::kRowMajor;
}

Int8Gemm ConvGemm(const Problem& problem) {
  const auto& conv = problem.op.Get<QuantizedConv>();
  const ImageGeometry g = ImageOf(problem);
  return {problem,
          {.y = g.y,
           .x = g.x,
           .images = g.images,
           .groups = conv.groups,
           .depth = g.in_channels / conv.groups,
           .columns = g.out_channels / conv.groups,
           .left = StridesOf(problem.inputs[kA]),
           .right = StridesOf(problem.inputs[kB]),
           .out_stride = g.out_stride,
           .is_strided = HasFewChannels(problem)},
          conv.activation};
}

const Register<QuantizedConv> kImplicitGemm({
    .name = "implicit_gemm",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineConv(problem)) return reason;
      const ImageGeometry g = ImageOf(problem);
      const auto padded = [](const WindowAxis& axis) {
        return static_cast<double>(axis.pad_begin + axis.input + axis.pad_end);
      };
      // Within this, the padded copy costs no more than the arithmetic does.
      const double work = static_cast<double>(g.y.output * g.x.output) * g.taps();
      return padded(g.y) * padded(g.x) > 4 * (g.y.input * g.x.input + work) + 65536
                 ? "would spend most of its memory on padding"
                 : nullptr;
    },
    .input_layout =
        [](const Problem& problem, int input) {
          return input == kA && HasFewChannels(problem) ? Layout::kAny : ConvLayout(problem, input);
        },
    .output_layout = Layout::kChannelsLast,
    .workspace = [](const Problem& problem) { return ConvGemm(problem).workspace_bytes(); },
    .cost = [](const Problem&) { return 1.0; },
    .prepare = [](const Problem& problem) -> Kernel {
      Int8Gemm gemm = ConvGemm(problem);
      gemm.Prepare(problem);
      return [gemm = std::move(gemm)](const Args& args) { gemm.Run(args, {}); };
    },
});

class Depthwise {
 public:
  explicit Depthwise(const Problem& problem)
      : g_(ImageOf(problem)),
        flip_(FlipOf(problem.inputs[kA].dtype)),
        // There is no sum of a row to correct by, so such weights need cells of 16 bits.
        kernels_(&Int8Kernels::For(problem.handle.isa == Isa::kAvx512 &&
                                           Int8Filter::MayBeOffCentre(problem.inputs)
                                       ? Isa::kAvx2
                                       : problem.handle.isa)),
        filter_(problem, *kernels_,
                {.groups = 1,
                 .columns = g_.in_channels,
                 .words = CeilDiv(g_.taps(), kernels_->cells_per_word),
                 .is_depthwise = true},
                problem.op.Get<QuantizedConv>().activation),
        slides_(kernels_->depthwise_3x3 != nullptr && filter_.is_plain() && g_.y.size == 3 &&
                g_.x.size == 3 && g_.x.dilation == 1 && g_.x.stride <= 2) {}

  int64_t workspace_bytes() const { return filter_.workspace_bytes() + g_.in_channels; }

  void Prepare(const Problem& problem) {
    const Int8Gemm::Strides strides = StridesOf(problem.inputs[kB]);
    std::vector<int64_t> offsets(filter_.shape().words * kernels_->cells_per_word,
                                 Int8Filter::kNoCell);
    for (int64_t ty = 0; ty < g_.y.size; ++ty) {
      for (int64_t tx = 0; tx < g_.x.size; ++tx)
        offsets[slides_ ? 4 * tx + ty : ty * g_.x.size + tx] = ty * strides.y + tx * strides.x;
    }
    filter_.Prepare(problem, slides_ ? "columns of taps" : "taps", std::move(offsets),
                    strides.outer);
  }

  void operator()(const Args& args) const {
    const Int8Filter::Ready ready = filter_.Get(args);
    auto* padding = reinterpret_cast<uint8_t*>(args.workspace + filter_.workspace_bytes());
    std::memset(padding, ready.left_zero_point ^ flip_, g_.in_channels);
    const int64_t out_stride = g_.out_stride * SizeOf(ready.epilogue.type);
    const Int8Depthwise job = {g_.y,  g_.x,    g_.in_channels, g_.in_stride,   out_stride,
                               flip_, padding, ready.panels,   &ready.epilogue};
    const auto run = slides_ ? kernels_->depthwise_3x3 : kernels_->depthwise;
    args.handle.ParallelRanges(
        g_.images * g_.y.output, g_.x.output * filter_.panel_count() * (g_.taps() + 4),
        [&](int64_t first, int64_t last, int) {
          for (int64_t line = first; line < last; ++line) {
            const int64_t image = line / g_.y.output * g_.y.input * g_.x.input * g_.in_stride;
            run(job, args.input<uint8_t>(kA) + image, line % g_.y.output,
                args.output<std::byte>() + line * g_.x.output * out_stride);
          }
        });
  }

 private:
  ImageGeometry g_;
  uint8_t flip_;
  const Int8Kernels* kernels_;
  Int8Filter filter_;
  bool slides_;
};

const Register<QuantizedConv> kDepthwise({
    .name = "depthwise",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineConv(problem)) return reason;
      const ImageGeometry g = ImageOf(problem);
      const int64_t groups = problem.op.Get<QuantizedConv>().groups;
      if (groups != g.in_channels || groups != g.out_channels)
        return "takes only one filter for each channel";
      return g.taps() > Int8Depthwise::kMostTaps ? "takes at most 256 taps" : nullptr;
    },
    .input_layout = ConvLayout,
    .output_layout = Layout::kChannelsLast,
    .workspace = [](const Problem& problem) { return Depthwise(problem).workspace_bytes(); },
    .prepare = [](const Problem& problem) -> Kernel {
      Depthwise depthwise(problem);
      depthwise.Prepare(problem);
      return depthwise;
    },
});

// A stack of matrices on the left is one tall matrix, if there is only one on the right.
struct Matrices {
  explicit Matrices(const Problem& problem)
      : op(problem.op.Get<QuantizedMatMul>()),
        left(op.Real().Left(problem.inputs)),
        right(op.Real().Right(problem.inputs)),
        depth(left.shape.back()),
        columns(right.shape.back()),
        is_batched(right.count() != depth * columns) {
    const Dims& y = problem.outputs[0].shape;
    if (is_batched || op.transpose_a) batches = y.Sub(0, y.size() - 2);
    rows = ElementCount(y.Sub(batches.size(), y.size() - 1));
  }

  Int8Gemm Gemm(const Problem& problem) const {
    const Int8Gemm::Strides left_strides =
        op.transpose_a ? Int8Gemm::Strides{0, rows, 0, 1} : Int8Gemm::Strides{0, 1, 0, depth};
    return {problem,
            {.y = {1, 1, 1, 1, 1, 0, 0},
             .x = {rows, rows, 1, 1, 1, 0, 0},
             .images = 1,
             .groups = 1,
             .depth = depth,
             .columns = columns,
             .left = left_strides,
             .right = {right.strides.back(), right.strides[right.rank() - 2], 0, 0},
             .out_stride = columns,
             .is_strided = op.transpose_a,
             .is_batched = is_batched},
            op.activation};
  }

  Dims BatchStrides(const Operand& factor) const {
    if (batches.empty()) return {};
    const int rank = factor.rank() - 2;
    return BroadcastStrides(factor.shape.Sub(0, rank), factor.strides.Sub(0, rank), batches);
  }

  QuantizedMatMul op;
  Operand left, right;
  int64_t depth, columns, rows = 0;
  bool is_batched;
  Dims batches;
};

const Register<QuantizedMatMul> kPackedGemm({
    .name = "packed_gemm",
    .decline =
        [](const Problem& problem) {
          return DeclineIntegerProduct(problem, problem.outputs[0].shape.back());
        },
    .input_layout = [](const Problem&,
                       int input) { return input == kB ? Layout::kAny : Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .workspace =
        [](const Problem& problem) { return Matrices(problem).Gemm(problem).workspace_bytes(); },
    .prepare = [](const Problem& problem) -> Kernel {
      const Matrices m(problem);
      Int8Gemm gemm = m.Gemm(problem);
      gemm.Prepare(problem);
      return [gemm = std::move(gemm), batches = m.batches, left = m.BatchStrides(m.left),
              right = m.BatchStrides(m.right), size = m.rows * m.columns](const Args& args) {
        int64_t out = 0;
        ForEachIndex(batches, [&](const Dims& batch) {
          gemm.Run(args, {OffsetOf(batch, left), OffsetOf(batch, right), out});
          out += size;
        });
      };
    },
});

}  // namespace
}  // namespace relite::cpu
