#include "dnn/ops/recurrent.h"

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

double Apply(const GateFunction& function, double x) {
  using Kind = GateFunction::Kind;
  const double alpha = function.alpha;
  const double beta = function.beta;
  switch (function.kind) {
    case Kind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kRelu:
      return Max(x, 0.0);
    case Kind::kAffine:
      return alpha * x + beta;
    case Kind::kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case Kind::kThresholdedRelu:
      return x <= alpha ? 0 : x;
    case Kind::kScaledTanh:
      return alpha * std::tanh(beta * x);
    case Kind::kHardSigmoid:
      return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Kind::kElu:
      return x < 0 ? alpha * std::expm1(x) : x;
    case Kind::kSoftsign:
      return x / (1 + std::abs(x));
    case Kind::kSoftplus:
      return Max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
  }
  return x;
}

// sums += row * matrix, where the matrix's rows lie `stride` apart.
void AddProduct(std::span<const double> row, const double* matrix, int64_t stride,
                std::span<double> sums) {
  Spend(std::ssize(row) * std::ssize(sums));
  for (const double factor : row) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += factor * matrix[i];
    matrix += stride;
  }
}

std::vector<double> ReadOrZeros(const Call& call, int input, int64_t count) {
  return call.inputs.has(input) ? call.Read<double>(input) : std::vector<double>(count);
}

void WriteOutput(const Call& call, int output, const std::vector<double>& values) {
  Store(values, call.outputs[output], call.args.output<void>(output));
}

// Advances one sample's state by one step.
class Cell {
 public:
  explicit Cell(const Call& call)
      : op_(call.op.Get<Recurrent>()),
        units_(call.inputs[Recurrent::kWeights].shape[1]),
        peepholes_(call.inputs.has(Recurrent::kPeepholes) ? call.Read<double>(Recurrent::kPeepholes)
                                                          : std::vector<double>()),
        reset_bias_(ReadOrZeros(call, Recurrent::kResetBias, units_)),
        scratch_(units_) {
    Operand transposed = call.inputs[Recurrent::kWeights];
    std::ranges::reverse(transposed.shape);
    std::ranges::reverse(transposed.strides);
    weights_ =
        Load<double>(transposed, call.args.input<void>(Recurrent::kWeights), transposed.shape);
  }

  // Overwrites `gates`, which holds the step's projected input.
  void Step(std::span<double> gates, std::span<double> hidden, std::span<double> cell) {
    if (op_.cell == Recurrent::Cell::kGru) return StepGru(gates, hidden);
    AddWeighted(hidden, 0, gates);
    if (op_.cell == Recurrent::Cell::kLstm) return FinishLstm(gates, hidden, cell);
    for (int64_t i = 0; i < units_; ++i) hidden[i] = Candidate(gates[i]);
  }

 private:
  double Clipped(double x) const {
    return op_.clip == 0 ? x : std::clamp<double>(x, -op_.clip, op_.clip);
  }
  double Gate(double x) const { return Apply(op_.gate, Clipped(x)); }
  double Candidate(double x) const { return Apply(op_.candidate, Clipped(x)); }

  void AddWeighted(std::span<const double> state, int first_gate, std::span<double> sums) const {
    AddProduct(state, &weights_[first_gate * units_], op_.GateCount() * units_, sums);
  }

  void StepGru(std::span<double> gates, std::span<double> hidden) {
    const std::span<double> reset = gates.subspan(units_, units_);
    const std::span<double> candidate = gates.last(units_);
    AddWeighted(hidden, 0, gates.first(2 * units_));
    if (op_.linear_before_reset) {
      scratch_ = reset_bias_;
      AddWeighted(hidden, 2, scratch_);
      for (int64_t i = 0; i < units_; ++i) candidate[i] += Gate(reset[i]) * scratch_[i];
    } else {
      for (int64_t i = 0; i < units_; ++i) scratch_[i] = Gate(reset[i]) * hidden[i];
      AddWeighted(scratch_, 2, candidate);
    }
    for (int64_t i = 0; i < units_; ++i) {
      const double update = Gate(gates[i]);
      hidden[i] = (1 - update) * Candidate(candidate[i]) + update * hidden[i];
    }
  }

  void FinishLstm(std::span<const double> gates, std::span<double> hidden,
                  std::span<double> cell) const {
    enum { kInput, kOutput, kForget, kCandidate };
    for (int64_t i = 0; i < units_; ++i) {
      const auto gate = [&](int which) {
        const int64_t at = which * units_ + i;
        return Gate(peepholes_.empty() ? gates[at] : gates[at] + peepholes_[at] * cell[i]);
      };
      const double input = gate(kInput);
      const double forget = op_.input_forget ? 1 - input : gate(kForget);
      cell[i] = forget * cell[i] + input * Candidate(gates[kCandidate * units_ + i]);
      hidden[i] = gate(kOutput) * Apply(op_.output, cell[i]);
    }
  }

  const Recurrent& op_;
  int64_t units_;
  std::vector<double> weights_;  // (H, G * H)
  std::vector<double> peepholes_;
  std::vector<double> reset_bias_;
  std::vector<double> scratch_;
};

void RunRecurrent(const Call& call) {
  const auto& op = call.op.Get<Recurrent>();
  const int64_t steps = call.outputs[0].shape[0];
  const int64_t batch = call.outputs[0].shape[1];
  const int64_t units = call.outputs[0].shape[2];
  const int64_t width = op.GateCount() * units;
  const std::vector<int64_t> lengths = call.inputs.has(Recurrent::kLengths)
                                           ? call.Read<int64_t>(Recurrent::kLengths)
                                           : std::vector<int64_t>(batch, steps);
  std::vector<double> gates = call.Read<double>(Recurrent::kProjected);
  std::vector<double> hiddens = ReadOrZeros(call, Recurrent::kInitialHidden, batch * units);
  std::vector<double> cells = ReadOrZeros(call, Recurrent::kInitialCell, batch * units);
  std::vector<double> y(call.outputs[0].count());
  Cell stepper(call);
  for (int64_t sample = 0; sample < batch; ++sample) {
    const int64_t length = lengths[sample];
    Require(0 <= length && length <= steps, "a sequence of ", steps,
            " steps cannot have the length ", length);
    const std::span<double> hidden = std::span(hiddens).subspan(sample * units, units);
    const std::span<double> cell = std::span(cells).subspan(sample * units, units);
    if (length == 0) {
      std::ranges::fill(hidden, 0);
      std::ranges::fill(cell, 0);
    }
    for (int64_t step = 0; step < length; ++step) {
      const int64_t row = (op.reverse ? length - 1 - step : step) * batch + sample;
      stepper.Step(std::span(gates).subspan(row * width, width), hidden, cell);
      std::ranges::copy(hidden, &y[row * units]);
    }
  }
  WriteOutput(call, 0, y);
  WriteOutput(call, 1, hiddens);
  if (op.cell == Recurrent::Cell::kLstm) WriteOutput(call, 2, cells);
}

void RunLinearAttention(const Call& call) {
  using enum LinearAttention::Input;
  const Dims& shape = call.inputs[kKey].shape;
  const int64_t steps = shape[1];
  const int64_t heads = shape[2];
  const int64_t rows = shape[3];
  const int64_t columns = call.inputs[kValue].shape[3];
  const int64_t readers = call.inputs[kQuery].shape[2] / heads;
  const float stated = call.op.Get<LinearAttention>().scale;
  const double scale = stated != 0 ? stated : 1 / std::sqrt(rows);

  const auto read_broadcast = [&](int input, const Dims& to) {
    return call.inputs.has(input) ? call.Read<double>(input, to) : std::vector<double>();
  };
  const std::vector<double> queries = call.Read<double>(kQuery);
  const std::vector<double> keys = call.Read<double>(kKey);
  const std::vector<double> decays = read_broadcast(kDecay, shape);
  const std::vector<double> rates = read_broadcast(kRate, shape.Sub(0, 3));
  std::vector<double> values = call.Read<double>(kValue);
  std::vector<double> states = ReadOrZeros(call, kState, call.outputs[1].count());
  std::vector<double> y(call.outputs[0].count());
  std::vector<double> recalled(columns);

  // `at` counts through samples, steps and heads.
  for (int64_t at = 0; at < shape[0] * steps * heads; ++at) {
    double* state = states.data() + (at / (steps * heads) * heads + at % heads) * rows * columns;
    const std::span<const double> key = std::span(keys).subspan(at * rows, rows);
    const std::span<double> value = std::span(values).subspan(at * columns, columns);
    for (int64_t row = 0; row < rows && !decays.empty(); ++row) {
      const double kept = std::exp(decays[at * rows + row]);
      for (int64_t i = 0; i < columns; ++i) state[row * columns + i] *= kept;
    }
    if (!rates.empty()) {
      std::ranges::fill(recalled, 0);
      AddProduct(key, state, columns, recalled);
      for (int64_t i = 0; i < columns; ++i) value[i] = rates[at] * (value[i] - recalled[i]);
    }
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; ++i) state[row * columns + i] += key[row] * value[i];
    }
    for (int64_t reader = at * readers; reader < (at + 1) * readers; ++reader) {
      AddProduct(std::span(queries).subspan(reader * rows, rows), state, columns,
                 std::span(y).subspan(reader * columns, columns));
    }
  }
  for (double& element : y) element *= scale;
  WriteOutput(call, 0, y);
  WriteOutput(call, 1, states);
}

const Register<Recurrent> kRecurrent(Reference<RunRecurrent>());
const Register<LinearAttention> kLinearAttention(Reference<RunLinearAttention>());

}  // namespace
}  // namespace relite::naive
