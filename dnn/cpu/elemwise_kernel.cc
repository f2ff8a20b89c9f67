#include "dnn/cpu/elemwise_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/elemwise_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/elementary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

using Mode = Elemwise::Mode;

template <Mode kMode>
HWY_INLINE Vec Apply(Vec x, Vec y, Vec z, Vec w) {
  switch (kMode) {
    case Mode::kAbs:
      return hn::Abs(x);
    case Mode::kNegate:
      return hn::Neg(x);
    case Mode::kFloor:
      return hn::Floor(x);
    case Mode::kCeil:
      return hn::Ceil(x);
    case Mode::kExp:
      return Exp(x);
    case Mode::kRound:
      return hn::Round(x);
    case Mode::kLog:
      return Log(x);
    case Mode::kLog1p:
      return Log1p(x);
    case Mode::kExpm1:
      return Expm1(x);
    case Mode::kSoftplus:
      return Softplus(x);
    case Mode::kSin:
      return Sin(x);
    case Mode::kCos:
      return Cos(x);
    case Mode::kSqrt:
      return hn::Sqrt(x);
    case Mode::kReciprocal:
      return hn::Div(Splat(1), x);
    case Mode::kErf:
      return Erf(x);
    case Mode::kAdd:
      return hn::Add(x, y);
    case Mode::kSub:
      return hn::Sub(x, y);
    case Mode::kMul:
      return hn::Mul(x, y);
    case Mode::kDiv:
      return hn::Div(x, y);
    case Mode::kPow: {
      // By lane, so that no result depends on its neighbours.
      const Lanes cubes = hn::Eq(y, Splat(3));
      const Vec cube = hn::Mul(hn::Mul(x, x), x);
      if (hn::AllTrue(kTag, cubes)) return cube;
      const Lanes roots = hn::Eq(y, Splat(0.5f));
      const Vec root = hn::Abs(hn::IfThenElse(hn::IsInf(x), x, hn::Sqrt(x)));
      if (hn::AllTrue(kTag, roots)) return root;
      return hn::IfThenElse(cubes, cube, hn::IfThenElse(roots, root, Pow(x, y)));
    }
    case Mode::kMax:
      return Larger(x, y);
    case Mode::kMin:
      return Smaller(x, y);
    case Mode::kPRelu:
      return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Mul(x, y), x);
    case Mode::kMulAdd:
      return hn::MulAdd(x, y, z);
    case Mode::kClip:
      return Smaller(Larger(x, y), z);
    case Mode::kSelect:
      return hn::IfThenElse(hn::Eq(x, Splat(0)), z, y);
    case Mode::kMulAdd4:
      return hn::MulAdd(x, y, hn::Mul(z, w));
    default:
      return x;
  }
}

// These are too long to be worth a second copy for a row's last vector.
constexpr bool IsLong(Mode mode) {
  return mode == Mode::kLog || mode == Mode::kPow || (Mode::kExpm1 <= mode && mode <= Mode::kCos);
}

// A repeated input is spread over one vector in memory and read with a step of zero, so that one
// loop serves every mix of broadcasts.
template <Mode kMode>
void RunRows(const ElemwiseRows& given, const Finish& finish) {
  constexpr int kInputs = Elemwise{kMode}.InputCount();
  const ElemwiseRows job = given;
  const Vec low = Splat(finish.low);
  const Vec high = Splat(finish.high);
  alignas(64) float spread[kInputs][kLanes];
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* from[kInputs];
    int64_t step[kInputs];
#pragma unroll
    for (int i = 0; i < kInputs; ++i) {
      from[i] = job.inputs[i].data + row * job.inputs[i].row_stride;
      step[i] = job.inputs[i].repeats ? 0 : kLanes;
      if (!job.inputs[i].repeats) continue;
      StoreAll(Splat(*from[i]), spread[i]);
      from[i] = spread[i];
    }
    float* out = job.out + row * job.out_stride;
    const auto compute = [&](int64_t first, int64_t count) HWY_ATTR {
      Vec in[4] = {};
#pragma unroll
      for (int i = 0; i < kInputs; ++i) {
        in[i] = LoadUpTo(from[i], count);
        from[i] += step[i];
      }
      StoreUpTo(Clamp(Apply<kMode>(in[0], in[1], in[2], in[3]), low, high), out + first, count);
    };
    if constexpr (IsLong(kMode)) {
      for (int64_t first = 0; first < job.columns; first += kLanes)
        compute(first, job.columns - first);
    } else {
      ForEachVector(job.columns, compute);
    }
  }
  finish.Revisit(job.out, job.rows, job.out_stride, job.columns);
}

template <Mode... kModes>
ElemwiseKernel ChooseAmong(Mode mode) {
  ElemwiseKernel kernel = nullptr;
  ((kernel = mode == kModes ? RunRows<kModes> : kernel), ...);
  return kernel;
}

ElemwiseKernel Choose(Mode mode) {
  using enum Elemwise::Mode;
  return ChooseAmong<kIdentity, kAbs, kNegate, kFloor, kCeil, kRound, kExp, kLog, kLog1p, kExpm1,
                     kSoftplus, kSin, kCos, kSqrt, kReciprocal, kErf, kAdd, kSub, kMul, kDiv, kPow,
                     kMax, kMin, kPRelu, kMulAdd, kClip, kSelect, kMulAdd4>(mode);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

ElemwiseKernel ElemwiseKernelFor(Isa isa, Elemwise::Mode mode) {
  return RELITE_FOR_ISA(isa, Choose)(mode);
}

}  // namespace relite::cpu
#endif
