// A NULL where the header does not allow one is an error, never a crash.
#include <tuple>
#include <type_traits>
#include <utility>

#include "test/c_api/support.h"

namespace relite::test {
namespace {

// Calls `function` once for each pointer among `arguments`, with that one replaced by NULL. An
// argument that may be NULL is given as NULL, and skipped.
template <typename... Parameters>
testing::AssertionResult NeedsEachPointer(relite_status (*function)(Parameters...),
                                          std::type_identity_t<Parameters>... arguments) {
  std::string accepted;
  const auto try_without = [&]<size_t kIndex>() {
    std::tuple spoiled(arguments...);
    auto& argument = std::get<kIndex>(spoiled);
    if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(argument)>>) {
      if (std::exchange(argument, nullptr) != nullptr &&
          !Rejected(std::apply(function, spoiled), "null")) {
        accepted += " " + std::to_string(kIndex);
      }
    }
  };
  [&]<size_t... kIndices>(std::index_sequence<kIndices...>) {
    (try_without.template operator()<kIndices>(), ...);
  }(std::index_sequence_for<Parameters...>());
  return testing::AssertionResult(accepted.empty()) << "not rejected: argument" << accepted;
}

TEST(Null, DestroyingAndCountingDoNothing) {
  relite_tensor_destroy(nullptr);
  relite_attributes_destroy(nullptr);
  relite_options_destroy(nullptr);
  relite_model_destroy(nullptr);
  relite_string_destroy(nullptr);
  relite_context_destroy(nullptr);
  relite_context_cancel(nullptr);
  relite_op_destroy(nullptr);
  EXPECT_EQ(relite_model_input_count(nullptr) + relite_model_output_count(nullptr) +
                relite_context_output_count(nullptr) + relite_op_output_count(nullptr) +
                relite_op_algorithm_count(nullptr) + relite_call_input_count(nullptr) +
                relite_call_output_count(nullptr) + relite_step_output_count(nullptr),
            0);
  EXPECT_EQ(relite_attributes_count(nullptr), 0);
  EXPECT_TRUE(Rejected(relite_attributes_name(nullptr, 0, nullptr, nullptr)));
  EXPECT_EQ(relite_call_attributes(nullptr), nullptr);
  EXPECT_EQ(relite_call_input(nullptr, 0), nullptr);
  EXPECT_EQ(relite_call_output(nullptr, 0), nullptr);
  EXPECT_EQ(relite_step_output(nullptr, 0), nullptr);
  EXPECT_EQ(relite_step_output_id(nullptr, 0), -1);
  EXPECT_NE(relite_call_fail(nullptr, nullptr), RELITE_OK);
  EXPECT_TRUE(Rejected(relite_call_set_output_type(nullptr, 0, kFloat32, 0, nullptr)));
}

TEST(Null, TestCases) {
  relite_test_cases* cases = nullptr;
  const DLTensor* tensor = nullptr;
  EXPECT_TRUE(NeedsEachPointer(relite_test_cases_read, "text", 4, &cases));
  EXPECT_TRUE(Rejected(relite_test_cases_input(nullptr, 0, "x", &tensor), "null"));
  EXPECT_TRUE(Rejected(relite_test_cases_expected(nullptr, 0, "y", &tensor, nullptr), "null"));
  EXPECT_TRUE(Rejected(relite_options_set_compressed_weights(nullptr, 1), "null"));
  EXPECT_EQ(relite_test_cases_count(nullptr), 0);
  relite_test_cases_destroy(nullptr);

  ASSERT_EQ(relite_test_cases_read("text", 4, &cases), RELITE_OK);
  EXPECT_TRUE(Rejected(relite_test_cases_input(cases, 0, "x", &tensor), "the count is 0"));
  relite_test_cases_destroy(cases);
}

TEST(Null, Sources) {
  uint64_t checksum = 0;
  EXPECT_TRUE(NeedsEachPointer(relite_checksum, "text", 4, &checksum));
  EXPECT_TRUE(Rejected(relite_options_record_sources(nullptr, 1), "null"));
  EXPECT_TRUE(
      Rejected(relite_model_source(nullptr, 0, nullptr, nullptr, nullptr, nullptr), "null"));
  EXPECT_EQ(relite_model_source_count(nullptr), 0);
}

TEST(Null, TuningPlansAndStepInputs) {
  relite_tuning* tuning = nullptr;
  char* text = nullptr;
  EXPECT_TRUE(NeedsEachPointer(relite_tuning_create, &tuning));
  Ok(relite_tuning_create(&tuning));
  EXPECT_TRUE(NeedsEachPointer(relite_tuning_read, tuning, "missing"));
  EXPECT_TRUE(NeedsEachPointer(relite_tuning_text, tuning, &text));
  EXPECT_TRUE(NeedsEachPointer(relite_options_share_tuning, NewOptions().get(), tuning));
  relite_tuning_destroy(tuning);
  relite_tuning_destroy(nullptr);
  EXPECT_TRUE(Rejected(relite_context_plan(nullptr), "null"));
  EXPECT_TRUE(Rejected(relite_context_trim(nullptr), "null"));
  EXPECT_EQ(relite_step_input_count(nullptr), 0);
  EXPECT_EQ(relite_step_input_id(nullptr, 0), -1);
}

TEST(Null, LibraryAndTensors) {
  const char* name = nullptr;
  int32_t count = 0;
  DLManagedTensorVersioned* created = nullptr;
  const Array a = TwoRows(), b = TwoRows();
  EXPECT_TRUE(NeedsEachPointer(relite_isa, &name));
  EXPECT_TRUE(NeedsEachPointer(relite_device_count, kDLCPU, &count));
  EXPECT_TRUE(NeedsEachPointer(relite_tensor_create, kCpu, kFloat32, 2, a.shape.data(), &created));
  EXPECT_TRUE(NeedsEachPointer(relite_tensor_copy, &a.tensor, &b.tensor));
}

TEST(Null, Attributes) {
  const auto owned = Create<relite_attributes>(relite_attributes_create);
  relite_attributes* attributes = owned.get();
  const int64_t integer = 1;
  const double real = 1;
  const int64_t* integers = nullptr;
  const double* reals = nullptr;
  const char* text = nullptr;
  size_t count = 0;
  Ok(relite_attributes_set_ints(attributes, "i", nullptr, 0));
  Ok(relite_attributes_set_floats(attributes, "f", nullptr, 0));
  Ok(relite_attributes_set_string(attributes, "s", ""));
  EXPECT_TRUE(NeedsEachPointer(relite_attributes_create, &attributes));
  EXPECT_TRUE(NeedsEachPointer(relite_attributes_set_ints, attributes, "i", &integer, 1));
  EXPECT_TRUE(NeedsEachPointer(relite_attributes_set_floats, attributes, "f", &real, 1));
  EXPECT_TRUE(NeedsEachPointer(relite_attributes_set_string, attributes, "s", ""));
  EXPECT_TRUE(NeedsEachPointer(relite_attributes_get_ints, attributes, "i", &integers, &count));
  EXPECT_TRUE(NeedsEachPointer(relite_attributes_get_floats, attributes, "f", &reals, &count));
  EXPECT_TRUE(NeedsEachPointer(relite_attributes_get_string, attributes, "s", &text));
}

TEST(Null, Options) {
  const auto owned = NewOptions();
  relite_options* options = owned.get();
  const relite_custom_fn custom = [](void*, relite_call*) -> relite_status { return RELITE_OK; };
  const relite_free_fn release = [](void*, DLDevice, void*) {};
  EXPECT_TRUE(NeedsEachPointer(relite_options_create, &options));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_device, options, kCpu));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_threads, options, 1));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_reference, options, 1));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_algorithm_attributes, options, 0, 0));
  EXPECT_TRUE(NeedsEachPointer(relite_options_allow_reduced_precision, options, 0));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_tuning, options, 0, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_workspace_limit, options, 0));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_loop_limit, options, 0));
  EXPECT_TRUE(NeedsEachPointer(relite_options_set_affinity, options, nullptr, nullptr));
  EXPECT_TRUE(
      NeedsEachPointer(relite_options_add_custom_op, options, "", "A", custom, custom, nullptr));
  EXPECT_TRUE(Rejected(relite_options_set_allocator(options, nullptr, release, nullptr)));
}

TEST(Null, ModelsAndContexts) {
  const auto owned_model = Load(kLayers);
  const auto owned_context = NewContext(owned_model.get());
  relite_model* model = owned_model.get();
  relite_context* context = owned_context.get();
  const Array x = TwoRows();
  RunOn(context, x);
  const DLTensor* tensor = nullptr;
  DLManagedTensorVersioned* taken = nullptr;
  char* json = nullptr;
  size_t index = 0;
  EXPECT_TRUE(NeedsEachPointer(relite_model_load_file, kLayers, nullptr, &model));
  EXPECT_TRUE(NeedsEachPointer(relite_model_load_memory, "bytes", 5, nullptr, &model));
  EXPECT_TRUE(NeedsEachPointer(relite_model_input, model, 0, nullptr, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_model_output, model, 0, nullptr, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_model_find_input, model, "x", &index));
  EXPECT_TRUE(NeedsEachPointer(relite_inspect_file, kLayers, nullptr, &json));
  EXPECT_TRUE(NeedsEachPointer(relite_inspect_memory, "text", 4, nullptr, &json));
  EXPECT_TRUE(NeedsEachPointer(relite_device_description, kCpu, &json));
  EXPECT_TRUE(NeedsEachPointer(relite_context_create, model, nullptr, &context));
  EXPECT_TRUE(NeedsEachPointer(relite_context_share_arena, context, context));
  EXPECT_TRUE(NeedsEachPointer(relite_context_select_outputs, context, nullptr, 0));
  EXPECT_TRUE(NeedsEachPointer(relite_context_set_input, context, 0, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_context_output_type, context, 0, &tensor));
  EXPECT_TRUE(NeedsEachPointer(relite_context_bind_output, context, 0, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_context_set_stream, context, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_context_synchronize, context));
  EXPECT_TRUE(NeedsEachPointer(relite_context_keep_outputs_on_device, context, 0));
  EXPECT_TRUE(NeedsEachPointer(relite_context_cpu_node_count, context, &index));
  EXPECT_TRUE(NeedsEachPointer(relite_context_cpu_node, context, 0, nullptr, nullptr, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_context_run, context));
  EXPECT_TRUE(NeedsEachPointer(relite_context_output, context, 0, &tensor));
  EXPECT_TRUE(NeedsEachPointer(relite_context_take_output, context, 0, &taken));
  EXPECT_TRUE(NeedsEachPointer(relite_context_set_observer, context, nullptr, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_context_set_cancel_callback, context, nullptr, nullptr));
  const char* no_name = nullptr;
  EXPECT_TRUE(Rejected(relite_context_select_outputs(context, &no_name, 1), "null"));
  EXPECT_EQ(RunOn(context, x), TwoRowsY());
}

TEST(Null, Ops) {
  const auto owned = Create<relite_op>(relite_op_create, "Softmax", nullptr, nullptr);
  relite_op* op = owned.get();
  const Array x = TwoRows(), y = TwoRows();
  const DLTensor* input = &x.tensor;
  const DLTensor* output = &y.tensor;
  const DLTensor* type = nullptr;
  Ok(relite_op_set_inputs(op, &input, 1));
  EXPECT_TRUE(NeedsEachPointer(relite_op_create, "Softmax", nullptr, nullptr, &op));
  EXPECT_TRUE(NeedsEachPointer(relite_op_set_inputs, op, &input, 1));
  EXPECT_TRUE(NeedsEachPointer(relite_op_output_type, op, 0, &type));
  EXPECT_TRUE(NeedsEachPointer(relite_op_algorithm, op, 0, nullptr, nullptr, nullptr, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_op_force_algorithm, op, nullptr));
  EXPECT_TRUE(NeedsEachPointer(relite_op_run, op, &output, 1));
  output = nullptr;
  EXPECT_TRUE(Rejected(relite_op_run(op, &output, 1), "null"));
}

}  // namespace
}  // namespace relite::test
