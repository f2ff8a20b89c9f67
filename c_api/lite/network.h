// What a LiteNetwork handle stands for: its settings, its life, and the order of runs and
// callbacks.
#pragma once

#include <functional>
#include <set>

#include "c_api/lite/session.h"
#include "c_api/lite/worker.h"

namespace relite::lite {

using IoCallback = std::function<void(const LiteIO*, const LiteTensor*, size_t)>;

// No lock is held while the caller's code runs, so a callback may call anything here.
class Network : public std::enable_shared_from_this<Network> {
 public:
  static constexpr char kKind[] = "network";

  struct State {
    Config config;
    Choices choices;
    Recording recording;
    IoCallback on_start;
    IoCallback on_finish;
    std::shared_ptr<Session> session;  // Null before the load.
    const char* extra_info = "";
  };

  enum class When { kAnyTime, kBeforeLoad, kAfterLoad };

  explicit Network(Config config);

  // Calls `body` with the state, under the lock. Changes apply from the next forward.
  template <typename Body>
  auto With(When when, const Body& body) {
    const std::scoped_lock lock(mutex_);
    RequireTime(when);
    return body(state_);
  }

  // The configured outputs, then the others.
  std::vector<const char*> OutputNames();

  void Load(const Source& source);
  void ShareWeights(std::shared_ptr<const Model> model);
  void SetAsyncCallback(std::function<void()> callback);
  void Forward();
  void Wait();
  // Once this returns, no callback starts and nothing is left in the caller's allocator.
  void Close();

 private:
  using Lock = std::unique_lock<std::mutex>;
  class Visit;

  void RequireTime(When when) const;
  const char* Keep(const std::string& text);
  void Install(Loaded loaded, bool by_sharing);

  bool OnWorker() const { return worker_ && worker_->is_this_thread(); }
  void AwaitIdleSession(Lock& lock);
  void ReleaseSession();
  void Announce(Lock& lock, IoCallback State::* which);
  void PayFinish(Lock& lock);
  void AnnounceEnd(Lock& lock);
  void RunInBackground(bool is_async);

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
  std::function<void()> on_done_;  // The async callback.
  // The caller may hold these for as long as the network lives, even across a second load.
  std::set<std::string> texts_;
  std::shared_ptr<const Model> replaced_model_;
  bool loaded_by_sharing_ = false;
  bool closing_ = false;  // No run may start.
  bool closed_ = false;   // Nor may a callback.

  std::shared_ptr<Worker> worker_;
  bool session_is_busy_ = false;           // From Prepare to the end of Compute.
  std::thread::id session_thread_;         // Which is in one of those right now.
  int background_runs_ = 0;                // Until their callbacks have returned.
  bool owes_finish_ = false;               // For a run that no wait has followed.
  std::exception_ptr failure_;             // Of a background run, for the next wait.
  std::vector<std::thread::id> visitors_;  // The threads inside a forward, a wait or a run.
};

}  // namespace relite::lite
