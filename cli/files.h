// Whole files in and out.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace relite::cli {

std::string ReadFile(const std::string& path);

void CreateFolder(const std::string& path);

// Readers see the old file or the whole new one. Only a regular file is ever replaced.
void WriteFileAtomically(const std::string& path, std::initializer_list<std::string_view> parts);

}  // namespace relite::cli
