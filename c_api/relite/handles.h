// The handles that more than one file of the API looks into.
#pragma once

#include "c_api/relite/dlpack.h"
#include "lite/formats/model_file.h"
#include "lite/formats/sources.h"
#include "lite/runtime/context.h"

struct relite_attributes {
  relite::Attributes values;
};

struct relite_options {
  DLDevice device = {kDLCPU, 0};
  relite::ContextOptions context;
  relite::ReadOptions read;
  bool records_sources = false;
};

struct relite_model {
  std::shared_ptr<const relite::Model> model;
  relite_options options;
  std::vector<relite::DlpackView> input_types;
  std::vector<relite::DlpackView> output_types;
  std::vector<relite::ModelSource> sources;
};

namespace relite {

// A copy of the options, or the defaults for null. Fails if their device cannot run.
relite_options UsableOptions(const relite_options* options);

Observer MakeObserver(relite_observer_fn observer, void* user);

}  // namespace relite
