/* A client in strict C99, which shows that relite.h is that too. */
#ifndef TEST_C_API_C99_CLIENT_H_
#define TEST_C_API_C99_CLIENT_H_

#include <relite.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the model at `path` on one row. */
relite_status RunFromC(const char* path, float x[3], float y[2]);

#ifdef __cplusplus
}
#endif

#endif /* TEST_C_API_C99_CLIENT_H_ */
