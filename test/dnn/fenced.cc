#include "test/dnn/fenced.h"

#include <sys/mman.h>

#include <cstring>

namespace relite::test {
namespace {

constexpr int kPoison = 0xff;  // NaN in every float type.
constexpr int64_t kPage = 4096;

bool IsPoison(const std::byte* first, const std::byte* last) {
  return std::all_of(first, last, [](std::byte byte) { return byte == std::byte{kPoison}; });
}

}  // namespace

Fenced::Fenced(const Handle& handle, int64_t bytes, bool at_start, int64_t offset)
    : stream_(handle.stream),
      bytes_(bytes),
      offset_(offset),
      total_(offset + bytes + (handle.device != nullptr && at_start ? kDeviceAlignment : 0)) {
  if (handle.device != nullptr) {
    device_ = handle.device->allocate(total_);
    mapping_ = AllocateHost(total_);
    host_ = mapping_.get() + offset;
  } else {
    const int64_t mapped = RoundUp(total_, kPage) + 2 * kPage;
    void* pages = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapping_ = {static_cast<std::byte*>(pages), [mapped](void* start) { munmap(start, mapped); }};
    mprotect(mapping_.get() + kPage, mapped - 2 * kPage, PROT_READ | PROT_WRITE);
    host_ = mapping_.get() + (at_start ? kPage : mapped - kPage - total_) + offset;
  }
  std::memset(host_ - offset, kPoison, total_);
}

void Fenced::Send() {
  sent_.assign(host_, host_ + bytes_);
  if (!device_) return;
  stream_->upload(device_.get(), host_ - offset_, total_);
  stream_->Synchronize();
}

bool Fenced::Fetch() {
  std::byte* start = host_ - offset_;
  if (device_) {
    stream_->download(start, device_.get(), total_);
    stream_->Synchronize();
  }
  Require(IsPoison(start, host_) && IsPoison(host_ + bytes_, start + total_),
          "it wrote outside an operand or the workspace");
  return !std::equal(sent_.begin(), sent_.end(), host_);
}

bool Fenced::is_all_poison() const { return IsPoison(host_, host_ + bytes_); }

}  // namespace relite::test
