/* Relite: run MegEngine and ONNX models.
 *
 * Handles are opaque, and can be destroyed in any order; destroying NULL does nothing. A model
 * serves any number of threads at once. Every other handle serves one thread at a time.
 *
 * A function that can fail returns a status and leaves a message for relite_last_error. It then
 * has not written to its out-parameters, and every handle stays usable.
 *
 * Tensors are DLPack tensors of any rank from 0 to 12. NULL strides mean row-major; any others
 * work too. Data must be aligned to the element size. Where a DLTensor describes only a type, its
 * data is NULL, an extent of -1 is free, and an ndim of -1 means that the rank is free as well.
 *
 * A CUDA context takes tensors in host memory and on its own device, and a CPU context only the
 * former.
 *
 * Strings are UTF-8, and those passed in are copied.
 */
#ifndef RELITE_H_
#define RELITE_H_

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RELITE_API __attribute__((visibility("default")))

/* ---- The library ---- */

#define RELITE_VERSION_MAJOR 0
#define RELITE_VERSION_MINOR 1
#define RELITE_VERSION_PATCH 0

/* The version of the loaded library, which may be newer than this header. Any pointer may be NULL.
 */
RELITE_API void relite_version(int32_t* major, int32_t* minor, int32_t* patch);

/* Later versions may add codes. */
typedef int32_t relite_status;
enum {
  RELITE_OK = 0,
  RELITE_INVALID_ARGUMENT = 1, /* Such as a wrong input name, type or shape. */
  RELITE_INVALID_MODEL = 2,    /* Damaged, or not a model. */
  RELITE_UNSUPPORTED = 3,
  RELITE_IO_ERROR = 4,
  RELITE_OUT_OF_MEMORY = 5,
  RELITE_DEVICE_ERROR = 6,
  RELITE_CANCELLED = 7,
  RELITE_CALLBACK_FAILED = 8,
  RELITE_INTERNAL_ERROR = 9
};

/* The message of this thread's last failure, valid until its next one. Never NULL. */
RELITE_API const char* relite_last_error(void);

/* The instruction set that CPU kernels use: "baseline", "avx2" or "avx512". The environment
 * variable RELITE_ISA caps it, and any other value there is an error. */
RELITE_API relite_status relite_isa(const char** name);

/* The instruction sets that this machine runs, from the plainest to the best, then NULL. */
RELITE_API const char* relite_machine_isa(size_t index);

/* The threads that a context has by default: one for each CPU that the process may use. */
RELITE_API int32_t relite_default_threads(void);

/* The number of devices of a type. For CUDA this loads the plug-in, and fails with the reason if
 * that, the driver or a device is missing. For a type that Relite does not know it is 0. */
RELITE_API relite_status relite_device_count(int32_t device_type, int32_t* count);

/* One line for people: the CPU's name, or a GPU's with the versions of its driver and libraries. It
 * opens the device, and fails with the reason if that cannot run. Release the text with
 * relite_string_destroy. */
RELITE_API relite_status relite_device_description(DLDevice device, char** text);

typedef int32_t relite_log_level;
enum {
  RELITE_LOG_DEBUG = 0,
  RELITE_LOG_INFO = 1,
  RELITE_LOG_WARNING = 2, /* The default. */
  RELITE_LOG_ERROR = 3,
  RELITE_LOG_OFF = 4
};

/* Logs go to stderr. */
RELITE_API relite_status relite_set_log_level(relite_log_level level);

/* Limits the host memory that all of Relite holds in this process. A call that would pass the limit
 * returns RELITE_OUT_OF_MEMORY. 0 restores the default: three quarters of the machine's memory, or
 * of its cgroup's limit if that is lower. */
RELITE_API relite_status relite_set_memory_limit(size_t bytes);

/* The limit, and how much counts against it now, in bytes. Either pointer may be NULL. */
RELITE_API relite_status relite_memory_usage(size_t* in_use, size_t* limit);

/* ---- Tensors that the caller owns ---- */

/* Allocates a row-major tensor with undefined contents. The device type kDLCUDAHost asks for
 * pinned host memory. */
RELITE_API relite_status relite_tensor_create(DLDevice device, DLDataType dtype, int32_t ndim,
                                              const int64_t* shape,
                                              DLManagedTensorVersioned** tensor);

/* Calls the tensor's deleter. */
RELITE_API void relite_tensor_destroy(DLManagedTensorVersioned* tensor);

/* Copies between two tensors of one type and shape that do not overlap, whatever their strides
 * and devices. It waits for the default CUDA stream first, and has finished when it returns. */
RELITE_API relite_status relite_tensor_copy(const DLTensor* destination, const DLTensor* source);

/* ---- Attributes: an operator's parameters by name ---- */

typedef struct relite_attributes relite_attributes;

RELITE_API relite_status relite_attributes_create(relite_attributes** attributes);
RELITE_API void relite_attributes_destroy(relite_attributes* attributes);

/* A scalar is a list of one, a flag is 0 or 1, and a mode is a string. */
RELITE_API relite_status relite_attributes_set_ints(relite_attributes* attributes, const char* name,
                                                    const int64_t* values, size_t count);
RELITE_API relite_status relite_attributes_set_floats(relite_attributes* attributes,
                                                      const char* name, const double* values,
                                                      size_t count);
RELITE_API relite_status relite_attributes_set_string(relite_attributes* attributes,
                                                      const char* name, const char* value);

/* Later versions may add kinds. */
typedef int32_t relite_attribute_kind;
enum { RELITE_ATTRIBUTE_INTS = 0, RELITE_ATTRIBUTE_FLOATS = 1, RELITE_ATTRIBUTE_STRING = 2 };

/* Lists the attributes in the order of their names, which belong to `attributes`. Either of `name`
 * and `kind` may be NULL. */
RELITE_API size_t relite_attributes_count(const relite_attributes* attributes);
RELITE_API relite_status relite_attributes_name(const relite_attributes* attributes, size_t index,
                                                const char** name, relite_attribute_kind* kind);

/* These fail if there is no such attribute of that kind. The results belong to `attributes`. */
RELITE_API relite_status relite_attributes_get_ints(const relite_attributes* attributes,
                                                    const char* name, const int64_t** values,
                                                    size_t* count);
RELITE_API relite_status relite_attributes_get_floats(const relite_attributes* attributes,
                                                      const char* name, const double** values,
                                                      size_t* count);
RELITE_API relite_status relite_attributes_get_string(const relite_attributes* attributes,
                                                      const char* name, const char** value);

/* ---- Options ----
 *
 * Functions that take options copy them, and accept NULL for the defaults. A callback and its
 * `user` pointer must stay valid while any handle made with them exists. A callback that returns
 * a status fails the call that ran it by returning anything but RELITE_OK. */

typedef struct relite_options relite_options;

RELITE_API relite_status relite_options_create(relite_options** options);
RELITE_API void relite_options_destroy(relite_options* options);

/* The default is the CPU. A device that cannot run is an error when the options are used. */
RELITE_API relite_status relite_options_set_device(relite_options* options, DLDevice device);

/* Up to 1024 CPU threads, the caller's included. The default, 0, is one for each CPU that the
 * process may use. Results do not depend on the number. */
RELITE_API relite_status relite_options_set_threads(relite_options* options, int32_t threads);

/* Non-zero runs the graph as the file has it, on the plain reference code. That is very slow. */
RELITE_API relite_status relite_options_set_reference(relite_options* options, int32_t enabled);

/* Non-zero reads a MegEngine model's weights in the compressed form of MegEngine Lite's
 * `has_compression`, which the file does not announce. */
RELITE_API relite_status relite_options_set_compressed_weights(relite_options* options,
                                                               int32_t enabled);

/* Non-zero makes relite_model_load_file note what it reads, for relite_model_source. That costs one
 * more pass over the bytes. */
RELITE_API relite_status relite_options_record_sources(relite_options* options, int32_t enabled);

/* What can be said of an algorithm, as bits. */
typedef uint32_t relite_algorithm_attributes;
enum {
  RELITE_ALGORITHM_REPRODUCIBLE = 1,       /* The same bits on every run. */
  RELITE_ALGORITHM_NAIVE = 2,              /* The reference code. */
  RELITE_ALGORITHM_AMPLIFIES_ROUNDING = 4, /* Full precision, but several times the usual error. */
  RELITE_ALGORITHM_TF32_ARITHMETIC = 8,    /* Rounds float32 factors to 10 bits of mantissa. */
  RELITE_ALGORITHM_F16_ARITHMETIC = 16     /* Rounds float32 factors to float16. */
};

/* Only algorithms with all `required` and no `forbidden` attributes are chosen. */
RELITE_API relite_status relite_options_set_algorithm_attributes(
    relite_options* options, relite_algorithm_attributes required,
    relite_algorithm_attributes forbidden);

/* Lets float32 operators use algorithms with RELITE_ALGORITHM_TF32_ARITHMETIC or
 * RELITE_ALGORITHM_F16_ARITHMETIC, whichever bits are given. The default is neither. */
RELITE_API relite_status relite_options_allow_reduced_precision(
    relite_options* options, relite_algorithm_attributes allowed);

/* Chooses algorithms by measured speed instead of by estimate. With a non-zero `measure`, planning
 * times each operator that has no recorded choice, which can take seconds. `cache_path` may be
 * NULL. Choices are read from that file, and new ones are added to it atomically. Those made on
 * another device or with other library versions are ignored, and so is a damaged file. Results can
 * then differ in their last bits between processes that chose differently. */
RELITE_API relite_status relite_options_set_tuning(relite_options* options, int32_t measure,
                                                   const char* cache_path);

/* Choices by measured speed that live in memory, for callers that manage the file themselves. One
 * serves any number of threads at once. */
typedef struct relite_tuning relite_tuning;

RELITE_API relite_status relite_tuning_create(relite_tuning** tuning);
RELITE_API void relite_tuning_destroy(relite_tuning* tuning);
/* Adds the choices in a cache file. A missing or damaged file has none. */
RELITE_API relite_status relite_tuning_read(relite_tuning* tuning, const char* path);
/* The contents for a cache file, or "" if there are no choices. Release the text with
 * relite_string_destroy. */
RELITE_API relite_status relite_tuning_text(const relite_tuning* tuning, char** text);

/* As relite_options_set_tuning with `measure`, but choices come from `tuning` and are added to it.
 */
RELITE_API relite_status relite_options_share_tuning(relite_options* options,
                                                     const relite_tuning* tuning);

/* Only algorithms that need at most this much scratch memory are chosen. The default is no limit.
 */
RELITE_API relite_status relite_options_set_workspace_limit(relite_options* options, size_t bytes);

/* The most trips that all loops of one run may make together. A run that needs more returns
 * RELITE_UNSUPPORTED. 0 restores the default of 10,000,000. */
RELITE_API relite_status relite_options_set_loop_limit(relite_options* options, uint64_t trips);

/* Supplies the arena, which holds intermediate values and scratch memory. A CUDA context asks for
 * device memory and for pinned host memory. `allocate` returns NULL
 * on failure. */
typedef void* (*relite_allocate_fn)(void* user, DLDevice device, size_t bytes, size_t alignment);
typedef void (*relite_free_fn)(void* user, DLDevice device, void* memory);
RELITE_API relite_status relite_options_set_allocator(relite_options* options,
                                                      relite_allocate_fn allocate,
                                                      relite_free_fn free, void* user);

/* Gives each context threads of its own instead of the process's pool. `callback` runs once on
 * each of them, by the end of the first run. Index 0 is the thread that makes that run. */
typedef void (*relite_affinity_fn)(void* user, int32_t thread_index);
RELITE_API relite_status relite_options_set_affinity(relite_options* options,
                                                     relite_affinity_fn callback, void* user);

/* ---- Custom operators ---- */

/* One use of a custom operator, valid during the callback. Its tensors are row-major, in host
 * memory. */
typedef struct relite_call relite_call;
typedef relite_status (*relite_custom_fn)(void* user, relite_call* call);

/* Supplies an ONNX operator to the models loaded with these options; `domain` is "" for the
 * default one. `infer` sees only the inputs' types and must set each output's. It runs at load,
 * where extents and ranks may be free, and again for each new input shape. `run` fills the
 * outputs, and may be called from several threads at once. */
RELITE_API relite_status relite_options_add_custom_op(relite_options* options, const char* domain,
                                                      const char* name, relite_custom_fn infer,
                                                      relite_custom_fn run, void* user);

RELITE_API const relite_attributes* relite_call_attributes(const relite_call* call);
RELITE_API size_t relite_call_input_count(const relite_call* call);
RELITE_API size_t relite_call_output_count(const relite_call* call);
/* NULL for an input that is left out. */
RELITE_API const DLTensor* relite_call_input(const relite_call* call, size_t index);
/* For `run`. */
RELITE_API const DLTensor* relite_call_output(const relite_call* call, size_t index);
/* For `infer`. */
RELITE_API relite_status relite_call_set_output_type(relite_call* call, size_t index,
                                                     DLDataType dtype, int32_t ndim,
                                                     const int64_t* shape);
/* Records why the callback fails, and returns the status for it to return. */
RELITE_API relite_status relite_call_fail(relite_call* call, const char* message);

/* ---- Models: a graph and its weights ---- */

typedef struct relite_model relite_model;

/* The format is recognised from the contents. The model keeps no hold on the file or the bytes. */
RELITE_API relite_status relite_model_load_file(const char* path, const relite_options* options,
                                                relite_model** model);
RELITE_API relite_status relite_model_load_memory(const void* bytes, size_t size,
                                                  const relite_options* options,
                                                  relite_model** model);
RELITE_API void relite_model_destroy(relite_model* model);

RELITE_API size_t relite_model_input_count(const relite_model* model);
RELITE_API size_t relite_model_output_count(const relite_model* model);

/* The name and type of an input or output, which belong to the model; either pointer may be NULL.
 * A MegEngine model reports the shapes that it was dumped with, and accepts any others that its
 * operators allow. */
RELITE_API relite_status relite_model_input(const relite_model* model, size_t index,
                                            const char** name, const DLTensor** type);
RELITE_API relite_status relite_model_output(const relite_model* model, size_t index,
                                             const char** name, const DLTensor** type);
RELITE_API relite_status relite_model_find_input(const relite_model* model, const char* name,
                                                 size_t* index);

/* The stretches of files that a model was read from, if its options asked to record them. The first
 * is the model's whole file, with the location "". The others hold external weights, at a location
 * relative to the model's folder, which belongs to the model. Any pointer may be NULL. */
RELITE_API size_t relite_model_source_count(const relite_model* model);
RELITE_API relite_status relite_model_source(const relite_model* model, size_t index,
                                             const char** location, int64_t* offset, int64_t* size,
                                             uint64_t* checksum);
/* The checksum that relite_model_source gives for such bytes. It is not cryptographic. */
RELITE_API relite_status relite_checksum(const void* bytes, size_t size, uint64_t* checksum);

/* Describes a model file, even one with unsupported operators, as a JSON object:
 *   format, producer   strings
 *   inputs, outputs    [{name, dtype, shape}], with null for a free extent or rank
 *   operators          {name: count}, under the file's own names
 *   unsupported        [{name, count, reason, domain, version}], with an empty reason for an
 *                      unknown operator, and the ONNX operator set or else "" and 0
 *   weight_bytes       a number
 * Release the text with relite_string_destroy. */
RELITE_API relite_status relite_inspect_file(const char* path, const relite_options* options,
                                             char** json);
RELITE_API relite_status relite_inspect_memory(const void* bytes, size_t size,
                                               const relite_options* options, char** json);
RELITE_API void relite_string_destroy(char* text);

/* ---- Test cases, which MegEngine can dump with a model ---- */

typedef struct relite_test_cases relite_test_cases;

/* Reads them from the bytes of a model file, and keeps no hold on those. Most files have none. */
RELITE_API relite_status relite_test_cases_read(const void* bytes, size_t size,
                                                relite_test_cases** cases);
RELITE_API void relite_test_cases_destroy(relite_test_cases* cases);
RELITE_API size_t relite_test_cases_count(const relite_test_cases* cases);

/* A case's value for the model's input or output of this name, which belongs to `cases`. An output
 * that the file does not check gives a NULL tensor. Otherwise `max_error`, which may be NULL, gets
 * the file's limit on |a - b| / max(1, min(|a|, |b|)). */
RELITE_API relite_status relite_test_cases_input(const relite_test_cases* cases, size_t index,
                                                 const char* name, const DLTensor** tensor);
RELITE_API relite_status relite_test_cases_expected(const relite_test_cases* cases, size_t index,
                                                    const char* name, const DLTensor** tensor,
                                                    double* max_error);

/* ---- Contexts: one caller's memory and plans for a model ---- */

typedef struct relite_context relite_context;

/* NULL options are the model's. All contexts of a model share its weights. */
RELITE_API relite_status relite_context_create(const relite_model* model,
                                               const relite_options* options,
                                               relite_context** context);
RELITE_API void relite_context_destroy(relite_context* context);

/* Makes a CUDA context enqueue its work on the caller's cudaStream_t, which must outlive that use.
 * A run whose inputs and outputs are all on the device, and that has no node on the CPU, control
 * flow or computed shape, then returns without waiting. Pass cudaStreamLegacy for the default
 * stream. NULL restores the context's own stream, which waits for the default stream, and on which
 * every run has finished when it returns. */
RELITE_API relite_status relite_context_set_stream(relite_context* context, void* stream);

/* Waits for runs that have not finished, and reports what went wrong in them. */
RELITE_API relite_status relite_context_synchronize(relite_context* context);

/* Makes `context` use the arena of `owner`. Their runs then take turns. The arena keeps
 * the allocator of `owner`, which must stay valid while any context shares it. */
RELITE_API relite_status relite_context_share_arena(relite_context* context,
                                                    const relite_context* owner);

/* Chooses what runs compute: any of the model's outputs and named intermediate values. NULL names
 * restore the model's outputs. Output indices refer to this list, and bound outputs are released.
 */
RELITE_API relite_status relite_context_select_outputs(relite_context* context,
                                                       const char* const* names, size_t count);
RELITE_API size_t relite_context_output_count(const relite_context* context);

/* Borrows the tensor's data, which each run reads until the input is set again; NULL unsets it.
 * The shape may differ from one run to the next. */
RELITE_API relite_status relite_context_set_input(relite_context* context, size_t index,
                                                  const DLTensor* tensor);

/* The type that an output has with the current inputs, without running the model. It is valid
 * until the next call that changes or runs the context. Input data is read only where it decides
 * a shape, and may otherwise be NULL. In a model with control flow, or whose shapes depend on
 * computed data, extents and ranks can be free. */
RELITE_API relite_status relite_context_output_type(relite_context* context, size_t index,
                                                    const DLTensor** type);

/* Makes runs write an output into the caller's memory, until it is bound again; NULL releases it.
 * At each run the tensor must have the output's type and shape, and overlap no input or output. */
RELITE_API relite_status relite_context_bind_output(relite_context* context, size_t index,
                                                    const DLTensor* tensor);

/* Non-zero leaves the outputs that are not bound on the context's device. The default is the host.
 */
RELITE_API relite_status relite_context_keep_outputs_on_device(relite_context* context,
                                                               int32_t enabled);

/* The nodes that run on the CPU, between copies, because the device has no algorithm for them with
 * the current inputs. The first call plans the model, and needs input data only where it decides a
 * shape. Nodes behind control flow or a computed shape are listed once a run has reached them. The
 * strings are valid until the next call that changes or runs the context. */
RELITE_API relite_status relite_context_cpu_node_count(relite_context* context, size_t* count);
RELITE_API relite_status relite_context_cpu_node(relite_context* context, size_t index,
                                                 const char** name, const char** op,
                                                 const char** reason);

/* Plans for the current inputs and bound outputs without running, as far as the first control flow
 * or computed shape. It needs input data only where that decides a shape. */
RELITE_API relite_status relite_context_plan(relite_context* context);

/* Computes the outputs. The first run at an input shape plans it, and takes longer. */
RELITE_API relite_status relite_context_run(relite_context* context);

/* Frees the context's arena, plans and outputs, so that little but the model's weights is left.
 * Inputs, bound outputs and the choice of outputs stay, and the next run plans again. */
RELITE_API relite_status relite_context_trim(relite_context* context);

/* An output of the last run, valid until the next run, trim or choice of outputs. It may be that
 * run's input. */
RELITE_API relite_status relite_context_output(relite_context* context, size_t index,
                                               const DLTensor** tensor);

/* Hands an unbound output of the last run over to the caller, without a copy. */
RELITE_API relite_status relite_context_take_output(relite_context* context, size_t index,
                                                    DLManagedTensorVersioned** tensor);

/* Makes the run or the planning in progress, if there is one, return RELITE_CANCELLED, even from
 * within a step. Safe from any thread and from a signal handler. */
RELITE_API void relite_context_cancel(relite_context* context);

/* A run, or planning, calls `should_cancel` on its own thread at most ten times a second, and is
 * cancelled if that returns nonzero. A shorter one never calls it. The callback may use other
 * contexts. NULL removes it. */
typedef int32_t (*relite_cancel_fn)(void* user);
RELITE_API relite_status relite_context_set_cancel_callback(relite_context* context,
                                                            relite_cancel_fn should_cancel,
                                                            void* user);

/* ---- Observing a run ---- */

/* One finished step of a run: a node, several fused nodes, or a copy that the plan added. It and
 * everything taken from it are valid during the callback. */
typedef struct relite_step relite_step;
typedef relite_status (*relite_observer_fn)(void* user, const relite_step* step);

/* NULL removes the observer. */
RELITE_API relite_status relite_context_set_observer(relite_context* context,
                                                     relite_observer_fn observer, void* user);

RELITE_API const char* relite_step_name(const relite_step* step);
RELITE_API const char* relite_step_operator(const relite_step* step);
/* "view" for a step that moves no data. */
RELITE_API const char* relite_step_algorithm(const relite_step* step);
RELITE_API relite_algorithm_attributes relite_step_attributes(const relite_step* step);
RELITE_API double relite_step_seconds(const relite_step* step);
/* Multiplications and additions by the operator's definition; 0 except for products and
 * convolutions. */
RELITE_API double relite_step_flops(const relite_step* step);
RELITE_API size_t relite_step_output_count(const relite_step* step);
RELITE_API const DLTensor* relite_step_output(const relite_step* step, size_t index);
/* The value's name in the model file, or "" if it has none. */
RELITE_API const char* relite_step_output_name(const relite_step* step, size_t index);
/* A number for the value that is the same in every context of the model, reference ones included,
 * or -1 for a copy that the plan added and for a value inside a subgraph. */
RELITE_API int64_t relite_step_output_id(const relite_step* step, size_t index);
/* The same numbers for what the step's node reads, and -1 for an input that is left out. */
RELITE_API size_t relite_step_input_count(const relite_step* step);
RELITE_API int64_t relite_step_input_id(const relite_step* step, size_t index);

/* ---- One operator at a time ---- */

typedef struct relite_op relite_op;

/* The operators' names in order, then NULL. */
RELITE_API const char* relite_op_name(size_t index);

/* NULL attributes are the operator's defaults. */
RELITE_API relite_status relite_op_create(const char* name, const relite_attributes* attributes,
                                          const relite_options* options, relite_op** op);
RELITE_API void relite_op_destroy(relite_op* op);

/* Borrows the tensors' data until the inputs are set again. A NULL entry leaves an optional input
 * out. The calls below need this one first, and their results are valid until its next use. */
RELITE_API relite_status relite_op_set_inputs(relite_op* op, const DLTensor* const* inputs,
                                              size_t count);

RELITE_API size_t relite_op_output_count(const relite_op* op);
RELITE_API relite_status relite_op_output_type(const relite_op* op, size_t index,
                                               const DLTensor** type);

/* The operator's algorithms on the device; one that only makes a view has none. `declined` is NULL
 * if the algorithm can take the inputs, and otherwise says why not. Any pointer may be NULL. */
RELITE_API size_t relite_op_algorithm_count(const relite_op* op);
RELITE_API relite_status relite_op_algorithm(const relite_op* op, size_t index, const char** name,
                                             relite_algorithm_attributes* attributes,
                                             size_t* workspace_bytes, const char** declined);

/* Makes runs use this algorithm or fail. NULL restores the automatic choice. */
RELITE_API relite_status relite_op_force_algorithm(relite_op* op, const char* name);

/* Writes into the caller's tensors, under the rules of relite_context_bind_output. */
RELITE_API relite_status relite_op_run(relite_op* op, const DLTensor* const* outputs, size_t count);

#ifdef __cplusplus
}
#endif

#endif /* RELITE_H_ */
