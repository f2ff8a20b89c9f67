// Products of 8-bit codes. They are dot products of int16 rows, which compilers vectorize.
#include "dnn/core/work.h"
#include "dnn/naive/codes.h"
#include "dnn/naive/taps.h"
#include "dnn/ops/quantized.h"

namespace relite::naive {
namespace {

using enum IntegerProduct::Input;

// An input's memory under the shape and the strides by which it is to be read.
struct Seen {
  Operand operand;
  const void* data;  // Null if the input is left out.
};

Seen InputOf(const Call& call, int input) {
  if (!call.inputs.has(input)) return {Operand::Absent(), nullptr};
  return {call.inputs[input], call.args.input<void>(input)};
}

Seen PerChannel(Seen vector, int axis, int rank) {
  if (vector.operand.present) vector.operand = AlongAxis(vector.operand, axis, rank);
  return vector;
}

// The last two axes swapped, where a missing one counts as broadcast.
Seen Transposed(Seen matrix) {
  Operand& operand = matrix.operand;
  if (operand.rank() == 1) operand = AlongAxis(operand, 1, 2);
  if (const int last = operand.rank() - 1; last > 0) {
    std::swap(operand.shape[last - 1], operand.shape[last]);
    std::swap(operand.strides[last - 1], operand.strides[last]);
  }
  return matrix;
}

template <typename Code>
std::vector<int16_t> CentredAs(const Seen& factor, const Seen& zero_point) {
  static constexpr Code kZero = 0;
  const Dims& shape = factor.operand.shape;
  const Dims& strides = factor.operand.strides;
  const Dims zero_strides =
      BroadcastStrides(zero_point.operand.shape, zero_point.operand.strides, shape);
  const auto* codes = static_cast<const Code*>(factor.data);
  const auto* zeros =
      zero_point.operand.present ? static_cast<const Code*>(zero_point.data) : &kZero;
  Spend(ElementCount(shape));
  std::vector<int16_t> centred(ElementCount(shape));
  if (centred.empty()) return centred;
  int16_t* next = centred.data();
  ForEachIndex(shape.Sub(0, shape.size() - 1), [&](const Dims& row) {
    const Code* row_codes = codes + OffsetOf(row, strides);
    const Code* row_zeros = zeros + OffsetOf(row, zero_strides);
    for (int64_t i = 0; i < shape.back(); ++i) {
      *next++ =
          static_cast<int16_t>(row_codes[i * strides.back()] - row_zeros[i * zero_strides.back()]);
    }
  });
  return centred;
}

// A factor less its zero point, in row-major order.
std::vector<int16_t> Centred(const Seen& factor, const Seen& zero_point) {
  return factor.operand.dtype == DType::kI8 ? CentredAs<int8_t>(factor, zero_point)
                                            : CentredAs<uint8_t>(factor, zero_point);
}

int32_t Dot(const int16_t* a, const int16_t* b, int64_t length) {
  uint32_t sum = 0;
  for (int64_t i = 0; i < length; ++i) sum += static_cast<uint32_t>(a[i] * b[i]);
  return static_cast<int32_t>(sum);
}

// `see` gives an input of the epilogue in a form that broadcasts to the result.
template <typename See>
void WriteResult(const Call& call, std::vector<int64_t> sums, const Activation& activation,
                 const See& see) {
  const Operand& y = call.outputs[0];
  const auto read = [&](int input) {
    const Seen seen = see(InputOf(call, input));
    return Load<double>(seen.operand, seen.data, y.shape);
  };
  if (call.inputs.has(kBias)) {
    const std::vector<double> bias = read(kBias);
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = static_cast<int32_t>(sums[i] + static_cast<int64_t>(bias[i]));
    }
  }
  if (!call.inputs.has(kMultiplier)) return call.Write(sums);

  std::vector<double> scaled = read(kMultiplier);
  for (size_t i = 0; i < sums.size(); ++i) {
    scaled[i] = static_cast<float>(sums[i]) * static_cast<float>(scaled[i]);
  }
  if (call.inputs.has(kAddend)) {
    const std::vector<double> addend = read(kAddend);
    for (size_t i = 0; i < sums.size(); ++i) {
      scaled[i] = static_cast<float>(scaled[i]) + static_cast<float>(addend[i]);
    }
  }
  for (double& value : scaled) value = Activate(activation, value);
  if (!call.inputs.has(kYZeroPoint)) return call.Write(scaled);

  if (const auto* conv = call.op.As<QuantizedConv>(); conv != nullptr && conv->y_scale != 0) {
    for (double& value : scaled) value = std::round(static_cast<float>(value) / conv->y_scale);
  }
  const std::vector<double> zero_point = read(kYZeroPoint);
  const Encoder encode(y.dtype);
  for (size_t i = 0; i < sums.size(); ++i) sums[i] = encode(scaled[i], zero_point[i]);
  call.Write(sums);
}

void RunMatMul(const Call& call) {
  const MatMul matmul = call.op.Get<QuantizedMatMul>().Real();
  const Seen left = {matmul.Left(call.inputs), call.args.input<void>(kA)};
  const Seen right = Transposed({matmul.Right(call.inputs), call.args.input<void>(kB)});
  const std::vector<int16_t> a = Centred(left, InputOf(call, kAZeroPoint));
  const std::vector<int16_t> b = Centred(right, Transposed(InputOf(call, kBZeroPoint)));

  const Dims& shape = call.outputs[0].shape;
  const Dims batches = shape.Sub(0, shape.size() - 2);
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  const int64_t depth = left.operand.shape.back();
  // In whole matrices.
  const auto batch_strides = [&](const Seen& factor) {
    const Dims own = factor.operand.shape.Sub(0, factor.operand.rank() - 2);
    return BroadcastStrides(own, RowMajorStrides(own), batches);
  };
  const Dims a_strides = batch_strides(left);
  const Dims b_strides = batch_strides(right);

  std::vector<int64_t> sums(ElementCount(shape));
  int64_t* next = sums.data();
  ForEachIndex(batches, [&](const Dims& batch) {
    const int16_t* a_rows = a.data() + OffsetOf(batch, a_strides) * rows * depth;
    const int16_t* b_columns = b.data() + OffsetOf(batch, b_strides) * columns * depth;
    for (int64_t row = 0; row < rows; ++row) {
      Spend(columns * depth);
      for (int64_t column = 0; column < columns; ++column) {
        *next++ = Dot(a_rows + row * depth, b_columns + column * depth, depth);
      }
    }
  });
  WriteResult(call, std::move(sums), call.op.Get<QuantizedMatMul>().activation,
              [](const Seen& input) { return input; });
}

void RunConv(const Call& call) {
  const Conv conv = call.op.Get<QuantizedConv>().Real();
  const Dims& x_shape = call.inputs[kA].shape;
  const Dims& filter_shape = call.inputs[kB].shape;
  const Dims& y_shape = call.outputs[0].shape;
  const int rank = y_shape.size();
  const std::vector<int16_t> x = Centred(InputOf(call, kA), InputOf(call, kAZeroPoint));
  const std::vector<int16_t> filter =
      Centred(InputOf(call, kB), PerChannel(InputOf(call, kBZeroPoint), 0, rank));

  const std::vector<WindowAxis> axes = conv.Axes(x_shape, filter_shape);
  const int64_t x_pixels = ElementCount(Spatial(x_shape));
  const int64_t y_pixels = ElementCount(Spatial(y_shape));
  const int64_t window = ElementCount(Spatial(filter_shape));
  const int64_t depth = filter_shape[1] * window;
  const int64_t per_group = y_shape[1] / conv.groups;

  std::vector<int64_t> sums(ElementCount(y_shape));
  // What lies under the window, for every channel. Once centred, the padding is 0.
  std::vector<int16_t> patch(x_shape[1] * window);
  int64_t pixel = 0;
  ForEachIndex(Spatial(y_shape), [&](const Dims& out) {
    const std::vector<Tap> taps = TapsOf(axes, out);
    std::ranges::fill(patch, 0);
    for (int64_t n = 0; n < y_shape[0]; ++n) {
      Spend(std::ssize(patch) + std::ssize(filter));
      for (int64_t c = 0; c < x_shape[1]; ++c) {
        for (const Tap& tap : taps) {
          patch[c * window + tap.window] = x[(n * x_shape[1] + c) * x_pixels + tap.pixel];
        }
      }
      for (int64_t oc = 0; oc < y_shape[1]; ++oc) {
        sums[(n * y_shape[1] + oc) * y_pixels + pixel] =
            Dot(patch.data() + oc / per_group * depth, filter.data() + oc * depth, depth);
      }
    }
    ++pixel;
  });
  WriteResult(call, std::move(sums), call.op.Get<QuantizedConv>().activation,
              [&](const Seen& input) { return PerChannel(input, 1, rank); });
}

const Register<QuantizedMatMul> kMatMul(Reference<RunMatMul>());
const Register<QuantizedConv> kConv(Reference<RunConv>());

}  // namespace
}  // namespace relite::naive
