// Inputs, outputs and lifetimes of contexts.
#include <algorithm>
#include <array>
#include <functional>
#include <latch>
#include <thread>

#include "test/c_api/support.h"

namespace relite::test {
namespace {

Ints OutputShape(relite_context* context, size_t index) {
  const DLTensor* type = nullptr;
  Ok(relite_context_output_type(context, index, &type));
  return ShapeOf(*type);
}

TEST(Context, FollowsChangingShapesAndStrides) {
  const auto context = Open(kLayers);
  EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
  EXPECT_EQ(RunOn(context.get(), {{1, 3}, {1, 0, -1}}), (Floats{7, 10}));
  EXPECT_EQ(RunOn(context.get(), {{0, 3}, {}}), Floats());
  EXPECT_EQ(RunOn(context.get(), {{2, 3}, {1, 1, 2, 0, 3, -1}, {1, 2}}), TwoRowsY());
  EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
  EXPECT_EQ(ValuesOf(Output(context.get(), 1)), (Floats{-1, -2, -3, -1, 0, 1}));
}

TEST(Context, EightThreadsShareAModelAndItsTuningUntilTheLastFreesThem) {
  const auto serve = [](std::shared_ptr<relite_model> model, std::latch* start, int rows) {
    start->arrive_and_wait();
    const auto context = NewContext(model.get());
    model.reset();
    for (int run = 0; run < 10; ++run) {
      EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
      EXPECT_EQ(RunOn(context.get(), {{rows, 3}, Floats(3 * size_t(rows))}).size(), 2 * rows);
    }
  };
  const auto options = NewOptions();
  Ok(relite_options_set_threads(options.get(), 2));
  Ok(relite_options_set_tuning(options.get(), 1, nullptr));
  std::shared_ptr<relite_model> model = Load(kLayers, options.get());
  std::latch start(8);
  std::vector<std::jthread> threads(8);
  for (int i = 0; i < 8; ++i) threads[i] = std::jthread(serve, model, &start, 1 + 50 * i);
  model.reset();
}

TEST(Context, RereadsABorrowedInputFromItsOffset) {
  const auto context = Open(kLayers);
  Array x({1, 3}, {99, 1, 2, 3});
  x.tensor.byte_offset = sizeof(float);
  EXPECT_EQ(RunOn(context.get(), x), (Floats{5, 10}));
  x.values[1] = 2;
  Ok(relite_context_run(context.get()));
  EXPECT_EQ(ValuesOf(Output(context.get(), 0)), (Floats{6, 12}));
}

TEST(Context, StaysUsableAfterBadInputs) {
  const auto context = Open(kLayers);
  const Array x = TwoRows();
  const auto run_with = [&](const std::function<void(DLTensor&)>& spoil) {
    DLTensor tensor = x.tensor;
    spoil(tensor);
    const relite_status status = relite_context_set_input(context.get(), 0, &tensor);
    return status != RELITE_OK ? status : relite_context_run(context.get());
  };
  const DLTensor* output = nullptr;
  EXPECT_TRUE(Rejected(relite_context_run(context.get()), "missing"));
  EXPECT_TRUE(Rejected(relite_context_output(context.get(), 0, &output)));
  EXPECT_TRUE(Rejected(relite_context_set_input(context.get(), 1, &x.tensor)));
  EXPECT_TRUE(Rejected(run_with([](DLTensor& t) { t.dtype.code = kDLInt; }), "int32"));
  EXPECT_TRUE(Rejected(run_with([](DLTensor& t) { t.ndim = 1; })));
  EXPECT_TRUE(Rejected(run_with([](DLTensor& t) { t.shape = nullptr; })));
  EXPECT_TRUE(Rejected(run_with([](DLTensor& t) { t.data = nullptr; }), "data"));
  EXPECT_TRUE(Rejected(run_with([](DLTensor& t) { t.byte_offset = 1; }), "align"));
  EXPECT_EQ(RunOn(context.get(), x), TwoRowsY());

  Ok(relite_context_set_input(context.get(), 0, nullptr));
  EXPECT_TRUE(Rejected(relite_context_run(context.get()), "missing"));
}

TEST(Context, KnowsOutputTypesWithoutDataOrARun) {
  const auto context = Open(kLayers);
  const Array type_only({7, 3}, {});
  Ok(relite_context_set_input(context.get(), 0, &type_only.tensor));
  EXPECT_EQ(OutputShape(context.get(), 0), (Ints{7, 2}));
  EXPECT_EQ(OutputShape(context.get(), 1), (Ints{7, 3}));
}

TEST(Context, RereadsAnInputThatDecidesAShape) {
  const auto context = Open(kReshape);
  Ints wanted = {3, -1};
  int64_t length = 2;
  const DLTensor shape = {wanted.data(), kCpu, 1, kInt64, &length};
  Ok(relite_context_set_input(context.get(), 1, &shape));
  const Array x = TwoRows();
  EXPECT_EQ(RunOn(context.get(), x), x.values);
  EXPECT_EQ(ShapeOf(Output(context.get(), 0)), (Ints{3, 2}));

  wanted[0] = 6;
  EXPECT_EQ(OutputShape(context.get(), 0), (Ints{6, 1}));
  wanted[0] = 1;
  Ok(relite_context_run(context.get()));
  EXPECT_EQ(ShapeOf(Output(context.get(), 0)), (Ints{1, 6}));
}

TEST(Context, WritesOnlyTheElementsOfABoundOutput) {
  const auto context = Open(kLayers);
  const struct {
    Ints strides;
    Floats memory;
  } cases[] = {
      {{}, {5, 10, 7, 10, -1, -1}},
      {{4, 1}, {5, 10, -1, -1, 7, 10}},
      {{1, 3}, {5, 7, -1, 10, 10, -1}},
  };
  for (const auto& [strides, memory] : cases) {
    const Array y({2, 2}, Floats(6, -1), strides);
    Ok(relite_context_bind_output(context.get(), 0, &y.tensor));
    EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
    EXPECT_EQ(y.values, memory);

    Ok(relite_context_bind_output(context.get(), 0, nullptr));
    RunOn(context.get(), {{2, 3}, Floats(6)});
    EXPECT_EQ(y.values, memory);
  }
}

TEST(Context, RejectsABoundOutputThatDoesNotFitOrOverlaps) {
  const auto context = Open(kLayers);
  const Array x = TwoRows();
  const Array too_small({1, 3}, Floats(3));
  Ok(relite_context_set_input(context.get(), 0, &x.tensor));
  Ok(relite_context_bind_output(context.get(), 1, &too_small.tensor));
  EXPECT_TRUE(Rejected(relite_context_run(context.get()), "negated"));
  Ok(relite_context_bind_output(context.get(), 1, &x.tensor));
  EXPECT_TRUE(Rejected(relite_context_run(context.get()), "overlap"));
  Ok(relite_context_bind_output(context.get(), 1, nullptr));
  EXPECT_EQ(RunOn(context.get(), x), TwoRowsY());
}

TEST(Context, SelectsIntermediateValues) {
  const auto context = Open(kLayers);
  const std::array names = {"product", "hidden", "y", "unknown"};
  Ok(relite_context_select_outputs(context.get(), names.data(), 3));
  EXPECT_TRUE(Rejected(relite_context_select_outputs(context.get(), names.data(), 4), "unknown"));
  EXPECT_EQ(relite_context_output_count(context.get()), 3);
  EXPECT_EQ(RunOn(context.get(), TwoRows()), (Floats{5, -10, 1, 2}));
  EXPECT_EQ(ValuesOf(Output(context.get(), 1)), (Floats{5, 0, 1, 2}));
  EXPECT_EQ(ValuesOf(Output(context.get(), 2)), TwoRowsY());

  Ok(relite_context_select_outputs(context.get(), nullptr, 0));
  EXPECT_EQ(relite_context_output_count(context.get()), 2);
  EXPECT_EQ(RunOn(context.get(), TwoRows()), TwoRowsY());
}

TEST(Context, HandsAnOutputOverOnceWithoutACopy) {
  auto context = Open(kLayers);
  RunOn(context.get(), TwoRows());
  const void* data = Output(context.get(), 0).data;
  const auto taken = Create<DLManagedTensorVersioned>(relite_context_take_output, context.get(), 0);
  EXPECT_EQ(taken->dl_tensor.data, data);
  DLManagedTensorVersioned* again = nullptr;
  EXPECT_TRUE(Rejected(relite_context_take_output(context.get(), 0, &again)));

  RunOn(context.get(), {{2, 3}, Floats(6)});
  context.reset();
  EXPECT_EQ(ValuesOf(taken->dl_tensor), TwoRowsY());
}

TEST(Context, HandlesCanBeDestroyedInAnyOrder) {
  std::array order = {0, 1, 2, 3};
  do {
    auto options = NewOptions();
    auto model = Load(kLayers, options.get());
    auto owner = NewContext(model.get(), options.get());
    auto guest = NewContext(model.get());
    Ok(relite_context_share_arena(guest.get(), owner.get()));
    for (const int next : order) {
      if (next == 0) options.reset();
      if (next == 1) model.reset();
      if (next == 2) owner.reset();
      if (next == 3) guest.reset();
      for (relite_context* context : {owner.get(), guest.get()}) {
        if (context != nullptr) EXPECT_EQ(RunOn(context, TwoRows()), TwoRowsY());
      }
    }
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace relite::test
