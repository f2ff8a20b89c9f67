// A convolution as one product for each tap, over only the outputs whose tap lies inside the input.
// It pays where much of each window is padding, as with wide dilations.
#include "dnn/core/work.h"
#include "dnn/cpu/conv_gemm.h"

namespace relite::cpu {
namespace {

constexpr int64_t kMostRunPixels = 96;

// Neighbouring outputs of one line whose windows have the same taps inside the input.
struct Run {
  int64_t first, count, first_tap, end_tap;
};

std::vector<Run> RunsOf(const WindowAxis& axis) {
  std::vector<Run> runs;
  for (int64_t out = 0; out < axis.output; out += runs.back().count) {
    Run run = {out, 1, axis.FirstTap(out), axis.EndTap(out)};
    const auto continues = [&](int64_t count) {
      const int64_t last = out + count - 1;
      return axis.FirstTap(last) == run.first_tap && axis.EndTap(last) == run.end_tap;
    };
    const int64_t most = std::min(kMostRunPixels, axis.output - out);
    if (continues(most)) run.count = most;
    while (run.count < most && continues(run.count + 1)) ++run.count;
    runs.push_back(run);
  }
  return runs;
}

class TapByTap {
 public:
  explicit TapByTap(const Problem& problem)
      : g_(problem),
        panels_(ConvProduct::PanelsOf(problem, g_)),
        weights_(ConvProduct::PackFilter(problem, g_)),
        finish_(Finish::Of(problem.op.Get<Conv>().activation, problem.handle.isa)),
        runs_(RunsOf(g_.x)) {}

  void operator()(const Args& args) const {
    const float* packed = weights_.Get(args);
    const int64_t lines = g_.images * g_.y.output;
    const int64_t cycles = g_.x.output * g_.in_channels / g_.groups;
    args.handle.ParallelRanges(
        g_.groups * panels_.count() * lines, cycles, [&](int64_t first, int64_t last, int) {
          for (int64_t item = first; item < last; ++item) {
            const int64_t group = item / lines / panels_.count();
            for (const Run& run : runs_) {
              if (IsTaskCancelled()) return;
              Compute(args, packed + group * panels_.packed_floats(), group,
                      panels_[item / lines % panels_.count()], item % lines, run);
            }
          }
        });
  }

 private:
  void Compute(const Args& args, const float* packed, int64_t group, const Panel& panel,
               int64_t line, const Run& run) const {
    const int64_t channel = group * panels_.columns() + panel.first_column;
    const int64_t pixel = line * g_.x.output + run.first;
    std::array<const float*, kMostRunPixels> rows;
    Tiles tiles = {
        .rows = rows.data(),
        .bias = Advanced(args.input(kBiasInput), channel),
        .residual = Advanced(args.input(kResidualInput), pixel * g_.residual_stride + channel),
        .residual_stride = g_.residual_stride,
        .out = args.output() + pixel * g_.out_stride + channel,
        .out_stride = g_.out_stride};
    // Adds to what the calls before it have left in the output.
    const auto add = [&](const Segment& segment, const float* weights, bool is_last) {
      tiles.segments = {&segment, 1};
      tiles.panel = weights;
      tiles.finish = is_last ? &finish_ : &kNoFinish;
      RunPanel(panels_.kernels(), panel, run.count, segment.length, 0, tiles);
      tiles.bias = nullptr;
      tiles.residual = tiles.out;
      tiles.residual_stride = tiles.out_stride;
    };

    const int64_t y = line % g_.y.output;
    const int64_t end_tap_y = g_.y.EndTap(y);
    if (g_.y.FirstTap(y) >= end_tap_y || run.first_tap >= run.end_tap) {
      alignas(kAlignment) static constexpr std::array<float, 128> kZeros = {};
      std::fill_n(rows.begin(), run.count, kZeros.data());
      return add({0, panels_.kernels().depth_step}, kZeros.data(), true);
    }
    const int64_t depth = g_.in_channels / g_.groups;
    const float* image =
        args.input(0) + line / g_.y.output * g_.y.input * g_.x.input * g_.in_stride + group * depth;
    for (int64_t ty = g_.y.FirstTap(y); ty < end_tap_y; ++ty) {
      for (int64_t tx = run.first_tap; tx < run.end_tap; ++tx) {
        for (int64_t i = 0; i < run.count; ++i) {
          rows[i] = image + (g_.y.Position(y, ty) * g_.x.input + g_.x.Position(run.first + i, tx)) *
                                g_.in_stride;
        }
        const bool is_last_tap = ty + 1 == end_tap_y && tx + 1 == run.end_tap;
        for (int64_t k = 0; k < depth; k += Gemm::kLongestSum) {
          add({k, std::min(Gemm::kLongestSum, depth - k)},
              packed + panel.offset + ((ty * g_.x.size + tx) * depth + k) * panel.width,
              is_last_tap && k + Gemm::kLongestSum >= depth);
        }
      }
    }
  }

  ConvGeometry g_;
  Panels panels_;
  Weights weights_;
  Finish finish_;
  std::vector<Run> runs_;
};

double Cost(const Problem& problem) {
  const ConvGeometry g(problem);
  // Short runs make tiles that wait for their weights, and each tap reloads the sums.
  constexpr int64_t kLeastEfficientRows = 5;
  constexpr int64_t kDepthPerReload = 32;
  double line_rows = 0;
  for (const Run& run : RunsOf(g.x))
    line_rows += std::max(run.count, kLeastEfficientRows) * (run.end_tap - run.first_tap);
  double lines = 0;
  for (const Run& run : RunsOf(g.y)) lines += run.count * (run.end_tap - run.first_tap);
  const Panels panels = ConvProduct::PanelsOf(problem, g);
  const int64_t depth = g.in_channels / g.groups + kDepthPerReload;
  return g.groups * (ConvProduct::Cycles(panels, g.images * lines * line_rows, depth) +
                     StreamingCycles(panels.packed_floats()));
}

const Register<Conv> kTapByTap({
    .name = "tap_by_tap",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineConv(problem)) return reason;
      return ConvGeometry(problem).is_padded() ? nullptr : "gains nothing without padding";
    },
    .input_layout = ConvInputLayout,
    .output_layout = Layout::kChannelsLast,
    .in_place_inputs = 1 << kResidualInput,
    .workspace =
        [](const Problem& problem) {
          const ConvGeometry g(problem);
          return Weights::WorkspaceBytes(
              problem.inputs[1],
              CheckedMul(g.groups, ConvProduct::PanelsOf(problem, g).packed_floats()));
        },
    .cost = Cost,
    .prepare = [](const Problem& problem) -> Kernel { return TapByTap(problem); },
});

}  // namespace
}  // namespace relite::cpu
