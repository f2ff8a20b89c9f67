#include "dnn/ops/resize.h"

#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/image/resize_kernel.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"

namespace relite::cuda {
namespace {

std::vector<ResizeAxis> AxesOf(const Problem& problem) {
  return problem.op.Get<Resize>().Axes(problem.inputs[0].shape, problem.inputs[1].value);
}

const char* Decline(const Problem& problem) {
  const auto& resize = problem.op.Get<Resize>();
  const Operand& x = problem.inputs[0];
  if (resize.coordinates == Resize::Coordinates::kTfCropAndResize) return "does not crop";
  if (std::ranges::any_of(AxesOf(problem), [](const ResizeAxis& axis) { return axis.scale < 1; })) {
    if (resize.antialias) return "does not antialias";
    if (resize.rounding == Resize::Rounding::kCeilIfShrinking) return "rounds all axes alike";
  }
  if (x.rank() - std::ranges::count_if(AxesOf(problem), &ResizeAxis::is_identity) >
      kMostResizedAxes) {
    return "resizes at most three axes";
  }
  if (resize.mode != Resize::Mode::kNearest) return DeclineUnlessFloat(x);
  return SizeOf(x.dtype) <= 4 ? nullptr : "takes only elements of up to four bytes";
}

ResizeGeometry GeometryOf(const Problem& problem) {
  using enum ResizeGeometry::Operand;
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const bool rounds_to_float =
      problem.op.Get<Resize>().coordinates == Resize::Coordinates::kAsymmetricFloat32;
  const std::vector<ResizeAxis> axes = AxesOf(problem);

  ResizeGeometry geometry = {};
  std::vector<Dims> strides = {y.strides, x.strides};
  for (int i = x.rank() - 1; i >= 0; --i) {
    const ResizeAxis& axis = axes[i];
    if (axis.is_identity()) continue;
    geometry.axes[geometry.resized++] = {axis.step,       axis.offset, axis.divisor,
                                         rounds_to_float, axis.input,  x.strides[i]};
    strides[kX][i] = 0;
    strides.push_back(Dims::Filled(x.rank(), 0));
    strides.back()[i] = 1;
  }

  LoopNest nest = NestOf(y.shape, strides);
  const auto& inner = nest[0].strides;
  if (std::all_of(inner.begin() + kFirstIndex, inner.end(), [](int64_t n) { return n == 0; })) {
    const auto keeps_alignment = [](const SampledAxis& axis) { return axis.stride % 4 == 0; };
    geometry.quad_extent = nest[0].count;
    geometry.x_lanes = {inner[kX], HasAlignedRuns(nest, kX, 4) &&
                                       std::ranges::all_of(geometry.axes, keeps_alignment)};
    geometry.y_lanes = {inner[kY], HasAlignedRuns(nest, kY, 4)};
    nest[0] = InSteps(nest[0], 4);
  }
  geometry.outputs = ToLoops<kOperands>(nest);
  return geometry;
}

template <typename T, typename Body>
Kernel Launching(const Body& prepared) {
  return [prepared](const Args& args) {
    Body body = prepared;
    body.x = args.input<T>(0);
    body.y = args.output<T>();
    body.geometry.x_lanes = body.geometry.x_lanes.At(body.x, sizeof(T));
    body.geometry.y_lanes = body.geometry.y_lanes.At(body.y, sizeof(T));
    Launch(args, GridForItems(args.handle, body.geometry.outputs.items), body);
  };
}

template <typename T>
Kernel PrepareNearest(const Problem& problem) {
  using enum Resize::Rounding;
  const Resize::Rounding rounding = problem.op.Get<Resize>().rounding;
  const double shift = rounding == kHalfDown ? -0.5 : rounding == kHalfUp ? 0.5 : 0;
  return Launching<T>(
      ResizeNearest<T>{GeometryOf(problem), shift, rounding == kHalfDown || rounding == kCeil});
}

Kernel Prepare(const Problem& problem) {
  const auto& resize = problem.op.Get<Resize>();
  const DType dtype = problem.inputs[0].dtype;
  if (resize.mode == Resize::Mode::kNearest) {
    if (SizeOf(dtype) == 1) return PrepareNearest<uint8_t>(problem);
    return SizeOf(dtype) == 2 ? PrepareNearest<uint16_t>(problem)
                              : PrepareNearest<uint32_t>(problem);
  }
  return VisitFloat(dtype, [&]<typename T>(T) {
    return Launching<T>(ResizeFiltered<T>{GeometryOf(problem),
                                          resize.mode == Resize::Mode::kLinear ? 1 : 2,
                                          resize.cubic_coefficient, resize.exclude_outside});
  });
}

const Register<Resize> kResize(
    {.name = "direct", .decline = Decline, .cost = StreamingCost, .prepare = Prepare});

}  // namespace
}  // namespace relite::cuda
