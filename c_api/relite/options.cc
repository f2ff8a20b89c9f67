#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"
#include "dnn/core/tuner.h"

using namespace relite;

struct relite_tuning {
  std::shared_ptr<Tuner> tuner = std::make_shared<Tuner>(true, "");
};

relite_options relite::UsableOptions(const relite_options* options) {
  relite_options copy = options != nullptr ? *options : relite_options();
  if (copy.device.device_type == kDLCUDAHost)
    Fail(ErrorCode::kDevice, "pinned memory is not a device to run on");
  copy.context.device = OpenDevice(copy.device);
  copy.context.isa = DefaultIsa();
  return copy;
}

relite_status relite_options_create(relite_options** options) {
  return Guard([&] {
    auto& out = Need(options, "options");
    out = new relite_options;
  });
}

void relite_options_destroy(relite_options* options) { delete options; }

relite_status relite_options_set_device(relite_options* options, DLDevice device) {
  return Guard([&] { Need(options, "options").device = device; });
}

relite_status relite_options_set_threads(relite_options* options, int32_t threads) {
  return Guard([&] {
    Require(0 <= threads && threads <= kMaxThreads, "the number of threads must be from 0 to ",
            kMaxThreads, ", got ", threads);
    Need(options, "options").context.threads = threads;
  });
}

relite_status relite_options_set_reference(relite_options* options, int32_t enabled) {
  return Guard([&] { Need(options, "options").context.plan.reference = enabled != 0; });
}

relite_status relite_options_set_compressed_weights(relite_options* options, int32_t enabled) {
  return Guard([&] { Need(options, "options").read.compressed_weights = enabled != 0; });
}

relite_status relite_options_record_sources(relite_options* options, int32_t enabled) {
  return Guard([&] { Need(options, "options").records_sources = enabled != 0; });
}

relite_status relite_options_set_algorithm_attributes(relite_options* options,
                                                      relite_algorithm_attributes required,
                                                      relite_algorithm_attributes forbidden) {
  return Guard([&] {
    Require(((required | forbidden) & ~kAllAttributes) == 0,
            "unknown algorithm attributes: ", (required | forbidden) & ~kAllAttributes);
    Require((required & forbidden) == 0,
            "an algorithm attribute cannot be both required and forbidden");
    Policy& policy = Need(options, "options").context.plan.policy;
    policy.required = required;
    policy.forbidden = forbidden;
  });
}

relite_status relite_options_allow_reduced_precision(relite_options* options,
                                                     relite_algorithm_attributes allowed) {
  return Guard([&] {
    Require((allowed & ~(kTf32Arithmetic | kF16Arithmetic)) == 0, "the attributes ", allowed,
            " are not all kinds of reduced precision");
    Need(options, "options").context.plan.policy.reduced_precision = allowed;
  });
}

relite_status relite_options_set_tuning(relite_options* options, int32_t measure,
                                        const char* cache_path) {
  return Guard([&] {
    Policy& policy = Need(options, "options").context.plan.policy;
    const std::string path = cache_path != nullptr ? cache_path : "";
    policy.tuner =
        measure != 0 || !path.empty() ? std::make_shared<Tuner>(measure != 0, path) : nullptr;
  });
}

relite_status relite_tuning_create(relite_tuning** tuning) {
  return Guard([&] {
    auto& out = Need(tuning, "tuning");
    out = new relite_tuning;
  });
}

void relite_tuning_destroy(relite_tuning* tuning) { delete tuning; }

relite_status relite_tuning_read(relite_tuning* tuning, const char* path) {
  return Guard([&] {
    Need(tuning, "tuning").tuner->Add(ReadTuningFile(std::string(NeedText(path, "path"))));
  });
}

relite_status relite_tuning_text(const relite_tuning* tuning, char** text) {
  return Guard([&] {
    char*& out = Need(text, "text");
    const TunedChoices choices = Need(tuning, "tuning").tuner->Choices();
    out = NewString(choices.empty() ? "" : TuningFileText(choices));
  });
}

relite_status relite_options_share_tuning(relite_options* options, const relite_tuning* tuning) {
  return Guard(
      [&] { Need(options, "options").context.plan.policy.tuner = Need(tuning, "tuning").tuner; });
}

relite_status relite_options_set_workspace_limit(relite_options* options, size_t bytes) {
  return Guard([&] {
    Need(options, "options").context.plan.policy.workspace_limit =
        static_cast<int64_t>(std::min<size_t>(bytes, INT64_MAX));
  });
}

relite_status relite_options_set_loop_limit(relite_options* options, uint64_t trips) {
  return Guard([&] {
    Need(options, "options").context.loop_limit =
        trips == 0 ? kDefaultLoopLimit : static_cast<int64_t>(std::min<uint64_t>(trips, INT64_MAX));
  });
}

relite_status relite_options_set_allocator(relite_options* options, relite_allocate_fn allocate,
                                           relite_free_fn free, void* user) {
  return Guard([&] {
    Need(allocate, "allocate");
    Need(free, "free");
    Need(options, "options").context.allocator = [=](const Device* device, bool on_device,
                                                     int64_t bytes) {
      const DLDevice place = DlpackDevice(device, on_device);
      const int64_t alignment = on_device ? kDeviceAlignment : kAlignment;
      void* memory = allocate(user, place, bytes, alignment);
      if (memory == nullptr)
        Fail(ErrorCode::kOutOfMemory, "the caller's allocator cannot supply ", bytes, " bytes");
      Buffer buffer(static_cast<std::byte*>(memory),
                    [=](std::byte* used) { free(user, place, used); });
      if (reinterpret_cast<uintptr_t>(memory) % alignment != 0) {
        Fail(ErrorCode::kCallback, "the caller's allocator did not align to ", alignment, " bytes");
      }
      return buffer;
    };
  });
}

relite_status relite_options_set_affinity(relite_options* options, relite_affinity_fn callback,
                                          void* user) {
  return Guard([&] {
    Need(callback, "callback");
    Need(options, "options").context.affinity = [=](int thread) { callback(user, thread); };
  });
}
