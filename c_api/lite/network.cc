#include "c_api/lite/network.h"

#include <algorithm>

namespace relite::lite {
namespace {

// Calls `body` without the lock, and has it again afterwards.
template <typename Body>
std::exception_ptr Unlocked(std::unique_lock<std::mutex>& lock, const Body& body) {
  std::exception_ptr failure;
  lock.unlock();
  try {
    body();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  return failure;
}

void Rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

// Holds the lock, and keeps another thread's Close waiting even while the lock is let go.
class Network::Visit {
 public:
  // Each visit leaves room for that of a background task, which cannot report a failure.
  explicit Visit(Network& network, bool is_task = false) : lock(network.mutex_), network_(network) {
    if (!is_task) network_.visitors_.reserve(network_.visitors_.size() + 2);
    network_.visitors_.push_back(std::this_thread::get_id());
  }
  ~Visit() {
    auto& visitors = network_.visitors_;
    visitors.erase(std::ranges::find(visitors, std::this_thread::get_id()));
    network_.changed_.notify_all();
  }

  Lock lock;

 private:
  Network& network_;
};

Network::Network(Config config) : state_{std::move(config)} {
  RequireValid(state_.config);
  if (state_.config.device_type == LITE_DEVICE_DEFAULT) state_.config.device_type = LITE_CPU;
}

void Network::RequireTime(When when) const {
  Require(!closed_, "the network has been destroyed");
  Require(when != When::kBeforeLoad || !state_.session,
          "this call must come before the model is loaded");
  Require(when != When::kAfterLoad || state_.session, "the network has no model loaded");
}

const char* Network::Keep(const std::string& text) { return texts_.insert(text).first->c_str(); }

std::vector<const char*> Network::OutputNames() {
  const std::scoped_lock lock(mutex_);
  const std::vector<IoConfig>& configured = state_.config.outputs;
  std::vector<const char*> names;
  if (!state_.session) {
    for (const IoConfig& output : configured) names.push_back(Keep(output.name));
    return names;
  }
  for (const Port& output : state_.session->outputs()) names.push_back(output.io.name);
  std::ranges::stable_sort(names, {}, [&](const char* name) {
    return std::ranges::find(configured, name, &IoConfig::name);
  });
  return names;
}

void Network::Load(const Source& source) {
  std::shared_ptr<const Model> shared;
  const Config config = With(When::kAnyTime, [&](const State& state) {
    Require(!state.session || loaded_by_sharing_, "the network has already loaded a model");
    if (state.session) shared = state.session->model();
    return state.config;
  });
  Loaded loaded = LoadModel(source, config, shared);
  if (loaded.model != shared || loaded.is_packed) return Install(std::move(loaded), false);
  const std::scoped_lock lock(mutex_);
  loaded_by_sharing_ = false;
}

void Network::ShareWeights(std::shared_ptr<const Model> model) {
  Config config = With(When::kBeforeLoad, [](const State& state) { return state.config; });
  Install({std::move(model), std::move(config)}, true);
}

void Network::Install(Loaded loaded, bool by_sharing) {
  if (loaded.config.device_type == LITE_DEVICE_DEFAULT) loaded.config.device_type = LITE_CPU;
  const Choices choices = With(When::kAnyTime, [](const State& state) { return state.choices; });
  // Declared before the lock, so that the one that it replaces is freed without it.
  auto session = std::make_shared<Session>(loaded.model, loaded.config, choices);
  Lock lock(mutex_);
  AwaitIdleSession(lock);
  RequireTime(When::kAnyTime);
  state_.extra_info = Keep(loaded.extra_info);
  if (state_.session) replaced_model_ = state_.session->model();
  state_.session.swap(session);
  state_.config = std::move(loaded.config);
  loaded_by_sharing_ = by_sharing;
  owes_finish_ = false;
}

void Network::SetAsyncCallback(std::function<void()> callback) {
  Lock lock(mutex_);
  // A run in progress ends with the callback that it started with, not with the next run's.
  if (!OnWorker()) AwaitIdleSession(lock);
  on_done_ = std::move(callback);
}

void Network::AwaitIdleSession(Lock& lock) {
  Require(!session_is_busy_ || session_thread_ != std::this_thread::get_id(),
          "this call cannot be made from inside the network's own run");
  while (session_is_busy_ && !closed_) {
    // A callback that waits for the run that it started has to do that run itself.
    bool ran = false;
    if (OnWorker()) Unlocked(lock, [&, worker = worker_] { ran = worker->RunNextHere(); });
    if (!ran && session_is_busy_ && !closed_) changed_.wait(lock);
  }
}

void Network::ReleaseSession() {
  session_is_busy_ = false;
  session_thread_ = {};
  changed_.notify_all();
}

// Calls the start or the finish callback.
void Network::Announce(Lock& lock, IoCallback State::* which) {
  if (closed_ || !(state_.*which)) return;
  const IoCallback callback = state_.*which;
  std::vector<LiteIO> ios;
  std::vector<LiteTensor> tensors;
  const Session& session = *state_.session;
  for (const Port& port : which == &State::on_start ? session.inputs() : session.outputs()) {
    ios.push_back(port.io);
    tensors.push_back(port.tensor.handle());
  }
  Rethrow(Unlocked(lock, [&] { callback(ios.data(), tensors.data(), ios.size()); }));
}

void Network::PayFinish(Lock& lock) {
  if (std::exchange(owes_finish_, false)) Announce(lock, &State::on_finish);
}

// Calls the async callback and the finish callback.
void Network::AnnounceEnd(Lock& lock) {
  const std::function<void()> callback = on_done_;
  if (!closed_) Rethrow(Unlocked(lock, callback));
  Announce(lock, &State::on_finish);
}

// The task looks the session up when it starts, so that Close is the one to free it.
void Network::RunInBackground(bool is_async) {
  if (!worker_ || !worker_->is_alive()) worker_ = std::make_shared<Worker>();
  worker_->Post([self = shared_from_this(), is_async, recording = state_.recording] {
    Visit visit(*self, /*is_task=*/true);
    if (!self->closed_) {
      self->session_thread_ = std::this_thread::get_id();
      std::shared_ptr<Session> session = self->state_.session;
      const auto compute = [&] { std::exchange(session, nullptr)->Compute(recording); };
      if (const auto failure = Unlocked(visit.lock, compute)) self->failure_ = failure;
    }
    self->ReleaseSession();
    if (is_async) Guard([&] { self->AnnounceEnd(visit.lock); });
    --self->background_runs_;
  });
  ++background_runs_;
  session_thread_ = {};
}

void Network::Forward() {
  Visit visit(*this);
  Lock& lock = visit.lock;
  RequireTime(When::kAfterLoad);
  AwaitIdleSession(lock);
  PayFinish(lock);
  Announce(lock, &State::on_start);
  AwaitIdleSession(lock);
  Require(!closing_, "the network is being destroyed");

  const bool is_async = bool{on_done_};
  // An affinity callback would otherwise pin the caller's thread.
  const bool in_background = !state_.config.inplace && (is_async || state_.choices.affinity);
  session_is_busy_ = true;
  session_thread_ = std::this_thread::get_id();
  try {
    const std::shared_ptr<Session> session = state_.session;
    Rethrow(Unlocked(lock, [&, choices = state_.choices, recording = state_.recording] {
      session->Prepare(choices);
      if (!in_background) session->Compute(recording);
    }));
    if (in_background) RunInBackground(is_async);
  } catch (...) {
    ReleaseSession();
    throw;
  }

  if (!in_background) ReleaseSession();
  if (is_async) {
    if (!in_background) AnnounceEnd(lock);
    return;
  }
  AwaitIdleSession(lock);
  Rethrow(std::exchange(failure_, nullptr));
  owes_finish_ = true;
}

void Network::Wait() {
  Visit visit(*this);
  RequireTime(When::kAfterLoad);
  AwaitIdleSession(visit.lock);
  // On the worker this is one of those callbacks.
  if (!OnWorker()) changed_.wait(visit.lock, [&] { return closed_ || background_runs_ == 0; });
  PayFinish(visit.lock);
  Rethrow(std::exchange(failure_, nullptr));
}

void Network::Close() {
  State ended;  // Freed after the lock, as that calls the caller's allocator.
  Lock lock(mutex_);
  closing_ = true;
  const auto is_me = [](std::thread::id id) { return id == std::this_thread::get_id(); };
  // From inside a callback, what has not started yet is dropped instead.
  if (std::ranges::none_of(visitors_, is_me))
    changed_.wait(lock, [&] { return closed_ || (background_runs_ == 0 && visitors_.empty()); });
  const bool was_closed = std::exchange(closed_, true);
  if (was_closed && std::ranges::any_of(visitors_, is_me)) return;
  changed_.notify_all();
  changed_.wait(lock, [&] { return std::ranges::all_of(visitors_, is_me); });
  std::swap(ended, state_);
}

}  // namespace relite::lite
