#include <fmt/format.h>

#include "base/text.h"
#include "bench.h"

namespace gpuwhy::bench {

using namespace test;

// The Python collector beside nvitop's.
void collector() {
  const BusyMachine busy(8, 1);
  const auto command = [](const char* package, const char* mode) {
    return Strings{PYTHON_DIR "/python", PROJECT_DIR "/bench/collector_loop.py", package, mode};
  };
  const auto tag_us = [&](const char* package) {
    const Outcome outcome =
        checked(Child(command(package, "tags"), busy.machine.environment()).wait(), "keys");
    return *parse_number(before(outcome.out, " "));
  };
  const auto background = [&](const char* package) {
    const Child child(command(package, "background"), busy.machine.environment());
    if (!eventually([&] { return contains(child.output_so_far(), "ready"); }))
      throw std::runtime_error("the collector did not start");
    return busy.cost_over(30);
  };
  const double their_us = tag_us("nvitop");
  const double our_us = tag_us("gpuwhy");
  show("enter, collect and leave: nvitop", their_us, "us");
  show("enter, collect and leave: gpuwhy", our_us, "us", their_us / 5);
  const Cost theirs = background("nvitop");
  const Cost ours = background("gpuwhy");
  show("CPU in 30 s of sampling: nvitop", theirs.cpu_ms, "ms");
  show("CPU in 30 s of sampling: gpuwhy, with helpers", ours.cpu_ms, "ms", theirs.cpu_ms / 10);
}

}  // namespace gpuwhy::bench
