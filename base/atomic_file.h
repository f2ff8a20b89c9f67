// Writes a file so that readers see its old contents or all of the new, even after a crash.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <string_view>

namespace relite {

// Returns 0, or else the errno, and then leaves the folder as it was. An old file's permissions
// carry over.
inline int ReplaceFile(const std::string& path, std::initializer_list<std::string_view> parts) {
  std::string partial;
  std::FILE* file = nullptr;
  // A name may be taken by another thread, or by a killed process that had the same id.
  for (int serial = 0; file == nullptr; ++serial) {
    partial = path + '.' + std::to_string(getpid()) + '.' + std::to_string(serial) + ".partial";
    file = std::fopen(partial.c_str(), "wbxe");
    if (file == nullptr && errno != EEXIST) return errno;
  }
  if (struct stat old = {}; stat(path.c_str(), &old) == 0)
    fchmod(fileno(file), old.st_mode & ACCESSPERMS);
  const auto write = [&](std::string_view part) {
    return part.empty() || std::fwrite(part.data(), part.size(), 1, file) == 1;
  };
  const bool written =
      std::ranges::all_of(parts, write) && std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  int error = written ? 0 : errno;
  if (std::fclose(file) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(partial.c_str());
  return error;
}

}  // namespace relite
