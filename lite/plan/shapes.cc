#include "lite/plan/shapes.h"

#include "dnn/naive/evaluate.h"
#include "lite/graph/limits.h"

namespace relite {
namespace {

uint64_t Mix(uint64_t hash, uint64_t next) {
  return (hash ^ next ^ hash >> 29) * 0x9e3779b97f4a7c15;
}

class Inference {
 public:
  explicit Inference(const Program& program) : program_(program), shapes_(program) {}

  Shapes Run(Operands inputs) && {
    for (int i = 0; i < inputs.size(); ++i) {
      const Operand& input = inputs[i];
      shapes_.Define(program_.graph->inputs[i].value, input.value || !input.present
                                                          ? shapes_.pool->Keep(input)
                                                          : shapes_.pool->Of(input, input.strides));
    }
    shapes_.twins.reserve(program_.calls.size());
    for (const Call& call : program_.calls) {
      shapes_.twins.push_back(static_cast<uint32_t>(program_.IndexOf(call)));
      const uint64_t hash = call.has_twin ? HashOf(call) : 0;
      if (call.has_twin && RepeatTwin(call, hash)) continue;
      const bool holds_for_twins =
          InContext([&] { return call.node->Label(); }, [&] { return Infer(call); });
      if (call.has_twin && holds_for_twins) inferred_.emplace(hash, &call);
    }
    ListRuns();
    return std::move(shapes_);
  }

 private:
  // Has one address for inputs that differ in nothing but the elements of a large constant.
  const Operand* StandIn(ValueId id) const {
    if (id == kNoValue || program_.slots[id] < 0) return &shapes_[id];
    return &program_.constants[program_.stand_ins[program_.slots[id]]];
  }

  uint64_t HashOf(const Call& call) const {
    auto hash = reinterpret_cast<uintptr_t>(call.op);
    for (const ValueId id : program_.InputsOf(call))
      hash = Mix(hash * 31, reinterpret_cast<uintptr_t>(StandIn(id)));
    return hash;
  }

  // Takes the results of an earlier call with the same operator and inputs, if there is one.
  bool RepeatTwin(const Call& call, uint64_t hash) {
    const auto found = inferred_.find(hash);
    if (found == inferred_.end()) return false;
    const Call& twin = *found->second;
    const auto same = [&](ValueId a, ValueId b) { return StandIn(a) == StandIn(b); };
    if (twin.op != call.op ||
        !std::ranges::equal(program_.InputsOf(twin), program_.InputsOf(call), same))
      return false;
    for (size_t i = 0; i < call.output_count; ++i)
      shapes_.Define(program_.OutputsOf(call)[i], shapes_[program_.OutputsOf(twin)[i]]);
    shapes_.twins.back() = static_cast<uint32_t>(program_.IndexOf(twin));
    return true;
  }

  // Returns false if the results depend on the elements of a large constant.
  bool Infer(const Call& call) {
    const Op& op = *call.op;
    const std::span<const ValueId> outputs = program_.OutputsOf(call);
    shapes_.Collect(program_.InputsOf(call), inputs_);
    const std::vector<TensorType> types = op.Infer(inputs_);
    bool small = true;
    for (size_t i = 0; i < types.size(); ++i) {
      if (!types[i].is_known()) {
        Fail(ErrorCode::kUnsupported, "the shape of ", types[i], " cannot be known before the run");
      }
      // Rewrites relied on the type that was inferred at load.
      const TensorType& expected =
          program_.graph->type(program_.OutputsOf(program_.calls[call.first_twin])[i]);
      Require(MayEqual(types[i], expected), "the result is ", types[i], ", but was expected to be ",
              expected);
      const int64_t count = types[i].count();
      if (count > kMostElements)
        Fail(ErrorCode::kUnsupported, types[i], " has more than the limit of ", kMostElements,
             " elements");
      small &= count <= kSmallCount;
    }
    const bool evaluates = (call.decides_shape || small) && CanEvaluate(op, inputs_);
    const std::vector<Tensor> results =
        evaluates ? naive::Evaluate(op, inputs_, types) : std::vector<Tensor>();
    for (size_t i = 0; i < types.size(); ++i) {
      shapes_.Define(outputs[i], evaluates
                                     ? shapes_.pool->Keep(Operand::Of(results[i]))
                                     : shapes_.pool->Of(types[i], RowMajorStrides(types[i].shape)));
    }
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      const bool is_read = evaluates || op.IsValueInput(i);
      if (is_read && inputs_[i].value && inputs_[i].count() > kSmallCount) return false;
    }
    return true;
  }

  void ListRuns() {
    std::vector<bool> read(program_.slots.size());
    for (const ValueId id : program_.outputs) read[id] = true;
    const auto is_awaited = [&](ValueId id) { return read[id] && !shapes_[id].value; };
    shapes_.runs.reserve(program_.calls.size());
    for (auto call = program_.calls.rbegin(); call != program_.calls.rend(); ++call) {
      if (std::ranges::none_of(program_.OutputsOf(*call), is_awaited)) continue;
      shapes_.runs.push_back(&*call);
      for (const ValueId id : program_.InputsOf(*call)) {
        if (id != kNoValue) read[id] = true;
      }
    }
    std::ranges::reverse(shapes_.runs);
  }

  const Program& program_;
  Shapes shapes_;
  std::vector<Operand> inputs_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<uint64_t, const Call*> inferred_{&memory_};
};

}  // namespace

const Operand& OperandPool::Absent() {
  static const Operand& absent = *new Operand(Operand::Absent());
  return absent;
}

const Operand& OperandPool::Of(const TensorType& type, const Dims& strides) {
  auto hash = static_cast<uint64_t>(type.dtype);
  for (int axis = 0; axis < type.rank(); ++axis)
    hash = Mix(Mix(hash, type.shape[axis]), strides[axis]);
  for (auto at = by_hash_.find(hash); at != by_hash_.end() && at->first == hash; ++at) {
    if (at->second->type() == type && at->second->strides == strides) return *at->second;
  }
  return *by_hash_.emplace(hash, &Keep({type, strides}))->second;
}

void Shapes::Collect(std::span<const ValueId> ids, std::vector<Operand>& operands) const {
  operands.clear();
  operands.reserve(ids.size());
  for (const ValueId id : ids) operands.push_back((*this)[id]);
}

Shapes InferShapes(const Program& program, Operands inputs) {
  return Inference(program).Run(inputs);
}

}  // namespace relite
