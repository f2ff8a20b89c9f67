#include "dnn/ops/special.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<SpecialFunction> kOps;

}  // namespace

TensorType SpecialFunction::Infer(Operands inputs) const {
  const std::string_view name = EnumNames(mode)[static_cast<size_t>(mode)];
  const int count = 1 + (mode >= Mode::kAtan2) + (mode >= Mode::kPReluGrad);
  Require(inputs.size() == count && std::ranges::all_of(inputs, &Operand::present), name, " takes ",
          count, " inputs, got ", inputs);
  TensorType y = {CommonDType(inputs)};
  const bool fixed_point = mode == Mode::kMulHigh || mode == Mode::kShiftRounded;
  Require(fixed_point ? IsInteger(y.dtype) && SizeOf(y.dtype) <= 4 && y.dtype != DType::kU32
                      : IsFloat(y.dtype) || (IsInteger(y.dtype) && mode >= Mode::kAbsGrad),
          name, " does not apply to ", y.dtype);
  for (const Operand& input : inputs) y.shape = BroadcastShapes(y.shape, input.shape);
  return y;
}

}  // namespace relite
