#include "lite/formats/read_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "dnn/core/error.h"

namespace relite {
namespace {

[[noreturn]] void FailWithErrno(std::string_view action) {
  Fail(ErrorCode::kIo, "cannot ", action, " the file: ", std::generic_category().message(errno));
}

class OpenFile {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit OpenFile(const std::filesystem::path& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) FailWithErrno("open");
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace

FileContents ReadFile(const std::filesystem::path& path) {
  const OpenFile file(path);
  struct stat status = {};
  if (fstat(file.descriptor(), &status) != 0) FailWithErrno("examine");
  if (S_ISDIR(status.st_mode)) Fail(ErrorCode::kIo, "this is a directory, not a model file");
  if (!S_ISREG(status.st_mode)) Fail(ErrorCode::kIo, "this is not a regular file");

  const Buffer storage = AllocateHost(status.st_size);
  int64_t size = 0;
  while (size < status.st_size) {
    const ssize_t got = read(file.descriptor(), storage.get() + size, status.st_size - size);
    if (got == 0) break;  // The file shrank; the format's reader will find it truncated.
    if (got > 0) {
      size += got;
    } else if (errno != EINTR) {
      FailWithErrno("read");
    }
  }
  return {storage, Bytes(storage.get(), size)};
}

}  // namespace relite
