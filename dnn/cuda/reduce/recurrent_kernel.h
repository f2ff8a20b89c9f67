// A recurrent layer, with a team for each unit of each sample. The state stays in float32.
#pragma once

#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/kernels/teams.h"
#include "dnn/cuda/kernels/unroll.h"

namespace relite::cuda {

struct ApplyGate {
  // In the order of GateFunction::Kind.
  enum class Kind {
    kSigmoid,
    kTanh,
    kRelu,
    kAffine,
    kLeakyRelu,
    kThresholdedRelu,
    kScaledTanh,
    kHardSigmoid,
    kElu,
    kSoftsign,
    kSoftplus,
  };

  RELITE_DEVICE float operator()(float x) const {
    if (clip != 0) x = Clamp(x, -clip, clip);
    switch (kind) {
      case Kind::kSigmoid:
        return 1 / (1 + expf(-x));
      case Kind::kTanh:
        return tanhf(x);
      case Kind::kRelu:
        return Larger(x, 0);
      case Kind::kAffine:
        return alpha * x + beta;
      case Kind::kLeakyRelu:
        return x < 0 ? alpha * x : x;
      case Kind::kThresholdedRelu:
        return x <= alpha ? 0 : x;
      case Kind::kScaledTanh:
        return alpha * tanhf(beta * x);
      case Kind::kHardSigmoid:
        return Clamp(alpha * x + beta, 0, 1);
      case Kind::kElu:
        return x < 0 ? alpha * expm1f(x) : x;
      case Kind::kSoftsign:
        return x / (1 + fabsf(x));
      case Kind::kSoftplus:
        return Larger(x, 0) + log1pf(expf(-fabsf(x)));
    }
    return x;
  }

  Kind kind;
  float alpha, beta, clip;
};

template <typename T>
struct RecurrentPass {
  static constexpr uint32_t kMostThreads = Teams::kThreads;

  // kReset comes before each kStep of a GRU that resets its state before multiplying it.
  enum class Pass { kBegin, kReset, kStep, kEnd };
  static constexpr int kGruGates = 3, kLstmGates = 4;

  struct Sums {
    float of[kLstmGates];
  };
  struct Shared {
    Sums sums[kMostThreads];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Seat seat = teams.SeatOf(thread);
    const int64_t at = seat.team;
    const int64_t length = at < batch * units ? LengthOf(at / units) : 0;
    const bool runs = (pass == Pass::kReset || pass == Pass::kStep) && step < length;
    const Sums sums =
        seat.Combined(runs ? Products(seat) : Sums{}, shared.sums, [](Sums a, const Sums& b) {
          RELITE_UNROLL
          for (int i = 0; i < kLstmGates; ++i) a.of[i] += b.of[i];
          return a;
        });
    if (seat.member != 0 || at >= batch * units) return;
    if (runs) {
      Advance(at, reverse ? length - 1 - step : step, sums);
    } else if (pass == Pass::kStep) {
      next[at] = hidden[at];
      y[step * batch * units + at] = FromFloat<T>(0);
    } else if (pass == Pass::kBegin) {
      next[at] = length > 0 && first_hidden != nullptr ? ToFloat(first_hidden[at]) : 0;
      side[at] = length > 0 && first_cell != nullptr ? ToFloat(first_cell[at]) : 0;
    } else if (pass == Pass::kEnd) {
      last_hidden[at] = FromFloat<T>(hidden[at]);
      if (gates == kLstmGates) last_cell[at] = FromFloat<T>(side[at]);
    }
  }

  RELITE_DEVICE int64_t LengthOf(int64_t sample) const {
    if (lengths == nullptr) return steps;
    const int64_t length = has_wide_lengths ? static_cast<const int64_t*>(lengths)[sample]
                                            : static_cast<const int32_t*>(lengths)[sample];
    if (0 <= length && length <= steps) return length;
    *fault = Fault::kIndexOutOfRange;
    return 0;
  }

  // This member's share of the state times each gate's weights.
  RELITE_DEVICE Sums Products(const Seat& seat) const {
    const int64_t unit = seat.team % units;
    Sums sums = {};
    RELITE_UNROLL
    for (int i = 0; i < kLstmGates; ++i) {
      if (i >= gates || (resets_state && (pass == Pass::kReset) != (i == 1))) continue;
      const float* state = (resets_state && i == 2 ? side : hidden) + (seat.team - unit);
      const T* row = weights + (i * units + unit) * units;
      for (int64_t j = seat.member; j < units; j += seat.size)
        sums.of[i] += state[j] * ToFloat(row[j]);
    }
    return sums;
  }

  RELITE_DEVICE void Advance(int64_t at, int64_t time, const Sums& sums) const {
    const int64_t unit = at % units;
    const T* given = projected + (time * batch + at / units) * gates * units + unit;
    const auto total = [&](int i) { return ToFloat(given[i * units]) + sums.of[i]; };
    if (pass == Pass::kReset) {
      side[at] = gate(total(1)) * hidden[at];
      return;
    }
    float result = 0;
    if (gates == kLstmGates) {
      const auto peeping = [&](int i) {
        return gate(peepholes == nullptr
                        ? total(i)
                        : total(i) + ToFloat(peepholes[i * units + unit]) * side[at]);
      };
      const float input = peeping(0);
      side[at] = (input_forget ? 1 - input : peeping(2)) * side[at] + input * candidate(total(3));
      result = peeping(1) * output(side[at]);
    } else if (gates == kGruGates) {
      const float product = sums.of[2] + (reset_bias != nullptr ? ToFloat(reset_bias[unit]) : 0);
      const float argument =
          ToFloat(given[2 * units]) + (resets_state ? product : gate(total(1)) * product);
      const float update = gate(total(0));
      result = (1 - update) * candidate(argument) + update * hidden[at];
    } else {
      result = candidate(total(0));
    }
    next[at] = result;
    y[time * batch * units + at] = FromFloat<T>(result);
  }

  int64_t steps, batch, units;
  int gates;
  bool reverse, input_forget, resets_state, has_wide_lengths;
  ApplyGate gate, candidate, output;
  Pass pass;
  Teams teams;
  int64_t step;
  const T *projected, *weights, *first_hidden, *first_cell, *peepholes, *reset_bias;
  const void* lengths;
  float *hidden, *next;
  float* side;  // LSTM's cell state, or GRU's state after the reset.
  T *y, *last_hidden, *last_cell;
  Fault* fault;
};

}  // namespace relite::cuda
