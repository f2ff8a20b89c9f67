#include <pthread.h>

#include "harness.h"

static LiteTensor slice(LiteTensor tensor, size_t count, const size_t* start, const size_t* end,
                        const size_t* step) {
  LiteTensor view;
  SUCCEEDS(LITE_tensor_slice(tensor, start, end, step, count, &view));
  return view;
}

static int is_contiguous(LiteTensor tensor) {
  int result;
  SUCCEEDS(LITE_is_memory_continue(tensor, &result));
  return result;
}

TEST(a_tensor_echoes_its_description) {
  LiteTensorDesc description = {1, {{2, 3, 99, 99}, 2, LITE_INT16}, LITE_CPU, 1};
  LiteTensor tensor;
  SUCCEEDS(LITE_make_tensor(description, &tensor));
  CHECK(HAS_LAYOUT(tensor, LITE_INT16, 2, 3));
  CHECK((uintptr_t)memory_of(tensor) % 64 == 0 && holds(tensor, (int16_t[6]){0}, 12));
  LiteTensor both[] = {tensor, slice(tensor, 1, SIZES(0), SIZES(1), NULL)};
  for (size_t i = 0; i < 2; ++i) {
    LiteDeviceType type;
    int id, pinned;
    SUCCEEDS(LITE_get_tensor_device_type(both[i], &type));
    SUCCEEDS(LITE_get_tensor_device_id(both[i], &id));
    SUCCEEDS(LITE_is_pinned_host(both[i], &pinned));
    CHECK(type == LITE_CPU && id == 1 && pinned == 1);
  }
  CHECK(memory_of(new_tensor(LAYOUT(LITE_INT64, 1, 2, 1, 2, 1, 2, 0))) != NULL);
}

TEST(tensor_handles_are_looked_up_and_never_reused) {
  LiteTensor stale = new_tensor(LAYOUT(LITE_FLOAT, 2));
  SUCCEEDS(LITE_destroy_tensor(stale));
  LiteTensor live = counting(LAYOUT(LITE_FLOAT, 2));
  LiteTensor bad[] = {NULL, stale, &live, new_network()};
  for (size_t i = 0; i < COUNT(bad); ++i) {
    LiteTensor out = NULL;
    LiteLayout layout;
    LiteDeviceType type;
    size_t size = 5;
    int number = 5;
    float data[2];
    SUCCEEDS(LITE_destroy_tensor(bad[i]));
    FAILS(LITE_set_tensor_layout(bad[i], LAYOUT(LITE_FLOAT, 2)), "handle");
    FAILS(LITE_reset_tensor_memory(bad[i], data, sizeof data), "handle");
    FAILS(LITE_reset_tensor(bad[i], LAYOUT(LITE_FLOAT, 2), data), "handle");
    FAILS(LITE_tensor_reshape(bad[i], (int[]){2}, 1), "handle");
    FAILS(LITE_tensor_slice(bad[i], SIZES(0), SIZES(1), NULL, 1, &out), "handle");
    FAILS(LITE_tensor_fill_zero(bad[i]), "handle");
    FAILS(LITE_tensor_copy(bad[i], live), "handle");
    FAILS(LITE_tensor_copy(live, bad[i]), "handle");
    FAILS(LITE_tensor_share_memory_with(bad[i], live), "handle");
    FAILS(LITE_tensor_share_memory_with(live, bad[i]), "handle");
    FAILS(LITE_tensor_concat((LiteTensor[]){live, bad[i]}, 2, 0, LITE_CPU, 0, &out), "handle");
    FAILS(LITE_get_tensor_memory(bad[i], &out), "handle");
    FAILS(LITE_get_tensor_total_size_in_byte(bad[i], &size), "handle");
    FAILS(LITE_get_tensor_layout(bad[i], &layout), "handle");
    FAILS(LITE_get_tensor_device_type(bad[i], &type), "handle");
    FAILS(LITE_get_tensor_device_id(bad[i], &number), "handle");
    FAILS(LITE_is_pinned_host(bad[i], &number), "handle");
    FAILS(LITE_is_memory_continue(bad[i], &number), "handle");
    CHECK(out == NULL && size == 5 && number == 5);
  }
  FAILS(LITE_make_tensor(default_desc, NULL), "null");
  FAILS(LITE_get_tensor_memory(live, NULL), "null");
  FAILS(LITE_tensor_reshape(live, NULL, 1), "null");
  CHECK(HOLDS(live, 0, 1));
}

TEST(a_tensor_without_a_layout_has_no_memory_and_adopts_a_type) {
  LiteTensor empty = new_tensor((LiteLayout){.data_type = LITE_UINT8});
  LiteTensor full = counting(LAYOUT(LITE_FLOAT, 3));
  void* memory;
  size_t bytes;
  SUCCEEDS(LITE_get_tensor_total_size_in_byte(empty, &bytes));
  CHECK(bytes == 0);
  FAILS(LITE_get_tensor_memory(empty, &memory), "layout");
  FAILS(LITE_tensor_fill_zero(empty), "layout");
  FAILS(LITE_tensor_reshape(empty, (int[]){1}, 1), "layout");
  FAILS(LITE_reset_tensor_memory(empty, &bytes, 8), "layout");
  FAILS(LITE_tensor_copy(full, empty), "layout");
  FAILS(LITE_tensor_share_memory_with(full, empty), "layout");
  SUCCEEDS(LITE_tensor_copy(empty, full));
  CHECK(HAS_LAYOUT(empty, LITE_FLOAT, 3) && HOLDS(empty, 0, 1, 2));
}

TEST(a_new_layout_keeps_storage_that_fits) {
  LiteTensor tensor = counting(LAYOUT(LITE_FLOAT, 2, 2));
  void* memory = memory_of(tensor);
  SUCCEEDS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_INT8, 3)));
  SUCCEEDS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_FLOAT, 4)));
  CHECK(memory_of(tensor) == memory && HOLDS(tensor, 0, 1, 2, 3));

  FAILS(LITE_set_tensor_layout(tensor, LAYOUT((LiteDataType)9, 1)), "not a LiteDataType");
  FAILS(LITE_set_tensor_layout(tensor, (LiteLayout){.ndim = 8}), "7 axes");
  FAILS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_FLOAT, 0, SIZE_MAX, 2)), "too large");
  CHECK(HAS_LAYOUT(tensor, LITE_FLOAT, 4));

  LiteTensor sharer = new_tensor(default_layout);
  SUCCEEDS(LITE_tensor_share_memory_with(sharer, tensor));
  SUCCEEDS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_INT8, (size_t)1 << 62)));
  FAILS(LITE_tensor_fill_zero(tensor), "out of memory");
  SUCCEEDS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_FLOAT, 5)));
  CHECK(memory_of(tensor) != memory);
  SUCCEEDS(LITE_destroy_tensor(tensor));
  CHECK(memory_of(sharer) == memory && HOLDS(sharer, 0, 1, 2, 3));
}

TEST(storage_keeps_its_size_before_its_first_use) {
  LiteTensor tensor = new_tensor(LAYOUT(LITE_FLOAT, 8, 3));
  SUCCEEDS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_FLOAT, 1, 3)));
  float* memory = memory_of(tensor);
  memory[0] = 7;
  SUCCEEDS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_FLOAT, 8, 3)));
  CHECK(memory_of(tensor) == memory && memory[0] == 7);
}

TEST(type_6_is_refused_where_python_may_mean_uint16) {
  LiteTensor tensor = new_tensor(default_layout);
  LiteTensorDesc description = {.layout = LAYOUT(LITE_UINT, 2)};
  uint32_t data[2];
  const int expected = sizeof(LiteConfig) == 104 ? 0 : -1;
  CHECK(LITE_set_tensor_layout(new_tensor(default_layout), description.layout) == expected);
  CHECK(LITE_reset_tensor(tensor, description.layout, data) == expected);
  CHECK(LITE_make_tensor(description, &tensor) == expected);
}

TEST(borrowed_memory_may_have_any_alignment) {
  union {
    float aligned;
    char bytes[64];
  } buffer = {0};
  LiteTensor tensor = new_tensor(LAYOUT(LITE_FLOAT, 2, 3));
  FAILS(LITE_reset_tensor_memory(tensor, buffer.bytes, 23), "24 bytes");
  FAILS(LITE_reset_tensor_memory(tensor, NULL, 24), "null");
  FAILS(LITE_reset_tensor(tensor, LAYOUT(LITE_FLOAT, 1), NULL), "null");
  SUCCEEDS(LITE_reset_tensor_memory(tensor, buffer.bytes + 1, 63));
  SUCCEEDS(LITE_tensor_copy(tensor, counting(LAYOUT(LITE_FLOAT, 2, 3))));
  CHECK(memcmp(buffer.bytes + 1, FLOATS(0, 1, 2, 3, 4, 5), 24) == 0);
  LiteTensor column = slice(tensor, 2, SIZES(0, 1), SIZES(2, 2), NULL);
  CHECK(HOLDS(column, 1, 4));
  SUCCEEDS(LITE_tensor_fill_zero(column));
  CHECK(HOLDS(tensor, 0, 0, 2, 3, 0, 5));

  /* The bytes beyond the layout are not the tensor's to use. */
  SUCCEEDS(LITE_set_tensor_layout(tensor, LAYOUT(LITE_FLOAT, 7)));
  CHECK(memory_of(tensor) != buffer.bytes + 1);
  SUCCEEDS(LITE_reset_tensor(tensor, LAYOUT(LITE_INT8, 3), buffer.bytes));
  CHECK(memory_of(tensor) == buffer.bytes && HAS_LAYOUT(tensor, LITE_INT8, 3));
}

TEST(reshape) {
  LiteTensor tensor = counting(LAYOUT(LITE_FLOAT, 2, 6));
  void* memory = memory_of(tensor);
  SUCCEEDS(LITE_tensor_reshape(tensor, (int[]){2, -1, 2}, 3));
  FAILS(LITE_tensor_reshape(tensor, (int[]){5, -1}, 2), "cannot reshape");
  FAILS(LITE_tensor_reshape(tensor, (int[]){-1, -1}, 2), "only one");
  FAILS(LITE_tensor_reshape(tensor, (int[]){0, -1}, 2), "positive");
  FAILS(LITE_tensor_reshape(tensor, (int[]){12}, -1), "1 to 7");
  CHECK(HAS_LAYOUT(tensor, LITE_FLOAT, 2, 3, 2) && memory_of(tensor) == memory);
  LiteTensor strided = slice(tensor, 2, SIZES(0, 0), SIZES(2, 1), NULL);
  FAILS(LITE_tensor_reshape(strided, (int[]){4}, 1), "strided");
}

TEST(slice_bounds_are_signed) {
  LiteTensor line = counting(LAYOUT(LITE_FLOAT, 6));
  LiteTensor out;
  CHECK(HOLDS(slice(line, 1, SIZES(1), SIZES(99), SIZES(2)), 1, 3, 5));
  CHECK(HOLDS(slice(line, 1, SIZES(-3), SIZES(-1), NULL), 3, 4));
  CHECK(HOLDS(slice(line, 1, SIZES(99), SIZES(0), SIZES(-2)), 5, 3, 1));
  CHECK(HOLDS(slice(line, 1, SIZES(2), SIZES(-7), SIZES(-1)), 2, 1, 0));
  CHECK(HOLDS(slice(line, 1, SIZES(4), SIZES(0), SIZES(INT64_MIN)), 4));
  LiteTensor nothing = slice(line, 1, SIZES(4), SIZES(2), NULL);
  CHECK(HAS_LAYOUT(nothing, LITE_FLOAT, 0) && memory_of(nothing) != NULL &&
        !is_contiguous(nothing));
  SUCCEEDS(LITE_tensor_fill_zero(nothing));
  FAILS(LITE_tensor_slice(line, SIZES(-7), SIZES(2), NULL, 1, &out), "outside");
  FAILS(LITE_tensor_slice(line, SIZES(0), SIZES(2), SIZES(0), 1, &out), "step");
  FAILS(LITE_tensor_slice(line, SIZES(0, 0), SIZES(1, 1), NULL, 2, &out), "2 axes");
  FAILS(LITE_tensor_slice(line, NULL, SIZES(1), NULL, 1, &out), "null");
}

TEST(a_slice_is_a_view_that_cannot_grow) {
  LiteTensor parent = counting(LAYOUT(LITE_FLOAT, 3, 4));
  LiteTensor row = slice(parent, 2, SIZES(1, 0), SIZES(2, 2), NULL);
  LiteTensor block = slice(parent, 2, SIZES(0, 2), SIZES(2, 4), NULL);
  CHECK(is_contiguous(row) && !is_contiguous(block));
  void* address;
  SUCCEEDS(LITE_get_tensor_memory_with_index(block, SIZES(1), 1, &address));
  CHECK(address == (float*)memory_of(parent) + 6);
  FAILS(LITE_get_tensor_memory_with_index(block, SIZES(1, 2), 2, &address), "outside");
  FAILS(LITE_get_tensor_memory_with_index(block, SIZES(0, 0, 0), 3, &address), "too many");

  SUCCEEDS(LITE_set_tensor_layout(row, LAYOUT(LITE_FLOAT, 2)));
  SUCCEEDS(LITE_tensor_copy(row, counting(LAYOUT(LITE_FLOAT, 2))));
  SUCCEEDS(LITE_tensor_copy(block, counting(LAYOUT(LITE_FLOAT, 2, 2))));
  FAILS(LITE_set_tensor_layout(row, LAYOUT(LITE_FLOAT, 3)), "cannot grow");
  FAILS(LITE_tensor_copy(row, counting(LAYOUT(LITE_FLOAT, 3))), "cannot grow");
  FAILS(LITE_tensor_copy(block, counting(LAYOUT(LITE_FLOAT, 4))), "strided");
  /* Made contiguous, it would run past the end of the storage. */
  LiteTensor backwards = slice(parent, 1, SIZES(2), SIZES(0), SIZES(-1));
  FAILS(LITE_set_tensor_layout(backwards, LAYOUT(LITE_FLOAT, 8)), "cannot grow");
  CHECK(HOLDS(parent, 0, 1, 0, 1, 0, 1, 2, 3, 8, 9, 10, 11));
  SUCCEEDS(LITE_destroy_tensor(parent));
  CHECK(HOLDS(block, 0, 1, 2, 3));
}

TEST(copy_checks_types_and_overlap) {
  LiteTensor line = counting(LAYOUT(LITE_FLOAT, 4));
  FAILS(LITE_tensor_copy(line, new_tensor(LAYOUT(LITE_INT, 2))), "types differ");
  FAILS(LITE_tensor_copy(line, line), "overlap");
  FAILS(LITE_tensor_copy(line, slice(line, 1, SIZES(1), SIZES(3), NULL)), "overlap");
  CHECK(HAS_LAYOUT(line, LITE_FLOAT, 4));
  SUCCEEDS(LITE_tensor_copy(line, slice(line, 1, SIZES(3), SIZES(-5), SIZES(-1))));
  CHECK(HOLDS(line, 3, 2, 1, 0));
}

TEST(concat) {
  LiteTensor parts[] = {counting(LAYOUT(LITE_FLOAT, 2, 2)), counting(LAYOUT(LITE_FLOAT, 2, 0)),
                        counting(LAYOUT(LITE_FLOAT, 2, 1)), new_tensor(LAYOUT(LITE_INT, 2, 1))};
  LiteTensor joined;
  SUCCEEDS(LITE_tensor_concat(parts, 3, 1, LITE_DEVICE_DEFAULT, -1, &joined));
  CHECK(HAS_LAYOUT(joined, LITE_FLOAT, 2, 3) && HOLDS(joined, 0, 1, 0, 2, 3, 1));
  FAILS(LITE_tensor_concat(parts, 3, 0, LITE_CPU, 0, &joined), "cannot join");
  FAILS(LITE_tensor_concat(parts, 4, 1, LITE_CPU, 0, &joined), "int32");
  FAILS(LITE_tensor_concat(parts, 3, -1, LITE_CPU, 0, &joined), "axis -1");
  FAILS(LITE_tensor_concat(parts, 3, 2, LITE_CPU, 0, &joined), "axis 2");
  FAILS(LITE_tensor_concat(parts, -1, 1, LITE_CPU, 0, &joined), "-1 tensors");
  FAILS(LITE_tensor_concat(NULL, 1, 0, LITE_CPU, 0, &joined), "null");
  SUCCEEDS(LITE_tensor_concat(NULL, 0, 0, LITE_CPU, 0, &joined));
  CHECK(layout_of(joined).ndim == 0);

  /* Or else a join of pinned tensors could never land on the device. */
  int id, is_pinned;
  SUCCEEDS(LITE_make_tensor((LiteTensorDesc){1, LAYOUT(LITE_FLOAT, 2), LITE_CPU, 3}, parts));
  SUCCEEDS(LITE_tensor_concat(parts, 1, 0, LITE_DEVICE_DEFAULT, -1, &joined));
  SUCCEEDS(LITE_get_tensor_device_id(joined, &id));
  SUCCEEDS(LITE_is_pinned_host(joined, &is_pinned));
  CHECK(id == 3 && !is_pinned);
}

static void* address_of_second_row(void* tensor) {
  return memory_of(slice(tensor, 1, SIZES(1), SIZES(2), NULL));
}

TEST(threads_that_slice_at_once_see_one_allocation) {
  for (int round = 0; round < 20; ++round) {
    LiteTensor tensor = new_tensor(LAYOUT(LITE_INT8, 2, 1000));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); ++i)
      SUCCEEDS(pthread_create(&threads[i], NULL, address_of_second_row, tensor));
    for (size_t i = 0; i < COUNT(threads); ++i) {
      void* address;
      SUCCEEDS(pthread_join(threads[i], &address));
      CHECK(address == (char*)memory_of(tensor) + 1000);
    }
  }
}
