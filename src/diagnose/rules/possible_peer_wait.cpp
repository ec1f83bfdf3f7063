#include <fmt/ranges.h>

#include "diagnose/rules/rules.h"

namespace gpuwhy {
namespace {

bool belong_together(const Process& a, const Process& b) {
  if (a.kind != ProcessKind::compute || b.kind != ProcessKind::compute) return false;
  if (a.pid == b.pid) return true;
  if (!a.job.empty() || !b.job.empty()) return a.job == b.job;
  return a.command == b.command;
}

bool share_a_job(const GpuCase& a, const GpuCase& b) {
  if (a.history.origin != b.history.origin || b.series.empty()) return false;
  if (!a.history.job.empty() || !b.history.job.empty()) return a.history.job == b.history.job;
  if (a.history.identity.host != b.history.identity.host) return false;
  const auto ours = a.history.processes.entries();
  const auto theirs = b.history.processes.entries();
  // With no processes to go by, the same symptom or the same memory use suggests one job.
  if (!ours || ours->empty() || !theirs || theirs->empty()) {
    const Stretch& one = a.series.back();
    const Stretch& other = b.series.back();
    return ends_spinning(b) || (keeps_memory(one, other) && keeps_memory(other, one));
  }
  return std::ranges::any_of(*ours, [&](const auto& one) {
    return std::ranges::any_of(
        *theirs, [&](const auto& other) { return belong_together(one.process, other.process); });
  });
}

}  // namespace

std::optional<Finding> possible_peer_wait(const GpuCase& gpu, std::span<const GpuCase> all) {
  using enum Metric;
  if (!ends_spinning(gpu)) return std::nullopt;
  size_t peers = 0;
  std::vector<std::string> not_waiting;
  for (const GpuCase& other : all) {
    if (&other == &gpu || !share_a_job(gpu, other)) continue;
    ++peers;
    if (!ends_spinning(other)) not_waiting.push_back(short_id(other.history.identity));
  }
  if (peers == 0) return std::nullopt;

  Finding finding{
      FindingId::possible_peer_wait, Severity::warning,
      fmt::format(
          "Kernels run but do nothing, as when a GPU waits for the others of its job (it has {}).",
          peers + 1),
      evidence_of(gpu.means, {gpu_util, sm_active, dram_active, memory_util, power}),
      not_waiting.empty()
          ? "Look for a process of the job that is slow or dead, on other nodes too; "
            "NCCL_DEBUG=INFO helps."
          : fmt::format("Look first at the process on GPU {}, which is not waiting.",
                        fmt::join(not_waiting, ", "))};
  finding.evidence.push_back(fact("job_gpus", peers + 1));
  return finding;
}

}  // namespace gpuwhy
