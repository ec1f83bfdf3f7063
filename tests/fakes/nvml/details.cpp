// The getters that only `gpuwhy smi` calls. A GPU's "answers" maps a function, with or without its
// enumeration arguments (as in "nvmlDeviceGetInforomVersion 1"), to an error code or to a list with
// an entry for each result: a number, a text, or the bytes of a structure.
#include <cstring>
#include <tuple>

#include "fakes/nvml/driver.h"

using fake::Json;
using fake::require;

namespace {

template <typename Value>
void give(const Json& answer, Value* result) {
  if constexpr (std::is_same_v<Value, char>) {
    fake::copy_text(answer, result, 80);
  } else if constexpr (std::is_class_v<Value>) {
    const auto bytes = answer.get<std::vector<unsigned char>>();
    require(bytes.size() == sizeof(Value), "an answer must have its structure's size");
    if constexpr (requires { result->version; }) {
      require((result->version & 0xFFFFFF) == sizeof(Value), "a structure's version must be set");
    }
    std::memcpy(result, bytes.data(), bytes.size());
  } else {
    *result = static_cast<Value>(answer.get<long long>());
  }
}

template <typename... Arguments>
nvmlReturn_t answer(const char* function, nvmlDevice_t device, Arguments... arguments) {
  const auto [status, gpu] = fake::enter(function, device);
  if (status != NVML_SUCCESS) return status;
  if (!gpu.contains("answers")) return NVML_ERROR_NOT_SUPPORTED;
  std::string key = function;
  [[maybe_unused]] const auto select = [&]<typename Argument>(Argument argument) {
    if constexpr (std::is_enum_v<Argument>) key += " " + std::to_string(argument);
  };
  (select(arguments), ...);
  const Json& answers = gpu["answers"];
  const Json found = answers.value(key, answers.value(function, Json(NVML_ERROR_NOT_SUPPORTED)));
  if (found.is_number()) return found;
  auto next = found.begin();
  [[maybe_unused]] const auto fill = [&]<typename Argument>(Argument argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      require(next != found.end(), "an answer needs an entry for each result");
      give(*next++, argument);
    }
  };
  (fill(arguments), ...);
  return NVML_SUCCESS;
}

// The type of a parameter, as NVIDIA's header declares it.
template <size_t Place, typename... Parameters>
std::tuple_element_t<Place, std::tuple<Parameters...>> parameter(nvmlReturn_t (*)(Parameters...));

}  // namespace

#define TAKES(name, place) decltype(parameter<place>(nvmlDeviceGet##name))
#define GET1(name)                                                       \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t gpu, TAKES(name, 1) a) { \
    return answer(__func__, gpu, a);                                     \
  }
#define GET2(name)                                                                         \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t gpu, TAKES(name, 1) a, TAKES(name, 2) b) { \
    return answer(__func__, gpu, a, b);                                                    \
  }
#define GET3(name)                                                                       \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t gpu, TAKES(name, 1) a, TAKES(name, 2) b, \
                                   TAKES(name, 3) c) {                                   \
    return answer(__func__, gpu, a, b, c);                                               \
  }

GET1(AccountingBufferSize)
GET1(AccountingMode)
GET1(AddressingMode)
GET1(Architecture)
GET1(BAR1MemoryInfo)
GET1(BoardId)
GET1(Brand)
GET1(C2cModeInfoV)
GET1(Capabilities)
GET1(ComputeMode)
GET1(ConfComputeProtectedMemoryUsage)
GET1(DisplayActive)
GET1(DisplayMode)
GET1(FBCStats)
GET1(FanSpeed)
GET1(GpuFabricInfoV)
GET1(GpuMaxPcieLinkGeneration)
GET1(GspFirmwareVersion)
GET1(MarginTemperature)
GET1(MinorNumber)
GET1(ModuleId)
GET1(MultiGpuBoard)
GET1(PciInfoExt)
GET1(PcieReplayCounter)
GET1(Pdi)
GET1(PlatformInfo)
GET1(PowerManagementMode)
GET1(RepairStatus)
GET1(RowRemapperHistogram)
GET1(SramEccErrorStatus)
GET1(SupportedClocksEventReasons)
GET1(TotalEnergyConsumption)
GET1(UnrepairableMemoryFlag_v1)
GET1(VirtualizationMode)
GET2(ApplicationsClock)
GET2(BoardPartNumber)
GET2(DefaultApplicationsClock)
GET2(EccMode)
GET2(GspFirmwareMode)
GET2(InforomImageVersion)
GET2(MaxCustomerBoostClock)
GET2(PowerManagementLimitConstraints)
GET2(VbiosVersion)
GET3(EncoderStats)
GET3(InforomVersion)

nvmlReturn_t nvmlDeviceGetMemoryErrorCounter(nvmlDevice_t device, nvmlMemoryErrorType_t /*type*/,
                                             nvmlEccCounterType_t /*counter*/,
                                             nvmlMemoryLocation_t place,
                                             unsigned long long* count) {
  return answer(__func__, device, place, count);
}

nvmlReturn_t nvmlDeviceValidateInforom(nvmlDevice_t device) { return answer(__func__, device); }

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  fake::enter(__func__);
  *version = fake::scenario().value("cuda_version", 13010);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char* version, unsigned length) {
  fake::enter(__func__);
  return fake::copy_text("13." + fake::scenario().value("driver", "590.48.01"), version, length);
}
