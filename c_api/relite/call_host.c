/* In C, where a cleanup handler needs no help from the library's private C++ runtime. */
#include "c_api/relite/call_host.h"

#include <pthread.h>
#include <unistd.h>

static void SleepForGood(void* unused) {
  (void)unused;
  for (;;) pause();
}

relite_status CallHost(relite_custom_fn callback, void* user, relite_call* call) {
  volatile relite_status status = RELITE_OK;
  pthread_cleanup_push(SleepForGood, NULL);
  status = callback(user, call);
  pthread_cleanup_pop(0);
  return status;
}
