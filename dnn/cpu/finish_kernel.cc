#include <utility>

#include "dnn/cpu/finish.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/finish_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

template <typename Function>
HWY_INLINE void Map(float* tile, int64_t rows, int64_t row_stride, int64_t columns,
                    const Function& function) {
  if (row_stride == columns) columns *= std::exchange(rows, 1);
  for (float* row = tile; rows-- > 0; row += row_stride) {
    ForEachVector(columns, [&](int64_t i, int64_t count) HWY_ATTR {
      StoreUpTo(function(LoadUpTo(row + i, count)), row + i, count);
    });
  }
}

void Activate(const Activation& activation, float* tile, int64_t rows, int64_t row_stride,
              int64_t columns) {
  using Kind = Activation::Kind;
  const Vec alpha = Splat(activation.alpha);
  const Vec beta = Splat(activation.beta);
  const auto map = [&](const auto& function)
                       HWY_ATTR { Map(tile, rows, row_stride, columns, function); };
  const auto hard_sigmoid = [=](Vec x) HWY_ATTR {
    return Clamp(hn::MulAdd(x, alpha, beta), Splat(0), Splat(1));
  };
  switch (activation.kind) {
    case Kind::kLeakyRelu:
      return map([=](Vec x) HWY_ATTR {
        return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Mul(x, alpha), x);
      });
    case Kind::kSigmoid:
      return map([](Vec x) HWY_ATTR { return Sigmoid(x); });
    case Kind::kSilu:
      return map([](Vec x) HWY_ATTR { return Gated(x, x); });
    case Kind::kHardSigmoid:
      return map(hard_sigmoid);
    case Kind::kHardSwish:
      return map([=](Vec x) HWY_ATTR { return hn::Mul(x, hard_sigmoid(x)); });
    case Kind::kTanh:
      return map([](Vec x) HWY_ATTR { return Tanh(x); });
    case Kind::kGelu:
      return map([](Vec x) HWY_ATTR { return Gelu(x); });
    case Kind::kGeluTanh:
      return map([](Vec x) HWY_ATTR { return GeluTanh(x); });
    case Kind::kNone:
    case Kind::kRelu:
    case Kind::kClamp:
      return;
  }
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

Finish Finish::Of(const Activation& activation, Isa isa) {
  switch (activation.kind) {
    case Activation::Kind::kNone:
      return {};
    case Activation::Kind::kRelu:
      return {.clamps = true, .low = 0};
    case Activation::Kind::kClamp:
      return {.clamps = true, .low = activation.alpha, .high = activation.beta};
    default:
      return {.activation = activation, .pass = RELITE_FOR_ISA(isa, Activate)};
  }
}

}  // namespace relite::cpu
#endif
