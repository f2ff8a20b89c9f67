// The allocator, affinity, observer and custom-operator callbacks, and cancellation.
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "test/c_api/support.h"

namespace relite::test {
namespace {

struct Allocator {
  Owned<relite_options> Options() {
    auto options = NewOptions();
    Ok(relite_options_set_allocator(options.get(), Allocate, Free, this));
    return options;
  }

  static void* Allocate(void* user, DLDevice, size_t bytes, size_t alignment) {
    auto& self = *static_cast<Allocator*>(user);
    if (self.exhausted) return nullptr;
    ++self.calls;
    return *self.live.insert(std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment))
                .first;
  }

  static void Free(void* user, DLDevice, void* memory) {
    EXPECT_EQ(static_cast<Allocator*>(user)->live.erase(memory), 1);
    std::free(memory);
  }

  bool exhausted = false;
  int calls = 0;
  std::set<void*> live;
};

TEST(Allocator, SuppliesTheArenaOnceAndMayFail) {
  Allocator allocator;
  auto context = Open(kLayers, allocator.Options().get());
  const Array x = TwoRows();
  Ok(relite_context_set_input(context.get(), 0, &x.tensor));
  allocator.exhausted = true;
  EXPECT_TRUE(Fails(relite_context_run(context.get()), RELITE_OUT_OF_MEMORY));
  allocator.exhausted = false;
  for (int run = 0; run < 3; ++run) EXPECT_EQ(RunOn(context.get(), x), TwoRowsY());
  EXPECT_EQ(allocator.calls, 1);
  context.reset();
  EXPECT_TRUE(allocator.live.empty());
}

TEST(Allocator, ASharedArenaIsOneBlockThatRunsTakeTurnsIn) {
  Allocator allocator;
  const auto owner = Open(kLayers, allocator.Options().get());
  const auto guest = Open(kLayers, allocator.Options().get());
  Ok(relite_context_share_arena(guest.get(), owner.get()));
  std::thread other([&] {
    for (int run = 0; run < 500; ++run)
      EXPECT_EQ(RunOn(guest.get(), {{900, 3}, Floats(2700)}), Floats(1800));
  });
  for (int run = 0; run < 5000; ++run) EXPECT_EQ(RunOn(owner.get(), TwoRows()), TwoRowsY());
  other.join();
  EXPECT_EQ(allocator.live.size(), 1);
}

TEST(Affinity, RunsOnceOnEachThreadOfAContext) {
  struct Calls {
    std::mutex mutex;
    std::multimap<int32_t, std::thread::id> threads;
  } calls;
  const auto record = [](void* user, int32_t index) {
    auto& seen = *static_cast<Calls*>(user);
    const std::scoped_lock lock(seen.mutex);
    seen.threads.emplace(index, std::this_thread::get_id());
  };
  const auto options = NewOptions();
  Ok(relite_options_set_threads(options.get(), 3));
  Ok(relite_options_set_affinity(options.get(), record, &calls));
  const auto context = Open(kLayers, options.get());
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
    const std::scoped_lock lock(calls.mutex);
    Ints indices;
    std::set<std::thread::id> distinct;
    for (const auto& [index, thread] : calls.threads) {
      indices.push_back(index);
      distinct.insert(thread);
      EXPECT_EQ(index == 0, thread == std::this_thread::get_id());
    }
    EXPECT_EQ(indices, (Ints{0, 1, 2}));
    EXPECT_EQ(distinct.size(), 3);
  }
}

using Observer = std::function<relite_status(const relite_step*)>;

relite_status RunObserved(relite_context* context, Observer observer) {
  const auto forward = [](void* user, const relite_step* step) {
    return (*static_cast<Observer*>(user))(step);
  };
  const Array x = TwoRows();
  Ok(relite_context_set_input(context, 0, &x.tensor));
  Ok(relite_context_set_observer(context, forward, &observer));
  const relite_status status = relite_context_run(context);
  Ok(relite_context_set_observer(context, nullptr, nullptr));
  return status;
}

TEST(Observer, SeesEveryNodeOfAReferenceRunUnderTheSameIds) {
  const auto model = Load(kLayers);
  const auto options = NewOptions();
  Ok(relite_options_set_reference(options.get(), 1));
  std::map<std::string, std::string> outputs_by_node;
  std::map<int64_t, Floats> values;
  double flops = 0;
  Ok(RunObserved(NewContext(model.get(), options.get()).get(), [&](const relite_step* step) {
    EXPECT_EQ(relite_step_output_count(step), 1);
    EXPECT_EQ(relite_step_output(step, 1), nullptr);
    EXPECT_TRUE(relite_step_attributes(step) & RELITE_ALGORITHM_NAIVE);
    EXPECT_STREQ(relite_step_algorithm(step), "naive");
    EXPECT_GT(relite_step_seconds(step), 0);
    if (relite_step_operator(step) == std::string("MatMul")) flops += relite_step_flops(step);
    if (relite_step_output_id(step, 0) >= 0) {
      outputs_by_node[relite_step_name(step)] = relite_step_output_name(step, 0);
      values[relite_step_output_id(step, 0)] = ValuesOf(*relite_step_output(step, 0));
    }
    return RELITE_OK;
  }));
  EXPECT_EQ(
      outputs_by_node,
      (std::map<std::string, std::string>{
          {"layer1", "product"}, {"relu", "hidden"}, {"layer2", "y"}, {"negate", "negated"}}));
  EXPECT_EQ(flops, 2 * (2 * 3 * 2) + 2 * (2 * 2 * 2));

  int matched = 0;
  Ok(RunObserved(NewContext(model.get()).get(), [&](const relite_step* step) {
    if (const int64_t id = relite_step_output_id(step, 0); id >= 0) {
      EXPECT_EQ(ValuesOf(*relite_step_output(step, 0)), values[id]);
      ++matched;
    }
    return RELITE_OK;
  }));
  EXPECT_EQ(matched, 3) << "the activation is fused";
}

TEST(Observer, CanFailARun) {
  const auto context = Open(kLayers);
  EXPECT_TRUE(Fails(RunObserved(context.get(), [](const relite_step*) { return RELITE_IO_ERROR; }),
                    RELITE_CALLBACK_FAILED));
  EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
}

TEST(Cancel, StopsOnlyTheRunInProgress) {
  const auto context = Open(kLayers);
  int steps = 0;
  const auto cancel_from_another_thread = [&](const relite_step*) {
    ++steps;
    std::thread(relite_context_cancel, context.get()).join();
    return RELITE_OK;
  };
  EXPECT_TRUE(Fails(RunObserved(context.get(), cancel_from_another_thread), RELITE_CANCELLED));
  EXPECT_EQ(steps, 1);
  relite_context_cancel(context.get());
  EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
}

relite_status InferScale(void*, relite_call* call) {
  EXPECT_EQ(relite_call_input_count(call), 3);
  EXPECT_EQ(relite_call_output_count(call), 1);
  const DLTensor& x = *relite_call_input(call, 0);
  return relite_call_set_output_type(call, 0, x.dtype, x.ndim, x.shape);
}

// factor * x + offsets, or a failure for a single row.
relite_status RunScale(void* user, relite_call* call) {
  ++*static_cast<int*>(user);
  const DLTensor& x = *relite_call_input(call, 2);
  if (x.shape[0] == 1) return relite_call_fail(call, "one row is too few");
  EXPECT_EQ(relite_call_input(call, 1), nullptr);

  const relite_attributes* attributes = relite_call_attributes(call);
  const double* factor = nullptr;
  const int64_t* offsets = nullptr;
  const char* mode = nullptr;
  size_t count = 0;
  Ok(relite_attributes_get_floats(attributes, "factor", &factor, &count));
  Ok(relite_attributes_get_ints(attributes, "offsets", &offsets, &count));
  Ok(relite_attributes_get_string(attributes, "mode", &mode));
  EXPECT_STREQ(mode, "fast");
  const auto* in = static_cast<const float*>(x.data);
  auto* out = static_cast<float*>(relite_call_output(call, 0)->data);
  for (int64_t i = 0; i < x.shape[0] * x.shape[1]; ++i)
    out[i] = *factor * in[i] + offsets[i % count];
  return RELITE_OK;
}

TEST(CustomOp, RunsOnRowMajorTensorsAndMayFail) {
  int runs = 0;
  const auto options = NewOptions();
  Ok(relite_options_add_custom_op(options.get(), "example", "Scale", InferScale, RunScale, &runs));
  const auto context = Open(kCustom, options.get());

  const Array one_row({1, 3}, Floats(3));
  Ok(relite_context_set_input(context.get(), 0, &one_row.tensor));
  EXPECT_TRUE(
      Fails(relite_context_run(context.get()), RELITE_CALLBACK_FAILED, "one row is too few"));
  const Array column_major({2, 3}, {1, 4, 2, 5, 3, 6}, {1, 2});
  EXPECT_EQ(RunOn(context.get(), column_major), (Floats{-12, -24, -36, -18, -30, -42}));
  EXPECT_EQ(runs, 2);
}

TEST(CustomOp, MustGiveEachOutputAType) {
  const relite_custom_fn do_nothing = [](void*, relite_call*) -> relite_status {
    return RELITE_OK;
  };
  const auto options = NewOptions();
  Ok(relite_options_add_custom_op(options.get(), "example", "Scale", do_nothing, do_nothing,
                                  nullptr));
  relite_model* model = nullptr;
  EXPECT_TRUE(Fails(relite_model_load_file(kCustom, options.get(), &model), RELITE_CALLBACK_FAILED,
                    "Scale"));
}

}  // namespace
}  // namespace relite::test
