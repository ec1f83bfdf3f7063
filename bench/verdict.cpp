#include "bench.h"
#include "support/fake_machine.h"

namespace gpuwhy::bench {

using namespace test;

// One verdict on eight fake GPUs, each with a real process for gpuwhy to look at.
void verdict() {
  for (const bool has_counters : {true, false}) {
    const BusyMachine busy(8, 1, has_counters ? "{}" : R"({"gpm": null})");
    const FakeMachine& machine = busy.machine;

    std::vector<double> beyond_ms;
    std::vector<double> cpu_ms;
    for (int run = 0; run < 9; ++run) {
      const Outcome outcome = checked(machine.run({}), "GPUs 0-7");
      beyond_ms.push_back((outcome.seconds - 1) * 1000);
      cpu_ms.push_back(outcome.cpu_seconds * 1000);
    }
    const double peak_mib = peak_pss_mib(with_program({}), machine.environment(), "GPUs 0-7");

    const std::string kind = has_counters ? "8 GPUs with counters: " : "8 GPUs without: ";
    show(kind + "time beyond the window", median(beyond_ms), "ms", 100);
    show(kind + "CPU, both processes", median(cpu_ms), "ms", 20);
    show(kind + "peak PSS, both", peak_mib, "MiB", 12);
  }
}

}  // namespace gpuwhy::bench
