#include "dnn/core/fork_guard.h"

#include <pthread.h>

#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#endif

namespace relite {
namespace {

// Scopes read it and a fork writes it. glibc lets readers pass a waiting writer, so they can nest.
pthread_rwlock_t no_fork = PTHREAD_RWLOCK_INITIALIZER;

int fork_depth = 0;  // Written only in a new child, which has one thread.

void StartChild() {
  ++fork_depth;
#if __has_feature(thread_sanitizer)
  // The sanitizer does not see that a new start releases the lock.
  __tsan_mutex_pre_unlock(&no_fork, 0);
  __tsan_mutex_post_unlock(&no_fork, 0);
#endif
  // The child's thread has a new id, under which it could not unlock.
  pthread_rwlock_init(&no_fork, nullptr);
}

[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] { pthread_rwlock_wrlock(&no_fork); }, [] { pthread_rwlock_unlock(&no_fork); }, StartChild);

}  // namespace

int ForkDepth() { return fork_depth; }

ForkSafeLock::ForkSafeLock(std::mutex& mutex) : mutex_(mutex) {
  pthread_rwlock_rdlock(&no_fork);
  mutex_.lock();
}

ForkSafeLock::~ForkSafeLock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&no_fork);
}

}  // namespace relite
