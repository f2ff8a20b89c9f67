// What a .mge file stores, whichever container holds it. Names, values and parameters point into
// the file's bytes or into Dump::aligned_copy.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "dnn/core/dims.h"
#include "dnn/core/memory.h"
#include "lite/formats/bytes.h"
#include "lite/formats/mge/operator_ids.h"
#include "lite/formats/mge/params_generated.h"

namespace relite::mge {

// An absent vector is an empty one.
template <typename T>
const flatbuffers::Vector<T>& OrEmpty(const flatbuffers::Vector<T>* vector) {
  static constexpr flatbuffers::uoffset_t kLength = 0;
  return vector != nullptr ? *vector : *reinterpret_cast<const flatbuffers::Vector<T>*>(&kLength);
}

// Variables are numbered from 0, in the order of the operators that define them.
using VariableId = uint32_t;

struct StoredTensor {
  std::string_view name;
  Dims shape;  // Empty if unknown: MegEngine has no rank 0.
  fb::ElementType type = fb::ElementType::Float32;
  const fb::Quantization* quantization = nullptr;
  Bytes data;
};

struct StoredOperator {
  uint64_t id = 0;
  OperatorKind kind;
  std::string_view name;
  fb::Param param_type = fb::Param::NONE;
  const void* param = nullptr;
  std::optional<fb::ElementType> output_type;
  const fb::Quantization* output_quantization = nullptr;
  std::vector<StoredTensor> tensors;
  std::vector<VariableId> inputs;
  VariableId first_output = 0;
  uint32_t output_count = 0;

  template <typename Table>
  const Table& Params() const {
    Require(param != nullptr && param_type == fb::ParamTraits<Table>::enum_value,
            "the parameters of ", kind.name, " are missing");
    return *static_cast<const Table*>(param);
  }
};

struct Variable {
  std::string_view name;
  Dims shape;               // At dump time. Empty if the file does not say.
  bool is_updated = false;  // Whether an operator writes to it.
};

struct Dump {
  int container_version = 0;
  uint32_t writer_version = 0;
  std::vector<StoredOperator> operators;
  // False for a v1 file with an operator whose output count is unknown, which hides the wiring of
  // all that follows. There are then no variables and no outputs.
  bool wired = true;
  std::vector<Variable> variables;
  std::vector<VariableId> outputs;
  Buffer aligned_copy;
};

// Whether every variable is defined before it is read.
bool ReadsOnlyDefinedVariables(const Dump& dump);

// Marks the variables that an operator or the model's caller reads.
std::vector<bool> ReadVariables(const Dump& dump);

}  // namespace relite::mge
