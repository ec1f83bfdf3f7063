#include "fakes/nvml/driver.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <fstream>

using namespace std::chrono;
using fake::hang;
using fake::Json;
using fake::log_line;

// What a handle points to.
struct nvmlDevice_st {  // NOLINT(readability-identifier-naming): the header's name
  std::vector<std::pair<milliseconds, Json>> stages;
  std::vector<Json> under_load;
  nvmlDevice_st* parent = nullptr;
  unsigned place = 0;
  std::deque<nvmlDevice_st> instances;

  const Json& now() const;
};

namespace {

std::atomic<int> initialised = 0;
steady_clock::time_point started;
std::deque<nvmlDevice_st> gpus;

bool is_handle(nvmlDevice_t device) {
  return std::ranges::any_of(gpus, [&](const nvmlDevice_st& gpu) {
    return &gpu == device ||
           std::ranges::any_of(gpu.instances, [&](const auto& part) { return &part == device; });
  });
}

void add_gpu(const Json& settings) {
  nvmlDevice_st& gpu = gpus.emplace_back();
  gpu.place = gpus.size() - 1;
  gpu.stages.emplace_back(0, settings);
  for (const Json& change : settings.value("later", Json::array())) {
    Json next = gpu.stages.back().second;
    next.merge_patch(change);
    gpu.stages.emplace_back(change["at_ms"].get<int>(), std::move(next));
  }
  for (const Json& change : settings.value("while_running", Json::array())) {
    gpu.under_load.emplace_back(settings).merge_patch(change);
  }
  for (unsigned place = 0; place < fake::kMigPlaces; ++place) {
    gpu.instances.push_back({.parent = &gpu, .place = place});
  }
}

}  // namespace

const Json& nvmlDevice_st::now() const {
  static const Json gone = Json::object();
  if (parent != nullptr) {
    const Json& gpu = parent->now();
    return gpu.contains("mig") && place < gpu["mig"].size() ? gpu["mig"][place] : gone;
  }
  if (!under_load.empty()) {
    std::string command;
    std::getline(std::ifstream(fake::scenario()["running"].get<std::string>()), command);
    std::ranges::replace(command, '\0', ' ');
    for (const Json& loaded : under_load) {
      if (command.find(" " + loaded["load"].get<std::string>() + " ") != std::string::npos)
        return loaded;
    }
  }
  auto stage = stages.rbegin();
  while (stage->first > steady_clock::now() - started) ++stage;
  return stage->second;
}

namespace fake {

void enter(std::string_view function) {
  log_line(std::string(function));
  require(initialised > 0, "NVML must be initialised first");
}

Call enter(std::string_view function, nvmlDevice_t device) {
  require(initialised > 0, "NVML must be initialised first");
  require(is_handle(device), "a handle must come from a call that succeeded");
  if (is_logged())
    log_line(std::string(function) + " " +
             std::to_string((device->parent != nullptr ? device->parent : device)->place));
  const Json& settings = device->now();
  if (settings.contains("hangs_in") && settings["hangs_in"] == function) hang(settings);
  if (settings.contains("crashes_in") && settings["crashes_in"] == function) _exit(139);
  int status = NVML_SUCCESS;
  if (const auto errors = settings.find("errors"); errors != settings.end()) {
    const bool is_spared = function == "nvmlDeviceGetHandleByIndex_v2";
    status = errors->value(function, is_spared ? 0 : errors->value("*", 0));
  }
  return {static_cast<nvmlReturn_t>(status), settings};
}

nvmlDevice_t instance_handle(nvmlDevice_t gpu, unsigned place) { return &gpu->instances.at(place); }

nvmlReturn_t copy_text(const std::string& text, char* buffer, unsigned size) {
  if (text.size() >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  // JSON cannot hold bytes that are not UTF-8, so "~" stands for one.
  *std::ranges::replace_copy(text, buffer, '~', '\xF8').out = '\0';
  return NVML_SUCCESS;
}

}  // namespace fake

nvmlReturn_t nvmlInit_v2() {
  const Json& settings = fake::scenario();
  log_line("nvmlInit_v2 in " + std::to_string(getpid()));
  // As without persistence mode: each GPU's device file opens after a wait.
  for (const Json& path : settings.value("slow_device_files", Json::array())) {
    hang(settings);
    open(path.get<std::string>().c_str(), O_RDONLY | O_CREAT, 0600);
  }
  if (settings.value("init_hangs", false)) hang(settings);
  if (settings.contains("init_error")) return settings["init_error"];
  if (initialised++ == 0) {
    started = steady_clock::now();
    for (const Json& gpu : settings["gpus"]) add_gpu(gpu);
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown() {
  fake::enter(__func__);
  --initialised;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  fake::enter(__func__);
  return fake::copy_text(fake::scenario().value("driver", "590.48.01"), version, length);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  fake::enter(__func__);
  *count = gpus.size();
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  if (index >= gpus.size()) return NVML_ERROR_INVALID_ARGUMENT;
  const nvmlReturn_t status = fake::enter(__func__, &gpus[index]).status;
  // On failure the real library leaves something that crashes when it is used.
  *device = status == NVML_SUCCESS ? &gpus[index] : reinterpret_cast<nvmlDevice_t>(&started);
  return status;
}

// What other monitors call, and gpuwhy does not.

nvmlReturn_t nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }

const char* nvmlErrorString(nvmlReturn_t /*result*/) { return "an error of the fake driver"; }

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned* index) {
  const nvmlReturn_t status = fake::enter(__func__, device).status;
  *index = device->place;
  return status;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  const auto found =
      std::ranges::find_if(gpus, [&](auto& gpu) { return gpu.now()["uuid"] == uuid; });
  return found == gpus.end() ? NVML_ERROR_NOT_FOUND
                             : nvmlDeviceGetHandleByIndex_v2(found->place, device);
}

nvmlReturn_t nvmlDeviceIsMigDeviceHandle(nvmlDevice_t device, unsigned* is_instance) {
  const nvmlReturn_t status = fake::enter(__func__, device).status;
  *is_instance = device->parent != nullptr ? 1 : 0;
  return status;
}

extern "C" nvmlReturn_t nvmlDeviceGetDriverModel(nvmlDevice_t /*device*/,
                                                 nvmlDriverModel_t* /*current*/,
                                                 nvmlDriverModel_t* /*pending*/) {
  return NVML_ERROR_NOT_SUPPORTED;
}
