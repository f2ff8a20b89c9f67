#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

static LiteNetwork network;
static pthread_t main_thread;
static sem_t entered, released;

/* A letter for each callback: start, async or finish, in upper case off the main thread. */
static char events[64];
static size_t event_count;

static int on_main_thread(void) { return pthread_equal(pthread_self(), main_thread); }

static int note(char letter) {
  const size_t index = __atomic_fetch_add(&event_count, 1, __ATOMIC_SEQ_CST);
  CHECK(index + 1 < sizeof events);
  events[index] = on_main_thread() ? letter : (char)(letter - 'a' + 'A');
  return 1; /* Which must be ignored. */
}

static int saw(const char* expected) {
  const int equal = strcmp(events, expected) == 0;
  if (!equal) fprintf(stderr, "The events were %s.\n", events);
  memset(events, 0, sizeof events);
  event_count = 0;
  return equal;
}

__attribute__((constructor)) static void set_up(void) {
  main_thread = pthread_self();
  sem_init(&entered, 0, 0);
  sem_init(&released, 0, 0);
}

static int on_start(const LiteIO* inputs, const LiteTensor* tensors, size_t count) {
  CHECK(count == 1 && !strcmp(inputs->name, "x") && inputs->is_host);
  CHECK(tensors[0] == io_tensor(network, "x"));
  feed_two_rows(network);
  return note('s');
}

static int on_finish(const LiteIO* outputs, const LiteTensor* tensors, size_t count) {
  CHECK(count == 2 && tensors[1] == io_tensor(network, outputs[1].name));
  return note('f');
}

static int on_done(void) {
  CHECK(has_two_rows_result(network));
  return note('a');
}

static int note_user(void* letter) { return note(*(const char*)letter); }

static int note_io(const LiteIO* ios, const LiteTensor* tensors, size_t count, void* letter) {
  CHECK(ios != NULL && tensors != NULL && count > 0);
  return note_user(letter);
}

static void listen_to(LiteNetwork chosen) {
  network = chosen;
  SUCCEEDS(LITE_set_start_callback(network, on_start));
  SUCCEEDS(LITE_set_finish_callback(network, on_finish));
}

TEST(each_callback_fires_once_per_forward) {
  listen_to(load("layers.onnx"));
  SUCCEEDS(LITE_wait(network));
  SUCCEEDS(LITE_forward(network));
  CHECK(saw("s"));
  run(network);
  SUCCEEDS(LITE_wait(network));
  CHECK(saw("fsf") && has_two_rows_result(network));
  SUCCEEDS(LITE_set_start_callback_with_userdata(network, note_io, "x"));
  SUCCEEDS(LITE_set_finish_callback_with_userdata(network, note_io, "y"));
  run(network);
  SUCCEEDS(LITE_set_start_callback(network, NULL));
  SUCCEEDS(LITE_set_finish_callback_with_userdata(network, NULL, NULL));
  run(network);
  CHECK(saw("xy"));
}

TEST(a_worker_calls_the_async_callback_and_then_the_finish_callback) {
  listen_to(load("layers.onnx"));
  FAILS(LITE_set_async_callback(network, NULL), "null");
  SUCCEEDS(LITE_set_async_callback(network, on_done));
  run(network);
  SUCCEEDS(LITE_wait(network));
  CHECK(saw("sAF"));
  /* The run in progress keeps its callback, and destroying waits for both. */
  SUCCEEDS(LITE_set_start_callback(network, NULL));
  SUCCEEDS(LITE_set_finish_callback(network, NULL));
  SUCCEEDS(LITE_forward(network));
  SUCCEEDS(LITE_set_async_callback_with_userdata(network, note_user, "b"));
  SUCCEEDS(LITE_wait(network));
  SUCCEEDS(LITE_forward(network));
  SUCCEEDS(LITE_destroy_network(network));
  CHECK(saw("AB"));
}

TEST(inplace_mode_calls_back_before_forward_returns) {
  listen_to(new_network());
  SUCCEEDS(LITE_set_cpu_inplace_mode(network));
  SUCCEEDS(LITE_set_async_callback(network, on_done));
  SUCCEEDS(LITE_load_model_from_path(network, "layers.onnx"));
  SUCCEEDS(LITE_forward(network));
  CHECK(saw("saf"));
  SUCCEEDS(LITE_wait(network));
  CHECK(saw(""));
}

static int block(void) {
  sem_post(&entered);
  sem_wait(&released);
  return note('a');
}

TEST(forward_and_setters_do_not_wait_for_a_callback_to_return) {
  network = load("layers.onnx");
  SUCCEEDS(LITE_set_async_callback(network, block));
  SUCCEEDS(LITE_forward(network));
  sem_wait(&entered);
  SUCCEEDS(LITE_set_async_callback_with_userdata(network, note_user, "b"));
  SUCCEEDS(LITE_forward(network));
  sem_post(&released);
  SUCCEEDS(LITE_wait(network));
  CHECK(saw("AB"));
}

static int forward_again(void) {
  note('a');
  if (event_count < 4) SUCCEEDS(LITE_forward(network));
  if (event_count == 2) SUCCEEDS(LITE_wait(network));
  SUCCEEDS(LITE_set_async_callback(network, forward_again));
  return 0;
}

TEST(a_callback_may_forward_and_wait) {
  network = load("layers.onnx");
  SUCCEEDS(LITE_set_async_callback(network, forward_again));
  run(network);
  CHECK(saw("AAAA"));
}

static int forward_and_destroy(void) {
  SUCCEEDS(LITE_forward(network));
  SUCCEEDS(LITE_destroy_network(network));
  note('d');
  return sem_post(&entered);
}

static int destroy_at_start(const LiteIO* inputs, const LiteTensor* tensors, size_t count) {
  CHECK(inputs != NULL && tensors != NULL && count == 1);
  return LITE_destroy_network(network);
}

TEST(a_callback_may_destroy_its_network) {
  for (int round = 0; round < 50; ++round) {
    network = load("layers.onnx");
    SUCCEEDS(LITE_set_async_callback(network, forward_and_destroy));
    SUCCEEDS(LITE_set_finish_callback(network, on_finish));
    SUCCEEDS(LITE_forward(network));
    LITE_wait(network); /* It fails if the network is gone by now. */
    sem_wait(&entered);
    CHECK(saw("D"));
  }
  network = load("layers.onnx");
  SUCCEEDS(LITE_set_start_callback(network, destroy_at_start));
  FAILS(LITE_forward(network), "destroyed");
}

TEST(an_async_run_fails_in_forward_if_it_can_and_otherwise_in_wait) {
  network = load("gather.onnx");
  LiteTensor indices = io_tensor(network, "indices");
  SUCCEEDS(LITE_set_async_callback_with_userdata(network, note_user, "a"));
  SUCCEEDS(LITE_set_tensor_layout(indices, LAYOUT(LITE_INT64, 3)));
  FAILS(LITE_forward(network), "indices");
  SUCCEEDS(LITE_reset_tensor(indices, LAYOUT(LITE_INT64, 2), (int64_t[]){0, 99}));
  SUCCEEDS(LITE_forward(network));
  FAILS(LITE_wait(network), "99");
  SUCCEEDS(LITE_tensor_fill_zero(indices));
  run(network);
  CHECK(saw("AA"));
}

TEST(a_forked_child_can_run_in_the_background) {
  listen_to(load("layers.onnx"));
  SUCCEEDS(LITE_set_async_callback(network, on_done));
  run(network);
  if (fork() == 0) {
    run(network);
    SUCCEEDS(LITE_destroy_network(network));
    _Exit(!saw("sAFsAF"));
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0);
}

TEST(a_fake_run_computes_nothing_but_calls_back) {
  LiteConfig config = *default_config();
  config.options.fake_next_exec = 1;
  listen_to(load_with("layers.onnx", config, *default_network_io()));
  run(network);
  CHECK(saw("sf") && HOLDS(io_tensor(network, "y"), 0, 0, 0, 0));
  run(network);
  CHECK(has_two_rows_result(network));
}

static int affinity_calls[3];
static pthread_t affinity_threads[3];

static int on_affinity(int id) {
  CHECK(0 <= id && id < 3);
  affinity_threads[id] = pthread_self();
  return ++affinity_calls[id];
}

TEST(affinity_runs_once_on_each_thread_and_on_the_callers_only_in_place) {
  for (int inplace = 0; inplace < 2; ++inplace) {
    listen_to(new_network());
    SUCCEEDS(LITE_set_cpu_threads_number(network, 3));
    if (inplace) SUCCEEDS(LITE_set_cpu_inplace_mode(network));
    FAILS(LITE_set_runtime_thread_affinity(network, on_affinity), "no model");
    SUCCEEDS(LITE_load_model_from_path(network, "layers.onnx"));
    FAILS(LITE_set_runtime_thread_affinity(network, NULL), "null");
    SUCCEEDS(LITE_set_runtime_thread_affinity(network, on_affinity));
    for (int round = 0; round < 2; ++round) {
      SUCCEEDS(LITE_forward(network));
      for (int id = 0; id < 3; ++id) {
        CHECK(affinity_calls[id] == 1 + inplace);
        CHECK(!pthread_equal(affinity_threads[id], affinity_threads[(id + 1) % 3]));
        CHECK(!!pthread_equal(affinity_threads[id], main_thread) == (inplace && id == 2));
      }
      SUCCEEDS(LITE_wait(network));
      CHECK(saw("sf") && has_two_rows_result(network));
    }
  }
}

static int allocations, live_allocations, allocator_is_empty;

static void* allocate(LiteDeviceType type, int id, size_t bytes, size_t alignment) {
  void* memory = NULL;
  CHECK(type == LITE_CPU && id == 0);
  if (allocator_is_empty || posix_memalign(&memory, alignment, bytes) != 0) return NULL;
  ++allocations;
  ++live_allocations;
  return memory;
}

static void release(LiteDeviceType type, int id, void* memory) {
  CHECK(type == LITE_CPU && id == 0);
  --live_allocations;
  free(memory);
}

TEST(the_allocator_is_used_and_paid_back) {
  network = new_network();
  FAILS(LITE_set_memory_allocator(network, allocate, NULL), "null");
  SUCCEEDS(LITE_set_memory_allocator(network, allocate, release));
  SUCCEEDS(LITE_load_model_from_path(network, "digits.mge"));
  FAILS(LITE_set_memory_allocator(network, allocate, release), "before");
  allocator_is_empty = 1;
  FAILS(LITE_forward(network), "allocator");
  allocator_is_empty = 0;
  SUCCEEDS(LITE_set_async_callback_with_userdata(network, note_user, "a"));
  SUCCEEDS(LITE_forward(network));
  SUCCEEDS(LITE_destroy_network(network));
  CHECK(allocations > 0 && live_allocations == 0);
}

TEST(the_allocator_is_called_without_intermediate_values_too) {
  network = new_network();
  SUCCEEDS(LITE_set_memory_allocator(network, allocate, release));
  SUCCEEDS(LITE_load_model_from_path(network, "gather.onnx"));
  run(network);
  run(network);
  SUCCEEDS(LITE_destroy_network(network));
  CHECK(allocations == 1 && live_allocations == 0);
}

TEST(shared_runtime_memory_is_allocated_once) {
  LiteNetwork both[] = {new_network(), new_network()};
  SUCCEEDS(LITE_share_runtime_memroy(both[1], both[0]));
  for (size_t i = 0; i < 2; ++i) {
    SUCCEEDS(LITE_set_memory_allocator(both[i], allocate, release));
    SUCCEEDS(LITE_load_model_from_path(both[i], "digits.mge"));
    run(both[i]);
  }
  CHECK(live_allocations == 1);
  allocations = 0;
  SUCCEEDS(LITE_destroy_network(both[0]));
  /* This makes a new context, which must take the memory over. */
  SUCCEEDS(LITE_set_network_algo_policy(both[1], LITE_ALGO_REPRODUCIBLE));
  run(both[1]);
  CHECK(allocations == 0 && live_allocations == 1);
  SUCCEEDS(LITE_destroy_network(both[1]));
  CHECK(live_allocations == 0);
}

static int profile_mentions(const char* word) {
  size_t size;
  run(network);
  return strstr(read_file("profile.json", &size), word) != NULL;
}

TEST(equal_batch_items_take_the_reference_only_in_a_batch) {
  network = load("layers.onnx");
  SUCCEEDS(LITE_enable_profile_performance(network, "profile.json"));
  SUCCEEDS(LITE_set_network_algo_fastrun_config(network, 4, 1));
  CHECK(!profile_mentions("naive"));
  feed_two_rows(network);
  CHECK(profile_mentions("naive") && has_two_rows_result(network));
  SUCCEEDS(LITE_set_network_algo_fastrun_config(network, 4, 0));
  CHECK(!profile_mentions("naive"));
}

TEST(a_tiny_workspace_limit_still_runs) {
  network = new_network();
  SUCCEEDS(LITE_set_network_algo_workspace_limit(network, 1));
  SUCCEEDS(LITE_load_model_from_path(network, "conv.onnx"));
  SUCCEEDS(LITE_enable_profile_performance(network, "profile.json"));
  CHECK(!profile_mentions("winograd"));
}

static void* run_a_sharer(void* source) {
  LiteNetwork own = new_network();
  SUCCEEDS(LITE_shared_weight_with_network(own, source));
  for (int round = 0; round < 100; ++round) {
    feed_two_rows(own);
    run(own);
    CHECK(has_two_rows_result(own));
  }
  SUCCEEDS(LITE_destroy_network(own));
  return NULL;
}

TEST(networks_run_at_the_same_time) {
  network = load("layers.onnx");
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT(threads); ++i)
    SUCCEEDS(pthread_create(&threads[i], NULL, run_a_sharer, network));
  for (size_t i = 0; i < COUNT(threads); ++i) SUCCEEDS(pthread_join(threads[i], NULL));
}
