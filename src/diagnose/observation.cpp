#include "diagnose/observation.h"

#include <algorithm>

#include "diagnose/gpu_case.h"
#include "diagnose/gpu_report.h"
#include "diagnose/links/links.h"

namespace gpuwhy {

DeviceSink& Observation::gpu(const Origin& origin, const Identity& identity) {
  // The one past the limit takes all the rest, and makes the report fail.
  if (gpus_.size() > kMostGpus) return gpus_.back();
  // GPUs come round in the same order, so the search starts after the last one found.
  for (size_t tried = 0; tried < gpus_.size(); ++tried) {
    History& known = gpus_[next_guess_++ % gpus_.size()];
    if (same_device(known.identity, identity) && known.origin == origin) {
      complete(known.identity, identity);
      return known;
    }
  }
  next_guess_ = 0;
  return gpus_.emplace_back(origin, identity, options_);
}

void Observation::add_topology(Topology topology) {
  if (topologies_.size() == kMostTables)
    return warn(fmt::format("only the first {} matrices are shown", kMostTables));
  topologies_.push_back(assess(std::move(topology)));
}

void Observation::add_bandwidth(Bandwidth bandwidth) {
  if (bandwidths_.size() == kMostTables)
    return warn(fmt::format("only the first {} bandwidth tests are shown", kMostTables));
  grade(bandwidths_.emplace_back(std::move(bandwidth)));
}

void Observation::warn(std::string message) {
  if (std::ranges::count(warnings_, message) == 0) warnings_.push_back(std::move(message));
}

Result<Report> Observation::report(const Selection& selection,
                                   std::vector<Identity> seen_elsewhere) const {
  if (gpus_.size() > kMostGpus) {
    return fail("the input names more than {} GPUs, which is the most that one report holds",
                kMostGpus);
  }
  std::vector<Identity> identities = std::move(seen_elsewhere);
  std::vector<GpuCase> cases;
  cases.reserve(gpus_.size());
  for (const History& history : gpus_) {
    identities.push_back(history.identity);
    cases.push_back(make_case(history));
  }
  if (const auto checked = selection.check(identities); !checked) return fail(checked.error());

  Report report{.warnings = warnings_, .topologies = topologies_, .bandwidths = bandwidths_};
  const std::vector<JobGpus> jobs = jobs_among(cases);
  std::map<const GpuCase*, const JobGpus*> job_of;
  for (const JobGpus& job : jobs) {
    for (const GpuCase* gpu : job) job_of[gpu] = &job;
  }
  for (const GpuCase& gpu : cases) {
    if (selection.takes(gpu.history.identity))
      report.gpus.push_back(report_on(gpu, cases, job_of[&gpu]));
  }
  return report;
}

}  // namespace gpuwhy
