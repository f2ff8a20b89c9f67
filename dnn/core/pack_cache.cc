#include "dnn/core/pack_cache.h"

#include <vector>

#include "dnn/core/fork_guard.h"
#include "dnn/core/memory_limit.h"
#include "dnn/core/prefault.h"
#include "dnn/core/weight_file.h"

namespace relite {
namespace {

// The deleter of a pack that is cut from a slab.
struct SlabShare {
  void operator()(std::byte*) const {}
  Buffer slab;
  MemoryClaim claim;
};

}  // namespace

Buffer PackCache::Get(const Tensor& source, std::string_view format, int64_t bytes,
                      const std::function<void(std::byte*)>& fill, int variant) {
  const auto make = [&] {
    Buffer pack = Allocate(bytes);
    if (bytes >= kHugePage || std::get_deleter<SlabShare>(pack)) Prefault(pack.get(), bytes);
    fill(pack.get());
    return pack;
  };
  return Keep(source, format, bytes, std::cref(make), variant);
}

Buffer PackCache::Keep(const Tensor& source, std::string_view format, int64_t bytes,
                       const std::function<Buffer()>& make, int variant) {
  if (Buffer found = Find(source, format, variant)) return found;
  const ForkSafeLock making(making_[reinterpret_cast<uintptr_t>(source.data()) % making_.size()]);
  if (Buffer found = Find(source, format, variant)) return found;
  Preload(source);
  Buffer pack = make();
  Evict(source);

  const ForkSafeLock lock(mutex_);
  entries_.emplace(source.data(),
                   Entry{pack, ++clock_, variant, std::string(format), source, bytes});
  bytes_ += bytes;
  if (bytes_ > std::max(budget_, next_sweep_)) DropUnused();
  return pack;
}

Buffer PackCache::Find(const Tensor& source, std::string_view format, int variant) {
  const ForkSafeLock lock(mutex_);
  // Entries with one key follow each other.
  for (auto at = entries_.find(source.data()); at != entries_.end() && at->first == source.data();
       ++at) {
    Entry& entry = at->second;
    if (entry.variant != variant || entry.format != format || entry.source.type() != source.type())
      continue;
    entry.last_use = ++clock_;
    return entry.pack;
  }
  return nullptr;
}

int64_t PackCache::bytes() const {
  const ForkSafeLock lock(mutex_);
  return bytes_;
}

// Packs are cut from shared slabs, which puts all their bytes on huge pages. What a slab has left
// over is never touched, and a model with few weights never starts one.
Buffer PackCache::Allocate(int64_t bytes) {
  constexpr int64_t kSlab = 32 << 20;
  constexpr int64_t kFewWeights = 512 << 10;
  const ForkSafeLock lock(mutex_);
  if (bytes >= kSlab / 2 || bytes_ + bytes < kFewWeights) return AllocateHost(bytes);
  MemoryClaim claim(bytes);
  if (!slab_ || slab_used_ + bytes > kSlab) {
    slab_ = AllocateUncounted(kSlab);
    slab_used_ = 0;
  }
  std::byte* start = slab_.get() + slab_used_;
  slab_used_ += RoundUp(bytes, kAlignment);
  return {start, SlabShare{slab_, std::move(claim)}};
}

void PackCache::DropUnused() {
  std::vector<decltype(entries_)::iterator> unused;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.pack.use_count() == 1) unused.push_back(entry);
  }
  std::ranges::sort(unused, {}, [](auto entry) { return entry->second.last_use; });
  for (const auto at : unused) {
    if (bytes_ <= budget_) break;
    const Entry& entry = at->second;
    if (std::get_deleter<SlabShare>(entry.pack)) DiscardPages(entry.pack.get(), entry.bytes);
    bytes_ -= entry.bytes;
    entries_.erase(at);
  }
  // When what is in use exceeds the budget, sweeping at every insertion would be quadratic.
  next_sweep_ = bytes_ > budget_ ? bytes_ + bytes_ / 4 : 0;
}

}  // namespace relite
