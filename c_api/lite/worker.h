// A thread that runs tasks in order.
#pragma once

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace relite::lite {

class Worker {
 public:
  Worker() : queue_(std::make_shared<Queue>()) {
    // The thread shares the queue, because a task may destroy this object.
    std::thread thread([queue = queue_] {
      while (queue->RunNext(true)) continue;
    });
    id_ = thread.get_id();
    thread.detach();
  }
  Worker(const Worker&) = delete;

  // Tasks that were posted still run.
  ~Worker() {
    if (!is_alive()) return;
    const std::scoped_lock lock(queue_->mutex);
    queue_->closed = true;
    queue_->changed.notify_one();
  }

  // False in a forked child, which has no such thread.
  bool is_alive() const { return process_ == getpid(); }
  bool is_this_thread() const { return id_ == std::this_thread::get_id() && is_alive(); }

  // The task must not throw.
  void Post(std::function<void()> task) {
    const std::scoped_lock lock(queue_->mutex);
    queue_->tasks.push_back(std::move(task));
    queue_->changed.notify_one();
  }

  // For a task that needs a later one to be done. Returns false if there was none.
  bool RunNextHere() { return std::shared_ptr(queue_)->RunNext(false); }

 private:
  struct Queue {
    bool RunNext(bool may_wait) {
      std::unique_lock lock(mutex);
      if (may_wait) changed.wait(lock, [&] { return closed || !tasks.empty(); });
      if (tasks.empty()) return false;
      const std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      task();
      return true;
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> tasks;
    bool closed = false;
  };

  const std::shared_ptr<Queue> queue_;
  const pid_t process_ = getpid();
  std::thread::id id_;
};

}  // namespace relite::lite
