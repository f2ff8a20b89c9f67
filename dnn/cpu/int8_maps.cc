// The algorithms that make, read, combine and pool 8-bit codes.
#include <cmath>

#include "dnn/core/work.h"
#include "dnn/cpu/image.h"
#include "dnn/cpu/int8_map_kernel.h"
#include "dnn/cpu/loop_nest.h"
#include "dnn/ops/quantize.h"
#include "dnn/ops/quantized.h"

namespace relite::cpu {
namespace {

constexpr int kNone = -1;

bool IsByteCode(DType dtype) { return dtype == DType::kU8 || dtype == DType::kI8; }

// The scale is input `scale`, and the zero point follows it.
Coding CodingAt(const Args& args, int scale, DType codes) {
  if (scale == kNone) return {};
  const auto* zero_point = args.input<uint8_t>(scale + 1);
  const int32_t flip = codes == DType::kI8 ? 0x80 : 0;
  return {*args.input(scale), zero_point != nullptr ? (*zero_point ^ flip) - flip : 0};
}

const Int8MapKernels& KernelsFor(const Problem& problem, DType codes) {
  return Int8MapKernels::For(problem.handle.isa, codes);
}

// Which inputs an element-wise operator's kernel reads.
struct Roles {
  int b = kNone;
  int table = kNone;
  int a_scale = kNone, b_scale = kNone, out_scale = kNone;
};

template <typename Element>
void CopyRun(const void* from, int64_t from_step, void* to, int64_t to_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<Element*>(to)[i * to_step] = static_cast<const Element*>(from)[i * from_step];
}

// Runs a kernel over operands of any strides.
class Mapping {
 public:
  Mapping(const Problem& problem, DType codes, Int8MapKernels::Map kernel, const Roles& roles)
      : kernel_(kernel),
        codes_(codes),
        roles_(roles),
        sizes_{SizeOf(problem.outputs[0].dtype), SizeOf(problem.inputs[0].dtype),
               SizeOf(problem.inputs[std::max(roles.b, 0)].dtype)},
        nest_(NestOf(problem, std::max(roles.b, 0))) {}

  void operator()(const Args& args) const {
    const PerOperand& steps = nest_.columns().strides;
    const PerOperand& strides = nest_.rows().strides;
    const bool is_contiguous = steps[0] == 1 && steps[1] == 1 && steps[2] == 1;
    constexpr int64_t kElements = 8192;
    nest_.ParallelBlocks(
        args.handle, is_contiguous ? kElements : kGathered, kElements, is_contiguous ? 0.25 : 1,
        [&](const Block& block) {
          const Int8Map map = {
              args.input<std::byte>(0) + block.offsets[1] * sizes_[1],
              roles_.table != kNone
                  ? args.input<std::byte>(roles_.table)
                  : args.input<std::byte>(std::max(roles_.b, 0)) + block.offsets[2] * sizes_[2],
              args.output<std::byte>() + block.offsets[0] * sizes_[0],
              block.rows,
              block.columns,
              strides[1],
              strides[2],
              strides[0],
              CodingAt(args, roles_.a_scale, codes_),
              CodingAt(args, roles_.b_scale, codes_),
              CodingAt(args, roles_.out_scale, codes_)};
          if (is_contiguous) return kernel_(map);
          for (int64_t row = 0; row < map.rows; ++row) RunGathered(map, row);
        });
  }

 private:
  static constexpr int64_t kGathered = 1024;

  static LoopNest NestOf(const Problem& problem, int b) {
    const Operand& y = problem.outputs[0];
    const auto spread = [&](const Operand& x) {
      return BroadcastStrides(x.shape, x.strides, y.shape);
    };
    return {y.shape, std::array{y.strides, spread(problem.inputs[0]), spread(problem.inputs[b])}};
  }

  void RunGathered(Int8Map map, int64_t row) const {
    const PerOperand& steps = nest_.columns().strides;
    std::array<std::array<float, kGathered>, 3> buffers;
    const auto copy = [&](int64_t size, const void* from, int64_t from_step, void* to,
                          int64_t to_step) {
      (size == 1 ? CopyRun<uint8_t> : CopyRun<float>)(from, from_step, to, to_step, map.columns);
    };
    const auto gathered = [&](const void* block, int operand) -> const void* {
      const std::byte* from = static_cast<const std::byte*>(block) +
                              row * nest_.rows().strides[operand] * sizes_[operand];
      if (steps[operand] == 1) return from;
      copy(sizes_[operand], from, steps[operand], buffers[operand].data(), 1);
      return buffers[operand].data();
    };
    std::byte* out = static_cast<std::byte*>(map.out) + row * map.out_stride * sizes_[0];
    map.a = gathered(map.a, 1);
    if (roles_.b != kNone) map.b = gathered(map.b, 2);
    map.out = steps[0] == 1 ? static_cast<void*>(out) : buffers[0].data();
    map.rows = 1;
    kernel_(map);
    if (steps[0] != 1) copy(sizes_[0], map.out, 1, out, steps[0]);
  }

  Int8MapKernels::Map kernel_;
  DType codes_;
  Roles roles_;
  std::array<int64_t, 3> sizes_;  // Of the elements of the result, `a` and `b`.
  LoopNest nest_;
};

const char* DeclineConversion(const Problem& problem, DType real, DType codes) {
  const Operands inputs = problem.inputs;
  if (real != DType::kF32 || inputs[1].dtype != DType::kF32 || !IsByteCode(codes))
    return "takes only float32 and 8-bit codes";
  const bool is_single = inputs[1].count() == 1 && (!inputs.has(2) || inputs[2].count() == 1);
  return is_single ? nullptr : "takes only one scale and one zero point";
}

const Register<Quantize> kQuantize({
    .name = "vectorized",
    .decline = [](const Problem& problem) -> const char* {
      if (problem.op.Get<Quantize>().precision != DType::kF32) return "divides only in float32";
      return DeclineConversion(problem, problem.inputs[0].dtype, problem.outputs[0].dtype);
    },
    .prepare = [](const Problem& problem) -> Kernel {
      const DType codes = problem.outputs[0].dtype;
      const Int8MapKernels& kernels = KernelsFor(problem, codes);
      const bool is_away = problem.op.Get<Quantize>().halves_away;
      return Mapping(problem, codes, is_away ? kernels.quantize_away : kernels.quantize,
                     {.out_scale = 1});
    },
});

const Register<Dequantize> kDequantize({
    .name = "vectorized",
    .decline =
        [](const Problem& problem) {
          return DeclineConversion(problem, problem.outputs[0].dtype, problem.inputs[0].dtype);
        },
    .prepare = [](const Problem& problem) -> Kernel {
      const DType codes = problem.inputs[0].dtype;
      return Mapping(problem, codes, KernelsFor(problem, codes).dequantize, {.a_scale = 1});
    },
});

Int8MapKernels::Map BinaryKernel(const Problem& problem) {
  using enum QuantizedBinary::Mode;
  const auto& op = problem.op.Get<QuantizedBinary>();
  const Int8MapKernels& kernels = KernelsFor(problem, problem.outputs[0].dtype);
  if (!op.is_real()) return op.mode == kAdd ? kernels.add : kernels.multiply;
  return kernels.real[problem.inputs[0].dtype == DType::kI32 ? 1 : 0]
                     [static_cast<int>(op.mode) - static_cast<int>(kRealAdd)];
}

const Register<QuantizedBinary> kBinary({
    .name = "vectorized",
    .in_place_inputs = 1 << QuantizedBinary::kA | 1 << QuantizedBinary::kB,
    .prepare = [](const Problem& problem) -> Kernel {
      using enum QuantizedBinary::Input;
      return Mapping(problem, problem.outputs[0].dtype, BinaryKernel(problem),
                     {.b = kB, .a_scale = kAScale, .b_scale = kBScale, .out_scale = kYScale});
    },
});

const Register<Lookup> kLookup({
    .name = "vectorized",
    .input_layout = [](const Problem&,
                       int input) { return input == 1 ? Layout::kRowMajor : Layout::kAny; },
    .in_place_inputs = 1,
    .prepare = [](const Problem& problem) -> Kernel {
      return Mapping(problem, DType::kU8, KernelsFor(problem, DType::kU8).look_up, {.table = 1});
    },
});

Kernel PrepareFit(const Problem& problem) {
  return [range = Int8MapKernels::For(problem.handle.isa, DType::kU8).range,
          count = problem.inputs[0].count()](const Args& args) {
    constexpr int64_t kMostParts = 16;
    constexpr int64_t kBlock = 4096;
    const int64_t blocks = CeilDiv(count, kBlock);
    const int64_t parts =
        std::clamp<int64_t>(blocks / 4, 1, std::min<int64_t>(args.handle.threads, kMostParts));
    std::array<std::array<float, 2>, kMostParts> ranges = {};
    args.handle.ParallelFor(parts, [&](int64_t part, int) {
      const int64_t first = blocks * part / parts * kBlock;
      const int64_t last = std::min(blocks * (part + 1) / parts * kBlock, count);
      ranges[part] = range(args.input(0) + first, last - first);
    });
    float lowest = 0;
    float highest = 0;
    for (const auto [low, high] : ranges) {
      lowest = std::min(lowest, low);
      highest = std::max(highest, high);
    }
    const float scale = lowest == highest ? 1 : (highest - lowest) / 255;
    const float zero_point = std::nearbyint(-lowest / scale);
    *args.output(0) = scale;
    *args.output<uint8_t>(1) =
        zero_point > 0 ? static_cast<uint8_t>(std::min(zero_point, 255.0f)) : 0;
  };
}

const Register<FitQuantization> kFit({
    .name = "vectorized",
    .input_layout = [](const Problem&, int) { return Layout::kCompact; },
    .prepare = PrepareFit,
});

// What the kernels need of an output's window along one axis.
struct Taps {
  int64_t first, count;
  float divisor;
};

std::vector<Taps> TapsAlong(const Pool& pool, const WindowAxis& axis) {
  std::vector<Taps> taps(axis.output);
  for (int64_t out = 0; out < axis.output; ++out) {
    const int64_t count = axis.EndTap(out) - axis.FirstTap(out);
    taps[out] = {count > 0 ? axis.Position(out, axis.FirstTap(out)) : 0, count,
                 static_cast<float>(pool.Divisor(axis, out))};
  }
  return taps;
}

Kernel PreparePool(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Int8MapKernels& kernels = Int8MapKernels::For(problem.handle.isa, x.dtype);
  const auto* mean = problem.op.As<QuantizedMeanPool>();
  Pool pool = mean != nullptr ? mean->pool : AsPool(problem.op, x.shape, problem.outputs[0].shape);
  Int8MapKernels::Pool run = pool.mode == PoolMode::kMax ? kernels.largest : kernels.integer_mean;
  if (mean != nullptr) run = kernels.window_mean;
  if (mean != nullptr && mean->CoversImage(x.shape)) {
    pool = {PoolMode::kMean, x.shape.Sub(2, x.rank())};
    run = kernels.image_mean;
  }
  const ImageGeometry g(problem, pool.Axes(x.shape));
  constexpr int64_t kMostUncheckedTaps = 256;
  const int64_t taps = std::min(g.y.size, g.y.input) * std::min(g.x.size, g.x.input);
  return [g, run, codes = x.dtype, is_mean = mean != nullptr, rows = TapsAlong(pool, g.y),
          columns = TapsAlong(pool, g.x),
          cycles = g.x.output * taps * CeilDiv(g.in_channels, 32)](const Args& args) {
    args.handle.ParallelRanges(
        g.images * g.y.output, cycles, [&](int64_t first, int64_t last, int) {
          Int8Window window = {
              .channels = g.in_channels,
              .y_stride = std::min(g.y.dilation, g.y.input) * g.x.input * g.in_stride,
              .x_stride = std::min(g.x.dilation, g.x.input) * g.in_stride,
              .coding = CodingAt(args, is_mean ? QuantizedMeanPool::kXScale : kNone, codes),
              .out_coding = CodingAt(args, is_mean ? QuantizedMeanPool::kYScale : kNone, codes)};
          for (int64_t line = first; line < last; ++line) {
            const Taps& row = rows[line % g.y.output];
            const uint8_t* start =
                args.input<uint8_t>(0) +
                (line / g.y.output * g.y.input + row.first) * g.x.input * g.in_stride;
            uint8_t* out = args.output<uint8_t>() + line * g.x.output * g.out_stride;
            window.height = row.count;
            for (const Taps& column : columns) {
              if (row.count * column.count > kMostUncheckedTaps && IsTaskCancelled()) return;
              window.first = start + column.first * g.in_stride;
              window.width = column.count;
              window.divisor = row.divisor * column.divisor;
              window.out = out;
              run(window);
              out += g.out_stride;
            }
          }
        });
  };
}

const Register<Pool, AdaptivePool, QuantizedMeanPool> kPool({
    .name = "windowed_int8",
    .decline = [](const Problem& problem) -> const char* {
      const Operand& x = problem.inputs[0];
      if (!IsByteCode(x.dtype)) return "takes only 8-bit integers";
      if (x.count() == 0) return "takes no empty input";
      if (!problem.op.As<QuantizedMeanPool>()) {
        const Pool pool = AsPool(problem.op, x.shape, problem.outputs[0].shape);
        if (pool.mode == PoolMode::kMean) return "takes no mean that rounds toward zero";
        // Beyond that, a quotient in float32 could turn into a tie.
        if (pool.mode != PoolMode::kMax && ElementCount(pool.size) > 1 << 15)
          return "takes means of at most 32768 taps";
      } else if (ElementCount(x.shape.Sub(2, x.rank())) > INT32_MAX / 255) {
        return "takes no image whose sum could leave int32";
      }
      return DeclineUnlessImage(problem);
    },
    .input_layout = [](const Problem&,
                       int input) { return input == 0 ? Layout::kChannelsLast : Layout::kAny; },
    .output_layout = Layout::kChannelsLast,
    .prepare = PreparePool,
});

}  // namespace
}  // namespace relite::cpu
