/* Relite's implementation of the MegEngine Lite C API. This header includes the others.
 *
 * A function that returns an int gives 0, or -1 and a message for LITE_get_last_error. It then has
 * not written to its out-parameters, and every handle stays usable.
 *
 * A handle's value is never reused. Using a null or stale one fails, and destroying one, or a
 * tensor that a network owns, does nothing.
 *
 * Any handle works from any thread, and different networks run at the same time. Changes to one
 * object must not overlap; getters and LITE_tensor_slice may.
 *
 * Strings, keys and arrays that are passed in are copied.
 */
#ifndef LITE_C_GLOBAL_H_
#define LITE_C_GLOBAL_H_

#include "network_c.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The MegEngine Lite release that the library stands in for: 1.13.0 or 1.8.2. */
LITE_API int LITE_get_version(int* major, int* minor, int* patch);

/* This thread's last failure, or else the process's, or else "". Success does not clear it. The
 * text is UTF-8, and valid until this thread next fails, reads or clears. */
LITE_API const char* LITE_get_last_error(void);
LITE_API ErrorCode LITE_get_last_error_code(void);
LITE_API void LITE_clear_last_error(void);

/* Logs go to stderr. The default level is ERROR. */
LITE_API int LITE_set_log_level(LiteLogLevel level);
LITE_API int LITE_get_log_level(LiteLogLevel* level);

/* For the CPU, the number of logical CPUs. 0 for a device that is absent or cannot run. */
LITE_API int LITE_get_device_count(LiteDeviceType device_type, size_t* count);

/* Does nothing, as Relite caches no free memory. */
LITE_API int LITE_try_coalesce_all_free_memory(void);

/* ---- Encrypted and packed models ---- */

/* Returns the size of the plain text. It is called with a NULL `output` first, and then again to
 * fill `output`, despite its const. */
typedef size_t (*LiteDecryptionFunc)(const void* input, size_t input_size, const uint8_t* key,
                                     size_t key_size, const void* output);

/* Adds a cipher. AES_default, RC4_default and SIMPLE_FAST_RC4_default are built in. */
LITE_API int LITE_register_decryption_and_key(const char* name, LiteDecryptionFunc decrypt,
                                              const uint8_t* key, size_t key_size);

/* A NULL function or a key size of 0 keeps that part. */
LITE_API int LITE_update_decryption_or_key(const char* name, LiteDecryptionFunc decrypt,
                                           const uint8_t* key, size_t key_size);

/* Reads a packed model's info block, and changes the settings that it is given. `config` and `io`
 * start as the network's, and the rest as 0, 1, 0 and 0. What they point to afterwards is copied.
 * The result is ignored. */
typedef int (*LiteParseInfoFunc)(const void* info, size_t info_size, const char* model_name,
                                 LiteConfig* config, LiteNetworkIO* io, int* device_id,
                                 size_t* threads, int* is_cpu_inplace_mode, int* use_tensorrt);

/* Adds a parser. LITE_default, which reads JSON, is built in. */
LITE_API int LITE_register_parse_info_func(const char* name, LiteParseInfoFunc parse);

/* ---- The choices that LITE_ALGO_PROFILE made ---- */

/* Networks that load from now on start from the choices in the file, which need not exist. With
 * `always_sync` new choices go straight back to it. */
LITE_API int LITE_set_persistent_cache(const char* path, int always_sync);
LITE_API int LITE_dump_persistent_cache(const char* path);

/* ---- Vendor features: these always fail ---- */

LITE_API int LITE_set_loader_lib_path(const char* path);
LITE_API int LITE_set_tensor_rt_cache(const char* path);
LITE_API int LITE_dump_tensor_rt_cache(void);
LITE_API int LITE_register_memory_pair(void* virtual_address, void* physical_address, size_t bytes,
                                       LiteDeviceType device_type, LiteBackend backend);
LITE_API int LITE_clear_memory_pair(void* virtual_address, void* physical_address,
                                    LiteDeviceType device_type, LiteBackend backend);
LITE_API int LITE_lookup_physic_ptr(void* virtual_address, void** physical_address,
                                    LiteDeviceType device_type, LiteBackend backend);

#ifdef __cplusplus
}
#endif

#endif /* LITE_C_GLOBAL_H_ */
