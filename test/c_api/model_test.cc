// The library's own functions, tensors, attributes and models.
#include <fstream>
#include <iterator>
#include <thread>

#include "test/c_api/c99_client.h"
#include "test/c_api/support.h"

namespace relite::test {
namespace {

TEST(Library, RunsFromC99) {
  Floats x = {1, 2, 3}, y(2);
  Ok(RunFromC(kLayers, x.data(), y.data()));
  EXPECT_EQ(y, (Floats{5, 10}));
}

TEST(Library, DescribesItself) {
  int32_t major = -1, minor = -1, patch = -1;
  relite_version(nullptr, nullptr, nullptr);
  relite_version(&major, &minor, &patch);
  EXPECT_EQ((Ints{major, minor, patch}),
            (Ints{RELITE_VERSION_MAJOR, RELITE_VERSION_MINOR, RELITE_VERSION_PATCH}));

  const char* name = nullptr;
  Ok(relite_isa(&name));
  const std::string isa = name;
  EXPECT_TRUE(isa == "baseline" || isa == "avx2" || isa == "avx512") << isa;

  int32_t count = -1;
  Ok(relite_device_count(kDLCPU, &count));
  EXPECT_EQ(count, 1);
  Ok(relite_device_count(kDLHexagon, &count));
  EXPECT_EQ(count, 0);
}

TEST(Library, LogsOnlyOnRequest) {
  const auto log_of_a_run = [] {
    testing::internal::CaptureStderr();
    RunOn(Open(kLayers).get(), TwoRows());
    return testing::internal::GetCapturedStderr();
  };
  Ok(relite_set_log_level(RELITE_LOG_DEBUG));
  EXPECT_NE(log_of_a_run(), "");
  Ok(relite_set_log_level(RELITE_LOG_WARNING));
  EXPECT_EQ(log_of_a_run(), "");
  EXPECT_TRUE(Rejected(relite_set_log_level(99)));
}

TEST(Library, EachThreadHasItsOwnLastError) {
  relite_model* model = nullptr;
  const relite_status status = relite_model_load_file("here.onnx", nullptr, &model);
  std::thread([&] {
    EXPECT_STREQ(relite_last_error(), "");
    relite_model_load_file("there.onnx", nullptr, &model);
  }).join();
  EXPECT_TRUE(Fails(status, RELITE_IO_ERROR, "here.onnx"));
  EXPECT_EQ(std::string(relite_last_error()).find("there"), std::string::npos);
  EXPECT_EQ(model, nullptr);
}

TEST(Tensor, CopiesBetweenStrides) {
  const Ints shape = {2, 3};
  const auto owned =
      Create<DLManagedTensorVersioned>(relite_tensor_create, kCpu, kFloat32, 2, shape.data());
  EXPECT_EQ(owned->version.major, DLPACK_MAJOR_VERSION);
  const Array column_major(shape, {1, 4, 2, 5, 3, 6}, {1, 2});
  Ok(relite_tensor_copy(&owned->dl_tensor, &column_major.tensor));
  EXPECT_EQ(ValuesOf(owned->dl_tensor), (Floats{1, 2, 3, 4, 5, 6}));

  const Array other_shape({3, 2}, Floats(6));
  EXPECT_TRUE(Rejected(relite_tensor_copy(&other_shape.tensor, &column_major.tensor)));
}

TEST(Tensor, RejectsImpossibleTypes) {
  DLManagedTensorVersioned* tensor = nullptr;
  const auto create = [&](DLDataType dtype, const Ints& shape) {
    return relite_tensor_create(kCpu, dtype, static_cast<int32_t>(shape.size()), shape.data(),
                                &tensor);
  };
  EXPECT_TRUE(Rejected(create(kFloat32, {-1})));
  EXPECT_NE(create(kFloat32, Ints(13, 1)), RELITE_OK);
  EXPECT_NE(create(kFloat32, Ints(3, int64_t{1} << 30)), RELITE_OK);
  EXPECT_NE(create({kDLComplex, 64, 1}, {1}), RELITE_OK);
  EXPECT_EQ(tensor, nullptr);
}

TEST(Attributes, HoldCopiesOfEachKind) {
  const auto attributes = Create<relite_attributes>(relite_attributes_create);
  Ints ints = {3, 4};
  const double half = 0.5;
  Ok(relite_attributes_set_ints(attributes.get(), "ints", ints.data(), ints.size()));
  Ok(relite_attributes_set_floats(attributes.get(), "floats", &half, 1));
  Ok(relite_attributes_set_string(attributes.get(), "text", "old"));
  Ok(relite_attributes_set_string(attributes.get(), "text", "new"));
  ints[0] = 0;

  const int64_t* got_ints = nullptr;
  const double* got_floats = nullptr;
  const char* text = nullptr;
  size_t count = 0;
  Ok(relite_attributes_get_ints(attributes.get(), "ints", &got_ints, &count));
  EXPECT_EQ(Ints(got_ints, got_ints + count), (Ints{3, 4}));
  Ok(relite_attributes_get_floats(attributes.get(), "floats", &got_floats, &count));
  EXPECT_EQ(std::vector(got_floats, got_floats + count), std::vector{0.5});
  Ok(relite_attributes_get_string(attributes.get(), "text", &text));
  EXPECT_STREQ(text, "new");
  EXPECT_TRUE(Rejected(relite_attributes_get_string(attributes.get(), "ints", &text), "ints"));
  EXPECT_TRUE(Rejected(relite_attributes_get_string(attributes.get(), "absent", &text), "absent"));
}

TEST(Attributes, AreListedByName) {
  const auto attributes = Create<relite_attributes>(relite_attributes_create);
  EXPECT_EQ(relite_attributes_count(attributes.get()), 0);
  Ok(relite_attributes_set_string(attributes.get(), "c", "text"));
  Ok(relite_attributes_set_floats(attributes.get(), "a", nullptr, 0));
  Ok(relite_attributes_set_string(attributes.get(), "b", "replaced"));
  Ok(relite_attributes_set_ints(attributes.get(), "b", nullptr, 0));

  using Listing = std::vector<std::pair<std::string, relite_attribute_kind>>;
  Listing listing;
  for (size_t i = 0; i < relite_attributes_count(attributes.get()); ++i) {
    const char* name = "";
    relite_attribute_kind kind = -1;
    Ok(relite_attributes_name(attributes.get(), i, &name, nullptr));
    Ok(relite_attributes_name(attributes.get(), i, nullptr, &kind));
    listing.emplace_back(name, kind);
  }
  EXPECT_EQ(listing, (Listing{{"a", RELITE_ATTRIBUTE_FLOATS},
                              {"b", RELITE_ATTRIBUTE_INTS},
                              {"c", RELITE_ATTRIBUTE_STRING}}));
  EXPECT_TRUE(Rejected(relite_attributes_name(attributes.get(), 3, nullptr, nullptr), "count"));
}

TEST(Model, DescribesInputsAndOutputs) {
  const auto model = Load(kLayers);
  EXPECT_EQ(relite_model_input_count(model.get()), 1);
  EXPECT_EQ(relite_model_output_count(model.get()), 2);

  const char* name = nullptr;
  const DLTensor* type = nullptr;
  Ok(relite_model_input(model.get(), 0, &name, &type));
  EXPECT_STREQ(name, "x");
  EXPECT_EQ(ShapeOf(*type), (Ints{-1, 3}));
  EXPECT_EQ(type->dtype.code, kDLFloat);
  EXPECT_EQ(type->data, nullptr);
  Ok(relite_model_output(model.get(), 1, &name, nullptr));
  EXPECT_STREQ(name, "negated");
  EXPECT_TRUE(Rejected(relite_model_input(model.get(), 1, &name, &type)));
  EXPECT_TRUE(Rejected(relite_model_output(model.get(), 2, &name, &type)));
}

TEST(Model, FindsInputsByName) {
  const auto model = Load(kReshape);
  size_t index = 0;
  Ok(relite_model_find_input(model.get(), "shape", &index));
  EXPECT_TRUE(Rejected(relite_model_find_input(model.get(), "size", &index), "shape"));
  EXPECT_EQ(index, 1);
  const DLTensor* type = nullptr;
  Ok(relite_model_input(model.get(), 0, nullptr, &type));
  EXPECT_EQ(type->ndim, -1);
}

TEST(Model, KeepsNoHoldOnItsBytes) {
  std::ifstream file(kLayers, std::ios::binary);
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  relite_model* truncated = nullptr;
  EXPECT_TRUE(Fails(relite_model_load_memory(bytes.data(), bytes.size() / 2, nullptr, &truncated),
                    RELITE_INVALID_MODEL));

  const auto model =
      Create<relite_model>(relite_model_load_memory, bytes.data(), bytes.size(), nullptr);
  bytes.assign(bytes.size(), 'x');
  EXPECT_EQ(RunOn(NewContext(model.get()).get(), TwoRows()), TwoRowsY());
}

TEST(Model, CanBeInspectedWhenItCannotBeLoaded) {
  relite_model* model = nullptr;
  EXPECT_TRUE(Fails(relite_model_load_file(kCustom, nullptr, &model), RELITE_UNSUPPORTED, "Scale"));
  const std::string json = Create<char>(relite_inspect_file, kCustom, nullptr).get();
  EXPECT_NE(json.find("example::Scale"), std::string::npos) << json;
}

TEST(Model, ADeviceThatCannotRunIsAnError) {
  const auto options = NewOptions();
  Ok(relite_options_set_device(options.get(), {kDLCUDA, 99}));
  relite_model* model = nullptr;
  EXPECT_NE(relite_model_load_file(kLayers, options.get(), &model), RELITE_OK);
  Ok(relite_options_set_device(options.get(), kCpu));
  EXPECT_EQ(RunOn(Open(kLayers, options.get()).get(), TwoRows()), TwoRowsY());
}

}  // namespace
}  // namespace relite::test
