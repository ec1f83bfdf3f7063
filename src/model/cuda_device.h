#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/identity.h"

namespace gpuwhy {

// A GPU or MIG instance as CUDA sees it.
struct CudaDevice {
  struct Attribute {
    std::string_view key;  // In JSON. It names the unit.
    std::optional<int64_t> value;
  };

  int ordinal = 0;  // CUDA's number for it, in this environment.
  // Its index is NVML's, and is known only once the two have been matched.
  Identity identity;
  std::string mig_uuid;  // Where it is an instance. The identity is then its GPU's.
  std::vector<Attribute> attributes;
  std::vector<int> peers;  // The ordinals of the devices whose memory it can use directly.

  std::optional<int64_t> operator[](std::string_view key) const;
  // As CUDA_VISIBLE_DEVICES takes it.
  const std::string& uuid() const { return mig_uuid.empty() ? identity.uuid : mig_uuid; }
};

struct CudaDevices {
  std::optional<int> driver_version;  // The newest CUDA that it supports: 12040 is 12.4.
  std::vector<CudaDevice> devices;
};

// A CUDA runtime or CUPTI on this machine.
struct FoundLibrary {
  std::string path;
  std::optional<int> version;  // In the library's own numbering. Unknown if it would not load.
};

// "12.4" from 12040.
std::string cuda_version_text(int version);

// What people otherwise work out by hand. Each is unknown if anything that it needs is.
struct Peaks {
  std::optional<int64_t> cores_per_sm;
  std::optional<int64_t> cores;
  std::optional<double> fp32_flops_per_s;
  std::optional<double> dram_bytes_per_s;
};

// The answer of `gpuwhy info`.
struct DeviceInfo {
  struct Entry {
    CudaDevice device;
    Peaks peaks;
  };

  std::string driver_version;
  std::optional<int> cuda_driver_version;
  size_t device_count = 0;  // Before any selection.
  std::vector<FoundLibrary> runtimes;
  std::optional<std::string> visible_devices;  // CUDA_VISIBLE_DEVICES
  std::optional<std::string> device_order;     // CUDA_DEVICE_ORDER
  std::vector<Entry> entries;
  std::vector<Identity> hidden;  // GPUs that NVML has and CUDA does not.
  std::vector<std::string> warnings;
};

}  // namespace gpuwhy
