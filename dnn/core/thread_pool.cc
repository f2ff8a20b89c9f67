#include "dnn/core/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "dnn/core/cancellation.h"
#include "dnn/core/cpu_quota.h"
#include "dnn/core/dims.h"
#include "dnn/core/float_mode.h"
#include "dnn/core/fork_guard.h"

namespace relite {
namespace {

// Waking a sleeping thread takes tens of microseconds, as long as a small layer. Spinning this
// long bridges the serial steps of a run and the gap to the next one.
constexpr std::chrono::microseconds kSpinTime{2000};

// A system that has refused a thread is asked again after this long, and not at every loop.
constexpr std::chrono::seconds kRetryTime{1};

// Returns false if `done` is still false after kSpinTime.
template <typename Done>
bool SpinUntil(const Done& done) {
  const auto spin_briefly = [&] {
    for (int i = 0; i < 512; ++i) {
      if (done()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#else
      __builtin_arm_isb(15);  // Most cores treat `yield` as no instruction at all.
#endif
    }
    return false;
  };
  if (spin_briefly()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();  // The awaited thread may be queued on this very CPU.
    if (spin_briefly()) return true;
  }
  return false;
}

// Only the thread of a run may ask its callback.
bool IsCancelled(Cancellation* cancellation, int thread) {
  if (cancellation == nullptr) return false;
  return thread == 0 ? cancellation->Poll() : cancellation->requested();
}

// Threads started in this scope leave all signals to the host's own threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_;
};

}  // namespace

// The workers of one process. A forked child has none of its parent's, and makes a new crew.
class ThreadPool::Crew {
 public:
  Crew() {
    seats_.reserve(kMaxThreads);  // Workers read the list while it grows.
    seats_.push_back(std::make_unique<Seat>());
  }

  ~Crew() {
    for (size_t i = 1; i < seats_.size(); ++i) {
      Signal(*seats_[i], State::kQuit);
      seats_[i]->thread.join();
    }
  }

  bool is_inherited() const { return born_at_depth_ != ForkDepth(); }
  bool TryLock() { return !busy_.exchange(true, std::memory_order_acquire); }
  void Unlock() { busy_.store(false, std::memory_order_release); }

  // Returns how many threads there are, the caller included.
  int Grow(int threads, const std::function<void(int)>& on_start) noexcept {
    while (std::ssize(seats_) < threads && std::chrono::steady_clock::now() >= retry_at_) {
      try {
        auto seat = std::make_unique<Seat>();
        const SignalsBlocked blocked;
        seat->thread = std::thread(&Crew::Serve, this, seat.get(), seats_.size(), on_start);
        seat->state.wait(State::kStarting);
        seats_.push_back(std::move(seat));
      } catch (const std::exception&) {
        // Fewer threads give the same results.
        retry_at_ = std::chrono::steady_clock::now() + kRetryTime;
      }
    }
    return std::min(threads, static_cast<int>(seats_.size()));
  }

  void Run(int64_t count, int threads, TaskRef body, Cancellation* cancellation) {
    job_ = {&body, threads, FloatMode::Current(), cancellation};
    for (int i = 0; i < threads; ++i) {
      seats_[i]->next.store(count * i / threads, std::memory_order_relaxed);
      seats_[i]->end = count * (i + 1) / threads;
    }
    for (int i = 1; i < threads; ++i) Signal(*seats_[i], State::kInvited);
    Work(0);
    for (int i = 1; i < threads; ++i) {
      // A worker that has not turned up yet is not waited for.
      std::atomic<State>& state = seats_[i]->state;
      State invited = State::kInvited;
      if (state.compare_exchange_strong(invited, State::kIdle)) continue;
      while (!SpinUntil([&] { return state.load(std::memory_order_acquire) == State::kIdle; })) {
        // A worker's long task learns of the callback's answer only from here.
        if (IsCancelled(cancellation, 0) && is_inherited()) return;
      }
    }
  }

 private:
  enum class State : int { kStarting, kIdle, kInvited, kWorking, kQuit };

  struct Seat {
    alignas(64) std::atomic<State> state = State::kStarting;
    std::atomic<bool> asleep = false;
    std::thread thread;
    // This thread's own run of tasks, on a cache line that nobody polls.
    alignas(64) std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  struct Job {
    const TaskRef* body;
    int threads;
    uint32_t float_mode;
    Cancellation* cancellation;
  };

  static void Signal(Seat& seat, State state) {
    seat.state = state;
    if (seat.asleep) seat.state.notify_one();
  }

  void Work(int thread) {
    for (int i = 0; i < job_.threads; ++i) {
      Seat& seat = *seats_[(thread + i) % job_.threads];
      while (seat.next.load(std::memory_order_relaxed) < seat.end) {
        if (IsCancelled(job_.cancellation, thread)) return;
        const int64_t task = seat.next.fetch_add(1, std::memory_order_relaxed);
        if (task < seat.end) (*job_.body)(task, thread);
      }
    }
  }

  void Serve(Seat* seat, int index, const std::function<void(int)>& on_start) {
    pthread_setname_np(pthread_self(), "relite");
    if (on_start) on_start(index);
    seat->state = State::kIdle;
    seat->state.notify_one();
    while (true) {
      if (!SpinUntil([&] { return seat->state.load(std::memory_order_relaxed) != State::kIdle; })) {
        seat->asleep = true;
        seat->state.wait(State::kIdle);
        seat->asleep = false;
      }
      State seen = State::kInvited;
      if (seat->state.compare_exchange_strong(seen, State::kWorking)) {
        const FloatMode mode(job_.float_mode);
        const Cancellation::Scope scope(job_.cancellation, Cancellation::Role::kTaskOnWorker);
        Work(index);
        seat->state.store(State::kIdle, std::memory_order_release);
      } else if (seen == State::kQuit) {
        return;
      }
    }
  }

  const int born_at_depth_ = ForkDepth();
  std::atomic<bool> busy_ = false;
  std::chrono::steady_clock::time_point retry_at_;
  Job job_ = {};
  std::vector<std::unique_ptr<Seat>> seats_;  // The first is the caller's.
};

int AvailableCpus() {
  cpu_set_t allowed;
  const int count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  static const int quota = CpuQuota().value_or(kMaxThreads);
  return std::clamp(std::min(count, quota), 1, kMaxThreads);
}

ThreadPool::ThreadPool(std::function<void(int)> on_start)
    : on_start_(std::move(on_start)), crew_(new Crew) {}

ThreadPool::~ThreadPool() {
  // An inherited crew's threads do not exist here, so they cannot be joined.
  if (!crew_.load()->is_inherited()) delete crew_.load();
}

ThreadPool& ThreadPool::Shared() {
  // Never destroyed: a run may be in flight while the process exits.
  static auto* const pool = new ThreadPool;
  return *pool;
}

ThreadPool::Crew* ThreadPool::Acquire() {
  Crew* crew = crew_.load(std::memory_order_acquire);
  if (crew->is_inherited()) {
    auto fresh = std::make_unique<Crew>();
    if (crew_.compare_exchange_strong(crew, fresh.get())) crew = fresh.release();
  }
  return crew->TryLock() ? crew : nullptr;
}

void ThreadPool::Start(int threads) {
  if (Crew* crew = Acquire()) {
    crew->Grow(threads, on_start_);
    crew->Unlock();
  }
}

void ThreadPool::Run(int64_t count, int threads, TaskRef body) {
  threads = static_cast<int>(std::min<int64_t>(threads, count));
  Cancellation* cancellation = Cancellation::Current();
  const Cancellation::Scope scope(cancellation, Cancellation::Role::kTaskOnRunsThread);
  if (Crew* crew = threads > 1 ? Acquire() : nullptr) {
    crew->Run(count, crew->Grow(threads, on_start_), body, cancellation);
    crew->Unlock();
  } else {
    for (int64_t task = 0; task < count && !IsCancelled(cancellation, 0); ++task) body(task, 0);
  }
  if (cancellation != nullptr) cancellation->Check();
}

}  // namespace relite
