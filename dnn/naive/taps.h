// The geometry that the references of all windowed operators share.
#pragma once

#include <vector>

#include "dnn/core/work.h"
#include "dnn/ops/window.h"

namespace relite::naive {

// A place in the window and the pixel under it, each as a row-major position.
struct Tap {
  int64_t window;
  int64_t pixel;
};

// The taps of the output pixel `out` that land inside the input.
inline std::vector<Tap> TapsOf(const std::vector<WindowAxis>& axes, const Dims& out) {
  std::vector<Tap> taps = {{0, 0}};
  for (int i = 0; i < out.size(); ++i) {
    const WindowAxis& axis = axes[i];
    std::vector<Tap> extended;
    for (const Tap& outer : taps) {
      for (int64_t tap = axis.FirstTap(out[i]); tap < axis.EndTap(out[i]); ++tap) {
        extended.push_back({outer.window * axis.size + tap,
                            outer.pixel * axis.input + axis.Position(out[i], tap)});
      }
    }
    taps = std::move(extended);
    Spend(std::ssize(taps));
  }
  return taps;
}

inline Dims Spatial(const Dims& shape) { return shape.Sub(2, shape.size()); }

}  // namespace relite::naive
