// Element-wise arithmetic, products and sums in halves.
#include "dnn/ops/halves.h"

#include <utility>

#include "dnn/core/work.h"
#include "dnn/naive/evaluate.h"
#include "dnn/naive/half_values.h"
#include "dnn/naive/taps.h"

namespace relite::naive {
namespace {

void RunCast(const Call& call) { WriteHalves(call, ReadFloats(call, 0)); }

void RunElemwise(const Call& call) {
  const auto& op = call.op.Get<InHalves<Elemwise>>();
  const Dims& shape = call.outputs[0].shape;
  std::vector<Floats> terms(call.inputs.size());
  for (int i = 0; i < call.inputs.size(); ++i) terms[i] = ReadFloats(call, i, shape);
  if (RoundsProducts(op.mode, call.inputs)) {
    for (size_t first = 0; first + 1 < terms.size(); first += 2) {
      for (size_t i = 0; i < terms[0].size(); ++i) {
        terms[first][i] = NearestHalf(terms[first][i] * terms[first + 1][i]);
        terms[first + 1][i] = 1;
      }
    }
  }
  std::vector<Tensor> inputs(terms.size());
  for (size_t i = 0; i < terms.size(); ++i) inputs[i] = Tensor::FromFloats(shape, terms[i]);
  const Tensor result = Compute(Elemwise{op.mode}, inputs);
  Floats y(result.data<float>(), result.data<float>() + result.count());
  for (float& value : y) value = ActivateInFloats(op.activation, value);
  WriteHalves(call, y);
}

// Of each pixel of `shape`, in row-major order.
std::vector<std::vector<Tap>> AllTaps(const std::vector<WindowAxis>& axes, const Dims& shape) {
  std::vector<std::vector<Tap>> taps;
  ForEachIndex(Spatial(shape), [&](const Dims& pixel) { taps.push_back(TapsOf(axes, pixel)); });
  return taps;
}

void RunConv(const Call& call) {
  const auto& op = call.op.Get<InHalves<Conv>>();
  const Dims &in = call.inputs[0].shape, &kernel = call.inputs[1].shape;
  const Dims& out = call.outputs[0].shape;
  const Floats x = ReadFloats(call, 0), filter = ReadFloats(call, 1);
  const int64_t pixels = ElementCount(Spatial(in)), window = ElementCount(Spatial(kernel));
  std::vector<std::vector<Tap>> taps = AllTaps(op.Axes(in, kernel), out);
  if (op.sums.last_tap_first) std::ranges::for_each(taps, std::ranges::reverse);
  Floats y;
  ForEachIndex({out[0], out[1], std::ssize(taps)}, [&](const Dims& at) {
    const int64_t first_plane = at[0] * in[1] + at[1] / (out[1] / op.groups) * kernel[1];
    float sum = 0;
    Spend(kernel[1] * std::ssize(taps[at[2]]));
    for (const Tap& tap : taps[at[2]]) {
      for (int64_t c = 0; c < kernel[1]; ++c) {
        sum = op.sums.Kept(sum + x[(first_plane + c) * pixels + tap.pixel] *
                                     filter[(at[1] * kernel[1] + c) * window + tap.window]);
      }
    }
    y.push_back(sum);
  });
  WriteHalves(call, y);
}

void RunTransposed(const Call& call) {
  const auto& op = call.op.Get<InHalves<ConvTranspose>>();
  const Dims &in = call.inputs[0].shape, &kernel = call.inputs[1].shape;
  const Dims& out = call.outputs[0].shape;
  const Floats x = ReadFloats(call, 0), filter = ReadFloats(call, 1);
  const int64_t pixels = ElementCount(Spatial(out)), window = ElementCount(Spatial(kernel));
  const std::vector<std::vector<Tap>> taps = AllTaps(op.Axes(in, kernel, out), in);
  Floats y(call.outputs[0].count());
  auto value = x.begin();
  ForEachIndex({in[0], in[1], std::ssize(taps)}, [&](const Dims& at) {
    const int64_t first_plane = at[0] * out[1] + at[1] / (in[1] / op.groups) * kernel[1];
    Spend(kernel[1] * std::ssize(taps[at[2]]));
    for (const Tap& tap : taps[at[2]]) {
      for (int64_t c = 0; c < kernel[1]; ++c) {
        float& sum = y[(first_plane + c) * pixels + tap.pixel];
        sum = op.sums.Kept(sum + *value * filter[(at[1] * kernel[1] + c) * window + tap.window]);
      }
    }
    ++value;
  });
  WriteHalves(call, y);
}

void RunMatMul(const Call& call) {
  const auto& op = call.op.Get<InHalves<MatMul>>();
  const Dims& shape = call.outputs[0].shape;
  const Operand left = op.Left(call.inputs);
  const int64_t rows = shape[shape.size() - 2], columns = shape.back(), depth = left.shape.back();
  Dims a_shape = shape, b_shape = shape;
  a_shape.back() = b_shape[shape.size() - 2] = depth;
  const auto a = Load<double>(left, call.args.input<void>(0), a_shape);
  const auto b = Load<double>(op.Right(call.inputs), call.args.input<void>(1), b_shape);
  Floats y(call.outputs[0].count());
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const int64_t row = i / columns;
    Spend(depth);
    for (int64_t k = 0; k < depth; ++k) {
      const double product =
          a[row * depth + k] * b[(row / rows * depth + k) * columns + i % columns];
      y[i] = op.sums.Kept(y[i] + static_cast<float>(product));
    }
  }
  WriteHalves(call, y);
}

void RunPool(const Call& call) {
  const Dims &in = call.inputs[0].shape, &out = call.outputs[0].shape;
  const Pool pool = HalfPoolOf(call.op, in, out);
  const std::vector<WindowAxis> axes = pool.Axes(in);
  const Floats x = ReadFloats(call, 0);
  Floats y;
  ForEachIndex(out, [&](const Dims& at) {
    const int64_t plane = (at[0] * in[1] + at[1]) * ElementCount(Spatial(in));
    float sum = 0, count = 1;
    for (const Tap& tap : TapsOf(axes, Spatial(at))) sum = NearestHalf(sum + x[plane + tap.pixel]);
    for (int i = 2; i < at.size(); ++i) count *= pool.Divisor(axes[i - 2], at[i]);
    y.push_back(sum / NearestHalf(count));
  });
  WriteHalves(call, y);
}

void RunCorrelation(const Call& call) {
  const auto& op = call.op.Get<InHalves<Correlation>>();
  const Dims& in = call.inputs[0].shape;
  const Floats first = ReadFloats(call, 0), second = ReadFloats(call, 1);
  Floats y;
  ForEachIndex(call.outputs[0].shape, [&](const Dims& out) {
    const Dims terms = {op.side(), op.side(), in[1]};
    Spend(ElementCount(terms));
    float sum = 0;
    ForEachIndex(terms, [&](const Dims& term) {
      const auto at = [&](const Floats& x, int64_t down, int64_t right) {
        const int64_t row = op.Start(out[2]) + term[1] + down,
                      column = op.Start(out[3]) + term[0] + right;
        if (row < 0 || row >= in[2] || column < 0 || column >= in[3]) return 0.0f;
        return x[((out[0] * in[1] + term[2]) * in[2] + row) * in[3] + column];
      };
      const float a = at(first, 0, 0);
      const float b = at(second, op.Displacement(out[1] / op.displacements()),
                         op.Displacement(out[1] % op.displacements()));
      sum += op.distance ? std::abs(a - b) : a * b;
    });
    y.push_back(sum / static_cast<float>(ElementCount(terms)));
  });
  WriteHalves(call, y);
}

float ReduceByHalving(const InHalves<Reduce>& op, const float* x, int64_t count, int64_t stride) {
  if (count == 1) return *x;
  const int64_t half = count / 2;
  const float a = ReduceByHalving(op, x, half, stride);
  const float b = ReduceByHalving(op, x + half * stride, count - half, stride);
  return op.sums.Kept(op.mode == Reduce::Mode::kProduct ? a * b : a + b);
}

void RunReduce(const Call& call) {
  const auto& op = call.op.Get<InHalves<Reduce>>();
  Floats x = ReadFloats(call, 0);
  if (op.mode == Reduce::Mode::kSumOfSquares) {
    for (float& value : x) value = op.sums.Kept(value * value);
  }
  for (const auto [outer, count, inner] : ReducedRuns(op, call.inputs)) {
    Floats y(outer * inner, op.mode == Reduce::Mode::kProduct ? 1 : 0);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      if (count > 0)
        y[i] = ReduceByHalving(op, &x[i / inner * count * inner + i % inner], count, inner);
      if (op.mode == Reduce::Mode::kMean) y[i] = op.sums.Kept(y[i] / op.sums.Kept(count));
    }
    x = std::move(y);
  }
  WriteHalves(call, x);
}

void RunCumulate(const Call& call) {
  const auto& op = call.op.Get<InHalves<Cumulate>>();
  const Dims& shape = call.inputs[0].shape;
  const int axis = NormalizeAxis(call.Read<int64_t>(1).front(), shape.size());
  const int64_t count = shape[axis], inner = RowMajorStrides(shape)[axis];
  Floats x = ReadFloats(call, 0);
  for (int64_t line = 0; line < std::ssize(x) / count; ++line) {
    float sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      float& value =
          x[(line / inner * count + (op.reverse ? count - 1 - i : i)) * inner + line % inner];
      const float next = NearestHalf(sum + value);
      value = op.exclusive ? sum : next;
      sum = next;
    }
  }
  WriteHalves(call, x);
}

void RunResize(const Call& call) {
  const Dims &in = call.inputs[0].shape, &out = call.outputs[0].shape;
  const std::vector<Blend> rows = BlendsOf(in[2], out[2]), columns = BlendsOf(in[3], out[3]);
  const Floats x = ReadFloats(call, 0);
  Floats y;
  for (int64_t plane = 0; plane < in[0] * in[1]; ++plane) {
    for (const Blend& down : rows) {
      for (const Blend& across : columns) {
        float& sum = y.emplace_back();
        for (const auto& [row, row_weight] : down) {
          for (const auto& [column, weight] : across)
            sum += x[(plane * in[2] + row) * in[3] + column] * row_weight * weight;
        }
      }
    }
  }
  WriteHalves(call, y);
}

// One direction of one layer, whose weights it takes from the front of `rest`.
class Cell {
 public:
  Cell(const RecurrentLayers& op, int64_t features, std::span<const float>& rest)
      : op_(op), rows_(op.units * (op.cell == CellKind::kLstm ? 4 : 1)) {
    const auto take = [&](int64_t count) {
      return std::exchange(rest, rest.subspan(count)).first(count);
    };
    input_weights_ = take(rows_ * features);
    state_weights_ = take(rows_ * op.units);
    biases_ = take(op.bias ? 2 * rows_ : 0);
  }

  void Step(std::span<const float> x, std::span<float> hidden, std::span<float> state) const {
    using enum Activation::Kind;
    Floats gates(rows_);
    for (int64_t row = 0; row < rows_; ++row) {
      gates[row] = NearestHalf(Dot(input_weights_, row, x) + Dot(state_weights_, row, hidden));
      for (size_t i = row; i < biases_.size(); i += rows_)
        gates[row] = NearestHalf(gates[row] + biases_[i]);
    }
    const auto apply = [](Activation::Kind kind, float value) {
      return NearestHalf(ActivateInFloats({kind}, value));
    };
    for (int64_t i = 0; i < op_.units; ++i) {
      const auto gate = [&](int index, auto kind) {
        return apply(kind, gates[index * op_.units + i]);
      };
      if (op_.cell == CellKind::kLstm) {
        state[i] = NearestHalf(gate(1, kSigmoid) * state[i] + gate(0, kSigmoid) * gate(2, kTanh));
        hidden[i] = NearestHalf(gate(3, kSigmoid) * apply(kTanh, state[i]));
      } else {
        hidden[i] = gate(0, op_.cell == CellKind::kTanh   ? kTanh
                            : op_.cell == CellKind::kRelu ? kRelu
                                                          : kNone);
      }
    }
  }

 private:
  static float Dot(std::span<const float> matrix, int64_t row, std::span<const float> x) {
    Spend(std::ssize(x));
    float sum = 0;
    for (size_t i = 0; i < x.size(); ++i)
      sum = NearestHalf(sum + x[i] * matrix[row * x.size() + i]);
    return sum;
  }

  const RecurrentLayers& op_;
  int64_t rows_;
  std::span<const float> input_weights_, state_weights_, biases_;
};

void RunRecurrent(const Call& call) {
  const auto& op = call.op.Get<InHalves<RecurrentLayers>>();
  const Dims& shape = call.outputs[0].shape;
  const int64_t steps = shape[0], samples = shape[1], directions = shape[2] / op.units;
  const Floats weights = ReadFloats(call, RecurrentLayers::kWeights);
  std::array<Floats, 3> results = {ReadFloats(call, RecurrentLayers::kX),
                                   ReadFloats(call, RecurrentLayers::kHidden),
                                   ReadFloats(call, RecurrentLayers::kCell)};
  auto& [x, hidden, state] = results;
  for (Floats* initial : {&hidden, &state}) initial->resize(call.outputs[1].count());
  std::span<const float> rest = weights;
  for (int64_t layer = 0; layer < op.layers; ++layer) {
    const int64_t features = layer == 0 ? call.inputs[0].shape[2] : shape[2];
    Floats y(call.outputs[0].count());
    for (int64_t direction = 0; direction < directions; ++direction) {
      const Cell cell(op, features, rest);
      for (int64_t i = 0; i < steps * samples; ++i) {
        const int64_t step = direction == 0 ? i / samples : steps - 1 - i / samples;
        const int64_t row = step * samples + i % samples;
        const int64_t own = ((layer * directions + direction) * samples + i % samples) * op.units;
        cell.Step(std::span(x).subspan(row * features, features),
                  std::span(hidden).subspan(own, op.units),
                  std::span(state).subspan(own, op.units));
        std::copy_n(&hidden[own], op.units, &y[(row * directions + direction) * op.units]);
      }
    }
    x = std::move(y);
  }
  for (int i = 0; i < call.outputs.size(); ++i) {
    Store(std::vector<double>(results[i].begin(), results[i].end()), call.outputs[i],
          call.args.output<void>(i));
  }
}

const Register<InHalves<RecurrentLayers>> kRecurrent(Reference<RunRecurrent>());
const Register<InHalves<Cast>> kCast(Reference<RunCast>());
const Register<InHalves<Elemwise>> kElemwise(Reference<RunElemwise>());
const Register<InHalves<Conv>> kConv(Reference<RunConv>());
const Register<InHalves<ConvTranspose>> kTransposed(Reference<RunTransposed>());
const Register<InHalves<MatMul>> kMatMul(Reference<RunMatMul>());
const Register<InHalves<Pool>, InHalves<AdaptivePool>> kPool(Reference<RunPool>());
const Register<InHalves<Correlation>> kCorrelation(Reference<RunCorrelation>());
const Register<InHalves<Reduce>> kReduce(Reference<RunReduce>());
const Register<InHalves<Cumulate>> kCumulate(Reference<RunCumulate>());
const Register<InHalves<ResizeImage>> kResize(Reference<RunResize>());

}  // namespace
}  // namespace relite::naive
