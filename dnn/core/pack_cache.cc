#include "dnn/core/pack_cache.h"

#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "dnn/core/cancellation.h"
#include "dnn/core/fork_guard.h"
#include "dnn/core/memory_limit.h"
#include "dnn/core/prefault.h"
#include "dnn/core/weight_file.h"

namespace relite {
namespace {

// Unlike after DiscardPages alone, the system does not fill the hole again to make a huge page.
void PunchHole(std::byte* start, int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const auto address = reinterpret_cast<intptr_t>(start);
  const int64_t skipped = RoundUp(address, page) - address;
  if (bytes < skipped + page) return;
  madvise(start + skipped, (bytes - skipped) / page * page, MADV_NOHUGEPAGE);
  DiscardPages(start, bytes);
}

// The deleter of a pack that is cut from a slab.
struct SlabShare {
  void operator()(std::byte* start) const { PunchHole(start, bytes); }
  Buffer slab;
  int64_t bytes;
  MemoryClaim claim;
};

// The deleter of a pack on the host. A weak pointer keeps a deleter alive, but not what this holds.
struct HostPack {
  void operator()(std::byte*) { memory = nullptr; }
  Buffer memory;
};

// The deleter of the null pointer that an entry holds once its source has been asked for in another
// form. The pack then lasts only as long as a kernel has it.
struct Superseded {
  void operator()(std::byte*) const {}
  std::weak_ptr<std::byte> pack;
};

// Null if it is gone.
Buffer PackOf(const Buffer& held) {
  return held ? held : std::get_deleter<Superseded>(held)->pack.lock();
}

void Supersede(Buffer& held) {
  if (std::get_deleter<HostPack>(held)) held = Buffer(nullptr, Superseded{held});
}

}  // namespace

Buffer PackCache::Get(const Tensor& source, std::string_view format, int64_t bytes,
                      const std::function<void(std::byte*)>& fill, int variant) {
  const auto make = [&] {
    const Buffer pack = Allocate(bytes);
    if (bytes >= kHugePage || std::get_deleter<SlabShare>(pack)) Prefault(pack.get(), bytes);
    fill(pack.get());
    return Buffer(pack.get(), HostPack{pack});
  };
  return Keep(source, format, bytes, std::cref(make), variant);
}

Buffer PackCache::Keep(const Tensor& source, std::string_view format, int64_t bytes,
                       const std::function<Buffer()>& make, int variant) {
  if (Buffer found = Find(source, format, variant)) return found;
  const ForkSafeLock making(making_[reinterpret_cast<uintptr_t>(source.data()) % making_.size()]);
  if (Buffer found = Find(source, format, variant)) return found;
  const Cancellation::Scope none(nullptr);  // Its callback could come back for the same lock.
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
  Buffer found;
  // Entries with one key follow each other.
  for (auto at = entries_.find(source.data());
       at != entries_.end() && at->first == source.data();) {
    Entry& entry = at->second;
    if (entry.variant == variant && entry.source.type() == source.type()) {
      if (entry.format != format) {
        Supersede(entry.pack);
      } else if (Buffer pack = PackOf(entry.pack)) {
        entry.last_use = ++clock_;
        found = entry.pack = std::move(pack);
      }
    }
    if (entry.pack || PackOf(entry.pack)) {
      ++at;
    } else {
      bytes_ -= entry.bytes;
      at = entries_.erase(at);
    }
  }
  return found;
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
  return {start, SlabShare{slab_, bytes, std::move(claim)}};
}

void PackCache::DropUnused() {
  std::vector<decltype(entries_)::iterator> unused;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    const Buffer& held = entry->second.pack;
    if (held ? held.use_count() == 1 : !PackOf(held)) unused.push_back(entry);
  }
  std::ranges::sort(unused, {},
                    [](auto entry) { return entry->second.pack ? entry->second.last_use : 0; });
  for (const auto at : unused) {
    if (bytes_ <= budget_) break;
    bytes_ -= at->second.bytes;
    entries_.erase(at);
  }
  // When what is in use exceeds the budget, sweeping at every insertion would be quadratic.
  next_sweep_ = bytes_ > budget_ ? bytes_ + bytes_ / 4 : 0;
}

}  // namespace relite
