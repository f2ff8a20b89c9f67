// Files, with errors that name the path and the cause.
#pragma once

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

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

  template <typename Range>
  void Write(const Range& range) {
    const auto bytes = std::as_bytes(std::span(range));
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

}  // namespace relite::lite
