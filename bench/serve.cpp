#include "base/text.h"
#include "bench.h"

namespace gpuwhy::bench {

using namespace test;

namespace {

double figure_of(Strings arguments) {
  arguments.insert(arguments.begin(), {PYTHON_DIR "/python", PROJECT_DIR "/bench/fleet.py"});
  return *parse_number(before(checked(Child(arguments).wait(), "done").out, " "));
}

}  // namespace

void serve() {
  const BusyMachine busy(8, 1);
  const Child exporter({"sh", "-c", "exec \"$0\" serve --listen 127.0.0.1:0 2>&1", GPUWHY_PROGRAM},
                       busy.machine.environment());
  const Cost cost = busy.cost_over(30);
  show("8 GPUs: share of a core, both processes", cost.cpu_ms / 300, "%", 0.3);
  show("8 GPUs: PSS, both", cost.pss_mib, "MiB", 20);
  show(
      "a scrape, 99th percentile of 100,000",
      figure_of({"serve", std::string(before(after(exporter.output_so_far(), "127.0.0.1:"), "/"))}),
      "ms", 5);
  show("PSS gained over them", busy.cost_over(0).pss_mib - cost.pss_mib, "MiB", 1);
}

void fleet() {
  show("a day of 1,024 GPUs",
       figure_of({"day", GPUWHY_PROGRAM, SERVERS_DIR, KEPT_DIR "/prometheus"}), "s", 10);
}

}  // namespace gpuwhy::bench
