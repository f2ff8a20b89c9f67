#include "dnn/cpu/recurrent_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/recurrent_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

using Kind = GateFunction::Kind;

HWY_NOINLINE Vec Apply(const GateFunction& function, Vec x) {
  const Vec alpha = Splat(function.alpha);
  const Vec beta = Splat(function.beta);
  switch (function.kind) {
    case Kind::kSigmoid:
      return Sigmoid(x);
    case Kind::kTanh:
      return Tanh(x);
    case Kind::kRelu:
      return Larger(x, Splat(0));
    case Kind::kAffine:
      return hn::MulAdd(alpha, x, beta);
    case Kind::kLeakyRelu:
      return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Mul(alpha, x), x);
    case Kind::kThresholdedRelu:
      return hn::IfThenZeroElse(hn::Le(x, alpha), x);
    case Kind::kScaledTanh:
      return hn::Mul(alpha, Tanh(hn::Mul(beta, x)));
    case Kind::kHardSigmoid:
      return Clamp(hn::MulAdd(alpha, x, beta), Splat(0), Splat(1));
    case Kind::kSoftsign:
      return hn::Div(x, hn::Add(Splat(1), hn::Abs(x)));
    case Kind::kElu:
    case Kind::kSoftplus:
      break;
  }
  return x;
}

// One vector of units. With kUsual, the functions are the default ones and nothing is clipped.
template <bool kUsual>
struct Units {
  HWY_INLINE Vec Clipped(Vec x) const {
    return s.op->clip == 0 ? x : Clamp(x, Splat(-s.op->clip), Splat(s.op->clip));
  }
  HWY_INLINE Vec Gate(Vec x) const { return kUsual ? Sigmoid(x) : Apply(s.op->gate, Clipped(x)); }
  HWY_INLINE Vec Candidate(Vec x) const {
    return kUsual ? Tanh(x) : Apply(s.op->candidate, Clipped(x));
  }
  HWY_INLINE Vec Output(Vec x) const { return kUsual ? Tanh(x) : Apply(s.op->output, x); }

  HWY_INLINE Vec Given(const float* gates, int gate) const {
    return LoadUpTo(gates + gate * s.units + at, s.last - at);
  }
  HWY_INLINE Vec Product(int gate) const {
    return LoadAll(s.products + gate * s.padded_units + at);
  }
  HWY_INLINE Vec Sum(int gate) const { return hn::Add(Given(s.projected, gate), Product(gate)); }
  HWY_INLINE void Emit(Vec hidden) const {
    StoreAll(hidden, s.next_hidden + at);
    StoreUpTo(hidden, s.out + at, s.last - at);
  }

  const CellStep& s;
  int64_t at;
};

template <typename Body>
HWY_INLINE void ForEachUnits(const CellStep& step, const Body& body) {
  const CellStep s = step;
  const Recurrent& op = *s.op;
  if (op.gate.kind == Kind::kSigmoid && op.candidate.kind == Kind::kTanh &&
      op.output.kind == Kind::kTanh && op.clip == 0) {
    for (int64_t at = s.first; at < s.last; at += kLanes) body(Units<true>{s, at});
  } else {
    for (int64_t at = s.first; at < s.last; at += kLanes) body(Units<false>{s, at});
  }
}

void Simple(const CellStep& step) {
  ForEachUnits(step, [](const auto& u) HWY_ATTR { u.Emit(u.Candidate(u.Sum(0))); });
}

enum GruGate { kUpdate, kReset, kGruCandidate };

void Reset(const CellStep& step) {
  ForEachUnits(step, [](const auto& u) HWY_ATTR {
    StoreAll(hn::Mul(u.Gate(u.Sum(kReset)), LoadAll(u.s.hidden + u.at)), u.s.cell + u.at);
  });
}

void Gru(const CellStep& step) {
  ForEachUnits(step, [](const auto& u) HWY_ATTR {
    Vec product = u.Product(kGruCandidate);
    if (u.s.reset_bias != nullptr) product = hn::Add(product, u.Given(u.s.reset_bias, 0));
    if (u.s.op->linear_before_reset) product = hn::Mul(product, u.Gate(u.Sum(kReset)));
    const Vec candidate = u.Candidate(hn::Add(u.Given(u.s.projected, kGruCandidate), product));
    const Vec update = u.Gate(u.Sum(kUpdate));
    const Vec kept = hn::Mul(update, LoadAll(u.s.hidden + u.at));
    u.Emit(hn::MulAdd(hn::Sub(Splat(1), update), candidate, kept));
  });
}

// In two passes, whose shorter chains of dependent instructions overlap better.
void Lstm(const CellStep& step) {
  enum { kInput, kOutput, kForget, kCandidate };
  const auto gate = [](const auto& u, int which, Vec cell) HWY_ATTR __attribute__((always_inline)) {
    const Vec sum = u.Sum(which);
    const float* peepholes = u.s.peepholes;
    return u.Gate(peepholes != nullptr ? hn::MulAdd(u.Given(peepholes, which), cell, sum) : sum);
  };
  ForEachUnits(step, [&](const auto& u) HWY_ATTR {
    const Vec cell = LoadAll(u.s.cell + u.at);
    const Vec input = gate(u, kInput, cell);
    const Vec forget = u.s.op->input_forget ? hn::Sub(Splat(1), input) : gate(u, kForget, cell);
    const Vec added = hn::Mul(input, u.Candidate(u.Sum(kCandidate)));
    StoreAll(hn::MulAdd(forget, cell, added), u.s.cell + u.at);
  });
  ForEachUnits(step, [&](const auto& u) HWY_ATTR {
    const Vec cell = LoadAll(u.s.cell + u.at);
    u.Emit(hn::Mul(gate(u, kOutput, cell), u.Output(cell)));
  });
}

constexpr RecurrentKernels kKernels = {Simple, Gru, Lstm, Reset};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

const RecurrentKernels& RecurrentKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, kKernels); }

}  // namespace relite::cpu
#endif
