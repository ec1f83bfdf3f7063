#include "diagnose/fleet/tally.h"

#include <fmt/format.h>

#include "base/units.h"
#include "diagnose/advice.h"

namespace gpuwhy {
namespace {

using Groups = std::map<std::string, FleetGroup>;

std::string label(const QueryRow& row, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto found = row.labels.find(name); found != row.labels.end()) return found->second;
  }
  return "";
}

// Where the workload's labels were renamed, the plain ones are of the exporter's own pod.
std::string key_of(const QueryRow& row, std::string_view by, bool are_renamed) {
  std::string space =
      label(row, {"pod_namespace", are_renamed ? "exported_namespace" : "namespace"});
  const std::string pod = label(row, {"pod_name", are_renamed ? "exported_pod" : "pod", "pod_uid"});
  if (by == "user") return label(row, {"user"});
  if (by == "node") return label(row, {"hostname", "Hostname"});
  if (by == "namespace") return space;
  const std::string job = label(row, {"hpc_job"});
  return !job.empty() ? job : space.empty() || pod.empty() ? pod : space + "/" + pod;
}

void conclude(FleetGroup& group) {
  group.wasted_hours = std::min(group.wasted_hours, group.all_hours);
  for (const auto& [verdict, hours] : group.hours) {
    if (shows_waste(verdict) && (!group.cause || hours > group.hours[*group.cause]))
      group.cause = verdict;
  }
  if (!group.cause) return;
  group.advice =
      *group.cause <= Verdict::held
          ? "It has GPUs without using them: release them while it works on the CPU or waits."
          : advice_for({.verdict = *group.cause});
}

std::vector<FleetGroup> groups_by(const FleetRows& rows, std::string_view by) {
  const bool are_renamed = std::ranges::any_of(rows.seconds, [](const QueryRow& row) {
    return !label(row, {"exported_pod", "exported_namespace"}).empty();
  });
  const auto key = [&](const QueryRow& row) {
    return by.empty() ? "" : key_of(row, by, are_renamed);
  };
  Groups groups;
  for (const QueryRow& row : rows.seconds) {
    FleetGroup& group = groups[key(row)];
    group.hours[kVerdictNames.find(label(row, {"verdict"})).value_or(Verdict::unknown)] +=
        row.value / 3600;
    group.all_hours += row.value / 3600;
    if (by == "job" && !key(row).empty()) group.user = label(row, {"user"});
  }
  for (const QueryRow& row : rows.wasted_seconds) groups[key(row)].wasted_hours += row.value / 3600;
  std::vector<FleetGroup> ranked;
  for (auto& [name, group] : groups) {
    group.name = name;
    conclude(ranked.emplace_back(std::move(group)));
  }
  std::ranges::stable_sort(ranked, std::greater(), &FleetGroup::wasted_hours);
  return ranked;
}

std::vector<SickGpu> sick_gpus_in(const std::vector<QueryRow>& rows) {
  std::map<std::array<std::string, 3>, std::vector<std::string>> problems;
  for (const QueryRow& row : rows) {
    const std::string xid = label(row, {"xid"});
    const std::string problem = xid.empty() ? label(row, {"finding", "verdict"}) : "Xid " + xid;
    auto& known = problems[{label(row, {"hostname", "Hostname"}), label(row, {"gpu"}),
                            label(row, {"uuid", "UUID"})}];
    if (std::ranges::count(known, problem) == 0) known.push_back(problem);
  }
  std::vector<SickGpu> gpus;
  gpus.reserve(problems.size());
  for (auto& [who, what] : problems) gpus.push_back({who[0], who[1], who[2], std::move(what)});
  return gpus;
}

}  // namespace

void tally(const FleetRows& rows, Fleet& fleet) {
  constexpr size_t kMostJobs = 10;
  if (const auto all = groups_by(rows, ""); !all.empty()) fleet.total = all[0];
  fleet.groups = groups_by(rows, fleet.by);
  for (FleetGroup& job : groups_by(rows, "job")) {
    if (!job.name.empty() && job.cause && fleet.worst_jobs.size() < kMostJobs)
      fleet.worst_jobs.push_back(std::move(job));
  }
  fleet.sick_gpus = sick_gpus_in(rows.troubles);

  const double possible_hours =
      static_cast<double>(fleet.gpus) * to_seconds(fleet.end_ns - fleet.start_ns) / 3600;
  fleet.gap_hours = std::max(0.0, possible_hours - fleet.total.all_hours);
  if (fleet.gap_hours > 0.02 * possible_hours) {
    fleet.notes.push_back(
        fmt::format("{} of these GPUs' time has no data, and is counted neither as used nor as "
                    "wasted: an exporter, a driver or Prometheus was down, or they came or went.",
                    percent_text(100 * fleet.gap_hours / possible_hours)));
  }
  if (fleet.restarts > 0)
    fleet.notes.push_back(fmt::format(
        "Exporters were restarted {}; their counters began again, which is allowed for.",
        count_text(fleet.restarts, "time")));
  if (fleet.is_from_dcgm)
    fleet.notes.emplace_back(
        "These are dcgm-exporter's metrics, which have no processes or users, so held counts as "
        "idle. Without SM activity, underfilled counts as active.");
  if (fleet.groups.size() == 1 && fleet.groups[0].name.empty())
    fleet.notes.push_back(fmt::format("No series has a {}.", fleet.by));
}

}  // namespace gpuwhy
