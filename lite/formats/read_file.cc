#include "lite/formats/read_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "dnn/core/error.h"
#include "dnn/core/memory.h"
#include "dnn/core/prefault.h"

namespace relite {
namespace {

thread_local WeightsOnDisk* current = nullptr;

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

int64_t InputFile::ReadAt(int64_t offset, std::span<std::byte> into) const {
  int64_t done = 0;
  while (done < std::ssize(into)) {
    const ssize_t got = pread(descriptor_.number, &into[done], into.size() - done, offset + done);
    if (got == 0) break;
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      FailWithErrno("read");
    }
  }
  return done;
}

FileContents ReadFile(const std::filesystem::path& path) {
  const InputFile file(path);
  const Buffer storage = AllocateHost(file.size());
  if (file.size() >= kHugePage) Prefault(storage.get(), file.size());
  // If the file shrinks, the format's reader will find it truncated.
  return {storage, Bytes(storage.get(), file.ReadAt(0, std::span(storage.get(), file.size())))};
}

WeightsOnDisk::WeightsOnDisk(Bytes contents)
    : contents_(contents), outer_(std::exchange(current, this)) {}

WeightsOnDisk::~WeightsOnDisk() { current = outer_; }

Tensor CopyWeights(const TensorType& type, Bytes bytes) {
  return current != nullptr ? current->file_.Keep(type, bytes) : Tensor::FromBytes(type, bytes);
}

Tensor MoveWeights(const TensorType& type, Bytes bytes) {
  Tensor copy = CopyWeights(type, bytes);
  if (current == nullptr) return copy;
  const auto address = [](const std::byte* at) { return reinterpret_cast<intptr_t>(at); };
  const intptr_t start = address(bytes.data());
  const intptr_t first = RoundUp(start, kHugePage);
  const intptr_t end = (start + std::ssize(bytes)) / kHugePage * kHugePage;
  const Bytes contents = current->contents_;
  if (address(contents.data()) <= first && first < end &&
      end <= address(contents.data() + contents.size())) {
    DiscardPages(const_cast<std::byte*>(bytes.data()) + (first - start), end - first);
  }
  return copy;
}

Tensor KeepWeights(const Tensor& tensor) {
  return current != nullptr ? current->file_.Keep(tensor) : tensor;
}

}  // namespace relite
