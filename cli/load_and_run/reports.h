// The files that the flags ask for.
#pragma once

#include <cstdio>
#include <memory>

#include "cli/load_and_run/network.h"

namespace relite::cli {

bool AsksForReports(const Flags& flags);

class Reports {
 public:
  // Both must outlive it.
  Reports(const Network& network, const Flags& flags);

  // Follows each run that computed something.
  void AfterRun();

 private:
  const Network& network_;
  const Flags& flags_;
  // The library writes text dumps only to files, so one for a stream passes through this.
  std::unique_ptr<std::FILE, decltype(&std::fclose)> relay_ = {nullptr, std::fclose};
  int64_t runs_ = 0;
};

}  // namespace relite::cli
