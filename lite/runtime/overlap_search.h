// Finds, among many tensors, one that is written and overlaps another.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "lite/runtime/tensor_ref.h"

namespace relite {

// Compares only tensors whose ranges of addresses meet. Its lists keep their memory for next time.
class OverlapSearch {
 public:
  struct Entry {
    const TensorRef* tensor;
    const std::string* name;
    bool is_written;
    intptr_t first = 0;
    intptr_t last = 0;
  };

  void Clear() { entries_.clear(); }

  void Add(Entry entry) {
    const TensorRef& tensor = *entry.tensor;
    const Reach reach = ReachOf(tensor.type.shape, tensor.strides);
    const auto start = reinterpret_cast<intptr_t>(tensor.data);
    entry.first = start + reach.first * SizeOf(tensor.type.dtype);
    entry.last = start + reach.last * SizeOf(tensor.type.dtype);
    if (entry.first < entry.last) entries_.push_back(entry);
  }

  // The first of the two is written.
  std::optional<std::pair<Entry, Entry>> Find() {
    std::ranges::sort(entries_, {},
                      [](const Entry& entry) { return std::pair(entry.first, entry.name); });
    for (std::vector<const Entry*>* open : {&read_, &written_}) {
      open->clear();
      open->reserve(entries_.size());
    }
    for (const Entry& entry : entries_) {
      if (const Entry* other = Meets(entry, written_)) return Ordered(entry, *other);
      if (const Entry* other = entry.is_written ? Meets(entry, read_) : nullptr)
        return Ordered(entry, *other);
      (entry.is_written ? written_ : read_).push_back(&entry);
    }
    return std::nullopt;
  }

 private:
  // Of two that are written, the one whose name lies later in its list comes first.
  static std::pair<Entry, Entry> Ordered(const Entry& a, const Entry& b) {
    const bool keeps = std::pair(a.is_written, a.name) > std::pair(b.is_written, b.name);
    return keeps ? std::pair(a, b) : std::pair(b, a);
  }

  static const Entry* Meets(const Entry& entry, std::vector<const Entry*>& open) {
    std::erase_if(open, [&](const Entry* other) { return other->last <= entry.first; });
    for (const Entry* other : open) {
      const auto [written, second] = Ordered(entry, *other);
      if (MayOverlap(*written.tensor, *second.tensor)) return other;
    }
    return nullptr;
  }

  std::vector<Entry> entries_;
  // Those whose ranges have begun, and may not have ended.
  std::vector<const Entry*> read_;
  std::vector<const Entry*> written_;
};

}  // namespace relite
