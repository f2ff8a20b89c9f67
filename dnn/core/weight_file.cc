#include "dnn/core/weight_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace relite {
namespace {

constexpr int64_t kLargestPage = 64 << 10;

struct Unmap {
  void operator()(std::byte* start) const { munmap(start, bytes); }
  size_t bytes;
};

// Writing past the process's limit on file sizes would raise a signal.
int64_t RoomIn(int descriptor) {
  struct statfs disk = {};
  rlimit limit = {};
  if (fstatfs(descriptor, &disk) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0) return 0;
  if (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC) return 0;  // Memory all the same.
  return static_cast<int64_t>(std::min<uint64_t>(disk.f_bavail * disk.f_bsize / 4, limit.rlim_cur));
}

// In a process that has closed its standard streams, what it prints must not land in the weights.
int OpenUnnamed(const char* folder) {
  const int opened = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
  if (opened < 0 || opened > STDERR_FILENO) return opened;
  const int higher = OpenUnnamed(folder);  // Another file, as a write may be under way in this one.
  close(opened);
  return higher;
}

bool WriteAt(int descriptor, int64_t offset, std::span<const std::byte> bytes) {
  // A longer write has the system look for large blocks of memory, which can take several times
  // as long: see Prefault.
  constexpr size_t kLongestWrite = 32 << 10;
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(descriptor, bytes.data(), std::min(bytes.size(), kLongestWrite), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    bytes = bytes.subspan(written);
    offset += written;
  }
  return true;
}

}  // namespace

WeightFile::~WeightFile() {
  for (const Part& part : parts_) {
    if (part.mapping.expired())
      fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, part.offset, part.size);
  }
  if (descriptor_ >= 0) close(descriptor_);
}

void WeightFile::Open() {
  tried_to_open_ = true;
  const char* chosen = secure_getenv("TMPDIR");
  const std::vector<const char*> folders =
      chosen != nullptr && *chosen != '\0' ? std::vector{chosen} : std::vector{"/var/tmp", "/tmp"};
  for (const char* folder : folders) {
    const int descriptor = OpenUnnamed(folder);
    if (descriptor < 0) continue;
    most_bytes_ = RoomIn(descriptor);
    if (most_bytes_ > 0) {
      descriptor_ = descriptor;
      return;
    }
    close(descriptor);
  }
}

Buffer WeightFile::AppendBy(int64_t size, const std::function<bool(int64_t offset)>& write) {
  if (size < kFewestBytes) return nullptr;
  if (!tried_to_open_) Open();
  const int64_t offset = RoundUp(size_, kLargestPage);
  if (size > most_bytes_ - offset) return nullptr;
  fallocate(descriptor_, 0, offset, size);  // Where it works, writing is faster.
  if (!write(offset)) return nullptr;
  size_ = offset + size;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, offset);
  if (start == MAP_FAILED) return nullptr;
  Buffer mapping(static_cast<std::byte*>(start), Unmap{static_cast<size_t>(size)});
  parts_.push_back({mapping, offset, size});
  return mapping;
}

Buffer WeightFile::Append(std::span<const std::byte> bytes) {
  return AppendBy(std::ssize(bytes),
                  [&](int64_t offset) { return WriteAt(descriptor_, offset, bytes); });
}

// The pieces stay in the L2 cache, which makes this faster than copy_file_range on ext4.
Buffer WeightFile::Append(int64_t size, const Source& source) {
  constexpr int64_t kPiece = 64 << 10;
  return AppendBy(size, [&](int64_t offset) {
    const Buffer buffer = AllocateHost(kPiece);
    for (int64_t done = 0; done < size; done += kPiece) {
      const std::span piece(buffer.get(), std::min(kPiece, size - done));
      source(done, piece);
      if (!WriteAt(descriptor_, offset + done, piece)) return false;
    }
    return true;
  });
}

Tensor WeightFile::Keep(const TensorType& type, std::span<const std::byte> bytes) {
  Buffer mapped = type.bytes() == std::ssize(bytes) ? Append(bytes) : nullptr;
  return mapped ? Tensor::Over(type, std::move(mapped)) : Tensor::FromBytes(type, bytes);
}

Tensor WeightFile::Keep(const Tensor& tensor) {
  if (IsInWeightFile(tensor)) return tensor;
  Buffer mapped = Append(std::span(tensor.data(), tensor.type().bytes()));
  return mapped ? Tensor::Over(tensor.type(), std::move(mapped)) : tensor;
}

bool IsInWeightFile(const Tensor& tensor) {
  return std::get_deleter<Unmap>(tensor.storage()) != nullptr;
}

void Evict(const Tensor& tensor) {
  if (const Unmap* mapping = std::get_deleter<Unmap>(tensor.storage()))
    madvise(tensor.data(), mapping->bytes, MADV_DONTNEED);
}

void Preload(const Tensor& tensor) {
  constexpr int kPopulateForReading = 22;  // As in Prefault, by its number.
  if (const Unmap* mapping = std::get_deleter<Unmap>(tensor.storage()))
    madvise(tensor.data(), mapping->bytes, kPopulateForReading);
}

}  // namespace relite
