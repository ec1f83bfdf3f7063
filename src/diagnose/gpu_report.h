#pragma once

#include <span>

#include "diagnose/gpu_case.h"
#include "diagnose/jobs.h"
#include "model/report.h"

namespace gpuwhy {

// The verdict, with its readings and blind spots, but without findings, history or instances.
GpuReport verdict_on(const GpuCase& gpu);

// The whole answer for one GPU. `all` holds every GPU that was observed, this one included.
GpuReport report_on(const GpuCase& gpu, std::span<const GpuCase> all, const JobGpus* job = nullptr);

}  // namespace gpuwhy
