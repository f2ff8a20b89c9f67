// Weights and other stored values.
#include "dnn/ops/reshape.h"
#include "lite/formats/mge/source.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

// A tensor's format describes device storage only: the stored bytes are always dense.
Outputs ImportTensors(Source& op) {
  Outputs outputs;
  for (const StoredTensor& tensor : op.stored().tensors) {
    outputs.push_back(op.Constant(ValueOf(tensor)));
  }
  return outputs;
}

// Its contents are unspecified; models use it to pass a shape.
Outputs ImportAlloc(Source& op) {
  constexpr float kZero[] = {0};
  const ValueId zero = op.CastTo(DTypeOf(op.Params<fb::PlainDType>().type()),
                                 op.Constant(Tensor::FromFloats({}, kZero)));
  return {op.Add(Broadcast{}, {zero, op.Input(0)})};
}

const Importers kFamily = {
    {"Alloc", ImportAlloc},
    {"ImmutableTensor", ImportTensors},
    {"MultipleDeviceTensorHolder", ImportTensors},
    {"MultipleDeviceTensorWithFormatHolder", ImportTensors},
    {"SharedDeviceTensor", ImportTensors},
    {"SharedDeviceTensorWithFormat", ImportTensors},
    {"VolatileSharedDeviceTensor", ImportTensors},
};

}  // namespace
}  // namespace relite::mge
