#include "test/c_api/support.h"

#include <stdexcept>

namespace relite::test {

void Ok(relite_status status) {
  if (status != RELITE_OK) throw std::runtime_error(relite_last_error());
}

testing::AssertionResult Fails(relite_status status, relite_status expected,
                               std::string_view cause) {
  const std::string_view message = relite_last_error();
  if (status == expected && !message.empty() && message.find(cause) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ", last error: " << message;
}

testing::AssertionResult Rejected(relite_status status, std::string_view cause) {
  return Fails(status, RELITE_INVALID_ARGUMENT, cause);
}

Owned<relite_options> NewOptions() { return Create<relite_options>(relite_options_create); }

Owned<relite_model> Load(const char* path, const relite_options* options) {
  return Create<relite_model>(relite_model_load_file, path, options);
}

Owned<relite_context> NewContext(const relite_model* model, const relite_options* options) {
  return Create<relite_context>(relite_context_create, model, options);
}

Owned<relite_context> Open(const char* path, const relite_options* options) {
  return NewContext(Load(path, options).get());
}

Array::Array(Ints shape, Floats values, Ints strides)
    : shape(std::move(shape)),
      values(std::move(values)),
      strides(std::move(strides)),
      tensor{.data = this->values.data(),
             .device = kCpu,
             .ndim = static_cast<int32_t>(this->shape.size()),
             .dtype = kFloat32,
             .shape = this->shape.data(),
             .strides = this->strides.data()} {}

Array TwoRows() { return {{2, 3}, {1, 2, 3, 1, 0, -1}}; }

Ints ShapeOf(const DLTensor& tensor) { return {tensor.shape, tensor.shape + tensor.ndim}; }

Floats ValuesOf(const DLTensor& matrix) {
  if (matrix.ndim != 2) throw std::runtime_error("expected a matrix");
  const auto* data =
      reinterpret_cast<const float*>(static_cast<const char*>(matrix.data) + matrix.byte_offset);
  const Ints strides =
      matrix.strides ? Ints(matrix.strides, matrix.strides + 2) : Ints{matrix.shape[1], 1};
  Floats values;
  for (int64_t row = 0; row < matrix.shape[0]; ++row) {
    for (int64_t column = 0; column < matrix.shape[1]; ++column) {
      values.push_back(data[row * strides[0] + column * strides[1]]);
    }
  }
  return values;
}

const DLTensor& Output(relite_context* context, size_t index) {
  const DLTensor* output = nullptr;
  Ok(relite_context_output(context, index, &output));
  return *output;
}

Floats RunOn(relite_context* context, const Array& input) {
  Ok(relite_context_set_input(context, 0, &input.tensor));
  Ok(relite_context_run(context));
  return ValuesOf(Output(context, 0));
}

}  // namespace relite::test
