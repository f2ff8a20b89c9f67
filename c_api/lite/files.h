// Files, with errors that name the path and the cause.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <vector>

#include "base/atomic_file.h"
#include "c_api/lite/boundary.h"

namespace relite::lite {

class File {
 public:
  enum class Mode { kRead, kWrite };

  File(std::string path, Mode mode)
      : path_(std::move(path)),
        mode_(mode),
        file_(std::fopen(path_.c_str(), mode == Mode::kRead ? "rbe" : "wbe")) {
    Check(file_ != nullptr);
  }

  // Up to `limit` more bytes.
  std::vector<uint8_t> Read(size_t limit) {
    std::vector<uint8_t> bytes(limit);
    bytes.resize(std::fread(bytes.data(), 1, limit, file_.get()));
    Check(std::ferror(file_.get()) == 0);
    return bytes;
  }

  void Write(std::string_view bytes) {
    Check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size() &&
          std::fflush(file_.get()) == 0);
  }

 private:
  struct Close {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  void Check(bool succeeded) const {
    if (succeeded) return;
    const std::string cause = std::generic_category().message(errno);
    Fail("cannot ", mode_ == Mode::kRead ? "read" : "write", " '", path_, "': ", cause);
  }

  std::string path_;
  Mode mode_;
  std::unique_ptr<FILE, Close> file_;
};

template <typename Range>
std::string_view BytesOf(const Range& range) {
  return {reinterpret_cast<const char*>(range.data()), std::span(range).size_bytes()};
}

// Atomically, unless the path leads to a device or a pipe. A link keeps pointing at its file.
inline void WriteFile(const std::string& path, std::initializer_list<std::string_view> parts) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  const bool is_new = !fs::exists(fs::symlink_status(path, error));
  if (!is_new && !fs::is_regular_file(target, error)) {
    File file(path, File::Mode::kWrite);
    for (const std::string_view part : parts) file.Write(part);
  } else if (const int cause = ReplaceFile(is_new ? path : target.string(), parts)) {
    Fail("cannot write '", path, "': ", std::generic_category().message(cause));
  }
}

}  // namespace relite::lite
