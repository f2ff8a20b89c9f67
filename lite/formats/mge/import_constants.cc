// Weights and other stored values, and the updates that carry them from run to run.
#include "dnn/ops/bookkeeping.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/mge/state.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

// A tensor's format describes device storage only: the stored bytes are always dense.
Outputs ImportTensors(Source& op) {
  Outputs outputs;
  for (const StoredTensor& tensor : op.stored().tensors) {
    outputs.push_back(op.Constant(ValueOf(tensor)));
  }
  for (size_t i = 0; i < std::min<size_t>(outputs.size(), op.stored().output_count); ++i) {
    if (!op.output(i).is_updated) continue;
    outputs[i] = op.Add(ReadState{std::make_shared<StateKey>()}, {outputs[i]});
  }
  return outputs;
}

float FactorOf(Source& op, const fb::Scalar* scalar) {
  Require(scalar != nullptr, "a factor is missing");
  const DType dtype = DTypeOf(scalar->type());
  const Bytes bytes = std::as_bytes(std::span(scalar->bytes()->data(), SizeOf(dtype)));
  const ValueId stored = op.Constant(Tensor::FromBytes({dtype}, bytes));
  return *op.constant(op.CastTo(DType::kF32, stored)).data<float>();
}

// Null unless the value is a weight, as it is before or after an update.
std::shared_ptr<const StateKey> StateOf(Source& op, ValueId value) {
  const Node* producer = ProducerOf(op.graph(), value);
  if (producer == nullptr) return nullptr;
  if (const auto* read = producer->op.As<ReadState>()) return read->key;
  if (const auto* written = producer->op.As<WriteState>()) return written->key;
  return nullptr;
}

Outputs ImportAddUpdate(Source& op) {
  const auto& params = op.Params<fb::AddUpdate>();
  const ValueId x = op.Input(0);
  const AddUpdate update = {FactorOf(op, params.alpha()), FactorOf(op, params.beta()),
                            FactorOf(op, params.bias())};
  return {StoreUpdate(op, x, op.Add(update, {x, op.CastTo(op.dtype(x), op.Input(1))}))};
}

// Its contents are unspecified; models use it to pass a shape.
Outputs ImportAlloc(Source& op) {
  constexpr float kZero[] = {0};
  const ValueId zero = op.CastTo(DTypeOf(op.Params<fb::PlainDType>().type()),
                                 op.Constant(Tensor::FromFloats({}, kZero)));
  return {op.Add(Broadcast{}, {zero, op.Input(0)})};
}

const Importers kFamily = {
    {"AddUpdate", ImportAddUpdate},
    {"Alloc", ImportAlloc},
    {"ImmutableTensor", ImportTensors},
    {"MultipleDeviceTensorHolder", ImportTensors},
    {"MultipleDeviceTensorWithFormatHolder", ImportTensors},
    {"SharedDeviceTensor", ImportTensors},
    {"SharedDeviceTensorWithFormat", ImportTensors},
    {"VolatileSharedDeviceTensor", ImportTensors},
};

}  // namespace

ValueId StoreUpdate(Source& op, ValueId old, ValueId updated) {
  if (const auto state = StateOf(op, old)) return op.Add(WriteState{{state}}, {updated});
  // MegEngine would write through these, into a weight perhaps.
  const Node* producer = ProducerOf(op.graph(), old);
  if (op.constant(old) ||
      (producer != nullptr && (producer->op.is_view() || producer->op.As<Assert>()))) {
    Unsupported("an update of part of a tensor, or through another operator");
  }
  return updated;
}

}  // namespace relite::mge
