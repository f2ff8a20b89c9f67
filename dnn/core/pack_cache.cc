#include "dnn/core/pack_cache.h"

#include <vector>

#include "dnn/core/fork_guard.h"

namespace relite {

Buffer PackCache::Get(const Tensor& source, const std::string& format, int64_t bytes,
                      const std::function<void(std::byte*)>& fill) {
  return Keep(source, format, bytes, [&] {
    Buffer pack = Allocate(bytes);
    fill(pack.get());
    return pack;
  });
}

Buffer PackCache::Keep(const Tensor& source, const std::string& format, int64_t bytes,
                       const std::function<Buffer()>& make) {
  std::pair key(source.data<const std::byte>(), StrCat(source.type(), format));
  const ForkSafeLock lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) {
    found->second.last_use = ++clock_;
    return found->second.pack;
  }
  Buffer pack = make();
  entries_.emplace(std::move(key), Entry{source.storage(), pack, bytes, ++clock_});
  bytes_ += bytes;
  if (bytes_ > std::max(budget_, next_sweep_)) DropUnused();
  return pack;
}

int64_t PackCache::bytes() const {
  const ForkSafeLock lock(mutex_);
  return bytes_;
}

// Small packs are cut from shared slabs, which puts them on huge pages too. A model with few
// weights never starts one.
Buffer PackCache::Allocate(int64_t bytes) {
  constexpr int64_t kSlab = 4 << 20;
  if (bytes >= kSlab / 2 || bytes_ < kSlab / 8) return AllocateHost(bytes);
  if (!slab_ || slab_used_ + bytes > kSlab) {
    slab_ = AllocateHost(kSlab);
    slab_used_ = 0;
  }
  std::byte* start = slab_.get() + slab_used_;
  slab_used_ += RoundUp(bytes, kAlignment);
  return {start, [slab = slab_](std::byte*) {}};
}

void PackCache::DropUnused() {
  std::vector<decltype(entries_)::iterator> unused;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.pack.use_count() == 1) unused.push_back(entry);
  }
  std::ranges::sort(unused, {}, [](auto entry) { return entry->second.last_use; });
  for (const auto entry : unused) {
    if (bytes_ <= budget_) break;
    bytes_ -= entry->second.bytes;
    entries_.erase(entry);
  }
  // When what is in use exceeds the budget, sweeping at every insertion would be quadratic.
  next_sweep_ = bytes_ > budget_ ? bytes_ + bytes_ / 4 : 0;
}

}  // namespace relite
