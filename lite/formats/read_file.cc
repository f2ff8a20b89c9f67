#include "lite/formats/read_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "dnn/core/error.h"
#include "dnn/core/memory.h"
#include "dnn/core/prefault.h"

namespace relite {
namespace {

thread_local LoadingFile* current = nullptr;

[[noreturn]] void FailWithErrno(std::string_view action) {
  Fail(ErrorCode::kIo, "cannot ", action, " the file: ", std::generic_category().message(errno));
}

}  // namespace

InputFile::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
  if (descriptor_.number < 0) FailWithErrno("open");
  struct stat status = {};
  if (fstat(descriptor_.number, &status) != 0) FailWithErrno("examine");
  if (S_ISDIR(status.st_mode)) Fail(ErrorCode::kIo, "this is a directory, not a regular file");
  if (!S_ISREG(status.st_mode)) Fail(ErrorCode::kIo, "this is not a regular file");
  size_ = status.st_size;
}

bool InputFile::IsOnlyInMemory() const {
  struct statfs system = {};
  return fstatfs(descriptor_.number, &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

void InputFile::ReadAt(int64_t offset, std::span<std::byte> into) const {
  for (int64_t done = 0; done < std::ssize(into);) {
    const ssize_t got = pread(descriptor_.number, &into[done], into.size() - done, offset + done);
    if (got == 0) Fail(ErrorCode::kIo, "the file shrank while it was read");
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      FailWithErrno("read");
    }
  }
}

FileStretch::FileStretch(const InputFile& file, std::string location, int64_t offset, int64_t size)
    : file_(file), start_(offset), entry_({std::move(location), offset, size}) {}

void FileStretch::Read(int64_t offset, std::span<std::byte> into) {
  file_.ReadAt(start_ + offset, into);
  const int64_t added = std::max<int64_t>(offset + std::ssize(into) - reached_, 0);
  entry_.Add(into.last(added));
  reached_ += added;
}

Buffer FileStretch::ReadWeights(int64_t offset, int64_t size, WeightFile* weights) {
  const auto read = [&](int64_t done, std::span<std::byte> piece) { Read(offset + done, piece); };
  if (Buffer kept = weights != nullptr ? weights->Append(size, read) : nullptr) return kept;
  Buffer storage = AllocateHost(size);
  if (size >= kHugePage) Prefault(storage.get(), size);
  read(0, std::span(storage.get(), size));
  return storage;
}

LoadingFile::LoadingFile(const std::filesystem::path& path)
    : file_(path),
      stretch_(file_, "", 0, size()),
      contents_(AllocateHost(size())),
      weights_(file_.IsOnlyInMemory() ? nullptr : std::make_unique<WeightFile>()),
      outer_(std::exchange(current, this)) {
  // Otherwise the few bytes between two tensors would take a huge page.
  if (size() >= kHugePage) madvise(contents_.get(), size(), MADV_NOHUGEPAGE);
}

LoadingFile::~LoadingFile() { current = outer_; }

Bytes LoadingFile::Head(int64_t count) {
  constexpr int64_t kShortestRead = 4 << 10;
  if (count > head_size_) {
    const int64_t end = std::min(RoundUp(count, kShortestRead), size());
    const int64_t first_huge = RoundUp(head_size_, kHugePage);
    if (const int64_t huge = end / kHugePage * kHugePage - first_huge; huge > 0) {
      madvise(contents_.get() + first_huge, huge, MADV_HUGEPAGE);
      Prefault(contents_.get() + first_huge, huge);
    }
    stretch_.Read(head_size_, std::span(contents_.get() + head_size_, end - head_size_));
    head_size_ = end;
  }
  return Bytes(contents_.get(), head_size_);
}

void LoadingFile::SetAside(int64_t offset, int64_t size) {
  Head(offset);
  set_aside_[contents_.get() + offset] = stretch_.ReadWeights(offset, size, weights_.get());
  head_size_ = std::max(head_size_, offset + size);
}

Tensor CopyWeights(const TensorType& type, Bytes bytes) {
  if (current == nullptr) return Tensor::FromBytes(type, bytes);
  const auto found = current->set_aside_.find(bytes.data());
  if (found != current->set_aside_.end() && type.bytes() == std::ssize(bytes))
    return Tensor::Over(type, found->second);
  return current->weights_ ? current->weights_->Keep(type, bytes) : Tensor::FromBytes(type, bytes);
}

Tensor ReadWeights(const TensorType& type, FileStretch stretch) {
  WeightFile* weights = current != nullptr ? current->weights_.get() : nullptr;
  return Tensor::Over(type, stretch.ReadWeights(0, type.bytes(), weights));
}

}  // namespace relite
