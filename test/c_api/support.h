// Owners, tensors and checks for the tests of relite.h.
#pragma once

#include <gtest/gtest.h>
#include <relite.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "c_api/owned.h"

namespace relite::test {

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;

inline constexpr DLDevice kCpu = {kDLCPU, 0};
inline constexpr DLDataType kFloat32 = {kDLFloat, 32, 1};
inline constexpr DLDataType kInt64 = {kDLInt, 64, 1};

// See write_models.py.
inline constexpr char kLayers[] = "test/c_api/layers.onnx";
inline constexpr char kReshape[] = "test/c_api/reshape.onnx";
inline constexpr char kCustom[] = "test/c_api/custom.onnx";

// Throws, and so ends the test, unless the call succeeded.
void Ok(relite_status status);

// The call failed with this code, and its message mentions `cause`.
testing::AssertionResult Fails(relite_status status, relite_status expected,
                               std::string_view cause = "");
testing::AssertionResult Rejected(relite_status status, std::string_view cause = "");

Owned<relite_options> NewOptions();
Owned<relite_model> Load(const char* path, const relite_options* options = nullptr);
Owned<relite_context> NewContext(const relite_model* model,
                                 const relite_options* options = nullptr);
// The context is all that keeps the model alive.
Owned<relite_context> Open(const char* path, const relite_options* options = nullptr);

// Floats in the test's own memory.
struct Array {
  Array(Ints shape, Floats values, Ints strides = {});
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  Ints shape;
  Floats values;
  Ints strides;
  DLTensor tensor;
};

// Two rows for the model kLayers, and what it makes of them.
Array TwoRows();
inline Floats TwoRowsY() { return {5, 10, 7, 10}; }

Ints ShapeOf(const DLTensor& tensor);
// In row-major order, from a float matrix with any strides.
Floats ValuesOf(const DLTensor& matrix);
const DLTensor& Output(relite_context* context, size_t index);
// Returns the values of output 0.
Floats RunOn(relite_context* context, const Array& input);

}  // namespace relite::test
