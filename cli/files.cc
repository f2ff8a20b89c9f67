#include "cli/files.h"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/atomic_file.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void FailTo(std::string_view verb, const std::string& path, int error) {
  Fail("cannot {} {}: {}", verb, Quoted(path), std::strerror(error));
}

}  // namespace

std::string ReadFile(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) FailTo("read", path, errno);
  std::string contents;
  std::array<char, 1 << 16> chunk;
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file.get())) FailTo("read", path, errno);
  return contents;
}

void CreateFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) Fail("cannot create the folder {}: {}", Quoted(path), error.message());
}

void WriteFileAtomically(const std::string& path, std::initializer_list<std::string_view> parts) {
  struct stat existing = {};
  if (lstat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    Fail("cannot write {}: it exists and is not a regular file", Quoted(path));
  }
  if (const int error = ReplaceFile(path, parts)) FailTo("write", path, error);
}

}  // namespace relite::cli
