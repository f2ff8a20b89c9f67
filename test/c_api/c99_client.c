#include "test/c_api/c99_client.h"

relite_status RunFromC(const char* path, float x[3], float y[2]) {
  int64_t x_shape[] = {1, 3};
  int64_t y_shape[] = {1, 2};
  const DLTensor input = {x, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, x_shape, NULL, 0};
  const DLTensor output = {y, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, y_shape, NULL, 0};
  relite_model* model = NULL;
  relite_context* context = NULL;

  relite_status status = relite_model_load_file(path, NULL, &model);
  if (status == RELITE_OK) status = relite_context_create(model, NULL, &context);
  if (status == RELITE_OK) status = relite_context_set_input(context, 0, &input);
  if (status == RELITE_OK) status = relite_context_bind_output(context, 0, &output);
  if (status == RELITE_OK) status = relite_context_run(context);
  relite_context_destroy(context);
  relite_model_destroy(model);
  return status;
}
