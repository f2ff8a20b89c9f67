/* Calls a custom operator's callback, which may end its thread. */
#ifndef RELITE_CALL_HOST_H_
#define RELITE_CALL_HOST_H_

#include "c_api/relite/relite.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Python ends a daemon thread with pthread_exit if it enters the interpreter during exit. That
 * cannot unwind through the library, and would abort the process, so the thread sleeps for good. */
relite_status CallHost(relite_custom_fn callback, void* user, relite_call* call);

#ifdef __cplusplus
}
#endif

#endif /* RELITE_CALL_HOST_H_ */
