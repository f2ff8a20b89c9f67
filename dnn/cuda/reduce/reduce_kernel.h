// Kernels in which a team of threads works on one run: the elements behind one result.
#pragma once

#include <cmath>

#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/teams.h"

namespace relite::cuda {

// Calls visit(i, value) for i = first, first + step, ... below `end`. It loads several values
// before it uses one, as a thread would otherwise wait for memory once for each.
template <typename Load, typename Visit>
RELITE_DEVICE void ForEachValue(int64_t first, int64_t end, int64_t step, const Load& load,
                                const Visit& visit) {
  constexpr int kInFlight = 4;
  for (; first < end; first += kInFlight * step) {
    decltype(load(first)) values[kInFlight] = {};
    RELITE_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * step < end) values[i] = load(first + i * step);
    }
    RELITE_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * step < end) visit(first + i * step, ToFloat(values[i]));
    }
  }
}

struct Combiner {
  enum class Kind { kSum, kProduct, kMax, kMin };

  RELITE_DEVICE float neutral() const {
    if (kind >= Kind::kMax) return kind == Kind::kMax ? -INFINITY : INFINITY;
    return kind == Kind::kProduct ? 1.0f : 0.0f;
  }
  RELITE_DEVICE float operator()(float a, float b) const {
    if (kind >= Kind::kMax) return kind == Kind::kMax ? Larger(a, b) : Smaller(a, b);
    return kind == Kind::kProduct ? a * b : a + b;
  }

  Kind kind;
};

// Block row y takes the y-th part of each run, and writes its results `runs.items` * y further on.
template <typename T>
struct ReduceRuns {
  static constexpr uint32_t kMostThreads = Teams::kThreads;

  struct Shared {
    float slots[kMostThreads];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Seat seat = teams.SeatOf(thread);
    const bool has_run = seat.team < runs.items;
    const auto place = runs.At(has_run ? seat.team : 0);
    const T* run = x + place.offsets[0];
    const int64_t first = thread.block_y * part_length;
    const int64_t end = first + part_length < steps.items ? first + part_length : steps.items;
    float result = combine.neutral();
    ForEachValue(
        first + seat.member, has_run ? end : 0, seat.size,
        [&](int64_t i) {
          return run[steps.depth == 1 ? i * steps.levels[0].strides[0] : steps.At(i).offsets[0]];
        },
        [&](int64_t, float value) { result = combine(result, squares ? value * value : value); });
    result = seat.Combined(result, shared.slots, combine) / divisor;
    if (!has_run || seat.member != 0) return;
    const int64_t offset = place.offsets[1] + thread.block_y * runs.items;
    if (stores_half) {
      static_cast<Half*>(y)[offset] = FromFloat<Half>(result);
    } else {
      static_cast<float*>(y)[offset] = result;
    }
  }

  const T* x;
  void* y;
  bool stores_half;
  bool squares;
  Combiner combine;
  float divisor;
  int64_t part_length;
  Teams teams;
  Loops<2> runs;   // Where each starts in x, and where its result goes in y.
  Loops<1> steps;  // Along a run.
};

// Runs along one axis.
struct AxisRuns {
  Teams teams;
  int64_t length;
  int64_t x_stride, y_stride;
  Loops<2> starts;  // In x and y.
};

template <typename T>
struct ArgReduceRuns {
  static constexpr uint32_t kMostThreads = Teams::kThreads;
  using Input = T;
  using Output = int64_t;

  struct Candidate {
    float value;
    int64_t position;  // Negative for none.
  };
  struct Shared {
    Candidate slots[kMostThreads];
  };

  RELITE_DEVICE bool Beats(float a, float b) const {
    return b == b && (a != a || (smallest ? a < b : a > b));
  }
  RELITE_DEVICE Candidate Better(Candidate a, Candidate b) const {
    if (a.position < 0 || b.position < 0) return a.position < 0 ? b : a;
    if (Beats(a.value, b.value)) return a;
    if (Beats(b.value, a.value)) return b;
    return (a.position > b.position) == last_wins ? a : b;
  }

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Seat seat = runs.teams.SeatOf(thread);
    const bool has_run = seat.team < runs.starts.items;
    const auto place = runs.starts.At(has_run ? seat.team : 0);
    Candidate best = {0, -1};
    ForEachValue(
        seat.member, has_run ? runs.length : 0, seat.size,
        [&](int64_t i) { return x[place.offsets[0] + i * runs.x_stride]; },
        [&](int64_t i, float value) { best = Better(best, {value, i}); });
    best =
        seat.Combined(best, shared.slots, [&](Candidate a, Candidate b) { return Better(a, b); });
    if (has_run && seat.member == 0) y[place.offsets[1]] = best.position;
  }

  bool smallest;
  bool last_wins;
  AxisRuns runs;
  const Input* x;
  Output* y;
};

// Reads a run three times, the later two from the caches. Each element is written by the thread
// that last reads it, so y may be x.
template <typename T>
struct SoftmaxRuns {
  static constexpr uint32_t kMostThreads = Teams::kThreads;
  using Input = T;
  using Output = T;

  // Apart, as a thread may start on the sum while others still read the maximum.
  struct Shared {
    float largest[kMostThreads];
    float sum[kMostThreads];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Seat seat = runs.teams.SeatOf(thread);
    const bool has_run = seat.team < runs.starts.items;
    const auto place = runs.starts.At(has_run ? seat.team : 0);
    const auto for_each = [&](const auto& visit) {
      ForEachValue(
          seat.member, has_run ? runs.length : 0, seat.size,
          [&](int64_t i) { return x[place.offsets[0] + i * runs.x_stride]; }, visit);
    };

    float largest = -INFINITY;
    for_each([&](int64_t, float value) { largest = Larger(largest, value); });
    largest = seat.Combined(largest, shared.largest, Combiner{Combiner::Kind::kMax});
    float sum = 0;
    for_each([&](int64_t, float value) { sum += expf(value - largest); });
    sum = seat.Combined(sum, shared.sum, Plus{});

    const float log_sum = logf(sum);
    const float scale = 1 / sum;
    for_each([&](int64_t i, float value) {
      y[place.offsets[1] + i * runs.y_stride] =
          FromFloat<T>(log ? value - largest - log_sum : expf(value - largest) * scale);
    });
  }

  bool log;
  AxisRuns runs;
  const Input* x;
  Output* y;
};

}  // namespace relite::cuda
