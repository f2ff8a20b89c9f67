#include "dnn/ops/pool_backward.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<PoolBackward> kOps;

}  // namespace

TensorType PoolBackward::Infer(Operands inputs) const {
  RequireFloat(CommonDType(inputs));
  const TensorType expected = forward.Infer(inputs);
  Require(MayEqual(inputs[1].type(), expected) && MayEqual(inputs[2].type(), expected),
          "expected an output and a gradient of ", expected, ", got ", inputs[1].type(), " and ",
          inputs[2].type());
  return inputs[0];
}

}  // namespace relite
