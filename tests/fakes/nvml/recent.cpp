// The functions that older drivers lack. "gpm" maps a metric's id to its value, or to "nan".
#include <chrono>
#include <cstring>
#include <span>

#include "fakes/nvml/driver.h"

using fake::enter;
using fake::get;
using fake::Json;
using fake::require;

struct nvmlGpmSample_st {  // NOLINT(readability-identifier-naming): the header's name
  const Json* device = nullptr;
  std::chrono::steady_clock::time_point time;
};

namespace {

size_t entry_bytes() {
  return fake::scenario().value("process_entry_bytes", sizeof(nvmlProcessInfo_t));
}

nvmlReturn_t take_sample(const Json& device, nvmlGpmSample_t sample) {
  if (!device.contains("gpm")) return NVML_ERROR_NOT_SUPPORTED;
  *sample = {&device, std::chrono::steady_clock::now()};
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* infos) {
  return fake::list_processes(__func__, device, 'C', entry_bytes(), count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                      nvmlProcessInfo_t* infos) {
  return fake::list_processes(__func__, device, 'G', entry_bytes(), count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                        nvmlProcessInfo_t* infos) {
  return fake::list_processes(__func__, device, 'M', entry_bytes(), count, infos);
}

nvmlReturn_t nvmlDeviceGetProcessesUtilizationInfo(nvmlDevice_t device,
                                                   nvmlProcessesUtilizationInfo_t* info) {
  require(info->version == nvmlProcessesUtilizationInfo_v1, "a structure's version must be set");
  return fake::list_shares(enter(__func__, device), "sm", info->lastSeenTimeStamp,
                           &info->processSamplesCount, info->procUtilArray);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  require(memory->version == 0x02000028, "a structure's version must be set");
  const auto [status, gpu] = enter(__func__, device);
  if (status != NVML_SUCCESS) return status;
  if (!gpu.contains("total_mib")) return NVML_ERROR_NOT_SUPPORTED;
  memory->total = gpu["total_mib"].get<unsigned long long>() << 20;
  memory->reserved = gpu.value("reserved_mib", 0ULL) << 20;
  memory->used = gpu.value("used_mib", 0ULL) << 20;
  memory->free = gpu.contains("free_mib") ? gpu["free_mib"].get<unsigned long long>() << 20
                                          : memory->total - memory->reserved - memory->used;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t* temperature) {
  require(temperature->version == nvmlTemperature_v1, "a structure's version must be set");
  return get(__func__, device, "temperature", &temperature->temperature);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long* reasons) {
  return get(__func__, device, "reasons", reasons);
}

nvmlReturn_t nvmlDeviceGetNumGpuCores(nvmlDevice_t device, unsigned* cores) {
  return get(__func__, device, "cores", cores);
}

nvmlReturn_t nvmlDeviceGetJpgUtilization(nvmlDevice_t device, unsigned* utilization,
                                         unsigned* period) {
  return fake::get_engine(__func__, device, "jpeg", utilization, period);
}

nvmlReturn_t nvmlDeviceGetOfaUtilization(nvmlDevice_t device, unsigned* utilization,
                                         unsigned* period) {
  return fake::get_engine(__func__, device, "ofa", utilization, period);
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  require(support->version == NVML_GPM_SUPPORT_VERSION, "a structure's version must be set");
  const auto [status, gpu] = enter(__func__, device);
  support->isSupportedDevice = gpu.contains("gpm") ? 1 : 0;
  return status;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  enter(__func__);
  *sample = new nvmlGpmSample_st;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  enter(__func__);
  delete sample;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  const auto [status, gpu] = enter(__func__, device);
  return status == NVML_SUCCESS ? take_sample(gpu, sample) : status;
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned gpu_instance,
                                 nvmlGpmSample_t sample) {
  const auto [status, gpu] = enter(__func__, device);
  require(gpu.contains("mig"), "MIG samples are taken through the parent GPU");
  if (status != NVML_SUCCESS) return status;
  for (const Json& instance : gpu["mig"]) {
    if (instance["gpu_instance"] == gpu_instance) return take_sample(instance, sample);
  }
  return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  enter(__func__);
  const nvmlGpmSample_st& older = *request->sample1;
  const nvmlGpmSample_st& newer = *request->sample2;
  require(request->version == NVML_GPM_METRICS_GET_VERSION, "a structure's version must be set");
  require(older.device != nullptr && newer.device != nullptr, "both samples must have been taken");
  require(newer.time - older.time > std::chrono::milliseconds(100), "samples must be 100 ms apart");
  require((*older.device)["uuid"] == (*newer.device)["uuid"], "samples must be of one device");
  // The structure grows with each release, and a newer driver may write to all of its own.
  std::memset(reinterpret_cast<char*>(request) + sizeof *request, 0, 5000);

  const Json& values = (*newer.device)["gpm"];
  for (nvmlGpmMetric_t& metric : std::span(request->metrics, request->numMetrics)) {
    const auto value = values.find(std::to_string(metric.metricId));
    metric.nvmlReturn = value == values.end() ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
    // The value of a metric that failed is not to be looked at.
    metric.value = value == values.end() ? 99 : value->is_number() ? value->get<double>() : NAN;
  }
  return NVML_SUCCESS;
}
