#include "dnn/core/op.h"

#include <map>

namespace relite {
namespace {

auto& Factories() {
  static auto& factories = *new std::map<std::string_view, Op (*)(AttributeReader&)>;
  return factories;
}

}  // namespace

std::string ToString(Operands operands) {
  std::vector<std::string> types;
  for (const Operand& operand : operands) {
    types.push_back(operand.present ? ToString(operand.type()) : "none");
  }
  return StrCat("(", Join(types), ")");
}

std::vector<TensorType> Op::Infer(Operands inputs) const {
  const Arity arity = self_->traits.inputs;
  Require(inputs.size() <= arity.most, "expected at most ", arity.most, " inputs, got ",
          inputs.size());
  for (int i = 0; i < arity.least; ++i) Require(inputs.has(i), "input ", i, " is missing");

  std::vector<TensorType> outputs = std::ranges::all_of(inputs, &Operand::ranked)
                                        ? self_->Infer(inputs)
                                        : self_->InferUnranked(inputs);
  // Kernels multiply extents freely, so an overflow has to surface here.
  for (const TensorType& output : outputs) output.bytes();
  return outputs;
}

std::vector<std::string_view> OpNames() {
  std::vector<std::string_view> names;
  for (const auto& [name, make] : Factories()) names.push_back(name);
  return names;
}

Op MakeOp(std::string_view name, const Attributes& attributes) {
  const auto found = Factories().find(name);
  if (found == Factories().end()) {
    Fail(ErrorCode::kUnsupported, "no operator is named ", Quoted(name), "; the operators are ",
         Join(OpNames()));
  }
  return InContext([&] { return name; },
                   [&] {
                     AttributeReader reader(attributes);
                     Op op = found->second(reader);
                     reader.Finish();
                     return op;
                   });
}

void AddOpFactory(std::string_view name, Op (*make)(AttributeReader&)) { Factories()[name] = make; }

}  // namespace relite
