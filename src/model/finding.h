#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/names.h"
#include "model/timeline/window.h"

namespace gpuwhy {

enum class FindingId : uint8_t {
  power_capped,
  thermal_throttled,
  power_brake,
  xid,
  ecc,
  link_degraded,
  leftover_process,
  no_process,
  possible_hang,
  possible_peer_wait,
  host_cpu_bound,
  memory_nearly_full,
  gpu_gaps,
  launch_bound,
  blocking_sync,
  pageable_copy,
  small_copies,
  allocation_in_loop,
  managed_memory_migration,
  exposed_communication,
  small_grid,
  serialized_gpus,
  straggler,
  tail_wave,
  low_occupancy,
  uncoalesced_access,
  bank_conflicts,
  divergence,
  register_spills,
  fp64_heavy,
  stalls,
  shared_link,
};
inline constexpr auto kFindingNames = enum_names<FindingId>(
    "power-capped", "thermal-throttled", "power-brake", "xid", "ecc", "link-degraded",
    "leftover-process", "no-process", "possible-hang", "possible-peer-wait", "host-cpu-bound",
    "memory-nearly-full", "gpu-gaps", "launch-bound", "blocking-sync", "pageable-copy",
    "small-copies", "allocation-in-loop", "managed-memory-migration", "exposed-communication",
    "small-grid", "serialized-gpus", "straggler", "tail-wave", "low-occupancy",
    "uncoalesced-access", "bank-conflicts", "divergence", "register-spills", "fp64-heavy", "stalls",
    "shared-link");

enum class Severity : uint8_t { info, warning, error };
inline constexpr auto kSeverityNames = enum_names<Severity>("info", "warning", "error");

// One named fact behind a finding. The key of a number names its unit.
struct Evidence {
  std::string_view key;
  std::variant<std::optional<double>, std::string> value;
};

// The worst instance of a finding in a timeline.
struct Place {
  size_t trace = 0;  // Which of the traces that were read.
  Interval time;
  std::string range;  // What the host was in, or empty.
};

struct Finding {
  FindingId id;
  Severity severity;
  std::string summary;
  std::vector<Evidence> evidence;
  std::string advice;
  std::optional<int64_t> saving_ns;  // At most what a fix would save of the time observed.
  std::optional<Place> place;
};

// The gravest first, and then the costliest.
inline void rank_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::pair(finding.severity, finding.saving_ns);
  });
}

}  // namespace gpuwhy
