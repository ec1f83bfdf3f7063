#pragma once

#include <nvml.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "fakes/scenario.h"

// A fake libnvidia-ml.so.1. It plays the JSON scenario in the file that FAKE_GPUS names;
// tests/support/fake_machine.cpp shows the keys of a whole GPU. A key that is absent is "not
// supported". Besides its readings, a GPU may have:
//
//   "errors":   {FUNCTION or "*": code}   what calls return; "*" spares the call for a handle
//   "field ID SCOPE": value               a numbered field value
//   "hangs_in": FUNCTION                  never returns; with "hang_ms", after that long
//   "later":    [{"at_ms": N, ...}]       changes, N ms after nvmlInit
//   "while_running": [{"load": TEXT, ...}] changes, while the fake CUDA runs such a command
namespace fake {

inline constexpr unsigned kMigPlaces = 7;

// What every call does first: logs itself, and checks that the library is initialised.
void enter(std::string_view function);

struct Call {
  nvmlReturn_t status;
  const Json& device;  // As it is now.
};

// Also checks the handle, and plays the device's errors and hangs.
Call enter(std::string_view function, nvmlDevice_t device);

nvmlDevice_t instance_handle(nvmlDevice_t gpu, unsigned place);
nvmlReturn_t copy_text(const std::string& text, char* buffer, unsigned size);

// Fills `count` entries of `stride` bytes from the processes whose type has that letter.
nvmlReturn_t list_processes(std::string_view function, nvmlDevice_t device, char type,
                            size_t stride, unsigned* count, void* entries);

// Gives the device's value for `key`, times `scale`.
template <typename Value>
nvmlReturn_t get(std::string_view function, nvmlDevice_t device, const char* key, Value* value,
                 double scale = 1) {
  const Call call = enter(function, device);
  require(value != nullptr, "a getter needs somewhere to put its value");
  if (call.status != NVML_SUCCESS) return call.status;
  if (!call.device.contains(key)) return NVML_ERROR_NOT_SUPPORTED;
  *value = static_cast<Value>(std::llround(call.device[key].get<double>() * scale));
  return NVML_SUCCESS;
}

// For the video engines, which also tell their sampling period.
inline nvmlReturn_t get_engine(std::string_view function, nvmlDevice_t device, const char* key,
                               unsigned* percent, unsigned* period_us) {
  *period_us = 167'000;
  return get(function, device, key, percent);
}

// Fills per-process samples of either version from "sm", or from the given key.
template <typename Entry>
nvmlReturn_t list_shares(const Call& call, const char* key, unsigned long long since_us,
                         unsigned* count, Entry* entries) {
  require(since_us != 0 || scenario().contains("for_other_monitors"),
          "without a time stamp, process samples cover a long past");
  if (call.status != NVML_SUCCESS) return call.status;
  if (call.device.contains("mig")) return NVML_ERROR_NOT_SUPPORTED;
  unsigned found = 0;
  const auto add = [&](const Json& sample) {
    if (entries != nullptr && found < *count) {
      entries[found] = {};
      entries[found].pid = sample["pid"];
      entries[found].smUtil = sample.value(key, sample.value("sm", 0U));
      entries[found].memUtil = sample.value("mem", 0U);
      entries[found].timeStamp = sample.value("stale", false) ? since_us - 1 : since_us + 1;
    }
    ++found;
  };
  for (const Json& process : list_in(call.device, "processes")) {
    if (process.value("sm", 0) > 0) add(process);
  }
  for (const Json& sample : list_in(call.device, "stray_samples")) add(sample);
  const bool fits = entries != nullptr && found <= *count;
  *count = found;
  return found == 0 ? NVML_ERROR_NOT_FOUND : fits ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

}  // namespace fake
