// Convolution over three axes, as a product whose rows are read in place from a padded copy.
#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/gemm.h"
#include "dnn/cpu/strided_copy.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {
namespace {

struct Volume {
  explicit Volume(const Problem& problem)
      : op(problem.op.Get<Conv>()),
        axes(op.Axes(problem.inputs[0].shape, problem.inputs[1].shape)),
        padded({DType::kF32, {1, problem.inputs[0].shape[1]}}),
        panels(problem.handle.isa, problem.inputs[1].count() / problem.inputs[1].shape[0],
               problem.inputs[1].shape[0] / op.groups) {
    for (const WindowAxis& axis : axes)
      padded.shape.push_back(axis.pad_begin + axis.input + axis.pad_end);
  }

  int64_t packed_floats() const { return CheckedMul(op.groups, panels.packed_floats()); }

  const Conv& op;
  std::vector<WindowAxis> axes;
  TensorType padded;  // One image.
  Panels panels;      // Of one group.
};

const char* Decline(const Problem& problem) {
  if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
  if (problem.inputs[0].rank() != 5) return "takes only three spatial axes";
  double padded = 1, given = 1, read = 1;
  for (const WindowAxis& axis : Volume(problem).axes) {
    padded *= axis.pad_begin + axis.input + axis.pad_end;
    given *= axis.input;
    read *= static_cast<double>(axis.output) * axis.size;
  }
  // Within this, the padded copy costs no more than the arithmetic does.
  return padded > 4 * (given + read) + 65536 ? "would spend most of its memory on padding"
                                             : nullptr;
}

// The grid's images are the output's slices.
Gemm MakeGemm(const Problem& problem, const Volume& v, const Dims& strides) {
  const Operand& filter = problem.inputs[1];
  const Operand& y = problem.outputs[0];
  std::vector<Segment> segments;
  ForEachIndex(filter.shape.Sub(2, 5), [&](const Dims& tap) {
    int64_t offset = 0;
    for (int i = 0; i < 3; ++i) offset += tap[i] * v.axes[i].dilation * strides[2 + i];
    segments.push_back({offset, filter.shape[1]});
  });
  const auto step = [&](int i) {
    return std::min(v.axes[i].stride, v.padded.shape[2 + i]) * strides[2 + i];
  };
  const int64_t residual_stride = problem.inputs.has(kResidualInput)
                                      ? PixelStride(y.shape, problem.inputs[kResidualInput].strides)
                                      : 0;
  return {v.panels,
          {y.shape[2], y.shape[3], y.shape[4], step(0), step(1), step(2)},
          segments,
          residual_stride,
          PixelStride(y.shape, y.strides),
          Finish::Of(v.op.activation, problem.handle.isa),
          static_cast<int>(CeilDiv(problem.handle.threads, v.op.groups))};
}

Kernel Prepare(const Problem& problem) {
  const Volume v(problem);
  const Operand& x = problem.inputs[0];
  const Operand& filter = problem.inputs[1];
  Weights weights(problem, 1, StrCat("volume panels, groups ", v.op.groups), v.packed_floats(),
                  [panels = v.panels, groups = v.op.groups, offsets = FilterOffsets(filter),
                   stride = filter.strides[0]](const float* source, float* packed) {
                    for (int64_t group = 0; group < groups; ++group) {
                      panels.Pack(source + group * panels.columns() * stride, offsets, stride,
                                  packed + group * panels.packed_floats());
                    }
                  });
  const Dims strides = CompactStrides(v.padded.shape, ChannelsLastOrder(5));
  TensorType image = x;
  image.shape[0] = 1;
  const Dims corner = {0, 0, v.axes[0].pad_begin, v.axes[1].pad_begin, v.axes[2].pad_begin};
  return
      [weights = std::move(weights), gemm = MakeGemm(problem, v, strides),
       interior = StridedCopy(image, x.strides, strides, problem.handle.isa),
       corner = OffsetOf(corner, strides), zeros = v.padded == image ? 0 : v.padded.count(),
       groups = v.op.groups, depth = filter.shape[1], images = x.shape[0], in_image = x.strides[0],
       residual_image =
           problem.inputs.has(kResidualInput) ? problem.inputs[kResidualInput].strides[0] : 0,
       out_image = problem.outputs[0].strides[0]](const Args& args) {
        const float* packed = weights.Get(args);
        float* padded = weights.RestOfWorkspace(args);
        std::fill_n(padded, zeros, 0.0f);
        const int64_t tasks = gemm.task_count();
        for (int64_t n = 0; n < images; ++n) {
          interior.Run(args.handle, args.input(0) + n * in_image, padded + corner);
          args.handle.ParallelFor(groups * tasks, [&](int64_t task, int) {
            const int64_t group = task / tasks;
            const int64_t channel = group * gemm.panels().columns();
            gemm.RunTask(task % tasks, {.left = padded + group * depth,
                                        .packed = packed + group * gemm.panels().packed_floats(),
                                        .bias = Advanced(args.input(kBiasInput), channel),
                                        .residual = Advanced(args.input(kResidualInput),
                                                             n * residual_image + channel),
                                        .out = args.output() + n * out_image + channel});
          });
        }
      };
}

const Register<Conv> kVolume({
    .name = "implicit_gemm_3d",
    .decline = Decline,
    .input_layout =
        [](const Problem& problem, int input) {
          return input == 0 ? Layout::kAny : ConvInputLayout(problem, input);
        },
    .output_layout = Layout::kChannelsLast,
    .in_place_inputs = 1 << kResidualInput,
    .workspace =
        [](const Problem& problem) {
          const Volume v(problem);
          return CheckedAdd(Weights::WorkspaceBytes(problem.inputs[1], v.packed_floats()),
                            v.padded.bytes());
        },
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
