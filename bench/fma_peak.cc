// Usage: fma_peak [THREADS]
// Prints the widest instruction set of this CPU, and the f32 GFLOP/s that THREADS threads reach
// together on multiply-adds that never touch memory.

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

namespace {

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

// Enough independent sums for two pipes with a latency of five cycles, and few enough for AVX2's
// sixteen registers.
constexpr size_t kChains = 12;
// About 20 ms, against which starting the threads is negligible.
constexpr size_t kSteps = 10'000'000;
constexpr int kTrials = 15;

// Returns the number of floating-point operations done. Always inlined, so that it is compiled for
// its caller's instruction set.
template <typename Vector>
[[gnu::always_inline]] inline double MultiplyAdd() {
  // Volatile, so the compiler can neither precompute nor drop the loop. All sums tend to 1.
  volatile float opaque = 0.5F;
  const Vector half = Vector{} + opaque;
  std::array<Vector, kChains> sums{};
  for (Vector& sum : sums) sum += opaque;
  for (size_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll kChains
    for (Vector& sum : sums) sum = (sum * half) + half;
  }
  constexpr size_t kLanes = sizeof(Vector) / sizeof(float);
  Vector total{};
  for (const Vector& sum : sums) total += sum;
  for (size_t lane = 0; lane < kLanes; ++lane) opaque = total[lane];
  return 2.0 * kSteps * kChains * kLanes;
}

double RunBaseline() { return MultiplyAdd<Floats4>(); }
#ifdef __x86_64__
[[gnu::target("avx2,fma")]] double RunAvx2() { return MultiplyAdd<Floats8>(); }
[[gnu::target("avx512f")]] double RunAvx512() { return MultiplyAdd<Floats16>(); }
#endif

struct Kernel {
  std::string_view isa;
  double (*run)();
};

Kernel WidestKernel() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return {.isa = "avx512", .run = RunAvx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {.isa = "avx2", .run = RunAvx2};
  }
#endif
  return {.isa = "baseline", .run = RunBaseline};
}

double MeasureGflops(const Kernel& kernel, int threads) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> others;
  for (int i = 1; i < threads; ++i) others.emplace_back(kernel.run);
  const double operations = kernel.run() * threads;
  for (std::thread& other : others) other.join();
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  return operations / elapsed.count();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view text = argc > 1 ? argv[1] : "1";
  int threads = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
  if (argc > 2 || error != std::errc() || end != text.data() + text.size() || threads < 1) {
    std::cerr << "usage: fma_peak [THREADS]\n";
    return 2;
  }

  const Kernel kernel = WidestKernel();
  double best = 0;
  for (int i = 0; i < kTrials; ++i) best = std::max(best, MeasureGflops(kernel, threads));
  std::cout << kernel.isa << ' ' << best << '\n';
}
