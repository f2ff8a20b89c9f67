// A ConvChain a few lines at a time, so that what passes between its links stays in the L2 cache.
// It runs the links' own kernels, and gives the same bits as they do one after the other.
#include "dnn/core/selector.h"
#include "dnn/core/work.h"
#include "dnn/cpu/caches.h"
#include "dnn/cpu/conv_gemm.h"
#include "dnn/cpu/conv_sweep.h"
#include "dnn/ops/conv_chain.h"

namespace relite::cpu {
namespace {

constexpr int64_t kFloat = sizeof(float);

// One convolution as a problem of its own.
struct Link {
  Problem On(const Handle& handle) const { return {op, inputs, {&output, 1}, handle}; }

  Op op;
  std::vector<Operand> inputs;
  Operand output;
};

// Between links, each pixel starts a cache line.
Operand Between(const TensorType& type) {
  Dims padded = type.shape;
  padded[1] = RoundUp(padded[1], kAlignment / kFloat);
  return {type, CompactStrides(padded, ChannelsLastOrder(type.rank()))};
}

// The sweep, and the products before and after it where there are any.
struct Layers {
  explicit Layers(const Problem& problem) : handle(problem.handle) {
    const auto& chain = problem.op.Get<ConvChain>();
    links.reserve(chain.links.size());
    for (size_t i = 0; i < chain.links.size(); ++i) {
      std::vector<Operand> inputs =
          chain.InputsOf(i, problem.inputs, i == 0 ? problem.inputs[0] : links.back().output);
      const Operand output =
          i + 1 == chain.links.size() ? problem.outputs[0] : Between(chain.links[i].Infer(inputs));
      links.emplace_back(chain.links[i], std::move(inputs), output);
    }
    has_head = chain.links[0].groups == 1;
    has_tail = links.size() > size_t{1} + has_head;
  }

  Problem head() const { return links.front().On(handle); }
  Problem sweep() const { return links[has_head].On(handle); }
  Problem tail() const { return links.back().On(handle); }

  const Handle& handle;
  std::vector<Link> links;
  bool has_head, has_tail;
};

// One thread's memory: a ring of the sweep's input lines, and then a band of its output.
struct Scratch {
  explicit Scratch(const Layers& layers) {
    const ConvGeometry g(layers.sweep());
    constexpr int64_t kLeastPixels = 100;  // Over which the products reuse their weights.
    const int64_t rows = Sweep::MostRows(layers.sweep());
    band_lines = std::min(RoundUp(CeilDiv(kLeastPixels, g.x.output), rows), g.y.output);
    ring_lines =
        layers.has_head ? std::min((band_lines - 1) * g.y.stride + g.y.span(), g.y.input) : 0;
    ring_floats = ring_lines * g.x.input * g.in_stride;
    floats = ring_floats + (layers.has_tail ? band_lines * g.x.output * g.out_stride : 0);
  }

  int64_t band_lines, ring_lines, ring_floats, floats;
};

int64_t HeadBytes(const Layers& layers) {
  return layers.has_head ? RoundUp(ConvProduct::WorkspaceBytes(layers.head()), kAlignment) : 0;
}

class Bands {
 public:
  explicit Bands(const Layers& layers)
      : sweep_(layers.sweep()),
        scratch_(layers),
        head_bytes_(HeadBytes(layers)),
        link_count_(static_cast<int>(layers.links.size())) {
    if (layers.has_head) head_.emplace(layers.head());
    if (layers.has_tail) tail_.emplace(layers.tail());
  }

  void operator()(const Args& args) const {
    const ConvGeometry& g = sweep_.geometry();
    const float* input = head_ ? head_->Left(args) : args.input(0);
    const int64_t lines = g.images * g.y.output;
    // Neighbouring runs compute the head's lines that they share twice, so there are few.
    const int64_t runs = std::min<int64_t>(args.handle.threads, lines);
    args.handle.ParallelFor(runs, [&](int64_t run, int) {
      float* scratch =
          reinterpret_cast<float*>(args.workspace + head_bytes_) + run * scratch_.floats;
      const int64_t end = lines * (run + 1) / runs;
      for (int64_t line = lines * run / runs; line < end;) {
        const int64_t count = std::min(end - line, g.y.output - line % g.y.output);
        RunLines(args, input, line / g.y.output, line % g.y.output, count, scratch);
        line += count;
      }
    });
  }

 private:
  void RunLines(const Args& args, const float* input, int64_t image, int64_t first_line,
                int64_t count, float* scratch) const {
    const ConvGeometry& g = sweep_.geometry();
    const ConvGeometry& last = tail_ ? tail_->g : g;
    const int64_t line_floats = g.x.input * g.in_stride;
    const int64_t bands = CeilDiv(count, scratch_.band_lines);
    int64_t made = 0;  // The head's lines before this one are in the ring, or not needed.
    for (int64_t band = 0; band < bands; ++band) {
      if (IsTaskCancelled()) return;
      const int64_t first = first_line + count * band / bands;
      const int64_t end = first_line + count * (band + 1) / bands;
      if (head_) {
        const int64_t needed = std::min(g.y.Position(end - 1, 0) + g.y.span(), g.y.input);
        FillRing(args, input, image, std::max(made, g.y.Position(first, 0)), needed, scratch);
        made = std::max(made, needed);
      }
      const int64_t pixel = (image * g.y.output + first) * g.x.output;
      const float* residual =
          Advanced(args.input(ConvChain::FilterInput(link_count_)), pixel * last.residual_stride);
      float* out = args.output() + pixel * last.out_stride;
      float* swept = scratch + scratch_.ring_floats;
      sweep_.Run(first, end - first, 0, sweep_.vectors(),
                 {.lines = head_ ? scratch : input + image * g.y.input * line_floats,
                  .ring = head_ ? scratch_.ring_lines : g.y.input,
                  .line_floats = line_floats,
                  .packed = sweep_.weights().Get(args),
                  .bias = Bias(args, head_ ? 1 : 0),
                  .residual = tail_ ? nullptr : residual,
                  .out = tail_ ? swept : out});
      if (!tail_) continue;
      tail_->gemm.RunRows(
          0, (end - first) * g.x.output,
          {swept, tail_->weights.Get(args), Bias(args, link_count_ - 1), residual, out});
    }
  }

  void FillRing(const Args& args, const float* input, int64_t image, int64_t first, int64_t end,
                float* ring) const {
    const ConvGeometry& g = head_->g;
    while (first < end) {
      const int64_t slot = first % scratch_.ring_lines;
      const int64_t count = std::min(end - first, scratch_.ring_lines - slot);
      head_->gemm.RunRows((image * g.y.output + first) * g.x.output, count * g.x.output,
                          {input, head_->weights.Get(args), Bias(args, 0), nullptr,
                           ring + slot * g.x.output * g.out_stride});
      first += count;
    }
  }

  static const float* Bias(const Args& args, int link) {
    return args.input(ConvChain::FilterInput(link) + 1);
  }

  std::optional<ConvProduct> head_;
  Sweep sweep_;
  std::optional<ConvProduct> tail_;
  Scratch scratch_;
  int64_t head_bytes_;
  int link_count_;
};

const char* Decline(const Problem& problem) {
  if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
  const Layers layers(problem);
  int64_t largest_between = 0;
  int64_t filter_bytes = 0;
  for (const Link& link : layers.links) {
    if (!link.inputs[1].value) return "takes only constant filters";
    filter_bytes += link.inputs[1].bytes();
    if (&link != &layers.links.back())
      largest_between = std::max(largest_between, link.output.bytes());
  }
  // Every band reads all the filters.
  if (largest_between / problem.handle.threads <= kL2Bytes / 2 + 2 * filter_bytes ||
      filter_bytes > kL2Bytes / 2)
    return "gains only where the filters fit the cache and the images do not";

  const Link& last = layers.links.back();
  const std::array factors = {last.inputs[0], last.inputs[1]};
  if (last.inputs[kResidualInput].present &&
      last.inputs[kResidualInput].shape != last.op.Infer(factors).front().shape) {
    return "takes only a residual of the result's own shape";
  }
  if (layers.links.size() > size_t{2} + layers.has_head) return "takes one product after the sweep";
  // So that no result depends on the choice above, which the thread count enters.
  const auto alone = [](const Problem& link) { return Select(link, {}).name; };
  if (alone(layers.sweep()) != "sweep" ||
      (layers.has_head && alone(layers.head()).find("gemm") == std::string_view::npos)) {
    return "takes only links that would run as a product and a sweep on their own";
  }
  if (layers.has_tail) {
    const ConvGeometry g(layers.tail());
    if (g.groups != 1 || g.taps() != 1 || g.is_padded() || g.x.stride != 1 || g.y.stride != 1)
      return "takes only a dense 1x1 filter after the sweep";
  }
  return nullptr;
}

const Register<ConvChain> kBands({
    .name = "bands",
    .decline = Decline,
    .input_layout =
        [](const Problem& problem, int input) {
          const auto count = static_cast<int>(problem.op.Get<ConvChain>().links.size());
          if (input == ConvChain::FilterInput(count)) return Layout::kChannelsLast;
          if (input > 0) return Layout::kRowMajor;
          const Layers layers(problem);
          return layers.has_head ? ConvProduct::InputLayout(layers.head(), 0)
                                 : Layout::kChannelsLast;
        },
    .output_layout = Layout::kChannelsLast,
    .workspace =
        [](const Problem& problem) {
          const Layers layers(problem);
          return CheckedAdd(HeadBytes(layers),
                            CheckedMul(Scratch(layers).floats * kFloat, problem.handle.threads));
        },
    .prepare = [](const Problem& problem) -> Kernel { return Bands(Layers(problem)); },
});

}  // namespace
}  // namespace relite::cpu
