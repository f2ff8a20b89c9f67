#include "dnn/cpu/int8_filter.h"

#include <cmath>
#include <cstring>

namespace relite::cpu {
namespace {

using enum IntegerProduct::Input;

constexpr int64_t kArrays = 4;  // Of the epilogue.

template <typename T>
std::span<const T> ValuesOf(const Operand& constant) {
  return {constant.value.data<T>(), static_cast<size_t>(constant.count())};
}

bool IsSettled(Operands inputs, int input) { return !inputs.has(input) || inputs[input].value; }

// As an unsigned code.
int32_t ZeroPointAt(const void* zero_points, int64_t index, uint8_t flip) {
  return (zero_points != nullptr ? static_cast<const uint8_t*>(zero_points)[index] : 0) ^ flip;
}

// As an unsigned code.
uint8_t Saturated(float scaled, float y_scale, int32_t zero_point) {
  if (y_scale != 0) scaled = std::round(scaled / y_scale);
  return static_cast<uint8_t>(
      std::clamp(std::nearbyint(scaled) + static_cast<float>(zero_point), 0.0f, 255.0f));
}

// So many cells of every column of a panel stay in L1 while they are transposed.
constexpr int64_t kBlockCells = 128;

// Reads the same few cells of one column after another.
class CellBlock {
 public:
  explicit CellBlock(std::span<const int64_t> offsets) : count_(std::ssize(offsets)) {
    for (int64_t i = 0; i < count_; ++i) {
      const bool is_real = offsets[i] != Int8Filter::kNoCell;
      offsets_[i] = is_real ? offsets[i] : 0;
      masks_[i] = is_real ? 0xff : 0;
      real_count_ += is_real ? 1 : 0;
      is_contiguous_ = is_contiguous_ && is_real && offsets_[i] == offsets_[0] + i;
    }
  }

  // Returns the sum of the codes less their zero point. A byte is centred on 128 instead of on
  // that, and the row factor makes up for the rest.
  template <typename Cell>
  int32_t Read(const uint8_t* column, uint8_t flip, int32_t zero_point,
               std::array<Cell, kBlockCells>& cells) const {
    std::array<uint8_t, kBlockCells> codes = {};
    if (is_contiguous_) {
      std::copy_n(column + offsets_[0], count_, codes.begin());
    } else {
      for (int64_t i = 0; i < count_; ++i) codes[i] = column[offsets_[i]];
    }
    const int32_t centre = sizeof(Cell) == 1 ? 128 : zero_point;
    uint16_t sum = 0;
    for (int64_t i = 0; i < kBlockCells; ++i) {
      const uint8_t code = (codes[i] ^ flip) & masks_[i];
      cells[i] = static_cast<Cell>(code - (centre & masks_[i]));
      sum += code;
    }
    return sum - real_count_ * zero_point;
  }

 private:
  int64_t count_;
  int32_t real_count_ = 0;
  bool is_contiguous_ = true;
  std::array<int64_t, kBlockCells> offsets_ = {};
  std::array<uint8_t, kBlockCells> masks_ = {};
};

}  // namespace

const char* DeclineIntegerProduct(const Problem& problem, int64_t columns) {
  const Operands inputs = problem.inputs;
  if (inputs[kA].count() == 0 || inputs[kB].count() == 0) return "takes no empty input";
  for (int input = kAZeroPoint; input < inputs.size(); ++input) {
    if (!inputs.has(input) || inputs[input].count() == 1) continue;
    if (input == kAZeroPoint || input == kYZeroPoint)
      return "takes one zero point each for the first factor and the result";
    if (inputs[input].count() != columns || inputs[input].shape.back() != columns)
      return "takes only parameters that are single or run along the columns";
  }
  return nullptr;
}

bool Int8Filter::MayBeOffCentre(Operands inputs) {
  const uint8_t flip = FlipOf(inputs[kB].dtype);
  if (!inputs.has(kBZeroPoint)) return flip == 0;
  return !inputs[kBZeroPoint].value ||
         std::ranges::any_of(ValuesOf<uint8_t>(inputs[kBZeroPoint]),
                             [=](uint8_t zero_point) { return (zero_point ^ flip) != 128; });
}

Int8Filter::Int8Filter(const Problem& problem, const Int8Kernels& kernels, const Shape& shape,
                       const Activation& activation)
    : kernels_(&kernels),
      shape_(shape),
      padded_(RoundUp(shape.columns, kernels.lanes * (shape.is_depthwise ? 4 : 1))),
      panel_count_(
          CeilDiv(padded_, kernels.lanes * (shape.is_depthwise ? 4 : kernels.widest_panel))),
      left_flip_(FlipOf(problem.inputs[kA].dtype)),
      right_flip_(FlipOf(problem.inputs[kB].dtype)),
      type_(problem.outputs[0].dtype),
      finish_(Finish::Of(activation, problem.handle.isa)) {
  const Operands inputs = problem.inputs;
  packs_once_ = !shape.is_batched && inputs[kB].value && IsSettled(inputs, kBZeroPoint);
  finishes_once_ = packs_once_;
  for (int input = kAZeroPoint; input < inputs.size(); ++input) {
    steps_[input] = inputs.has(input) && inputs[input].count() > 1 ? 1 : 0;
    finishes_once_ = finishes_once_ && IsSettled(inputs, input);
  }
  if (const auto* conv = problem.op.As<QuantizedConv>()) y_scale_ = conv->y_scale;
  const float most = y_scale_ != 0 ? y_scale_ * 0.99f : 1;
  has_row_factor_ = kernels.cell_bytes() == 1 && MayBeOffCentre(inputs);
  is_plain_ = SizeOf(type_) == 1 && !has_row_factor_ && !inputs.has(kAddend) &&
              finish_.low <= finish_.high && inputs[kMultiplier].value &&
              std::ranges::all_of(ValuesOf<float>(inputs[kMultiplier]),
                                  [=](float multiplier) { return std::abs(multiplier) < most; });
}

// The widths differ by at most one vector, and the wider come first.
Int8Filter::Panel Int8Filter::panel(int64_t index) const {
  const int64_t vectors = padded_ / kernels_->lanes;
  const int64_t narrow = vectors / panel_count_;
  const int64_t wide_count = vectors % panel_count_;
  return {(index * narrow + std::min(index, wide_count)) * kernels_->lanes,
          narrow + (index < wide_count ? 1 : 0)};
}

int64_t Int8Filter::workspace_bytes() const {
  if (finishes_once_) return 0;
  return CheckedAdd(kArrays * array_bytes(),
                    packs_once_ ? 0 : array_bytes() + RoundUp(panel_bytes(), kAlignment));
}

int64_t Int8Filter::Scattered(int64_t column) const {
  return shape_.is_depthwise ? ScatteredColumn(column, kernels_->lanes) : column;
}

int32_t Int8Filter::RightZeroPoint(const Inputs& inputs, int64_t channel) const {
  return ZeroPointAt(inputs[kBZeroPoint], channel * steps_[kBZeroPoint], right_flip_);
}

template <typename Cell>
void Int8Filter::PackCells(const Inputs& inputs, std::byte* pack) const {
  constexpr int64_t kCells = 4 / sizeof(Cell);
  const int64_t words = shape_.words;
  auto* const sums = reinterpret_cast<uint32_t*>(pack);
  std::memset(pack, 0, array_bytes());
  for (int64_t index = 0; index < shape_.groups * panel_count_; ++index) {
    const int64_t group = index / panel_count_;
    const auto [first_column, vectors] = panel(index % panel_count_);
    const int64_t width = vectors * kernels_->lanes;
    const int64_t position = Position(group, first_column);
    std::byte* const to = pack + array_bytes() + 4 * position * words;
    const int64_t columns = std::min(width, shape_.columns - first_column);
    if (columns < width) std::memset(to, 0, 4 * width * words);
    for (int64_t first = 0; first < words; first += kBlockCells / kCells) {
      const int64_t count = std::min(kBlockCells / kCells, words - first);
      const CellBlock block(std::span(offsets_).subspan(first * kCells, count * kCells));
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t channel = group * shape_.columns + first_column + column;
        std::array<Cell, kBlockCells> cells;
        sums[position + column] +=
            block.Read(static_cast<const uint8_t*>(inputs[kB]) + channel * column_stride_,
                       right_flip_, RightZeroPoint(inputs, channel), cells);
        std::byte* word = to + 4 * (first * width + Scattered(column));
        for (int64_t i = 0; i < count; ++i, word += 4 * width)
          std::memcpy(word, &cells[i * kCells], 4);
      }
    }
  }
}

void Int8Filter::Pack(const Inputs& inputs, std::byte* pack) const {
  if (kernels_->cell_bytes() == 1) return PackCells<int8_t>(inputs, pack);
  PackCells<int16_t>(inputs, pack);
}

Int8Filter::Ready Int8Filter::Finished(const Inputs& inputs, const std::byte* pack,
                                       std::byte* arrays) const {
  std::memset(arrays, 0, kArrays * array_bytes());
  auto* const start = reinterpret_cast<int32_t*>(arrays);
  auto* const multiplier = reinterpret_cast<float*>(arrays + array_bytes());
  auto* const addend = reinterpret_cast<float*>(arrays + 2 * array_bytes());
  auto* const row_factor = reinterpret_cast<int32_t*>(arrays + 3 * array_bytes());
  const auto spread = [&]<typename T>(int input, T* array, bool scatters) {
    if (inputs[input] == nullptr) return;
    for (int64_t group = 0; group < shape_.groups; ++group) {
      const T* from = static_cast<const T*>(inputs[input]) + group * shape_.columns * steps_[input];
      T* to = array + Position(group, 0);
      if (steps_[input] == 1 && !scatters) {
        std::copy_n(from, shape_.columns, to);
        continue;
      }
      for (int64_t column = 0; column < shape_.columns; ++column)
        to[scatters ? Scattered(column) : column] = from[column * steps_[input]];
    }
  };
  spread(kBias, start, shape_.is_depthwise);
  spread(kMultiplier, multiplier, shape_.is_depthwise && is_plain_);
  spread(kAddend, addend, false);

  const int32_t left_zero_point = ZeroPointAt(inputs[kAZeroPoint], 0, left_flip_);
  const auto* sums = reinterpret_cast<const uint32_t*>(pack);
  for (int64_t position = 0, end = Position(shape_.groups, 0); position < end; ++position) {
    int32_t& first = start[Scattered(position)];
    first = static_cast<int32_t>(first - left_zero_point * sums[position]);  // It may wrap.
  }
  for (int64_t group = 0; has_row_factor_ && group < shape_.groups; ++group) {
    for (int64_t column = 0; column < shape_.columns; ++column) {
      row_factor[Position(group, column)] =
          128 - RightZeroPoint(inputs, group * shape_.columns + column);
    }
  }

  const int32_t zero_point = ZeroPointAt(inputs[kYZeroPoint], 0, FlipOf(type_));
  return {reinterpret_cast<const int32_t*>(pack + array_bytes()),
          {.start = start,
           .row_factor = has_row_factor_ ? row_factor : nullptr,
           .multiplier = multiplier,
           .addend = inputs[kAddend] != nullptr ? addend : nullptr,
           .finish = finish_,
           .type = type_,
           .zero_point = zero_point - FlipOf(type_),
           .y_scale = y_scale_,
           .is_plain = is_plain_,
           .low = is_plain_ ? Saturated(finish_.low, y_scale_, zero_point) : uint8_t{0},
           .high = is_plain_ ? Saturated(finish_.high, y_scale_, zero_point) : uint8_t{0}},
          static_cast<uint8_t>(left_zero_point)};
}

void Int8Filter::Prepare(const Problem& problem, const std::string& format,
                         std::vector<int64_t> offsets, int64_t column_stride) {
  offsets_ = std::move(offsets);
  column_stride_ = column_stride;
  if (!packs_once_) return;

  Inputs constants = {};
  for (int input = 0; input < problem.inputs.size(); ++input)
    constants[input] = problem.inputs[input].value.data();
  // Two nodes may read one tensor under other shapes or zero points.
  std::string key = StrCat("int8 ", format, " of ", problem.inputs[kB].type(), " groups ",
                           shape_.groups, " lanes ", kernels_->lanes, " zero points ");
  if (problem.inputs.has(kBZeroPoint))
    key.append(static_cast<const char*>(constants[kBZeroPoint]),
               problem.inputs[kBZeroPoint].count());
  pack_ = problem.handle.packs->Get(problem.inputs[kB].value, key, array_bytes() + panel_bytes(),
                                    [&](std::byte* pack) { Pack(constants, pack); });
  offsets_ = std::vector<int64_t>();
  if (!finishes_once_) return;

  arrays_ = Tensor({DType::kU8, {kArrays * array_bytes()}});
  ready_ = Finished(constants, pack_.get(), arrays_.data());
}

Int8Filter::Ready Int8Filter::Get(const Args& args, int64_t offset) const {
  if (finishes_once_) return ready_;
  Inputs inputs = {};
  for (int input = 0; input < args.input_count; ++input) inputs[input] = args.input<void>(input);
  if (packs_once_) return Finished(inputs, pack_.get(), args.workspace);
  inputs[kB] = args.input<uint8_t>(kB) + offset;
  std::byte* pack = args.workspace + kArrays * array_bytes();
  Pack(inputs, pack);
  return Finished(inputs, pack, args.workspace);
}

}  // namespace relite::cpu
