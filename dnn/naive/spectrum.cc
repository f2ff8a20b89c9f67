#include "dnn/ops/spectrum.h"

#include <bit>
#include <complex>
#include <numbers>

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

using Complex = std::complex<double>;

// exp(-2 pi i * numerator / denominator).
Complex Turn(int64_t numerator, int64_t denominator) {
  return std::polar(1.0, -2 * std::numbers::pi * numerator / denominator);
}

// The forward transform of one length, in O(n log n).
class Fft {
 public:
  explicit Fft(int64_t length)
      : size_(std::has_single_bit<uint64_t>(length)
                  ? length
                  : std::bit_ceil<uint64_t>(CheckedMul(2, length))),
        turns_(size_ / 2) {
    for (int64_t i = 0; i < size_ / 2; ++i) turns_[i] = Turn(i, size_);
    if (size_ == length) return;
    chirp_.resize(length);
    filter_.resize(size_);
    padded_.resize(size_);
    // The squares wrap around at a whole turn, which keeps the angles small and so precise.
    for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), ++i) {
      chirp_[i] = Turn(square, 2 * length);
      filter_[i] = filter_[(size_ - i) % size_] = std::conj(chirp_[i]) / static_cast<double>(size_);
    }
    Radix2(filter_);
  }

  void Transform(std::span<Complex> x) {
    if (chirp_.empty()) return Radix2(x);
    // Bluestein's method: as 2jk = j^2 + k^2 - (k - j)^2, the transform is a convolution, which
    // may be padded to a power of two.
    std::ranges::fill(padded_, 0);
    for (size_t i = 0; i < x.size(); ++i) padded_[i] = x[i] * chirp_[i];
    Radix2(padded_);
    for (int64_t i = 0; i < size_; ++i) padded_[i] = std::conj(padded_[i] * filter_[i]);
    Radix2(padded_);
    for (size_t i = 0; i < x.size(); ++i) x[i] = std::conj(padded_[i]) * chirp_[i];
  }

 private:
  void Radix2(std::span<Complex> x) const {
    for (int64_t i = 1, reversed = 0; i < size_; ++i) {
      int64_t bit = size_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(x[i], x[reversed]);
    }
    for (int64_t half = 1; half < size_; half *= 2) {
      Spend(size_);
      const int64_t stride = size_ / (2 * half);
      for (int64_t first = 0; first < size_; first += 2 * half) {
        for (int64_t i = 0; i < half; ++i) {
          const Complex odd = x[first + half + i] * turns_[i * stride];
          x[first + half + i] = x[first + i] - odd;
          x[first + i] += odd;
        }
      }
    }
  }

  int64_t size_;  // A power of two.
  std::vector<Complex> turns_;
  // These are empty if the length is a power of two.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;
  std::vector<Complex> padded_;
};

// Undoes the transform. A one-sided spectrum first gets its mirrored half back.
void Invert(Fft& fft, bool onesided, std::span<Complex> x) {
  for (size_t i = x.size() / 2 + 1; onesided && i < x.size(); ++i)
    x[i] = std::conj(x[x.size() - i]);
  for (Complex& value : x) value = std::conj(value);
  fft.Transform(x);
  for (Complex& value : x) value = std::conj(value) / static_cast<double>(x.size());
}

void RunDft(const Call& call) {
  const auto& op = call.op.Get<Dft>();
  const Dims& from = call.inputs[0].shape;
  const Dims& to = call.outputs[0].shape;
  const int axis = Dft::Axis(call.inputs);
  const int64_t length = op.Length(call.inputs);
  const int64_t inner = ElementCount(from.Sub(axis + 1, from.size() - 1));
  const int64_t signals = ElementCount(from.Sub(0, axis)) * inner;
  const std::vector<double> x = call.Read<double>(0);
  std::vector<double> y(ElementCount(to));
  Spend(length);
  Fft fft(length);
  std::vector<Complex> values(length);
  for (int64_t signal = 0; signal < signals; ++signal) {
    const auto place = [&](const Dims& shape, int64_t i) {
      return ((signal / inner * shape[axis] + i) * inner + signal % inner) * shape.back();
    };
    std::ranges::fill(values, 0);
    for (int64_t i = 0; i < std::min(length, from[axis]); ++i) {
      const int64_t first = place(from, i);
      values[i] = {x[first], from.back() == 2 ? x[first + 1] : 0};
    }
    op.inverse ? Invert(fft, op.onesided, values) : fft.Transform(values);
    for (int64_t i = 0; i < to[axis]; ++i) {
      const int64_t first = place(to, i);
      y[first] = values[i].real();
      if (to.back() == 2) y[first + 1] = values[i].imag();
    }
  }
  call.Write(y);
}

double MelOf(double hertz) { return 2595 * std::log10(1 + hertz / 700); }
double HertzOf(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

void RunMelFilters(const Call& call) {
  const auto number = [&](int input) { return call.Read<double>(input).front(); };
  const double length = number(1), rate = number(2), lowest = number(3), highest = number(4);
  const int64_t bins = call.outputs[0].shape[0];
  const int64_t bands = call.outputs[0].shape[1];
  Require(0 <= lowest && lowest <= highest && rate > 0, "the frequencies from ", lowest, " to ",
          highest, " do not suit the sample rate ", rate);
  // As in ONNX, the corners fall on whole bins, and the last stays a step below `highest`.
  const double step = (MelOf(highest) - MelOf(lowest)) / (bands + 2);
  const auto corner = [&](int64_t index) {
    const double bin = std::floor((length + 1) * HertzOf(MelOf(lowest) + index * step) / rate);
    Require(bin <= bins, "the frequency ", highest, " is too high for the sample rate ", rate);
    return static_cast<int64_t>(bin);
  };
  std::vector<double> y(bins * bands);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t left = corner(band), peak = corner(band + 1), right = corner(band + 2);
    for (int64_t bin = left; bin < std::min(std::max(right, peak + 1), bins); ++bin) {
      const int64_t foot = bin < peak ? left : right;
      y[bin * bands + band] = bin == peak ? 1 : static_cast<double>(bin - foot) / (peak - foot);
    }
  }
  call.Write(y);
}

const Register<Dft> kDft(Reference<RunDft>());
const Register<MelFilters> kMelFilters(Reference<RunMelFilters>());

}  // namespace
}  // namespace relite::naive
