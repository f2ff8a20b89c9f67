// RNN, GRU and LSTM: each step is a product with packed weights, and one pass over the gates.
#include "dnn/ops/recurrent.h"

#include "dnn/cpu/caches.h"
#include "dnn/cpu/common.h"
#include "dnn/cpu/gemv_kernel.h"
#include "dnn/cpu/lockstep.h"
#include "dnn/cpu/recurrent_kernel.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {
namespace {

using enum Recurrent::Input;
using Cell = Recurrent::Cell;

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kMostSamples = 48;  // That go through the sequence together.

// Each gate's weights are packed on their own, so that panel i of every gate serves the same units.
struct Geometry {
  explicit Geometry(const Problem& problem)
      : op(problem.op.Get<Recurrent>()),
        steps(problem.outputs[0].shape[0]),
        batch(problem.outputs[0].shape[1]),
        units(problem.outputs[0].shape[2]),
        panels(problem.handle.isa, units, units),
        padded(panels.padded_columns()),
        sample_floats((op.GateCount() + 3) * padded) {}

  int64_t packed_floats() const { return CheckedMul(op.GateCount(), panels.packed_floats()); }

  Recurrent op;
  int64_t steps;
  int64_t batch;
  int64_t units;
  Panels panels;
  int64_t padded;
  int64_t sample_floats;  // Two hidden states that take turns, the cell state and the products.
};

struct Range {
  int64_t first;
  int64_t last;
};

void Prefetch(const float* values, int64_t count) {
  for (int64_t i = 0; i < count; i += kAlignment / kFloat) __builtin_prefetch(values + i);
}

class Recurrence : Geometry {
 public:
  explicit Recurrence(const Problem& problem)
      : Geometry(problem),
        kernels_(&RecurrentKernels::For(problem.handle.isa)),
        weights_(problem, kWeights, "recurrent panels", packed_floats(),
                 [panels = panels, gates = op.GateCount(),
                  strides = problem.inputs[kWeights].strides](const float* source, float* packed) {
                   for (int64_t gate = 0; gate < gates; ++gate) {
                     panels.Pack(source + gate * panels.columns() * strides[0], strides[1],
                                 strides[0], packed + gate * panels.packed_floats());
                   }
                 }),
        has_long_lengths_(problem.inputs.has(kLengths) &&
                          problem.inputs[kLengths].dtype == DType::kI64) {
    for (int i = 0; i < problem.inputs.size(); ++i) in_[i] = Leading(problem.inputs[i]);
    for (int i = 0; i < problem.outputs.size(); ++i) out_[i] = Leading(problem.outputs[i]);

    // Threads that take samples never meet. Threads that take units meet at every step, but each
    // keeps only its own weights in cache.
    constexpr int64_t kLeastPartBytes = 96 << 10;
    const int64_t threads = problem.handle.threads;
    const int64_t bytes = packed_floats() * kFloat;
    const int64_t tile = panels.kernels().tallest_tile[panels[0].vectors - 1];
    if (batch == 1 || (bytes > kL2Bytes / 2 && batch < tile * threads))
      parts_ = std::clamp<int64_t>(bytes / kLeastPartBytes, 1,
                                   std::min({threads, panels.count(), kMostLockstepParts}));
    groups_ = CeilDiv(batch, kMostSamples);
    if (parts_ == 1 && steps * batch * bytes >= 4 * kLeastPartBytes)
      groups_ = std::min(RoundUp(groups_, threads), batch);
    if (batch == 1) gemv_ = GemvKernelFor(problem.handle.isa, bytes / parts_ > kL2Bytes / 2);
  }

  void operator()(const Args& args) const {
    // Here, since a task on another thread cannot fail.
    for (int64_t sample = 0; sample < batch; ++sample) {
      const int64_t length = LengthOf(args, sample);
      Require(0 <= length && length <= steps, "a sequence of ", steps,
              " steps cannot have the length ", length);
    }
    const Run run = {args, weights_.Get(args), weights_.RestOfWorkspace(args)};
    const auto run_group = [&](int64_t group, int) {
      RunSequence(run, {batch * group / groups_, batch * (group + 1) / groups_});
    };
    if (parts_ == 1) return args.handle.ParallelFor(groups_, run_group);
    for (int64_t group = 0; group < groups_; ++group) run_group(group, 0);
  }

 private:
  using Strides = std::array<int64_t, 2>;

  struct Run {
    const Args& args;
    const float* packed;
    float* states;
  };

  static Strides Leading(const Operand& x) { return {x.strides[0], x.strides[1]}; }

  int64_t LengthOf(const Args& args, int64_t sample) const {
    if (args.input<void>(kLengths) == nullptr) return steps;
    return has_long_lengths_ ? args.input<int64_t>(kLengths)[sample]
                             : args.input<int32_t>(kLengths)[sample];
  }

  // Of a sample's state in the workspace.
  int64_t HiddenAt(int64_t step) const { return step % 2 * padded; }
  int64_t CellAt() const { return 2 * padded; }
  int64_t ProductsAt() const { return 3 * padded; }

  void RunSequence(const Run& run, Range samples) const {
    int64_t longest = 0;
    for (int64_t sample = samples.first; sample < samples.last; ++sample) {
      longest = std::max(longest, LengthOf(run.args, sample));
      Begin(run, sample);
    }
    const bool resets_first = op.cell == Cell::kGru && !op.linear_before_reset;
    const RecurrentKernels::Kernel finish = op.cell == Cell::kLstm  ? kernels_->lstm
                                            : op.cell == Cell::kGru ? kernels_->gru
                                                                    : kernels_->simple;
    const int64_t rounds_per_step = resets_first ? 2 : 1;
    RunInLockstep(
        run.args.handle, longest * rounds_per_step, parts_, [&](int64_t round, int64_t index) {
          const int64_t step = round / rounds_per_step;
          const Range part = {panels.count() * index / parts_,
                              panels.count() * (index + 1) / parts_};
          if (round % rounds_per_step == 0) {
            Multiply(run, samples, step, HiddenAt(step), {0, op.GateCount() - resets_first}, part);
            Apply(resets_first ? kernels_->reset : finish, run, samples, step, part);
          } else {
            Multiply(run, samples, step, CellAt(), {2, 3}, part);
            Apply(finish, run, samples, step, part);
          }
        });
    for (int64_t sample = samples.first; sample < samples.last; ++sample) End(run, sample);
  }

  void Begin(const Run& run, int64_t sample) const {
    float* state = run.states + sample * sample_floats;
    std::fill_n(state, sample_floats, 0.0f);
    if (LengthOf(run.args, sample) == 0) return;
    if (const float* hidden = run.args.input(kInitialHidden))
      std::copy_n(hidden + sample * in_[kInitialHidden][0], units, state + HiddenAt(0));
    if (const float* cell = run.args.input(kInitialCell))
      std::copy_n(cell + sample * in_[kInitialCell][0], units, state + CellAt());
  }

  void End(const Run& run, int64_t sample) const {
    const float* state = run.states + sample * sample_floats;
    const int64_t length = LengthOf(run.args, sample);
    for (int64_t step = length; step < steps; ++step)
      std::fill_n(run.args.output() + step * out_[0][0] + sample * out_[0][1], units, 0.0f);
    std::copy_n(state + HiddenAt(length), units, run.args.output(1) + sample * out_[1][0]);
    if (op.cell == Cell::kLstm)
      std::copy_n(state + CellAt(), units, run.args.output(2) + sample * out_[2][0]);
  }

  // Every other step goes backwards, and so starts on the weights that are still in cache.
  void Multiply(const Run& run, Range samples, int64_t step, int64_t left_at, Range gates,
                Range part) const {
    float* const state = run.states + samples.first * sample_floats;
    const int64_t count = samples.last - samples.first;
    std::array<const float*, kMostSamples> rows;
    for (int64_t row = 0; row < count; ++row) rows[row] = state + row * sample_floats + left_at;
    // Other threads have written most of the state, and its lines should travel together.
    for (int64_t row = 0; row < count && parts_ > 1; ++row) Prefetch(rows[row], units);
    const auto turned = [&](Range range, int64_t i) {
      return step % 2 == 0 ? i : range.first + range.last - 1 - i;
    };
    const Segment segment = {0, units};
    for (int64_t g = gates.first; g < gates.last; ++g) {
      const float* packed = run.packed + turned(gates, g) * panels.packed_floats();
      float* products = state + ProductsAt() + turned(gates, g) * padded;
      for (int64_t index = part.first; index < part.last; ++index) {
        Panel panel = panels[turned(part, index)];
        panel.columns = panel.width;
        if (gemv_ != nullptr) {
          gemv_({.row = rows[0], .depth = units, .packed = packed, .out = products}, panel);
          continue;
        }
        RunPanel(panels.kernels(), panel, count, units, 0,
                 {.rows = rows.data(),
                  .segments = {&segment, 1},
                  .panel = packed + panel.offset,
                  .out = products + panel.first_column,
                  .out_stride = sample_floats,
                  .finish = &kNoFinish,
                  .prefetch = reinterpret_cast<const char*>(state)});
      }
    }
  }

  void Apply(RecurrentKernels::Kernel kernel, const Run& run, Range samples, int64_t step,
             Range part) const {
    const Args& args = run.args;
    const Panel last = panels[part.last - 1];
    const int64_t first = panels[part.first].first_column;
    const int64_t end = last.first_column + last.columns;
    for (int64_t sample = samples.first; sample < samples.last; ++sample) {
      const int64_t length = LengthOf(args, sample);
      if (step >= length) continue;
      const int64_t time = op.reverse ? length - 1 - step : step;
      float* state = run.states + sample * sample_floats;
      const float* projected =
          args.input(kProjected) + time * in_[kProjected][0] + sample * in_[kProjected][1];
      kernel({.op = &op,
              .first = first,
              .last = end,
              .units = units,
              .padded_units = padded,
              .projected = projected,
              .peepholes = args.input(kPeepholes),
              .reset_bias = args.input(kResetBias),
              .out = args.output() + time * out_[0][0] + sample * out_[0][1],
              .products = state + ProductsAt(),
              .hidden = state + HiddenAt(step),
              .next_hidden = state + HiddenAt(step + 1),
              .cell = state + CellAt()});
      if (parts_ == 1 || step + 1 == length) continue;
      // The next step's input may lie in another core's cache.
      const float* next = projected + (op.reverse ? -1 : 1) * in_[kProjected][0];
      for (int64_t gate = 0; gate < op.GateCount(); ++gate)
        Prefetch(next + gate * units + first, end - first);
    }
  }

  const RecurrentKernels* kernels_;
  GemvKernel gemv_ = nullptr;  // For a batch of one.
  Weights weights_;
  bool has_long_lengths_;
  std::array<Strides, Recurrent::kInputs.most> in_ = {};
  std::array<Strides, 3> out_ = {};
  int64_t groups_ = 1;  // Of samples.
  int64_t parts_ = 1;   // Of the units.
};

const char* Decline(const Problem& problem) {
  const auto& op = problem.op.Get<Recurrent>();
  for (const GateFunction& function : {op.gate, op.candidate, op.output}) {
    if (!RecurrentKernels::Has(function.kind)) return "has no Elu or Softplus";
  }
  if (problem.inputs.has(kLengths)) {
    const DType dtype = problem.inputs[kLengths].dtype;
    if (dtype != DType::kI32 && dtype != DType::kI64) return "takes only int32 and int64 lengths";
  }
  return DeclineUnlessFloat32(problem);
}

const Register<Recurrent> kPackedSteps({
    .name = "packed_steps",
    .decline = Decline,
    .input_layout = [](const Problem&,
                       int input) { return input == kWeights ? Layout::kAny : Layout::kUnitInner; },
    .output_layout = Layout::kUnitInner,
    .workspace =
        [](const Problem& problem) {
          const Geometry geometry(problem);
          return CheckedAdd(
              Weights::WorkspaceBytes(problem.inputs[kWeights], geometry.packed_floats()),
              CheckedMul(geometry.batch, geometry.sample_floats * kFloat));
        },
    .prepare = [](const Problem& problem) -> Kernel { return Recurrence(problem); },
});

}  // namespace
}  // namespace relite::cpu
