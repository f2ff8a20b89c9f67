// How a program ends.
#pragma once

#include <cstdio>
#include <new>

#include "cli/text.h"

namespace relite::cli {

// Runs `body`, and turns a failure into one line on stderr and 1, or 2 for a wrong command line.
template <typename Body>
int ExitStatusOf(const char* program, const Body& body) {
  const auto report = [&](const char* message, int status) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", Styled(Style::kRed, program, stderr).c_str(), message);
    return status;
  };
  try {
    body();
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) Fail("cannot write to standard output");
    return 0;
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report("out of memory", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}

}  // namespace relite::cli
