// ConvTranspose, MaskConv and MaskPropagate.
#include "dnn/cuda/loop_nest.h"
#include "dnn/cuda/windows/conv_kernel.h"
#include "dnn/cuda/windows/products.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/mask_conv.h"

namespace relite::cuda {
namespace {

constexpr int kMaskInput = 2;

Mask MaskOf(const Operand& mask) {
  return {nullptr, static_cast<int>(SizeOf(mask.dtype)), SpatialStridesOf(mask.strides, 0)};
}

ConvGeometry::Strides StridesOf(const Operand& operand) {
  return {operand.strides[0], operand.strides[1], SpatialStridesOf(operand.strides)};
}

int64_t PixelsOf(const Operand& image) { return ElementCount(image.shape.Sub(2, image.rank())); }

// Either convolution, as products.h wants it.
template <typename Params>
struct AsProducts {
  static constexpr bool kTransposed = std::is_same_v<Params, ConvTranspose>;

  static std::vector<WindowAxis> Axes(const Problem& problem) {
    const Dims& x = problem.inputs[0].shape;
    const Dims& filter = problem.inputs[1].shape;
    if constexpr (kTransposed) {
      return problem.op.Get<Params>().Axes(x, filter, problem.outputs[0].shape);
    } else {
      return problem.op.Get<Params>().Unmasked().Axes(x, filter);
    }
  }

  static ProductShape Shape(const Problem& problem) {
    const int64_t groups = problem.op.Get<Params>().groups;
    const Operand& y = problem.outputs[0];
    return {groups, y.shape[0] * PixelsOf(y), y.shape[1] / groups,
            problem.inputs[0].shape[1] / groups};
  }

  static double Steps(const Problem& problem) { return TapCount(Axes(problem)); }

  template <typename T>
  static ConvOutput<T> Prepare(const Problem& problem) {
    const Operands inputs = problem.inputs;
    const Operand& filter = inputs[1];
    const Operand& y = problem.outputs[0];
    const int64_t groups = problem.op.Get<Params>().groups;
    ConvOutput<T> product = {
        Shape(problem),
        {kTransposed, SlidingOf(Axes(problem)), static_cast<int>(PixelsOf(y)),
         static_cast<int>(PixelsOf(filter)), StridesOf(inputs[0]), StridesOf(y), StridesOf(filter),
         filter.shape[0] / groups * filter.strides[0]}};
    if constexpr (kTransposed) {
      std::swap(product.geometry.filter.outer, product.geometry.filter.channel);
      product.activate = Activate::Of(problem.op.Get<Params>().activation);
      if (inputs.has(kBiasInput)) product.bias_stride = inputs[kBiasInput].strides[0];
    } else {
      product.mask = MaskOf(inputs[kMaskInput]);
    }
    return product;
  }

  template <typename T>
  static void Bind(ConvOutput<T>& product, const Args& args) {
    product.x = args.input<T>(0);
    product.filter = args.input<T>(1);
    product.y = args.output<T>();
    if constexpr (kTransposed) {
      product.bias = args.input<T>(kBiasInput);
    } else {
      product.mask.bytes = args.input<uint8_t>(kMaskInput);
    }
  }
};

const Register<ConvTranspose> kTransposedDirect(DirectAlgorithm<AsProducts<ConvTranspose>>());
const Register<ConvTranspose> kTransposedTiled(TiledAlgorithm<AsProducts<ConvTranspose>>());
const Register<MaskConv> kMaskedDirect(DirectAlgorithm<AsProducts<MaskConv>>());
const Register<MaskConv> kMaskedTiled(TiledAlgorithm<AsProducts<MaskConv>>());

std::vector<WindowAxis> PropagationAxes(const Problem& problem) {
  return problem.op.Get<MaskPropagate>().Axes(problem.inputs[0].shape);
}

Kernel PreparePropagation(const Problem& problem) {
  const Operand& result = problem.outputs[0];
  const LoopNest nest = NestOf(result.shape, {result.strides, RowMajorStrides(result.shape)});
  const PropagateMask prepared = {SlidingOf(PropagationAxes(problem)),
                                  ToLoops<PropagateMask::kOperands>(nest),
                                  MaskOf(problem.inputs[0])};
  return [prepared](const Args& args) {
    PropagateMask body = prepared;
    body.mask.bytes = args.input<uint8_t>(0);
    body.result = args.output<uint8_t>();
    Launch(args, GridForItems(args.handle, body.outputs.items), body);
  };
}

const Register<MaskPropagate> kPropagate({
    .name = "direct",
    .decline = [](const Problem& problem) { return DeclineSliding(PropagationAxes(problem)); },
    .cost = StreamingCost,
    .prepare = PreparePropagation,
});

}  // namespace
}  // namespace relite::cuda
