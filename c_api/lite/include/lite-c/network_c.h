/* Networks of the MegEngine Lite API. global_c.h has the rules for errors, handles and threads.
 *
 * LiteConfig is passed by value and has two sizes. As it stands this header is for
 * liblite_shared.so. Define LITE_ABI_1_8 to build against liblite_shared_1_8.so.
 */
#ifndef LITE_C_NETWORK_H_
#define LITE_C_NETWORK_H_

#include "tensor_c.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Relite ignores the fields that have no comment, as they only tune MegEngine. */
typedef struct {
  int weight_preprocess;
  int fuse_preprocess;
  int fake_next_exec; /* The first forward plans and calls the callbacks, but computes nothing. */
  int var_sanity_check_first_run;
  int const_shape;
  int force_dynamic_alloc;
  int force_output_dynamic_alloc; /* The load fails if this and the next are both set. */
  int force_output_use_user_specified_memory;
  int no_profiling_on_shape_change;
  int jit_level;
  int comp_node_seq_record_level;
  int graph_opt_level;
  int async_exec_level;
  int enable_nchw44;
  int enable_nchw44_dot;
  int enable_nchw88;
  int enable_nhwcd4;
  int enable_nchw4;
  int enable_nchw32;
  int enable_nchw64;
} LiteOptions;

/* A NULL or empty name means "not set". */
typedef struct LiteConfig {
  int has_compression; /* The model's weights are compressed. */
  int device_id;       /* -1 is the first device. */
  LiteDeviceType device_type;
  LiteBackend backend;
  const char* bare_model_cryption_name; /* The cipher of a model that is not packed. */
  LiteOptions options;
#ifndef LITE_ABI_1_8
  int auto_optimize_inference;     /* Ignored: Relite always optimizes. */
  const char* discrete_input_name; /* See LITE_get_discrete_tensor. */
#endif
} LiteConfig;

typedef struct LiteExtraConfig {
  int disable_configure_by_model_info; /* Ignore a packed model's options and I/O list. */
} LiteExtraConfig;

/* Settings for one input or output. A name that the model lacks is dropped. */
typedef struct {
  const char* name;
  int is_host; /* 0 keeps the tensor on a CUDA network's device. */
  LiteIOType io_type;
  LiteLayout config_layout; /* Unless its ndim is 0, it replaces an input's layout. */
} LiteIO;

typedef struct {
  LiteIO* inputs;
  LiteIO* outputs;
  size_t input_size;
  size_t output_size;
} LiteNetworkIO;

typedef void* LiteNetwork;

extern LITE_API const LiteOptions default_option;
extern LITE_API const LiteIO default_io;

/* Static storage: copy the result before changing it. */
LITE_API LiteConfig* default_config(void);
LITE_API LiteNetworkIO* default_network_io(void);

/* ---- Making and destroying ---- */

LITE_API int LITE_make_default_network(LiteNetwork* network);
LITE_API int LITE_make_network_config(LiteNetwork* network, LiteConfig config);
LITE_API int LITE_make_network(LiteNetwork* network, LiteConfig config, LiteNetworkIO io);

/* Waits for a running forward and its callbacks. The network's tensors and names end with it. */
LITE_API int LITE_destroy_network(LiteNetwork network);

/* ---- Settings that must come before the load ---- */

LITE_API int LITE_set_device_id(LiteNetwork network, int device_id);
LITE_API int LITE_set_stream_id(LiteNetwork network, int stream_id);

/* The default is 1. */
LITE_API int LITE_set_cpu_threads_number(LiteNetwork network, size_t threads);

/* Makes LITE_forward compute on the calling thread even with an async callback. */
LITE_API int LITE_set_cpu_inplace_mode(LiteNetwork network);

LITE_API int LITE_extra_configure(LiteNetwork network, LiteExtraConfig config);

/* Supplies the memory for intermediate values. */
typedef void* (*LiteAllocate)(LiteDeviceType device_type, int device_id, size_t bytes,
                              size_t alignment);
typedef void (*LiteFree)(LiteDeviceType device_type, int device_id, void* memory);
LITE_API int LITE_set_memory_allocator(LiteNetwork network, LiteAllocate allocate,
                                       LiteFree release);

/* Makes `destination` keep its intermediate values in the memory of `source`. Their runs then take
 * turns. The misspelling is part of the interface. */
LITE_API int LITE_share_runtime_memroy(LiteNetwork destination, LiteNetwork source);

/* Logs a warning and has no other effect. */
LITE_API int LITE_use_tensorrt(LiteNetwork network);

/* Permits LITE_dump_layout_transform_model. Relite always chooses its own layouts. */
LITE_API int LITE_enable_global_layout_transform(LiteNetwork network);

/* ---- Loading ---- */

/* These take a MegEngine or ONNX model, bare, encrypted or packed, and keep no hold on the file or
 * the bytes. A network loads once; a load that failed can be tried again. */
LITE_API int LITE_load_model_from_path(LiteNetwork network, const char* path);
LITE_API int LITE_load_model_from_mem(LiteNetwork network, void* bytes, size_t size);

/* Loads `destination` with the model of `source`, without copying the weights. */
LITE_API int LITE_shared_weight_with_network(LiteNetwork destination, LiteNetwork source);

/* A model's names and layouts, in arrays that stay valid for as long as the process lives. */
LITE_API int LITE_get_model_io_info_by_path(const char* path, LiteConfig config, LiteNetworkIO* io);
LITE_API int LITE_get_model_io_info_by_memory(const void* bytes, size_t size, LiteConfig config,
                                              LiteNetworkIO* io);

/* ---- Inputs and outputs ---- */

/* The network owns the tensor, and gives the same handle each time. */
LITE_API int LITE_get_io_tensor(LiteNetwork network, const char* name, LiteTensorPhase phase,
                                LiteTensor* tensor);

/* One batch item of the input that LiteConfig's discrete_input_name names. Each item has memory of
 * its own, and a forward joins them along axis 0. The phase must be LITE_INPUT. */
LITE_API int LITE_get_discrete_tensor(LiteNetwork network, const char* name, size_t item,
                                      LiteTensorPhase phase, LiteTensor* tensor);

/* The network owns the names. Outputs come in the model's order, and inputs in MegEngine Lite's,
 * which is not the model's. */
LITE_API int LITE_get_input_name(LiteNetwork network, size_t index, const char** name);
LITE_API int LITE_get_output_name(LiteNetwork network, size_t index, const char** name);

/* Either pointer may be NULL. `*count` is only written, so `names` must have room for all.
 * Configured outputs come first. */
LITE_API int LITE_get_all_input_name(LiteNetwork network, size_t* count, const char** names);
LITE_API int LITE_get_all_output_name(LiteNetwork network, size_t* count, const char** names);

/* ---- Running ---- */

/* Starts a run on the inputs' current layouts and memory. Each output is written into the storage
 * that its tensor has, and moves only if it outgrows that. */
LITE_API int LITE_forward(LiteNetwork network);

/* Returns once the outputs are valid, and reports a failure of a run in the background. */
LITE_API int LITE_wait(LiteNetwork network);

/* Setting a callback replaces the one of its kind. Each is called once per forward, and may use the
 * network. Results are ignored, and arrays are valid during the call. */

/* From now on LITE_forward returns early, and a worker thread calls this when the run has ended. */
typedef int (*LiteAsyncCallback)(void);
typedef int (*LiteAsyncCallbackWithData)(void* user);
LITE_API int LITE_set_async_callback(LiteNetwork network, LiteAsyncCallback callback);
LITE_API int LITE_set_async_callback_with_userdata(LiteNetwork network,
                                                   LiteAsyncCallbackWithData callback, void* user);

/* Called by LITE_forward before it reads the inputs. NULL removes it. */
typedef int (*LiteStartCallback)(const LiteIO* inputs, const LiteTensor* tensors, size_t count);
typedef int (*LiteStartCallbackWithData)(const LiteIO* inputs, const LiteTensor* tensors,
                                         size_t count, void* user);
LITE_API int LITE_set_start_callback(LiteNetwork network, LiteStartCallback callback);
LITE_API int LITE_set_start_callback_with_userdata(LiteNetwork network,
                                                   LiteStartCallbackWithData callback, void* user);

/* Called after the async callback, or by LITE_wait if there is none. NULL removes it. */
typedef int (*LiteFinishCallback)(const LiteIO* outputs, const LiteTensor* tensors, size_t count);
typedef int (*LiteFinishCallbackWithData)(const LiteIO* outputs, const LiteTensor* tensors,
                                          size_t count, void* user);
LITE_API int LITE_set_finish_callback(LiteNetwork network, LiteFinishCallback callback);
LITE_API int LITE_set_finish_callback_with_userdata(LiteNetwork network,
                                                    LiteFinishCallbackWithData callback,
                                                    void* user);

/* After the load, on a CPU. Runs once on each of the n threads by the end of the next forward. The
 * thread that drives the run has the id n - 1, and is the caller's only in inplace mode. */
typedef int (*LiteThreadAffinityCallback)(int thread_id);
LITE_API int LITE_set_runtime_thread_affinity(LiteNetwork network,
                                              LiteThreadAffinityCallback callback);

/* ---- Choosing algorithms ---- */

LITE_API int LITE_set_network_algo_policy(LiteNetwork network, LiteAlgoSelectStrategy strategy);

/* `shared_batch_size` is ignored. A non-zero `binary_equal_between_batch` gives equal batch items
 * equal bits, by running a batch above 1 on the very slow reference code. It fails on CUDA. */
LITE_API int LITE_set_network_algo_fastrun_config(LiteNetwork network,
                                                  unsigned int shared_batch_size,
                                                  int binary_equal_between_batch);

/* Prefers algorithms that need at most this much scratch memory. */
LITE_API int LITE_set_network_algo_workspace_limit(LiteNetwork network, size_t bytes);

/* ---- Looking inside ---- */

LITE_API int LITE_get_device_type(LiteNetwork network, LiteDeviceType* device_type);
LITE_API int LITE_get_device_id(LiteNetwork network, int* device_id);
LITE_API int LITE_get_stream_id(LiteNetwork network, int* stream_id);
LITE_API int LITE_get_cpu_threads_number(LiteNetwork network, size_t* threads);
LITE_API int LITE_is_cpu_inplace_mode(LiteNetwork network, int* is_inplace);

/* A packed model's extra_info as JSON text, or else "". The network owns it. */
LITE_API int LITE_get_model_extra_info(LiteNetwork network, const char** text, int* size);

/* Rewrites the file after each run with the time of every step, as JSON. */
LITE_API int LITE_enable_profile_performance(LiteNetwork network, const char* path);

/* Records every value that later runs compute: summaries in one text file, or a binary file each in
 * an existing folder. The later call wins. */
LITE_API int LITE_enable_io_txt_dump(LiteNetwork network, const char* path);
LITE_API int LITE_enable_io_bin_dump(LiteNetwork network, const char* folder);

/* Writes the loaded model, decrypted and otherwise unchanged. */
LITE_API int LITE_dump_layout_transform_model(LiteNetwork network, const char* path);

/* Always fails. */
LITE_API int LITE_get_static_memory_alloc_info(LiteNetwork network, const char* folder);

#ifdef __cplusplus
}
#endif

#endif /* LITE_C_NETWORK_H_ */
