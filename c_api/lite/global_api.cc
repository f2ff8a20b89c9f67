// The entry points of global_c.h, with the last error and the log.

#include <lite-c/global_c.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "c_api/lite/context.h"
#include "c_api/lite/pack/pack.h"
#include "c_api/lite/tensor.h"
#include "c_api/thread_text.h"

namespace relite::lite {
namespace {

// A Rust future may read the error on another thread than the one that failed.
struct ProcessError {
  std::mutex mutex;
  std::string text;
};

std::string& ThreadError() { return ThreadText<struct ThreadErrorTag>(); }

std::atomic<LiteLogLevel> log_level = [] {
  relite_set_log_level(RELITE_LOG_ERROR);
  return ERROR;
}();

// Of the UTF-8 sequence at the start of `text`, or 0 if it is ill-formed or a control character.
size_t SequenceLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // The second byte's range rules out overlong forms, surrogates and what lies above U+10FFFF.
  const int least = lead == 0xC2 || lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < least || byte(1) > most) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

std::string CurrentMessage() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return *error.what() != '\0' ? Printable(error.what()) : "unknown error";
  } catch (...) {
    return "unknown error";
  }
}

pack::Cipher CipherOf(LiteDecryptionFunc decrypt) {
  if (decrypt == nullptr) return nullptr;
  return [decrypt](pack::Bytes input, pack::Bytes key) {
    const auto call = [&](const void* output) {
      return decrypt(input.data(), input.size(), key.data(), key.size(), output);
    };
    const size_t size = call(nullptr);
    Require(size <= PTRDIFF_MAX, "the cipher reports a size of ", size, " bytes");
    std::vector<uint8_t> plain(size);
    if (size > 0) call(plain.data());
    return plain;
  };
}

int Refuse(const char* feature) {
  return Guard([&] { Fail("Relite does not support ", feature); });
}

}  // namespace

std::string Printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string printable;
  while (!text.empty()) {
    const size_t length = SequenceLength(text);
    const auto byte = static_cast<uint8_t>(text[0]);
    if (length > 0) printable += text.substr(0, length);
    if (length == 0) printable += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return printable;
}

void RecordCurrentException() noexcept {
  try {
    ThreadError() = CurrentMessage();
    auto& process = Global<ProcessError>();
    const std::scoped_lock lock(process.mutex);
    process.text = ThreadError();
  } catch (...) {
    ThreadError() = "out of memory";  // Short enough to need none.
  }
}

void Log(LiteLogLevel level, const std::string& message) {
  if (level >= log_level) std::fprintf(stderr, "[relite] %s\n", Printable(message).c_str());
}

}  // namespace relite::lite

using namespace relite::lite;

const char* LITE_get_last_error() {
  if (!ThreadError().empty()) return ThreadError().c_str();
  std::string& borrowed = relite::ThreadText<ProcessError>();
  const int status = Guard([&] {
    auto& process = Global<ProcessError>();
    const std::scoped_lock lock(process.mutex);
    borrowed = process.text;
  });
  return status == 0 ? borrowed.c_str() : ThreadError().c_str();
}

ErrorCode LITE_get_last_error_code() {
  auto& process = Global<ProcessError>();
  const std::scoped_lock lock(process.mutex);
  return ThreadError().empty() && process.text.empty() ? OK : LITE_INTERNAL_ERROR;
}

void LITE_clear_last_error() {
  auto& process = Global<ProcessError>();
  const std::scoped_lock lock(process.mutex);
  process.text.clear();
  ThreadError().clear();
}

int LITE_set_log_level(LiteLogLevel level) {
  return Guard([&] {
    Require(static_cast<unsigned>(level) <= ERROR, int{level}, " is not a LiteLogLevel");
    relite::ThrowIfFailed(relite_set_log_level(level));  // The numbers are the same.
    log_level = level;
  });
}

int LITE_get_log_level(LiteLogLevel* level) {
  return Guard([&] { Need(level, "level") = log_level; });
}

int LITE_get_device_count(LiteDeviceType device_type, size_t* count) {
  return Guard([&] {
    size_t& out = Need(count, "count");
    RequireKnownDevice(device_type);
    int32_t found = 0;
    if (device_type == LITE_CPU || device_type == LITE_DEVICE_DEFAULT) {
      found = static_cast<int32_t>(sysconf(_SC_NPROCESSORS_ONLN));
    } else if (device_type == LITE_CUDA && relite_device_count(kDLCUDA, &found) != RELITE_OK) {
      Log(INFO, relite_last_error());
    }
    out = found;
  });
}

int LITE_try_coalesce_all_free_memory() { return 0; }

int LITE_register_decryption_and_key(const char* name, LiteDecryptionFunc decrypt,
                                     const uint8_t* key, size_t key_size) {
  return Guard([&] {
    Need(decrypt, "decrypt");
    relite::pack::RegisterCipher(NeedText(name, "name"), CipherOf(decrypt),
                                 {&Need(key, "key"), key_size});
  });
}

int LITE_update_decryption_or_key(const char* name, LiteDecryptionFunc decrypt, const uint8_t* key,
                                  size_t key_size) {
  return Guard([&] {
    relite::pack::UpdateCipher(NeedText(name, "name"), CipherOf(decrypt),
                               NeedList(key, key_size, "key"));
  });
}

int LITE_set_persistent_cache(const char* path, int always_sync) {
  return Guard([&] { Global<PersistentCache>().Set(NeedText(path, "path"), always_sync != 0); });
}

int LITE_dump_persistent_cache(const char* path) {
  return Guard([&] { Global<PersistentCache>().Dump(NeedText(path, "path")); });
}

int LITE_set_loader_lib_path(const char*) { return Refuse("loaders of external operators"); }
int LITE_set_tensor_rt_cache(const char*) { return Refuse("TensorRT"); }
int LITE_dump_tensor_rt_cache() { return Refuse("TensorRT"); }

int LITE_register_memory_pair(void*, void*, size_t, LiteDeviceType, LiteBackend) {
  return Refuse("memory pairs");
}

int LITE_clear_memory_pair(void*, void*, LiteDeviceType, LiteBackend) {
  return Refuse("memory pairs");
}

int LITE_lookup_physic_ptr(void*, void**, LiteDeviceType, LiteBackend) {
  return Refuse("memory pairs");
}
