#include "sources/host/process_tree.h"

#include <unistd.h>

#include <set>
#include <utility>

#include "base/clock.h"
#include "base/units.h"
#include "sources/host/proc.h"

namespace gpuwhy {
namespace {

std::set<int64_t> gpu_pids(const Snapshot& snapshot) {
  std::set<int64_t> pids;
  for (const DeviceSample& gpu : snapshot.gpus) {
    if (!gpu.sample.processes) continue;
    for (const Process& process : *gpu.sample.processes) pids.insert(process.pid);
  }
  return pids;
}

}  // namespace

ProcessTree::ProcessTree(const std::vector<int64_t>& roots) {
  for (const int64_t pid : roots) {
    if (const auto stat = read_process_stat(pid))
      members_[pid] = {stat->start_ticks, stat->cpu_ticks, steady_now_ns()};
  }
}

void ProcessTree::admit_if_descendant(int64_t pid) {
  constexpr int kDeepest = 256;
  if (members_.contains(pid)) return;
  const auto stat = read_process_stat(pid);
  auto ancestor = stat;
  for (int depth = 0; ancestor && depth < kDeepest; ++depth) {
    const auto known = members_.find(ancestor->parent);
    ancestor = read_process_stat(ancestor->parent);
    if (ancestor && known != members_.end() && known->second.start_ticks == ancestor->start_ticks) {
      members_[pid] = {stat->start_ticks};
      return;
    }
  }
}

std::vector<int64_t> ProcessTree::members() const {
  std::vector<int64_t> pids;
  pids.reserve(members_.size());
  for (const auto& [pid, known] : members_) pids.push_back(pid);
  return pids;
}

std::vector<Member> ProcessTree::measure(const std::vector<int64_t>& pids) {
  std::vector<Member> measured;
  for (const int64_t pid : pids) {
    Known& known = members_.at(pid);
    const auto stat = read_process_stat(pid);
    if (!stat || stat->start_ticks != known.start_ticks) {
      members_.erase(pid);
      continue;
    }
    const Known before =
        std::exchange(known, {stat->start_ticks, stat->cpu_ticks, steady_now_ns()});
    const int64_t started_ns = start_time_ns(*stat);
    const int64_t span_ns = before.measured_ns == 0 ? unix_now_ns() - started_ns
                                                    : known.measured_ns - before.measured_ns;
    const int64_t used_ns =
        (known.cpu_ticks - before.cpu_ticks) * (kSecondNs / sysconf(_SC_CLK_TCK));
    measured.push_back({pid, 100 * ratio_of(used_ns, span_ns), stat->resident_mib, started_ns});
  }
  return measured;
}

std::vector<Member> ProcessTree::measure_on_gpus(const Snapshot& snapshot) {
  const std::set<int64_t> listed = gpu_pids(snapshot);
  for (const int64_t pid : listed) admit_if_descendant(pid);
  std::vector<Member> measured = measure(members());
  std::erase_if(measured, [&](const Member& member) { return !listed.contains(member.pid); });
  return measured;
}

std::vector<Member> ProcessTree::measure_all(const Snapshot& snapshot) {
  for (const int64_t pid : descendants_of(members())) admit_if_descendant(pid);
  for (const int64_t pid : gpu_pids(snapshot)) admit_if_descendant(pid);
  return measure(members());
}

}  // namespace gpuwhy
