// 3x3 convolutions with fewer multiplications: 2.25 times with tiles of 2x2 outputs, and 4 times
// with tiles of 4x4. The transformed filters are 1.8 and 4 times as large.
#include "dnn/cpu/caches.h"
#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/panels.h"
#include "dnn/cpu/weights.h"
#include "dnn/cpu/winograd_kernel.h"
#include "dnn/cpu/winograd_points.h"

namespace relite::cpu {
namespace {

constexpr int64_t kLine = kAlignment / sizeof(float);
constexpr int64_t kMostBlockTiles = 64;

// How one axis of a filter contributes to each point.
std::vector<std::array<float, 3>> FilterTransform(int tile) {
  std::vector<std::array<float, 3>> rows(tile + 2);
  for (int point = 0; point < tile + 2; ++point) {
    for (int tap = 0; tap < 3; ++tap) rows[point][tap] = WinogradWeight(tile + 2, point, 3, tap);
  }
  return rows;
}

// Writes one set of panels for each point.
void TransformFilter(const std::vector<std::array<float, 3>>& rows, const Panels& panels,
                     std::span<const int64_t> offsets, int64_t filter_stride, const float* source,
                     float* packed) {
  const int64_t floats = panels.packed_floats();

  // The first nine sets hold the plain taps until their own results are ready.
  for (int64_t tap = 0; tap < 9; ++tap) {
    panels.Pack(source, offsets.subspan(tap * panels.depth(), panels.depth()), filter_stride,
                packed + tap * floats);
  }
  constexpr int64_t kChunk = 256;

  std::array<std::array<float, kChunk>, 9> taps;
  std::array<std::array<float, kChunk>, 3> half;
  for (int64_t first = 0; first < floats; first += kChunk) {
    const int64_t count = std::min(kChunk, floats - first);
    for (int tap = 0; tap < 9; ++tap)
      std::copy_n(packed + tap * floats + first, count, taps[tap].begin());
    float* point = packed + first;
    for (const auto [a, b, c] : rows) {
      for (int x = 0; x < 3; ++x) {
        for (int64_t i = 0; i < count; ++i)
          half[x][i] = a * taps[x][i] + b * taps[3 + x][i] + c * taps[6 + x][i];
      }
      for (const auto [d, e, f] : rows) {
        for (int64_t i = 0; i < count; ++i)
          point[i] = d * half[0][i] + e * half[1][i] + f * half[2][i];
        point += floats;
      }
    }
  }
}

// The tiles go through the input transform, the products and the output transform a block at a
// time, so that what passes between the three stays in cache.
class Winograd {
 public:
  Winograd(const Problem& problem, int tile)
      : g_(problem),
        tile_(tile),
        points_((tile + 2) * (tile + 2)),
        tiles_x_(CeilDiv(g_.x.output, tile)),
        tiles_y_(CeilDiv(g_.y.output, tile)),
        tiles_(g_.images * tiles_y_ * tiles_x_),
        panels_(problem.handle.isa, g_.in_channels, g_.out_channels),
        kernels_(WinogradKernels::For(problem.handle.isa, tile)),
        finish_(Finish::Of(problem.op.Get<Conv>().activation, problem.handle.isa)),
        in_row_(RoundUp(g_.in_channels, kLine)),
        out_row_(RoundUp(g_.out_channels, kLine)) {
    // Every block streams all the weights, so it is never so small that they set the pace.
    const int64_t fitting =
        kL2Bytes / 2 / (points_ * (in_row_ + out_row_) * int64_t{sizeof(float)});
    const bool weights_fit = packed_floats() * int64_t{sizeof(float)} <= kL2Bytes;
    blocks_ = CeilDiv(
        tiles_, std::clamp<int64_t>(fitting, weights_fit ? 24 : kMostBlockTiles, kMostBlockTiles));
    const int threads = problem.handle.threads;
    block_per_thread_ = threads > 1 && blocks_ >= 2 * threads;
    if (block_per_thread_) blocks_ = RoundUp(blocks_, threads);
    block_tiles_ = CeilDiv(tiles_, blocks_);
    scratch_count_ = block_per_thread_ ? threads : 1;
  }

  const Panels& panels() const { return panels_; }
  int64_t packed_floats() const { return CheckedMul(points_, panels_.packed_floats()); }
  int64_t workspace_bytes() const {
    return (in_row_ + scratch_count_ * scratch_floats()) * int64_t{sizeof(float)};
  }

  double Cost() const {
    const double lanes = panels_.kernels().lanes;
    const double products =
        points_ * ProductCycles(tiles_, g_.in_channels, panels_.padded_columns(), lanes);
    // Each point of each vector is transformed, stored, and read back from L2.
    constexpr double kCyclesPerVector = 4;
    constexpr double kCyclesPerPoint = 12;
    const double transforms =
        (kCyclesPerPoint + kCyclesPerVector * (in_row_ + out_row_) / lanes) * tiles_ * points_;
    return std::max(products, StreamingCycles(packed_floats())) + transforms;
  }

  void Run(const Args& args, const float* packed, float* workspace) const {
    float* zeros = workspace;
    std::fill_n(zeros, in_row_, 0.0f);
    const auto block_of = [&](int64_t index, int scratch) {
      float* spread = zeros + in_row_ + scratch * scratch_floats();
      const int64_t first = tiles_ * index / blocks_;
      return Block{args,
                   packed,
                   zeros,
                   first,
                   tiles_ * (index + 1) / blocks_ - first,
                   spread,
                   spread + points_ * PointStride(in_row_)};
    };
    if (block_per_thread_) {
      return args.handle.ParallelFor(blocks_, [&](int64_t index, int thread) {
        RunBlock(block_of(index, thread), [](int64_t count, const auto& body) {
          for (int64_t i = 0; i < count; ++i) body(i);
        });
      });
    }
    for (int64_t index = 0; index < blocks_; ++index) {
      RunBlock(block_of(index, 0), [&](int64_t count, const auto& body) {
        args.handle.ParallelFor(count, [&](int64_t i, int) { body(i); });
      });
    }
  }

 private:
  struct Block {
    const Args& args;
    const float* packed;
    const float* zeros;
    int64_t first_tile;
    int64_t tiles;
    float* spread;    // [point][tile][input channel]
    float* products;  // [point][tile][output channel]
  };

  // An odd number of cache lines, so that one tile's points fall into different L1 sets.
  int64_t PointStride(int64_t row) const { return (block_tiles_ * row / kLine | 1) * kLine; }
  int64_t scratch_floats() const {
    return points_ * (PointStride(in_row_) + PointStride(out_row_));
  }

  template <typename Loop>
  void RunBlock(const Block& block, const Loop& loop) const {
    loop(block.tiles, [&](int64_t tile) { TransformInput(block, tile); });
    loop(points_, [&](int64_t point) { Multiply(block, point); });
    loop(block.tiles, [&](int64_t tile) { TransformOutput(block, tile); });
  }

  // The image, and the tile's first output line and column.
  std::array<int64_t, 3> Locate(int64_t tile) const {
    return {tile / tiles_x_ / tiles_y_, tile / tiles_x_ % tiles_y_ * tile_,
            tile % tiles_x_ * tile_};
  }

  void TransformInput(const Block& block, int64_t index) const {
    const auto [image, top, left] = Locate(block.first_tile + index);
    WinogradInputTile tile;
    tile.channels = g_.in_channels;
    tile.points = block.spread + index * in_row_;
    tile.point_stride = PointStride(in_row_);
    const float* input = block.args.input(0);
    const float** pixel = tile.pixels.data();
    for (int64_t y = top - g_.y.pad_begin, end_y = y + tile_ + 2; y < end_y; ++y) {
      for (int64_t x = left - g_.x.pad_begin, end_x = x + tile_ + 2; x < end_x; ++x) {
        const bool inside = 0 <= y && y < g_.y.input && 0 <= x && x < g_.x.input;
        *pixel++ = inside ? input + ((image * g_.y.input + y) * g_.x.input + x) * g_.in_stride
                          : block.zeros;
      }
    }
    kernels_.input(tile);
  }

  void Multiply(const Block& block, int64_t point) const {
    std::array<const float*, kMostBlockTiles> rows;
    for (int64_t i = 0; i < block.tiles; ++i)
      rows[i] = block.spread + point * PointStride(in_row_) + i * in_row_;
    const Segment segment = {0, g_.in_channels};
    for (int64_t index = 0; index < panels_.count(); ++index) {
      const Panel panel = panels_[index];
      const float* weights = block.packed + point * panels_.packed_floats() + panel.offset;
      const int64_t floats = panel.width * g_.in_channels;
      const int64_t ahead = std::min(floats, block.packed + packed_floats() - weights - floats);
      RunPanel(panels_.kernels(), panel, block.tiles, g_.in_channels,
               ahead * int64_t{sizeof(float)},
               {.rows = rows.data(),
                .segments = {&segment, 1},
                .panel = weights,
                .out = block.products + point * PointStride(out_row_) + panel.first_column,
                .out_stride = out_row_,
                .finish = &kNoFinish,
                .prefetch = reinterpret_cast<const char*>(ahead > 0 ? weights + floats : weights)});
    }
  }

  void TransformOutput(const Block& block, int64_t index) const {
    const auto [image, top, left] = Locate(block.first_tile + index);
    const int64_t pixel = (image * g_.y.output + top) * g_.x.output + left;
    kernels_.output(
        {.points = block.products + index * out_row_,
         .point_stride = PointStride(out_row_),
         .channels = g_.out_channels,
         .height = std::min(tile_, g_.y.output - top),
         .width = std::min(tile_, g_.x.output - left),
         .line_pixels = g_.x.output,
         .bias = block.args.input(kBiasInput),
         .residual = Advanced(block.args.input(kResidualInput), pixel * g_.residual_stride),
         .residual_stride = g_.residual_stride,
         .out = block.args.output() + pixel * g_.out_stride,
         .out_stride = g_.out_stride,
         .finish = &finish_});
  }

  ConvGeometry g_;
  int64_t tile_, points_, tiles_x_, tiles_y_, tiles_;
  Panels panels_;
  WinogradKernels kernels_;
  Finish finish_;
  int64_t in_row_, out_row_;  // One tile's channels, padded to cache lines.
  int64_t blocks_ = 1;
  int64_t block_tiles_ = 1;
  // With many blocks each thread takes its own. With few, all threads share each stage.
  bool block_per_thread_ = false;
  int64_t scratch_count_ = 1;
};

const char* Decline(const Problem& problem) {
  if (const char* reason = DeclineConv(problem)) return reason;
  const ConvGeometry g(problem);
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (g.groups != 1 || !is_plain(g.y) || !is_plain(g.x))
    return "takes only dense 3x3 filters without stride or dilation";
  return nullptr;
}

Kernel Prepare(const Problem& problem, int tile) {
  const Winograd winograd(problem, tile);
  const Operand& filter = problem.inputs[1];
  Weights weights(
      problem, 1, StrCat("winograd ", tile), winograd.packed_floats(),
      [rows = FilterTransform(tile), panels = winograd.panels(), offsets = FilterOffsets(filter),
       stride = filter.strides[0]](const float* source, float* packed) {
        TransformFilter(rows, panels, offsets, stride, source, packed);
      });
  return [winograd, weights = std::move(weights)](const Args& args) {
    winograd.Run(args, weights.Get(args), weights.RestOfWorkspace(args));
  };
}

Algorithm WinogradAlgorithm(std::string_view name, int tile) {
  return {.name = name,
          .attributes = kReproducible | kAmplifiesRounding,
          .decline = Decline,
          .input_layout = ConvInputLayout,
          .output_layout = Layout::kChannelsLast,
          .in_place_inputs = 1 << kResidualInput,
          .workspace =
              [tile](const Problem& problem) {
                const Winograd winograd(problem, tile);
                return CheckedAdd(
                    Weights::WorkspaceBytes(problem.inputs[1], winograd.packed_floats()),
                    winograd.workspace_bytes());
              },
          .cost =
              [tile](const Problem& problem) {
                const Winograd winograd(problem, tile);
                // A filter that is not a constant is transformed on every run, at about a cycle a
                // value.
                return winograd.Cost() + (problem.inputs[1].value ? 0 : winograd.packed_floats());
              },
          .prepare = [tile](const Problem& problem) { return Prepare(problem, tile); }};
}

const Register<Conv> kWinograd2(WinogradAlgorithm("winograd_f23", 2));
const Register<Conv> kWinograd4(WinogradAlgorithm("winograd_f43", 4));

}  // namespace
}  // namespace relite::cpu
