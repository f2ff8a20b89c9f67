// Recurrent, as one launch for each step.
#include "dnn/ops/recurrent.h"

#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/reduce/recurrent_kernel.h"

namespace relite::cuda {
namespace {

ApplyGate GateOf(const GateFunction& function, float clip) {
  static_assert(static_cast<int>(GateFunction::Kind::kSoftplus) ==
                static_cast<int>(ApplyGate::Kind::kSoftplus));
  return {static_cast<ApplyGate::Kind>(function.kind), function.alpha, function.beta, clip};
}

// Up to a warp, whose members have 16 weights or more of each gate.
Teams TeamsFor(int64_t units) { return Teams::Of(std::min<int64_t>(units / 16, 32), false); }

template <typename T>
Kernel Prepare(const Problem& problem) {
  using enum Recurrent::Input;
  using Pass = RecurrentPass<T>::Pass;
  const auto& op = problem.op.Get<Recurrent>();
  const Dims& shape = problem.outputs[0].shape;
  const RecurrentPass<T> prepared = {
      .steps = shape[0],
      .batch = shape[1],
      .units = shape[2],
      .gates = static_cast<int>(op.GateCount()),
      .reverse = op.reverse,
      .input_forget = op.input_forget,
      .resets_state = op.cell == Recurrent::Cell::kGru && !op.linear_before_reset,
      .has_wide_lengths =
          problem.inputs.has(kLengths) && problem.inputs[kLengths].dtype == DType::kI64,
      .gate = GateOf(op.gate, op.clip),
      .candidate = GateOf(op.candidate, op.clip),
      .output = GateOf(op.output, 0)};
  return [prepared](const Args& args) {
    RecurrentPass<T> body = prepared;
    body.projected = args.input<T>(kProjected);
    body.weights = args.input<T>(kWeights);
    body.lengths = args.input<void>(kLengths);
    body.first_hidden = args.input<T>(kInitialHidden);
    body.first_cell = args.input<T>(kInitialCell);
    body.peepholes = args.input<T>(kPeepholes);
    body.reset_bias = args.input<T>(kResetBias);
    body.y = args.output<T>(0);
    body.last_hidden = args.output<T>(1);
    if (body.gates == body.kLstmGates) body.last_cell = args.output<T>(2);
    body.fault = StateOf(args.handle).fault;
    const int64_t states = body.batch * body.units;
    body.hidden = reinterpret_cast<float*>(args.workspace);
    body.next = body.hidden + states;
    body.side = body.next + states;

    const auto run = [&](Pass pass) {
      body.pass = pass;
      body.teams = TeamsFor(pass == Pass::kBegin || pass == Pass::kEnd ? 0 : body.units);
      Launch(args, body.teams.GridFor(states), body);
      if (pass != Pass::kReset) std::swap(body.hidden, body.next);
    };
    run(Pass::kBegin);
    for (; body.step < body.steps; ++body.step) {
      if (body.resets_state) run(Pass::kReset);
      run(Pass::kStep);
    }
    run(Pass::kEnd);
  };
}

const Register<Recurrent> kRecurrent({
    .name = "teams",
    .decline = [](const Problem& problem) -> const char* {
      const Operands inputs = problem.inputs;
      if (const char* reason = DeclineUnlessFloat(inputs[0])) return reason;
      if (inputs[0].count() == 0) return "takes no empty input";
      if (inputs.has(Recurrent::kLengths) && inputs[Recurrent::kLengths].dtype != DType::kI32 &&
          inputs[Recurrent::kLengths].dtype != DType::kI64)
        return "takes only int32 and int64 lengths";
      const Operand& state = problem.outputs[1];
      return DeclineGrid<RecurrentPass<float>>(problem.handle,
                                               TeamsFor(state.shape[1]).GridFor(state.count()));
    },
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .workspace =
        [](const Problem& problem) {
          return CheckedMul(problem.outputs[1].count(), 3 * sizeof(float));
        },
    .cost =
        [](const Problem& problem) {
          return StreamingCost(problem) + problem.inputs[0].shape[0] * kLaunchMicroseconds;
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return Prepare<T>(problem); });
        },
});

}  // namespace
}  // namespace relite::cuda
