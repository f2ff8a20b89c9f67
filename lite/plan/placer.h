// Decides where in memory new values go.
#pragma once

#include <optional>
#include <unordered_map>

#include "lite/plan/schedule.h"

namespace relite {

// What a task needs of an operand's place.
struct Demand {
  bool on_device = false;
  Layout layout = Layout::kAny;
  int64_t alignment = 1;
};

class Placer {
 public:
  // With `in_place_concat`, a value that will be joined to others is made where it will end up.
  Placer(const Program& program, const Shapes& shapes, const Ports& ports, bool in_place_concat,
         std::vector<Region>& regions);

  OperandPool& pool() const { return *shapes_.pool; }
  int AddRegion(const Region& region);
  const Region& RegionOf(const Placed& value) const { return regions_[value.region]; }
  bool IsOnDevice(const Placed& value) const { return RegionOf(value).residence.on_device; }
  bool Meets(const Placed& value, const Demand& demand) const;

  // A new region with the axes in the given order.
  Placed Fresh(const TensorType& type, const Dims& order, bool on_device);

  // The caller's tensor for the program's output number `port`.
  const Placed& Output(size_t port) const { return outputs_[port]; }

  // The best place for a value whose maker has this demand and works best in `order`: the caller's
  // tensor or a part of a concatenation where that suits, and otherwise a new region. kNoValue
  // stands for a value that the plan has added.
  Placed Home(ValueId id, const TensorType& type, const Dims& order, const Demand& demand);

  // False if Home gives the value a new region, whatever the demand.
  bool HasDestination(ValueId id) const { return id != kNoValue && has_destination_[id]; }

  // The place of a Concat's result, which the first call settles.
  const Placed& Joined(const Node& concat, const Dims& order, bool on_device);

  // The part of a Concat's result that starts at `first` along its axis.
  Placed PartOf(const Node& concat, const Placed& whole, int64_t first, const TensorType& type);

 private:
  // The first Concat that reads a value, and where along its axis.
  struct Part {
    const Node* concat;
    int64_t first;
  };

  void NoteTransposedPort(const Node& transpose);
  std::optional<Placed> Destination(ValueId id, const TensorType& type, const Dims& order,
                                    bool on_device);

  const Shapes& shapes_;

  std::vector<Region>& regions_;
  std::vector<Placed> outputs_;
  std::vector<bool> has_destination_;  // By value: whether it is in one of the next three.
  std::unordered_map<ValueId, size_t> ports_;
  std::unordered_map<ValueId, Placed> transposed_ports_;  // Of which an output is a Transpose.
  std::unordered_map<ValueId, Part> parts_;
  std::unordered_map<const Node*, Placed> joined_;
  int nesting_ = 0;
};

// Whether two placements of one shape are the same elements.
bool SamePlace(const Placed& a, const Placed& b);

}  // namespace relite
