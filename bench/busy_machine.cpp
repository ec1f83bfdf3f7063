#include <thread>

#include "base/file.h"
#include "base/text.h"
#include "bench.h"

namespace gpuwhy::bench {
namespace {

using namespace test;

std::vector<Json> gpus_with(const std::vector<std::unique_ptr<Child>>& jobs, int count,
                            std::string_view changes) {
  std::vector<Json> gpus(count, working_h100(changes));
  for (Json& gpu : gpus) gpu["processes"].clear();
  for (size_t i = 0; i < jobs.size(); ++i)
    gpus[i % count]["processes"].push_back({{"pid", jobs[i]->pid()}, {"mib", 520}, {"sm", 49}});
  return gpus;
}

std::vector<std::unique_ptr<Child>> started(int count) {
  std::vector<std::unique_ptr<Child>> jobs(count);
  for (auto& job : jobs) job = std::make_unique<Child>(Strings{FAKES_DIR "/cpu_load"});
  return jobs;
}

Cost cost_so_far(const std::string& variable) {
  Cost cost;
  for (const std::string& entry : folder_entries("/proc")) {
    const auto pid = parse_index(entry);
    clockid_t clock = 0;
    timespec used{};
    if (!pid || !contains(read_small_file("/proc/" + entry + "/environ").value_or(""), variable) ||
        trim(contents_of("/proc/" + entry + "/comm")).starts_with("tmux") ||
        clock_getcpuclockid(*pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
      continue;
    cost.cpu_ms += static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
    cost.pss_mib += pss_mib(*pid);
  }
  return cost;
}

}  // namespace

BusyMachine::BusyMachine(int gpus, int processes_each, std::string_view changes)
    : jobs(started(gpus * processes_each)),
      machine(gpus_with(jobs, gpus, changes), {{"log", ""}, {"for_other_monitors", true}}) {}

Cost BusyMachine::cost_over(int seconds) const {
  std::this_thread::sleep_for(std::chrono::seconds(2));
  const Cost before = cost_so_far(machine.environment().front());
  std::this_thread::sleep_for(std::chrono::seconds(seconds));
  const Cost after = cost_so_far(machine.environment().front());
  return {after.cpu_ms - before.cpu_ms, after.pss_mib};
}

}  // namespace gpuwhy::bench
