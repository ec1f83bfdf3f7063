#include "commands/cuda_machine.h"

#include <algorithm>

#include "sources/cuda/devices.h"
#include "sources/live_source.h"

namespace gpuwhy {

Option cuda_timeout_option(std::optional<std::string>& timeout) {
  return {"--timeout", "TIME",
          "How long to wait for the driver (3 s a GPU, and 30 s for CUDA to start)", &timeout};
}

CudaMachine CudaMachine::survey(std::optional<int64_t> timeout_ns, bool use_counters) {
  // CUDA comes first: it wakes a sleeping GPU, of which NVML then has more to say.
  auto cuda = cuda::list_devices(timeout_ns.value_or(cuda::kStartTimeoutNs));
  SamplingPlan plan{.use_counters = use_counters};
  plan.timeout_ns = timeout_ns.value_or(plan.timeout_ns);
  auto nvml = look_once(plan);
  if (cuda && nvml) cuda::match_with_nvml(*cuda, *nvml);
  return {std::move(nvml), std::move(cuda)};
}

std::vector<Identity> CudaMachine::hidden() const {
  std::vector<Identity> gpus;
  if (!nvml || !cuda) return gpus;
  for (const DeviceSample& gpu : nvml->gpus) {
    const auto is_it = [&](const CudaDevice& device) {
      return device.identity.index == gpu.identity.index;
    };
    if (std::ranges::none_of(cuda->devices, is_it)) gpus.push_back(gpu.identity);
  }
  return gpus;
}

Result<std::vector<CudaDevice>> CudaMachine::select(const std::vector<std::string>& ids) const {
  const Selection selection(ids);
  std::vector<Identity> known = hidden();
  std::vector<CudaDevice> selected;
  for (const CudaDevice& device : cuda->devices) {
    const Identity instance{.uuid = device.mig_uuid};
    known.insert(known.end(), {device.identity, instance});
    if (selection.takes(device.identity) || selection.takes(instance)) selected.push_back(device);
  }
  return selection.check(known).map([&] { return selected; });
}

}  // namespace gpuwhy
