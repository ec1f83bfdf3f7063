#pragma once

#include "base/result.h"
#include "model/topology.h"

namespace gpuwhy {

// This machine's wiring, from NVML and from sysfs where that is there. It forks, and so must come
// before any thread or CUDA context.
Result<Topology> survey_topology(int64_t timeout_ns, const std::string& sysfs = "/sys");

}  // namespace gpuwhy
