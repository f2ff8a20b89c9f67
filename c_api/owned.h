// Ownership and error handling for relite.h's clients in C++.
#pragma once

#include <relite.h>

#include <memory>
#include <stdexcept>

namespace relite {

inline void ThrowIfFailed(relite_status status) {
  if (status != RELITE_OK) throw std::runtime_error(relite_last_error());
}

struct Destroy {
  void operator()(relite_attributes* attributes) const { relite_attributes_destroy(attributes); }
  void operator()(relite_op* op) const { relite_op_destroy(op); }
  void operator()(relite_tuning* tuning) const { relite_tuning_destroy(tuning); }
  void operator()(relite_options* options) const { relite_options_destroy(options); }
  void operator()(relite_model* model) const { relite_model_destroy(model); }
  void operator()(relite_context* context) const { relite_context_destroy(context); }
  void operator()(relite_test_cases* cases) const { relite_test_cases_destroy(cases); }
  void operator()(DLManagedTensorVersioned* tensor) const { relite_tensor_destroy(tensor); }
  void operator()(char* text) const { relite_string_destroy(text); }
};

template <typename T>
using Owned = std::unique_ptr<T, Destroy>;

// Calls a function whose last parameter receives a new T.
template <typename T, typename Function, typename... Args>
Owned<T> Create(Function function, Args... arguments) {
  T* created = nullptr;
  ThrowIfFailed(function(arguments..., &created));
  return Owned<T>(created);
}

}  // namespace relite
