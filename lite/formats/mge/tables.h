// Verified access to a container's FlatBuffer.
#pragma once

#include <span>
#include <vector>

#include "lite/formats/mge/containers_generated.h"
#include "lite/formats/mge/dump.h"
#include "lite/formats/mge/framing.h"

namespace relite::mge {

class Tables {
 public:
  // If the tables are not aligned, the copy that is read instead goes into `dump`.
  Tables(const Container& container, Dump& dump);

  template <typename Table>
  const Table& Root(const char* identifier) {
    if (!verifier_.VerifySizePrefixedBuffer<Table>(identifier)) {
      FailDamaged("its graph tables are malformed");
    }
    return *flatbuffers::GetSizePrefixedRoot<Table>(bytes_.data());
  }

  // Any number of tables can refer to one vector, so a small file could describe a huge graph.
  // Everything that is read counts against a multiple of the file's size.
  void Charge(uint64_t bytes);

  std::string_view Text(const flatbuffers::String* text);
  // For the list that the schema leaves unverified.
  std::vector<std::string_view> Texts(const flatbuffers::Vector<uint32_t>* references);
  Dims Shape(const flatbuffers::Vector<uint32_t>* extents);

  // The fields that v1 and v2 share.
  template <typename Table>
  StoredTensor Tensor(const Table& table) {
    if (table.dtype() == nullptr) FailDamaged("a tensor has no element type");
    return {Text(table.name()), Shape(table.shape()), table.dtype()->type(),
            table.dtype()->quantization()};
  }
  template <typename Table>
  StoredOperator Operator(const Table& table) {
    StoredOperator op = {table.id(), KindOf(table.id()), Text(table.name()), table.param_type(),
                         table.param()};
    if (const fb::DType* type = table.output_dtype()) {
      op.output_type = type->type();
      op.output_quantization = type->quantization();
    }
    const auto& inputs = OrEmpty(table.inputs());
    Charge(inputs.size() * sizeof(VariableId));
    op.inputs.assign(inputs.data(), inputs.data() + inputs.size());
    return op;
  }

 private:
  std::span<const uint8_t> bytes_;
  flatbuffers::Verifier verifier_;
  uint64_t allowance_;
};

Dump ReadV1(const Container& container);
Dump ReadV2(const Container& container);

inline Dump ReadContainer(const Container& container) {
  return container.kind == ContainerKind::kV2 ? ReadV2(container) : ReadV1(container);
}

}  // namespace relite::mge
