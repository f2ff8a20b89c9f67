// Products, pools, sums and blends in float16. Their order is fixed, so vectors run across the
// results.
#include "dnn/cpu/half_kernel.h"
#include "dnn/cpu/weights.h"
#include "dnn/ops/halves.h"

namespace relite::cpu {
namespace {

using Offsets = std::vector<int64_t>;

// Of each index of `shape`, in row-major order.
Offsets AllOffsets(const Dims& shape, const Dims& strides, int64_t first = 0) {
  Offsets offsets;
  offsets.reserve(ElementCount(shape));
  ForEachIndex(shape, [&](const Dims& at) { offsets.push_back(first + OffsetOf(at, strides)); });
  return offsets;
}

// A box of positions in memory.
struct Grid {
  void Add(int64_t extent, int64_t stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }
  Offsets offsets() const { return AllOffsets(shape, strides, first); }
  int64_t count() const { return ElementCount(shape); }

  Dims shape, strides;
  int64_t first = 0;
};

// Each operator as sets of matrix products, whose left factors lie in a float32 copy of the input.
struct Products {
  int64_t PackedFloats(int64_t width) const {
    return CheckedMul(CheckedMul(sets, RoundUp(columns, width)), terms.count());
  }

  // The copy is made of runs of `run` values, with zeros between them if `has_gaps`.
  Grid sources, destinations;
  int64_t run = 0, copy_floats = 0;
  bool has_gaps = false;

  Grid rows, terms, filter_terms;
  int64_t sets = 1, columns = 0;
  bool columns_advance = false, rounds_sums = true;
  // In elements.
  int64_t set_stride = 0, filter_set_stride = 0, filter_column_stride = 0;
  int64_t out_set_stride = 0, out_row_stride = 0;
};

// A transposed convolution is a plain one, with its taps reversed, of an input that is spread out
// by zeros. Leaves the terms with the taps alone.
Products OverWindows(const Problem& problem, const std::vector<WindowAxis>& axes, bool transposed) {
  const Operand &x = problem.inputs[0], &y = problem.outputs[0];
  const auto lead = [&](const WindowAxis& axis) {
    return transposed ? axis.span() - 1 - axis.pad_begin : axis.pad_begin;
  };
  TensorType copy = {DType::kF32, {x.shape[0]}};
  for (const WindowAxis& axis : axes) {
    const int64_t strided = CheckedMul(axis.output - 1, axis.stride);
    const int64_t filled = transposed ? strided + 1 : axis.input;
    const int64_t read =
        CheckedAdd(transposed ? axis.input - 1 : strided, axis.span() - lead(axis));
    copy.shape.push_back(CheckedAdd(std::max<int64_t>(lead(axis), 0), std::max(filled, read)));
  }
  copy.shape.push_back(x.shape[1]);

  Products p = {.run = x.shape[1], .copy_floats = copy.bytes() / SizeOf(DType::kF32)};
  p.has_gaps = p.copy_floats != x.count();
  p.out_row_stride = PixelStride(y.shape, y.strides);
  const Dims strides = RowMajorStrides(copy.shape);
  p.sources.Add(x.shape[0], x.strides[0]);
  p.destinations.Add(x.shape[0], strides[0]);
  p.rows.Add(x.shape[0], strides[0]);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t stride = strides[1 + i], extent = x.shape[2 + i];
    const int64_t spacing = transposed && extent > 1 ? axis.stride * stride : stride;
    if (i + 1 == std::ssize(axes) && spacing == p.run && x.strides[2 + i] == p.run) {
      p.run *= extent;
    } else {
      p.sources.Add(extent, x.strides[2 + i]);
      p.destinations.Add(extent, spacing);
    }
    p.destinations.first += std::max<int64_t>(lead(axis), 0) * stride;
    p.rows.first += std::max<int64_t>(-lead(axis), 0) * stride;
    p.rows.Add(y.shape[2 + i], transposed || axis.output == 1 ? stride : axis.stride * stride);
    p.terms.Add(axis.size, axis.size > 1 ? axis.dilation * stride : 0);
  }
  return p;
}

void Reverse(Grid& grid) {
  for (int axis = 0; axis < grid.shape.size(); ++axis) {
    grid.first += (grid.shape[axis] - 1) * grid.strides[axis];
    grid.strides[axis] = -grid.strides[axis];
  }
}

template <typename Params>
Products OfConvolution(const Problem& problem, const InHalves<Params>& op) {
  constexpr bool kTransposed = std::is_same_v<Params, ConvTranspose>;
  const Operand &x = problem.inputs[0], &filter = problem.inputs[1], &y = problem.outputs[0];
  Products p;
  if constexpr (kTransposed) {
    p = OverWindows(problem, op.Axes(x.shape, filter.shape, y.shape), true);
  } else {
    p = OverWindows(problem, op.Axes(x.shape, filter.shape), false);
  }
  p.rounds_sums = op.sums.rounds;
  p.filter_terms = {filter.shape.Sub(2, filter.rank()), filter.strides.Sub(2, filter.rank())};
  if (kTransposed || op.sums.last_tap_first) Reverse(p.filter_terms);
  if (!kTransposed && op.sums.last_tap_first) Reverse(p.terms);

  const int64_t channels = x.shape[1] / op.groups;
  const auto add_channels = [&](Grid& grid, int64_t stride) {
    const Grid taps = grid;
    grid = {.first = taps.first};
    if (kTransposed) grid.Add(channels, stride);
    for (int i = 0; i < taps.shape.size(); ++i) grid.Add(taps.shape[i], taps.strides[i]);
    if (!kTransposed) grid.Add(channels, stride);
  };
  add_channels(p.terms, 1);
  add_channels(p.filter_terms, filter.strides[kTransposed ? 0 : 1]);

  p.columns_advance = channels == 1 && y.shape[1] == op.groups;
  p.sets = p.columns_advance ? 1 : op.groups;
  p.columns = p.out_set_stride = y.shape[1] / p.sets;
  p.set_stride = channels;
  p.filter_set_stride = filter.shape[0] / op.groups * filter.strides[0];
  p.filter_column_stride = filter.strides[kTransposed && !p.columns_advance ? 1 : 0];
  return p;
}

Products OfMatMul(const Problem& problem, const InHalves<MatMul>& op) {
  const Operand a = op.Left(problem.inputs), b = op.Right(problem.inputs);
  const int64_t rows = a.shape[a.rank() - 2], depth = a.shape.back(), columns = b.shape.back();
  return {.run = a.count(),
          .copy_floats = a.count(),
          .rows = {{rows}, {a.strides[a.rank() - 2]}},
          .terms = {{depth}, {a.strides.back()}},
          .filter_terms = {{depth}, {b.strides[b.rank() - 2]}},
          .sets = a.count() / (rows * depth),
          .columns = columns,
          .rounds_sums = op.sums.rounds,
          .set_stride = rows * depth,
          .filter_set_stride = depth * columns,
          .filter_column_stride = b.strides.back(),
          .out_set_stride = rows * columns,
          .out_row_stride = columns};
}

Pool PoolOf(const Problem& problem) {
  return HalfPoolOf(problem.op, problem.inputs[0].shape, problem.outputs[0].shape);
}

bool Pools(const Problem& problem) {
  return problem.op.As<InHalves<Pool>>() || problem.op.As<InHalves<AdaptivePool>>();
}

Products ProductsOf(const Problem& problem) {
  if (const auto* op = problem.op.As<InHalves<MatMul>>()) return OfMatMul(problem, *op);
  if (const auto* op = problem.op.As<InHalves<Conv>>()) return OfConvolution(problem, *op);
  if (const auto* op = problem.op.As<InHalves<ConvTranspose>>()) return OfConvolution(problem, *op);
  Products p = OverWindows(problem, PoolOf(problem).Axes(problem.inputs[0].shape), false);
  p.columns = problem.inputs[0].shape[1];
  p.columns_advance = true;
  return p;
}

// For each row.
std::vector<float> DivisorsOf(const Problem& problem, const Products& p) {
  const Pool pool = PoolOf(problem);
  const std::vector<WindowAxis> axes = pool.Axes(problem.inputs[0].shape);
  std::vector<float> divisors;
  ForEachIndex(p.rows.shape, [&](const Dims& at) {
    float count = 1;
    for (int i = 1; i < at.size(); ++i) count *= pool.Divisor(axes[i - 1], at[i]);
    divisors.push_back(NearestHalf(count));
  });
  return divisors;
}

Weights PackedFilter(const Problem& problem, const Products& p, const HalfKernels& kernels) {
  const std::string format = StrCat("halves ", p.sets, " ", p.columns, " ", p.filter_column_stride,
                                    p.filter_terms.shape, p.filter_terms.strides);
  return {problem, 1, format, p.PackedFloats(kernels.tile_columns),
          [p, kernels, terms = p.filter_terms.offsets()](const float* source, float* packed) {
            constexpr int64_t kWidestTile = 64;
            const int64_t width = kernels.tile_columns, blocks = CeilDiv(p.columns, width);
            for (int64_t block = 0; block < p.sets * blocks; ++block) {
              const int64_t first = block % blocks * width;
              const auto* corner = reinterpret_cast<const _Float16*>(source) +
                                   block / blocks * p.filter_set_stride +
                                   first * p.filter_column_stride;
              std::array<_Float16, kWidestTile> line = {};
              for (const int64_t term : terms) {
                for (int64_t i = 0; i < std::min(width, p.columns - first); ++i)
                  line[i] = corner[term + i * p.filter_column_stride];
                kernels.widen(line.data(), width, packed);
                packed += width;
              }
            }
          }};
}

class OrderedSums {
 public:
  explicit OrderedSums(const Problem& problem)
      : p_(ProductsOf(problem)),
        kernels_(HalfKernels::For(problem.handle.isa)),
        sources_(p_.sources.offsets()),
        destinations_(p_.destinations.offsets()),
        rows_(p_.rows.offsets()),
        terms_(p_.terms.offsets()) {
    if (Pools(problem)) {
      divisors_ = DivisorsOf(problem, p_);
      ones_.assign(terms_.size() * kernels_.tile_columns, 1);
    } else {
      filter_ = PackedFilter(problem, p_, kernels_);
    }
  }

  static int64_t Workspace(const Problem& problem) {
    const Products p = ProductsOf(problem);
    const int64_t width = HalfKernels::For(problem.handle.isa).tile_columns;
    // The last pixel's vectors can reach past its channels.
    return CheckedAdd(
        CheckedMul(p.copy_floats + width, sizeof(float)),
        Pools(problem) ? 0 : Weights::WorkspaceBytes(problem.inputs[1], p.PackedFloats(width)));
  }

  void operator()(const Args& args) const {
    const float* weights = filter_ ? filter_->Get(args) : ones_.data();
    float* copy =
        filter_ ? filter_->RestOfWorkspace(args) : reinterpret_cast<float*>(args.workspace);
    CopyInput(args, copy);

    const int64_t width = kernels_.tile_columns, blocks = CeilDiv(p_.columns, width);
    const int64_t tiles = CeilDiv(std::ssize(rows_), HalfTile::kRows), depth = std::ssize(terms_);
    const int64_t cycles = depth * (p_.rounds_sums ? 60 : 12);
    args.handle.ParallelRanges(p_.sets * blocks * tiles, cycles, [&](int64_t i, int64_t last, int) {
      for (; i < last; ++i) {
        const int64_t block = i / tiles, set = block / blocks;
        const int64_t row = i % tiles * HalfTile::kRows, column = block % blocks * width;
        HalfTile tile = {.terms = terms_,
                         .weights = filter_ ? weights + block * depth * width : weights,
                         .divisors = filter_ ? nullptr : &divisors_[row],
                         .out = args.output<_Float16>() + set * p_.out_set_stride +
                                row * p_.out_row_stride + column,
                         .out_stride = p_.out_row_stride,
                         .row_count = std::min<int64_t>(HalfTile::kRows, std::ssize(rows_) - row),
                         .columns = std::min(width, p_.columns - column),
                         .rounds_sums = p_.rounds_sums,
                         .columns_advance = p_.columns_advance};
        const float* origin = copy + set * p_.set_stride + (p_.columns_advance ? column : 0);
        for (int64_t r = 0; r < HalfTile::kRows; ++r)
          tile.rows[r] = origin + rows_[row + std::min(r, tile.row_count - 1)];
        kernels_.sum_products(tile);
      }
    });
  }

 private:
  void CopyInput(const Args& args, float* copy) const {
    const int64_t first_zero = p_.has_gaps ? 0 : p_.copy_floats;
    std::fill(copy + first_zero, copy + p_.copy_floats + kernels_.tile_columns, 0);
    args.handle.ParallelRanges(std::ssize(sources_), p_.run / 8, [&](int64_t i, int64_t last, int) {
      for (; i < last; ++i)
        kernels_.widen(args.input<_Float16>(0) + sources_[i], p_.run, copy + destinations_[i]);
    });
  }

  Products p_;
  HalfKernels kernels_;
  Offsets sources_, destinations_, rows_, terms_;
  std::optional<Weights> filter_;
  std::vector<float> divisors_, ones_;  // A pool's.
};

const char* DeclineIfEmpty(const Problem& problem) {
  return problem.inputs[0].count() == 0 || problem.outputs[0].count() == 0 ? "takes no empty input"
                                                                           : nullptr;
}

Layout ImageLayout(const Problem&, int input) {
  return input == 0 ? Layout::kChannelsLast : Layout::kAny;
}

Kernel PrepareProducts(const Problem& problem) { return OrderedSums(problem); }

const Register<InHalves<Conv>, InHalves<ConvTranspose>, InHalves<Pool>, InHalves<AdaptivePool>>
    kWindows({
        .name = "ordered_sums",
        .decline = DeclineIfEmpty,
        .input_layout = ImageLayout,
        .output_layout = Layout::kChannelsLast,
        .workspace = OrderedSums::Workspace,
        .prepare = PrepareProducts,
    });

const Register<InHalves<MatMul>> kMatMul({
    .name = "ordered_sums",
    .decline = [](const Problem& problem) -> const char* {
      const auto batch = [&](int i) {
        return problem.inputs[i].shape.Sub(0, problem.inputs[i].rank() - 2);
      };
      return batch(0) == batch(1) ? DeclineIfEmpty(problem) : "does not broadcast";
    },
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .workspace = OrderedSums::Workspace,
    .prepare = PrepareProducts,
});

Kernel PrepareReduce(const Problem& problem) {
  static constexpr int64_t kColumns = 64;
  const auto& op = problem.op.Get<InHalves<Reduce>>();
  const ReducedRun run = ReducedRuns(op, problem.inputs).front();
  const float divisor = op.mode == Reduce::Mode::kMean ? op.sums.Kept(run.count) : 1;
  return [run, divisor, rounds = op.sums.rounds, blocks = CeilDiv(run.inner, kColumns),
          sum = HalfKernels::For(problem.handle.isa).sum_lines](const Args& args) {
    args.handle.ParallelRanges(
        run.outer * blocks, 10 * run.count, [&](int64_t i, int64_t last, int) {
          for (; i < last; ++i) {
            const int64_t line = i / blocks * run.inner, column = i % blocks * kColumns;
            sum({args.input<_Float16>(0) + line * run.count + column, run.count, run.inner,
                 std::min(kColumns, run.inner - column), divisor, rounds,
                 args.output<_Float16>() + line + column});
          }
        });
  };
}

const Register<InHalves<Reduce>> kReduce({
    .name = "ordered_sums",
    .decline = [](const Problem& problem) -> const char* {
      const auto& op = problem.op.Get<InHalves<Reduce>>();
      if (op.mode != Reduce::Mode::kSum && op.mode != Reduce::Mode::kMean)
        return "takes only sums and means";
      return ReducedRuns(op, problem.inputs).size() == 1 ? DeclineIfEmpty(problem)
                                                         : "takes only neighbouring axes";
    },
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .prepare = PrepareReduce,
});

Kernel PrepareResize(const Problem& problem) {
  const Operand &x = problem.inputs[0], &y = problem.outputs[0];
  return [rows = BlendsOf(x.shape[2], y.shape[2]), columns = BlendsOf(x.shape[3], y.shape[3]),
          shape = y.shape, from = x.strides, to = y.strides,
          blend = HalfKernels::For(problem.handle.isa).blend](const Args& args) {
    const int64_t cycles = shape[3] * (20 + shape[1]);
    args.handle.ParallelRanges(shape[0] * shape[2], cycles, [&](int64_t line, int64_t last, int) {
      for (; line < last; ++line) {
        const int64_t image = line / shape[2], row = line % shape[2];
        const auto [top, bottom] = rows[row];
        const _Float16* upper = args.input<_Float16>(0) + image * from[0] + top.first * from[2];
        const _Float16* lower = upper + (bottom.first - top.first) * from[2];
        for (int64_t i = 0; i < shape[3]; ++i) {
          const auto [left, right] = columns[i];
          const int64_t a = left.first * from[3], b = right.first * from[3];
          blend({{upper + a, upper + b, lower + a, lower + b},
                 {top.second, bottom.second},
                 {left.second, right.second},
                 shape[1],
                 args.output<_Float16>() + image * to[0] + row * to[2] + i * to[3]});
        }
      }
    });
  };
}

const Register<InHalves<ResizeImage>> kResize({
    .name = "ordered_sums",
    .decline = DeclineIfEmpty,
    .input_layout = ImageLayout,
    .output_layout = Layout::kChannelsLast,
    .prepare = PrepareResize,
});

}  // namespace
}  // namespace relite::cpu
