#include "dnn/ops/pad.h"

#include <cstring>

#include "dnn/naive/copy.h"
#include "dnn/naive/indices.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

constexpr int64_t kFilled = -1;

// `source(axis, position)` gives the position in x that one in y copies, or kFilled for `fill`.
template <typename Source>
void CopyByAxis(const Call& call, const std::byte* fill, const Source& source) {
  const Operand& x = call.inputs[0];
  const Operand& y = call.outputs[0];
  const int64_t size = SizeOf(x.dtype);
  const std::byte* from = call.args.input<std::byte>(0);
  std::byte* to = call.args.output<std::byte>();
  if (y.rank() == 0) return CopyStrided(y, from, x.strides, to, y.strides);

  const int last = y.rank() - 1;
  std::vector<int64_t> columns(y.shape[last]);
  for (int64_t i = 0; i < y.shape[last]; ++i) columns[i] = source(last, i);
  ForEachIndex(y.shape.Sub(0, last), [&](const Dims& row) {
    Dims x_row = row;
    for (int axis = 0; axis < last; ++axis) x_row[axis] = source(axis, row[axis]);
    const bool filled = x_row.contains(kFilled);
    const int64_t x_start = OffsetOf(x_row, x.strides);
    const int64_t y_start = OffsetOf(row, y.strides);
    for (int64_t i = 0; i < y.shape[last]; ++i) {
      const std::byte* element = filled || columns[i] == kFilled
                                     ? fill
                                     : from + (x_start + columns[i] * x.strides[last]) * size;
      std::memcpy(to + (y_start + i * y.strides[last]) * size, element, size);
    }
  });
}

// Where `position`, which counts from the first of `kept` elements, finds its value among them.
int64_t Continued(Pad::Mode mode, int64_t position, int64_t kept) {
  if (mode == Pad::Mode::kReflect) return Mirrored(position, kept);
  if (mode == Pad::Mode::kWrap) return Wrapped(position, kept);
  return std::clamp<int64_t>(position, 0, kept - 1);
}

void RunPad(const Call& call) {
  constexpr std::array<std::byte, sizeof(int64_t)> kZero = {};
  const Pad::Mode mode = call.op.Get<Pad>().mode;
  const Pad::Amounts amounts = Pad::AmountsOf(call.inputs);
  const std::byte* fill =
      call.inputs.has(Pad::kFillInput) ? call.args.input<std::byte>(Pad::kFillInput) : kZero.data();
  CopyByAxis(call, fill, [&](int axis, int64_t out) {
    const int64_t begin = amounts.begin[axis];
    const int64_t end = call.inputs[0].shape[axis] + std::min<int64_t>(amounts.end[axis], 0);
    if (mode == Pad::Mode::kConstant) {
      return begin <= out && out < begin + end ? out - begin : kFilled;
    }
    const int64_t first = std::max<int64_t>(-begin, 0);
    return first + Continued(mode, out - begin - first, end - first);
  });
}

void RunTile(const Call& call) {
  const std::byte* unused_fill = call.args.input<std::byte>(0);
  CopyByAxis(call, unused_fill,
             [&](int axis, int64_t out) { return out % call.inputs[0].shape[axis]; });
}

void RunPixelShuffle(const Call& call) {
  const auto& op = call.op.Get<PixelShuffle>();
  const Operand& deep = op.to_depth ? call.outputs[0] : call.inputs[0];
  const Operand& wide = op.to_depth ? call.inputs[0] : call.outputs[0];
  const int64_t block = op.block;
  const int64_t channels = wide.shape[1];

  // Both are seen as (N, C, the row in a square, the column in it, H, W).
  const TensorType type = {deep.dtype,
                           {deep.shape[0], channels, block, block, deep.shape[2], deep.shape[3]}};
  const Dims& d = deep.strides;
  const Dims& w = wide.strides;
  const int64_t channel = op.adjacent_channels ? d[1] * block * block : d[1];
  const int64_t column = op.adjacent_channels ? d[1] : d[1] * channels;
  const Dims deep_strides = {d[0], channel, column * block, column, d[2], d[3]};
  const Dims wide_strides = {w[0], w[1], w[2], w[3], w[2] * block, w[3] * block};
  CopyStrided(type, call.args.input<std::byte>(0), op.to_depth ? wide_strides : deep_strides,
              call.args.output<std::byte>(), op.to_depth ? deep_strides : wide_strides);
}

const Register<Pad> kPad(Reference<RunPad>());
const Register<Tile> kTile(Reference<RunTile>());
const Register<PixelShuffle> kPixelShuffle(Reference<RunPixelShuffle>());

}  // namespace
}  // namespace relite::naive
