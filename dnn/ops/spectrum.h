// Fourier transforms, and what turns a signal into a spectrogram.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// The discrete Fourier transform. The last axis of x holds a real number, or a real and an
// imaginary part. The inverse divides by the length.
// Inputs: x, the axis, and optionally the length, to which x is cut or padded with zeros.
struct Dft {
  static constexpr std::string_view kName = "Dft";
  static constexpr Arity kInputs = {2, 3};
  static constexpr uint32_t kValueInputs = 0b110;

  bool inverse = false;
  // The signal is real, and the spectrum has only its first length / 2 + 1 frequencies.
  bool onesided = false;

  // These need the values of the inputs. The length is kUnknown if it follows an extent that is.
  static int Axis(Operands inputs);
  int64_t Length(Operands inputs) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("inverse", inverse);
    visit("onesided", onesided);
  }
};

// Sees x (N, samples, parts) as (N, frames, length, parts), with as many frames as fit whole.
// Inputs: x, the step from one frame to the next, and the length.
struct Frames {
  static constexpr std::string_view kName = "Frames";
  static constexpr Arity kInputs = {3, 3};
  static constexpr uint32_t kValueInputs = 0b110;

  TensorType Infer(Operands inputs) const;
  static std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape);
};

// Triangular filters on the mel scale, as a matrix (length / 2 + 1, bands). Inputs, each one
// number: bands, the transform's length, the sample rate, and the lowest and highest frequency.
struct MelFilters {
  static constexpr std::string_view kName = "MelFilters";
  static constexpr Arity kInputs = {5, 5};
  static constexpr uint32_t kValueInputs = 0b11;

  DType dtype = DType::kF32;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const { return Infer(inputs); }
  void Reflect(auto& visit) { visit("dtype", dtype); }
};

}  // namespace relite
