// Tables of graphs, with the kernels that each should become. Every row also compares the optimized
// run with the reference.
#pragma once

#include <gtest/gtest.h>

#include "test/lite/net.h"

namespace relite::test {

inline constexpr int64_t kC =
    4;  // Also the height and width, so that a wrong axis has the right size.
inline const Dims kPerChannel = {1, kC, 1, 1};

struct Row {
  const char* purpose;
  // Continues from the input and a convolution of it.
  ValueId (*build)(Net& net, ValueId x, ValueId conv);
  const char* kernels;  // Without the copies between layouts.
};

inline std::string KernelsWithoutCopies(const Net& net) {
  std::string kernels = net.Kernels() + " ";
  for (size_t at = 0; (at = kernels.find("Copy ")) != std::string::npos;) kernels.erase(at, 5);
  return kernels.substr(0, kernels.size() - 1);
}

inline void ExpectKernels(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    for (const bool free_extents : {false, true}) {
      Net net;
      const ValueId x = net.Input({2, kC, kC, kC}, free_extents);
      net.Output(row.build(net, x, net.Convolve(x, kC, kC, 3, 2)));
      EXPECT_EQ(KernelsWithoutCopies(net), row.kernels) << row.purpose;
    }
  }
}

}  // namespace relite::test
