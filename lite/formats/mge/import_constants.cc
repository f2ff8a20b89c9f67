// Weights and other stored values.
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

const Importers kFamily = {
    {"ImmutableTensor", ImportTensors},
    {"MultipleDeviceTensorHolder", ImportTensors},
    {"MultipleDeviceTensorWithFormatHolder", ImportTensors},
    {"SharedDeviceTensor", ImportTensors},
    {"SharedDeviceTensorWithFormat", ImportTensors},
    {"VolatileSharedDeviceTensor", ImportTensors},
};

}  // namespace
}  // namespace relite::mge
