// The first stage of planning: every value's shape, and the values that follow from shapes.
#pragma once

#include <forward_list>
#include <memory>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "lite/plan/program.h"

namespace relite {

// An Operand is large and a plan has few different ones, so planning passes pointers into this.
class OperandPool {
 public:
  static const Operand& Absent();

  // One without a value. Equal ones have one address.
  const Operand& Of(const TensorType& type, const Dims& strides);
  const Operand& Keep(const Operand& operand) { return operands_.emplace_front(operand); }

 private:
  std::pmr::monotonic_buffer_resource memory_{16 * sizeof(Operand)};
  std::pmr::forward_list<Operand> operands_{&memory_};
  std::pmr::unordered_multimap<uint64_t, const Operand*> by_hash_{&memory_};
};

// Refers to its program.
class Shapes {
 public:
  explicit Shapes(const Program& program) : program_(&program), computed_(program.slots.size()) {}

  // Of a needed value, a graph input or kNoValue. One that has a `value` needs no step.
  const Operand& operator[](ValueId id) const {
    if (id == kNoValue) return OperandPool::Absent();
    return computed_[id] != nullptr ? *computed_[id] : program_->constants[program_->slots[id]];
  }
  // `operand` is the pool's.
  void Define(ValueId id, const Operand& operand) { computed_[id] = &operand; }
  // Fills `operands`, whose memory can serve many calls.
  void Collect(std::span<const ValueId> ids, std::vector<Operand>& operands) const;

  std::shared_ptr<OperandPool> pool = std::make_shared<OperandPool>();
  std::vector<const Call*> runs;  // The calls that need steps, in order.
  // By call: the first with the same operator and inputs, apart from the elements of its weights.
  std::vector<uint32_t> twins;

 private:
  const Program* program_;
  std::vector<const Operand*> computed_;  // By value.
};

// `inputs` has an entry for each graph input, with a value for those that decide a shape.
Shapes InferShapes(const Program& program, Operands inputs);

}  // namespace relite
