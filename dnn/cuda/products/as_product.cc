#include "dnn/cuda/products/as_product.h"

#include "dnn/cuda/float_types.h"
#include "dnn/cuda/loop_nest.h"
#include "dnn/ops/conv.h"
#include "dnn/ops/matmul.h"

namespace relite::cuda {
namespace {

// Leaves room in 32 bits for a tile's overhang, and for the sum of two positions.
constexpr int64_t kLargestIndex = int64_t{1} << 30;
constexpr WindowAxis kOnePixel = {1, 1, 1, 1, 1, 0, 0};

// Everything but the element type. Steps are in elements.
struct Geometry {
  struct Steps {
    int64_t line = 0, lane = 1;
  };

  ProductSize size;
  int64_t channels = 0;
  WindowAxis y = kOnePixel, x = kOnePixel;
  int64_t y_step = 0, x_step = 0;
  // The left factor's lines are images, and its lanes channels.
  std::array<Steps, kProductOperands> steps = {};
  LoopNest batches = LoopNest(1);
  Activation activation;
};

std::vector<WindowAxis> AxesOf(const Problem& problem) {
  return problem.op.Get<Conv>().Axes(problem.inputs[0].shape, problem.inputs[1].shape);
}

const Operand& ResidualOrOutput(const Problem& problem) {
  return problem.inputs.has(kResidualInput) ? problem.inputs[kResidualInput] : problem.outputs[0];
}

// The stride of an axis of extent 1 may be anything, and must not stand in the way of quads.
int64_t StepOf(const Operand& operand, int axis) {
  return operand.shape[axis] == 1 ? 0 : operand.strides[axis];
}

Geometry ConvGeometry(const Problem& problem, bool depthwise) {
  const auto& conv = problem.op.Get<Conv>();
  const Operand& x = problem.inputs[0];
  const Operand& filter = problem.inputs[1];
  const auto pixel_stride = [](const Operand& operand) {
    return PixelStride(operand.shape, operand.strides);
  };
  const std::vector<WindowAxis> axes = AxesOf(problem);
  Geometry g = {.size = ProductSize::Of(problem),
                .channels = filter.shape[1],
                .x = axes.back(),
                .x_step = StepOf(x, x.rank() - 1),
                .activation = conv.activation};
  if (axes.size() == 2) {
    g.y = axes[0];
    g.y_step = StepOf(x, 2);
  }
  g.steps[kLeft] = {StepOf(x, 0), StepOf(x, 1)};
  g.steps[kRight].line = g.size.depth;
  g.steps[kResidual].line = pixel_stride(ResidualOrOutput(problem));
  g.steps[kOutput].line = pixel_stride(problem.outputs[0]);
  if (depthwise) {
    std::swap(g.size.batches, g.size.columns);
  } else if (conv.groups > 1) {
    Loop& groups = g.batches[0] = {conv.groups};
    groups.strides[kLeft] = g.channels * x.strides[1];
    groups.strides[kRight] = g.size.columns * g.size.depth;
    groups.strides[kBias] = groups.strides[kResidual] = groups.strides[kOutput] = g.size.columns;
  }
  return g;
}

Geometry MatMulGeometry(const Problem& problem) {
  const auto& op = problem.op.Get<MatMul>();
  Geometry g = {.size = ProductSize::Of(problem), .activation = op.activation};
  g.channels = g.size.depth;
  const Operand& y = problem.outputs[0];
  const Dims batch_shape = y.shape.Sub(0, y.rank() - 2);
  std::vector<Dims> strides(kProductOperands, Dims::Filled(batch_shape.size(), 0));
  const auto describe = [&](ProductOperand which, const Operand& matrix) {
    const int rows = matrix.rank() - 2;
    g.steps[which] = {StepOf(matrix, rows), StepOf(matrix, rows + 1)};
    strides[which] = BroadcastStrides(matrix.shape.Sub(0, rows), matrix.strides, batch_shape);
  };
  describe(kOutput, y);
  describe(kLeft, op.Left(problem.inputs));
  describe(kRight, op.Right(problem.inputs));
  describe(kResidual, ResidualOrOutput(problem));
  std::swap(g.steps[kRight].line, g.steps[kRight].lane);
  if (problem.inputs.has(kBiasInput)) g.steps[kBias].lane = problem.inputs[kBiasInput].strides[0];
  g.batches = NestOf(batch_shape, strides);
  return g;
}

Lanes LanesOf(const Geometry& g, ProductOperand operand) {
  const auto [line, lane] = g.steps[operand];
  const auto is_aligned = [=](const Loop& loop) { return loop.strides[operand] % 4 == 0; };
  return {lane, lane == 1 && line % 4 == 0 && std::ranges::all_of(g.batches, is_aligned)};
}

PatchAxis PatchAxisOf(const WindowAxis& axis, int64_t step) {
  return {Divisor::Of(axis.output),
          Divisor::Of(axis.size),
          static_cast<int>(axis.input),
          static_cast<int>(axis.stride),
          static_cast<int>(axis.dilation),
          static_cast<int>(axis.pad_begin),
          step};
}

}  // namespace

ProductSize ProductSize::Of(const Problem& problem) {
  const Dims& y = problem.outputs[0].shape;
  const int rank = y.size();
  if (const auto* op = problem.op.As<MatMul>()) {
    const Dims& left = problem.inputs[0].shape;
    return {ElementCount(y.Sub(0, rank - 2)), y[rank - 2], y[rank - 1],
            left[left.size() - (op->transpose_a ? 2 : 1)]};
  }
  const int64_t groups = problem.op.Get<Conv>().groups;
  return {groups, y[0] * ElementCount(y.Sub(2, rank)), y[1] / groups,
          ElementCount(problem.inputs[1].shape.Sub(1, rank))};
}

const char* DeclineProduct(const Problem& problem) {
  if (const char* reason = DeclineUnlessFloat(problem.inputs[0])) return reason;
  const ProductSize size = ProductSize::Of(problem);
  int64_t largest = std::max({size.batches, size.rows, size.columns, size.depth});
  if (problem.op.As<Conv>() != nullptr) {
    if (problem.inputs[0].rank() > 4) return "takes at most two spatial axes";
    for (const WindowAxis& axis : AxesOf(problem)) {
      largest = std::max({largest, axis.input + axis.pad_begin + axis.pad_end, axis.span(),
                          axis.stride, axis.dilation});
    }
  }
  return largest < kLargestIndex ? nullptr : "takes only extents below 2^30";
}

Layout ProductInputLayout(const Problem& problem, int input) {
  if (problem.op.As<MatMul>() != nullptr) return Layout::kAny;
  if (input == kBiasInput) return Layout::kRowMajor;
  if (input == 1) return Layout::kDenseChannelsLast;
  // Fewer than four channels are read singly anyway, so a planar image needs no copy.
  return input == 0 && problem.inputs[0].shape[1] < 4 ? Layout::kAny : Layout::kChannelsLast;
}

template <typename T>
Product<T> ProductOf(const Problem& problem, bool depthwise) {
  const Geometry g =
      problem.op.As<Conv>() != nullptr ? ConvGeometry(problem, depthwise) : MatMulGeometry(problem);
  Lanes channels = LanesOf(g, kLeft);
  channels.packed = channels.packed && g.y_step % 4 == 0 && g.x_step % 4 == 0 &&
                    (depthwise || g.channels % 4 == 0);
  return {.patches = {.rows = static_cast<uint32_t>(g.size.rows),
                      .depth = static_cast<uint32_t>(g.size.depth),
                      .channels = Divisor::Of(g.channels),
                      .y = PatchAxisOf(g.y, g.y_step),
                      .x = PatchAxisOf(g.x, g.x_step),
                      .image_step = g.steps[kLeft].line,
                      .lanes = channels},
          .columns = static_cast<uint32_t>(g.size.columns),
          .right = {nullptr, g.steps[kRight].line, LanesOf(g, kRight)},
          .bias = {nullptr, 0, LanesOf(g, kBias)},
          .residual = {nullptr, g.steps[kResidual].line, LanesOf(g, kResidual)},
          .output = {nullptr, g.steps[kOutput].line, LanesOf(g, kOutput)},
          .activate = Activate::Of(g.activation),
          .batches = ToLoops<kProductOperands>(g.batches)};
}

template Product<float> ProductOf(const Problem&, bool);
template Product<Half> ProductOf(const Problem&, bool);

RegisterProduct::RegisterProduct(Algorithm algorithm) {
  algorithm.input_layout = ProductInputLayout;
  AddAlgorithm(MatMul::kName, algorithm);
  algorithm.output_layout = kConvOutputLayout;
  AddAlgorithm(Conv::kName, algorithm);
}

}  // namespace relite::cuda
