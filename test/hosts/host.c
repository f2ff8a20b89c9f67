/* A program that embeds Relite and owns the allocator, to count allocations and to refuse them.
 * Usage: host COMMAND MODEL. It prints nothing but its findings. */
#include <errno.h>
#include <lite-c/global_c.h>
#include <pthread.h>
#include <relite.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ---- The allocator ---- */

void* __libc_memalign(size_t alignment, size_t bytes);
void* __libc_realloc(void* memory, size_t bytes);
void __libc_free(void* memory);

static atomic_long requests, live_blocks, mapped_bytes;
static atomic_long first_refused = -1, last_refused = -1;

static bool Refuses(void) {
  const long request = requests++;
  if (request < first_refused || request > last_refused) return false;
  errno = ENOMEM;
  return true;
}

void* aligned_alloc(size_t alignment, size_t bytes) {
  void* memory = Refuses() ? NULL : __libc_memalign(alignment, bytes);
  live_blocks += memory != NULL;
  return memory;
}

int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  *memory = aligned_alloc(alignment, bytes);
  return *memory != NULL ? 0 : ENOMEM;
}

void* malloc(size_t bytes) { return aligned_alloc(_Alignof(max_align_t), bytes); }

void* calloc(size_t count, size_t size) {
  void* memory = aligned_alloc(_Alignof(max_align_t), count * size);
  return memory != NULL ? memset(memory, 0, count * size) : NULL;
}

void* realloc(void* memory, size_t bytes) {
  if (memory == NULL) return malloc(bytes);
  return Refuses() ? NULL : __libc_realloc(memory, bytes);
}

void free(void* memory) {
  live_blocks -= memory != NULL;
  __libc_free(memory);
}

void* mmap(void* start, size_t bytes, int access, int flags, int file, off_t offset) {
  if (Refuses()) return MAP_FAILED;
  void* memory = (void*)syscall(SYS_mmap, start, bytes, access, flags, file, offset);
  if (memory != MAP_FAILED) mapped_bytes += bytes;
  return memory;
}

int munmap(void* start, size_t bytes) {
  mapped_bytes -= bytes;
  return (int)syscall(SYS_munmap, start, bytes);
}

/* The tuning cache is saved thousands of times, which should not wait for a disk. */
int fsync(int descriptor) {
  (void)descriptor;
  return 0;
}

typedef struct {
  long blocks, mapped, descriptors;
} Usage;

static Usage CurrentUsage(void) {
  Usage usage = {live_blocks, mapped_bytes, 0};
  for (int descriptor = 0; descriptor < 32; ++descriptor)
    usage.descriptors += lseek(descriptor, 0, SEEK_CUR) >= 0;
  return usage;
}

/* ---- A model's whole life ---- */

static void Require(bool condition, const char* what) {
  if (condition) return;
  const long refused = first_refused;
  last_refused = -1;
  fprintf(stderr, "%s (refusing request %ld): %s\n", what, refused, relite_last_error());
  _exit(1);
}

static long failed_calls;

/* A call may fail for lack of memory, and must then work when there is some again. */
static bool Recovers(relite_status status) {
  if (status == RELITE_OK) return false;
  Require(last_refused >= 0, "a call failed with memory to spare");
  Require(status == RELITE_OUT_OF_MEMORY, "the status is not RELITE_OUT_OF_MEMORY");
  last_refused = -1;
  ++failed_calls;
  return true;
}

enum { kMostPorts = 256, kMostAxes = 12, kFreeExtent = 8 };

typedef struct {
  relite_options* options;
  relite_model* model;
  relite_context* context;
  DLManagedTensorVersioned* inputs[kMostPorts];
  DLManagedTensorVersioned* outputs[kMostPorts];
} Session;

static size_t BytesOf(const DLTensor* tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; ++axis) bytes *= tensor->shape[axis];
  return bytes;
}

static void SetInput(Session* self, size_t index) {
  const DLTensor* type = NULL;
  while (Recovers(relite_model_input(self->model, index, NULL, &type))) continue;
  int64_t shape[kMostAxes];
  for (int axis = 0; axis < type->ndim; ++axis)
    shape[axis] = type->shape[axis] < 0 ? kFreeExtent : type->shape[axis];
  DLManagedTensorVersioned** made = &self->inputs[index];
  while (Recovers(relite_tensor_create(type->device, type->dtype, type->ndim, shape, made)))
    continue;
  const DLTensor* input = &(*made)->dl_tensor;
  memset(input->data, 0, BytesOf(input));
  if (type->dtype.code == kDLFloat && type->dtype.bits == 32) {
    for (size_t i = 0; i < BytesOf(input) / 4; ++i) ((float*)input->data)[i] = i % 7 / 8.0f + 0.1f;
  }
  while (Recovers(relite_context_set_input(self->context, index, input))) continue;
}

/* `cache` may be NULL. */
static void Open(Session* self, const char* path, const char* cache) {
  while (Recovers(relite_options_create(&self->options))) continue;
  while (Recovers(relite_options_set_threads(self->options, 2))) continue;
  while (cache != NULL && Recovers(relite_options_set_tuning(self->options, 1, cache))) continue;
  while (Recovers(relite_model_load_file(path, self->options, &self->model))) continue;
  while (Recovers(relite_context_create(self->model, NULL, &self->context))) continue;
  Require(relite_model_input_count(self->model) <= kMostPorts &&
              relite_model_output_count(self->model) <= kMostPorts,
          "the model has too many ports");
  for (size_t i = 0; i < relite_model_input_count(self->model); ++i) SetInput(self, i);
}

/* Leaves the outputs. */
static void Close(Session* self) {
  relite_options_destroy(self->options);
  relite_model_destroy(self->model);
  relite_context_destroy(self->context);
  for (size_t i = 0; i < kMostPorts; ++i) relite_tensor_destroy(self->inputs[i]);
}

/* Returns a hash of the outputs. */
static uint64_t Live(const char* path) {
  Session self = {0};
  Open(&self, path, NULL);
  while (Recovers(relite_context_run(self.context))) continue;
  for (size_t i = 0; i < relite_context_output_count(self.context); ++i) {
    while (Recovers(relite_context_take_output(self.context, i, &self.outputs[i]))) continue;
  }
  Close(&self);
  uint64_t hash = 0;
  for (size_t i = 0; i < kMostPorts; ++i) {
    const DLTensor* output = self.outputs[i] != NULL ? &self.outputs[i]->dl_tensor : NULL;
    const size_t bytes = output != NULL ? BytesOf(output) : 0;
    const size_t step = 1 + bytes / 8192 * 2; /* A large one is sampled, at every byte position. */
    for (size_t at = 0; at < bytes; at += step) hash = 31 * hash + ((uint8_t*)output->data)[at];
    relite_tensor_destroy(self.outputs[i]);
  }
  return hash;
}

/* The last error's text is a block or none, depending on its length. */
static Usage SettledUsage(void) {
  relite_context_run(NULL);
  LITE_forward(NULL);
  return CurrentUsage();
}

static void RequireUsage(Usage before) {
  const Usage now = SettledUsage();
  char leaks[128];
  snprintf(leaks, sizeof leaks, "leaked %ld blocks, %ld mapped bytes and %ld descriptors",
           now.blocks - before.blocks, now.mapped - before.mapped,
           now.descriptors - before.descriptors);
  Require(memcmp(&now, &before, sizeof now) == 0, leaks);
}

/* ---- Commands ---- */

static uint64_t HashOf(const char* text) {
  uint64_t hash = 0;
  for (const char* at = text; *at != '\0'; ++at) hash = 31 * hash + (uint8_t)*at;
  return hash;
}

static uint64_t HashOfText(char* text) {
  const uint64_t hash = HashOf(text);
  relite_string_destroy(text);
  return hash;
}

static uint64_t Inspect(const char* path) {
  char* json = NULL;
  while (Recovers(relite_inspect_file(path, NULL, &json))) continue;
  return HashOfText(json);
}

/* Adds the model's choices to the cache `tuned`, which starts as a link to `seed`. Timings vary, so
 * the hash is that of the seed's text. */
static uint64_t Tune(const char* path) {
  unlink("tuned");
  Require(link("seed", "tuned") == 0, "there is no seed");
  Session self = {0};
  Open(&self, path, "tuned");
  while (Recovers(relite_context_plan(self.context))) continue;
  Close(&self);

  relite_tuning* tuning = NULL;
  char* text = NULL;
  while (Recovers(relite_tuning_create(&tuning))) continue;
  while (Recovers(relite_tuning_read(tuning, "seed"))) continue;
  while (Recovers(relite_tuning_text(tuning, &text))) continue;
  relite_tuning_destroy(tuning);
  return HashOfText(text);
}

static bool LiteRecovers(int status) {
  return Recovers(status == 0 ? RELITE_OK : RELITE_OUT_OF_MEMORY);
}

/* Runs a packed model through the LITE_* API, with a profile. The hash is that of its extra_info.
 */
static uint64_t Profile(const char* path) {
  LiteNetwork network = NULL;
  const char* text = NULL;
  int size = 0;
  while (LiteRecovers(LITE_make_default_network(&network))) continue;
  while (LiteRecovers(LITE_load_model_from_path(network, path))) continue;
  while (LiteRecovers(LITE_enable_profile_performance(network, "profile.json"))) continue;
  while (LiteRecovers(LITE_forward(network))) continue;
  while (LiteRecovers(LITE_wait(network))) continue;
  while (LiteRecovers(LITE_get_model_extra_info(network, &text, &size))) continue;
  const uint64_t hash = HashOf(text);
  while (LiteRecovers(LITE_destroy_network(network))) continue;
  return hash;
}

/* Refuses each request in turn: it and all that follow, and then it alone. */
static void Refuse(uint64_t (*job)(const char*), const char* path) {
  const uint64_t expected = job(path);
  requests = 0;
  job(path);
  const long count = requests;
  Usage before = {0};
  for (long request = 0; request < count; ++request) {
    for (int alone = 0; alone < 2; ++alone) {
      requests = 0;
      first_refused = request;
      last_refused = alone ? request : INT64_MAX;
      Require(job(path) == expected, "the outputs differ");
      last_refused = -1;
      /* Not earlier, so that the thread's very first error comes without memory. */
      if (request == 0 && !alone) before = SettledUsage();
      RequireUsage(before);
    }
  }
  printf("%ld %ld\n", 2 * count, failed_calls);
}

static void Cycle(const char* path) {
  const uint64_t expected = Live(path);
  const Usage before = SettledUsage();
  for (int cycle = 0; cycle < 1000; ++cycle) Require(Live(path) == expected, "the outputs differ");
  RequireUsage(before);
}

static atomic_long finished_runs;

static void* RunForever(void* path) {
  Session self = {0};
  Open(&self, path, NULL);
  for (;; ++finished_runs) {
    Recovers(relite_context_run(self.context));
    if (finished_runs % 2 == 0) Recovers(relite_context_trim(self.context));
  }
}

static void* LoadForever(void* path) {
  for (;;) Live(path);
}

static void AwaitRuns(void) {
  for (const long goal = finished_runs + 20; finished_runs < goal;) usleep(100);
}

/* Registered before the library's first call, so it runs after the destructors of what that made,
 * and a run that needs any of them shows. */
static void Exit(char* path) {
  atexit(AwaitRuns);
  pthread_t thread;
  pthread_create(&thread, NULL, RunForever, path);
  pthread_create(&thread, NULL, LoadForever, path);
  AwaitRuns();
}

int main(int argc, char** argv) {
  Require(argc == 3, "usage: host refuse|inspect|tune|lite|cycle|exit MODEL");
  if (strcmp(argv[1], "refuse") == 0) Refuse(Live, argv[2]);
  if (strcmp(argv[1], "inspect") == 0) Refuse(Inspect, argv[2]);
  if (strcmp(argv[1], "tune") == 0) Refuse(Tune, argv[2]);
  if (strcmp(argv[1], "lite") == 0) Refuse(Profile, argv[2]);
  if (strcmp(argv[1], "cycle") == 0) Cycle(argv[2]);
  if (strcmp(argv[1], "exit") == 0) Exit(argv[2]);
  return 0;
}
