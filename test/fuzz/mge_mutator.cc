// Edits the tables of a .mge file in place. Whatever grows goes to the end of the file.
#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "lite/formats/mge/containers_generated.h"
#include "test/fuzz/mutators.h"

namespace relite::fuzz {
namespace {

namespace fb = mge::fb;
using Numbers = flatbuffers::Vector<uint32_t>;

class MgeMutator {
 public:
  // The tables, with their length in front, start at `start` and end the file.
  MgeMutator(std::string& bytes, size_t start, Random& random)
      : bytes_(bytes), start_(start), tables_(bytes.substr(start)), random_(random) {}

  template <typename Graph>
  void Mutate(const char* identifier) {
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(tables_.data()),
                                   tables_.size());
    if (!verifier.VerifySizePrefixedBuffer<Graph>(identifier)) return;
    const Graph& graph = *flatbuffers::GetSizePrefixedRoot<Graph>(tables_.data());
    const auto* operators = graph.operators();
    if (operators == nullptr || operators->empty() || graph.outputs() == nullptr) return;
    uint32_t count = operators->size();
    bool has_one_output = graph.outputs()->size() == 1;
    if constexpr (std::is_same_v<Graph, fb::GraphV2>) {
      const uint32_t last = random_() % count;
      if (!has_one_output && random_() % 4 != 0 && EndAt(graph, last)) {
        count = last + 1;
        has_one_output = true;
      }
    }
    // Most operators have only some of the parts.
    for (int attempt = 0; attempt < 8; ++attempt) {
      // An operator's own constants come just before it.
      const uint32_t reach = has_one_output && random_() % 4 != 0 ? 1 + random_() % 6 : count;
      if (MutateOperator(*operators->Get(count - 1 - random_() % std::min(reach, count)))) break;
    }
    Write<uint32_t>(start_, bytes_.size() - start_ - sizeof(uint32_t));
  }

 private:
  // Makes one operator the last, and its result the only output. The run is then short, and no
  // later operator refuses what a mutation makes of that result.
  bool EndAt(const fb::GraphV2& graph, uint32_t last) {
    const fb::OperatorV2& op = *graph.operators()->Get(last);
    if (op.inputs() == nullptr || op.inputs()->empty()) return false;
    if (op.outputs() == nullptr || op.outputs()->empty() || graph.outputs()->empty()) return false;
    const size_t variable = OffsetOf(graph.outputs()->Get(0), fb::OutputV2::VT_VARIABLE);
    if (variable == 0) return false;
    Write<uint32_t>(variable, op.outputs()->Get(0));
    Write<uint32_t>(OffsetOf(graph.operators()), last + 1);
    Write<uint32_t>(OffsetOf(graph.outputs()), 1);
    if (graph.aliases() != nullptr) Write<uint32_t>(OffsetOf(graph.aliases()), 0);
    return true;
  }

  template <typename Operator>
  bool MutateOperator(const Operator& op) {
    const uint64_t part = random_() % 8;
    if (part < 3) return MutateField(op.param(), 12);
    if (part == 3) return MutateList(&op, Operator::VT_INPUTS, op.inputs());
    if (op.tensors() == nullptr || op.tensors()->empty()) return MutateField(op.output_dtype(), 1);
    const auto* tensor = op.tensors()->Get(random_() % op.tensors()->size());
    if (tensor->dtype() == nullptr) return false;
    if (part == 4) return MutateField(tensor->dtype(), 1);
    if constexpr (requires { tensor->data(); }) {
      if (part > 5 && tensor->data() != nullptr) {
        MutateElement(&bytes_[OffsetOf(tensor->data()->data())], tensor->data()->size(), 4,
                      tensor->dtype()->type() == fb::ElementType::Float32, random_);
        return true;
      }
    }
    return MutateList(tensor, tensor->VT_SHAPE, tensor->shape());
  }

  // Sets one of a table's first fields. One that has its default value is not stored, so the table
  // gets a new list of field positions.
  bool MutateField(const void* table, size_t field_count) {
    // The verifier skips parameters of an unknown type.
    if (table == nullptr || OffsetOf(table) + sizeof(int32_t) > bytes_.size()) return false;
    const size_t at = OffsetOf(table);
    const size_t old_list = at - Read<int32_t>(at);
    std::vector<uint16_t> list(2 + field_count + 8);
    for (size_t i = 1; i < list.size() && 2 * i < Read<uint16_t>(old_list); ++i) {
      list[i] = Read<uint16_t>(old_list + 2 * i);
    }
    list[0] = 2 * list.size();
    uint16_t& field = list[2 + random_() % (1 + random_() % field_count)];
    const bool is_stored = field != 0;
    if (!is_stored) {
      if (End() - at > UINT16_MAX) return false;
      field = Append(std::vector<uint64_t>(1)) - at;
      Write<int32_t>(at, at - Append(list));
    }
    if (at + field + 4 > bytes_.size()) return false;
    const bool is_float = Read<uint32_t>(at + field) >> 28 == 3 || random_() % 8 == 0;
    MutateElement(&bytes_[at + field], 4, 4, is_float, random_);
    return true;
  }

  // For shapes and operands. Some changes keep the product, as the shape of a weight must.
  bool MutateList(const void* table, flatbuffers::voffset_t field, const Numbers* old) {
    if (old == nullptr || old->empty()) return false;
    std::vector<uint32_t> list(old->begin(), old->end());
    const auto chosen = list.begin() + random_() % list.size();
    switch (random_() % 8) {
      case 0:
        list.insert(chosen, 1);
        break;
      case 1:
        list.erase(chosen);
        break;
      case 2:
        std::swap(*chosen, Pick(list, random_));
        break;
      case 3: {
        const uint32_t factor = std::exchange(*chosen, 1);
        Pick(list, random_) *= factor;
        break;
      }
      default:
        *chosen = OddInteger(*chosen, random_);
    }
    list.insert(list.begin(), list.size());
    const size_t at = OffsetOf(table, field);
    Write<uint32_t>(at, Append(list) - at);
    return true;
  }

  size_t OffsetOf(const void* in_tables) const {
    return start_ + (static_cast<const char*>(in_tables) - tables_.data());
  }
  // 0 for a field that is not stored.
  size_t OffsetOf(const void* table, flatbuffers::voffset_t field) const {
    const void* address = static_cast<const flatbuffers::Table*>(table)->GetAddressOf(field);
    return address != nullptr ? OffsetOf(address) : 0;
  }
  size_t End() const { return start_ + (bytes_.size() - start_ + 7) / 8 * 8; }

  template <typename T>
  size_t Append(const std::vector<T>& values) {
    const size_t at = End();
    bytes_.resize(at);
    bytes_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
    return at;
  }
  template <typename T>
  T Read(size_t at) const {
    T value = 0;
    if (at < bytes_.size()) bytes_.copy(reinterpret_cast<char*>(&value), sizeof value, at);
    return value;
  }
  template <typename T>
  void Write(size_t at, T value) {
    std::memcpy(&bytes_[at], &value, sizeof value);
  }

  std::string& bytes_;
  const size_t start_;
  const std::string tables_;  // An aligned copy, which stays where it is.
  Random& random_;
};

}  // namespace

void MutateMge(std::string& bytes, Random& random) {
  constexpr size_t kHeaderV1 = 24;  // It ends with the size of the tensor data that follows.
  if (bytes.size() < kHeaderV1) return;
  if (!bytes.starts_with("MGBC")) return MgeMutator(bytes, 0, random).Mutate<fb::GraphV2>("mgv2");
  uint64_t data_size = 0;
  std::memcpy(&data_size, &bytes[kHeaderV1 - sizeof data_size], sizeof data_size);
  if (data_size > bytes.size() - kHeaderV1) return;
  MgeMutator(bytes, kHeaderV1 + data_size, random).Mutate<fb::GraphV1>("mgb1");
}

}  // namespace relite::fuzz
