// The image operators that follow MegEngine's arithmetic.
#include "dnn/cuda/cost.h"
#include "dnn/cuda/image/color_kernel.h"
#include "dnn/cuda/image/warp_kernel.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"
#include "dnn/ops/color.h"
#include "dnn/ops/sampling.h"

namespace relite::cuda {
namespace {

Sampling SamplingOf(const Problem& problem) {
  return Sampling::Of(problem.op, problem.inputs, problem.outputs[0]);
}

const char* DeclineSampling(const Problem& problem) {
  const Sampling sampling = SamplingOf(problem);
  if (sampling.dtype == DType::kBF16) return "takes no bfloat16";
  if (problem.outputs[0].dtype != sampling.dtype && sampling.dtype != DType::kU8)
    return "converts only uint8 to float32";
  if (sampling.blends_lines() || sampling.has_table())
    return "has only OpenCV's nearest and linear modes";
  if (sampling.given_per_image != 0 && problem.inputs[1].dtype != DType::kF32)
    return "takes only float32 positions";
  if (problem.inputs.has(Warp::kIndexInput) &&
      problem.inputs[Warp::kIndexInput].dtype != DType::kI32)
    return "takes only int32 indices";
  return nullptr;
}

template <typename From, typename To>
Kernel PrepareAs(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const Sampling sampling = SamplingOf(problem);
  WarpGeometry geometry = {
      .outputs = ToLoops<WarpGeometry::kOperands>(NestOf(
          y.shape, {y.strides, {0, x.strides[1], 0, 0}, {1, 0, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}})),
      .images = x.shape[0],
      .image_stride = x.strides[0],
      .given_per_image = sampling.given_per_image,
      .source = static_cast<WarpGeometry::Source>(sampling.source),
      .taps = sampling.taps(),
      .border = static_cast<WarpGeometry::Border>(sampling.border),
      .border_value = sampling.border_value,
      .replaces_non_finite = sampling.replaces_non_finite};
  for (const int axis : {0, 1})
    geometry.axes[axis] = {sampling.input[axis], sampling.output[axis], x.strides[3 - axis]};
  for (int column = 0; column < sampling.taps(); ++column)
    geometry.rows_first |= sampling.RowWeighsFirst(column) ? 1u << column : 0;
  return [geometry](const Args& args) {
    Launch(args, GridForItems(args.handle, geometry.outputs.items),
           SampleImages<From, To>{geometry, args.input<From>(0), args.input(1),
                                  args.input<int32_t>(Warp::kIndexInput), args.output<To>(),
                                  StateOf(args.handle).fault});
  };
}

Kernel PrepareSampling(const Problem& problem) {
  const DType from = problem.inputs[0].dtype;
  if (from != problem.outputs[0].dtype) return PrepareAs<uint8_t, float>(problem);
  if (from == DType::kU8) return PrepareAs<uint8_t, uint8_t>(problem);
  if (from == DType::kI8) return PrepareAs<int8_t, int8_t>(problem);
  return from == DType::kF16 ? PrepareAs<Half, Half>(problem) : PrepareAs<float, float>(problem);
}

const Register<ResizeImage, Warp, Remap> kSampling({
    .name = "direct",
    .decline = DeclineSampling,
    .input_layout = [](const Problem&,
                       int input) { return input == 0 ? Layout::kAny : Layout::kRowMajor; },
    .cost = StreamingCost,
    .prepare = PrepareSampling,
});

template <typename T>
Kernel PrepareColors(const Problem& problem) {
  const auto& op = problem.op.Get<ConvertColor>();
  const Dims& shape = problem.outputs[0].shape;
  const ConvertColor::Chroma chroma = op.ChromaOf(shape[1], shape[2]);
  const ConvertPixels<T> prepared = {
      .pixels = shape[0] * shape[1] * shape[2],
      .step = static_cast<ColorStep>(op.step()),
      .in_channels = ChannelsOf(op.source),
      .out_channels = ChannelsOf(op.target),
      .reads_bgr = op.source == ConvertColor::Format::kBgr,
      .writes_bgr = op.target == ConvertColor::Format::kBgr,
      .frame_size = op.reads_frame() ? problem.inputs[0].shape[1] * shape[2] : 0,
      .width = Divisor::Of(shape[2]),
      .height = Divisor::Of(shape[1]),
      .u_offset = chroma.u,
      .v_offset = chroma.v,
      .chroma_row_stride = chroma.row_stride,
      .chroma_stride = chroma.stride};
  return [prepared](const Args& args) {
    ConvertPixels<T> body = prepared;
    body.x = args.input<T>(0);
    body.y = args.output<T>();
    Launch(args, GridForItems(args.handle, body.pixels), body);
  };
}

const Register<ConvertColor> kColors({
    .name = "direct",
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          return (problem.inputs[0].dtype == DType::kU8 ? PrepareColors<uint8_t>
                                                        : PrepareColors<float>)(problem);
        },
});

}  // namespace
}  // namespace relite::cuda
