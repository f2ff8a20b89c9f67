#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"
#include "dnn/core/float_mode.h"

using namespace relite;

namespace {

template <typename Read>
relite_status Load(const relite_options* options, relite_model** model, const Read& read) {
  return Guard([&] {
    auto& out = Need(model, "model");
    const FloatMode mode(FloatMode::kStandard);
    auto made = std::make_unique<relite_model>();
    made->options = UsableOptions(options);
    const SourceRecorder recorder(made->options.records_sources ? &made->sources : nullptr);
    ModelFile file = read(made->options.read);
    RequireSupported(file);
    try {
      made->model = std::make_shared<const Model>(std::move(file.graph));
    } catch (const Error& error) {
      // The only argument that folding can find fault with is the model.
      if (error.code() != ErrorCode::kInvalidArgument) throw;
      Fail(ErrorCode::kInvalidModel, "the model is invalid: ", error.what());
    }
    for (const Port& port : made->model->inputs()) made->input_types.emplace_back(port.declared);
    for (const Port& port : made->model->outputs()) made->output_types.emplace_back(port.declared);
    out = made.release();
  });
}

void Describe(const std::vector<Port>& ports, const std::vector<DlpackView>& types,
              const char* kind, size_t index, const char** name, const DLTensor** type) {
  Require(index < ports.size(), "there is no ", kind, " ", index, "; the count is ", ports.size());
  Report(name, ports[index].name.c_str());
  Report(type, types[index].get());
}

}  // namespace

relite_status relite_model_load_file(const char* path, const relite_options* options,
                                     relite_model** model) {
  return Load(options, model,
              [&](const ReadOptions& read) { return ReadModelFile(NeedText(path, "path"), read); });
}

relite_status relite_model_load_memory(const void* bytes, size_t size,
                                       const relite_options* options, relite_model** model) {
  return Load(options, model, [&](const ReadOptions& read) {
    return ReadModel(NeedList(static_cast<const std::byte*>(bytes), size, "bytes"), read);
  });
}

void relite_model_destroy(relite_model* model) { delete model; }

size_t relite_model_input_count(const relite_model* model) {
  return model != nullptr ? model->input_types.size() : 0;
}

size_t relite_model_output_count(const relite_model* model) {
  return model != nullptr ? model->output_types.size() : 0;
}

relite_status relite_model_input(const relite_model* model, size_t index, const char** name,
                                 const DLTensor** type) {
  return Guard([&] {
    const relite_model& self = Need(model, "model");
    Describe(self.model->inputs(), self.input_types, "input", index, name, type);
  });
}

relite_status relite_model_output(const relite_model* model, size_t index, const char** name,
                                  const DLTensor** type) {
  return Guard([&] {
    const relite_model& self = Need(model, "model");
    Describe(self.model->outputs(), self.output_types, "output", index, name, type);
  });
}

size_t relite_model_source_count(const relite_model* model) {
  return model != nullptr ? model->sources.size() : 0;
}

relite_status relite_model_source(const relite_model* model, size_t index, const char** location,
                                  int64_t* offset, int64_t* size, uint64_t* checksum) {
  return Guard([&] {
    const std::vector<ModelSource>& sources = Need(model, "model").sources;
    Require(index < sources.size(), "there is no source ", index, "; the count is ",
            sources.size());
    Report(location, sources[index].location.c_str());
    Report(offset, sources[index].offset);
    Report(size, sources[index].size);
    Report(checksum, sources[index].checksum);
  });
}

relite_status relite_checksum(const void* bytes, size_t size, uint64_t* checksum) {
  return Guard([&] {
    uint64_t& out = Need(checksum, "checksum");
    out = Checksum(NeedList(static_cast<const std::byte*>(bytes), size, "bytes"));
  });
}

relite_status relite_model_find_input(const relite_model* model, const char* name, size_t* index) {
  return Guard([&] {
    Need(index, "index") = Need(model, "model").model->FindInput(NeedText(name, "name"));
  });
}
