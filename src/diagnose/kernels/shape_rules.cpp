// Rules on how a launch fills the chip.
#include "base/text.h"
#include "base/units.h"
#include "diagnose/kernels/rules.h"

namespace gpuwhy {

using enum Counter;
using namespace threshold;

Ruling too_few_blocks(const KernelReport& kernel) {
  const auto count = kernel.launch.counters[blocks];
  if (count >= kMostSms && !kernel.sm_count()) return {};
  if (!count || !kernel.sm_count()) return lacks("the grid and the number of SMs");
  if (*count >= *kernel.sm_count()) return {};
  // More blocks would also fill the SMs that have one, of which none holds more than 32.
  const double filled_share =
      std::min(kernel.occupancy.waves.value_or(*count / *kernel.sm_count() / 32), 1.0);
  return found(fmt::format("It has {} for {:.0f} SMs, so {:.0f} of them get no work.",
                           count_text(std::llround(*count), "block"), *kernel.sm_count(),
                           *kernel.sm_count() - *count),
               {fact("blocks", *count), fact("sm_count", *kernel.sm_count())},
               "Split the work into more blocks (smaller tiles, or split the reduction), or batch "
               "several problems into one launch.",
               within_headroom(1 - filled_share, kernel));
}

// A last wave that is partly empty takes as long as a full one.
Ruling tail_wave(const KernelReport& kernel) {
  const auto count = kernel.occupancy.waves;
  if (!count) return lacks("the launch's waves");
  const double empty_share = 1 - *count / std::ceil(*count);
  if (*count <= 1 || *count > kMostWavesWithATail || empty_share < kLeastTailShare) return {};
  return found(
      fmt::format("Its blocks run in {:.2f} waves, so the last leaves {} of the GPU empty.", *count,
                  percent_text(100 * (std::ceil(*count) - *count))),
      {fact("waves", *count)},
      "Make the grid a multiple of the blocks that fit at once, with a loop over the rest, or use "
      "smaller blocks.",
      within_headroom(empty_share, kernel));
}

Ruling low_occupancy(const KernelReport& kernel) {
  const Occupancy& occupancy = kernel.occupancy;
  const auto possible = occupancy.theoretical_percent;
  const auto percent = either(occupancy.achieved_percent, possible);
  if (!percent) return lacks("occupancy");
  if (*percent >= kLowOccupancyPercent) return {};

  std::string why;
  std::string_view advice =
      "Launch more blocks, or use fewer registers and less shared memory in each.";
  if (occupancy.achieved_percent && occupancy.waves && possible && *occupancy.waves < 1 &&
      *percent < *possible * 0.8) {
    why = fmt::format(", since the grid fills only {} of their room",
                      *occupancy.waves < 0.01 ? "a sliver" : percent_text(100 * *occupancy.waves));
    advice = "Launch more blocks, each with less to do.";
  } else if (possible && *possible >= kLowOccupancyPercent) {
    why = fmt::format(", though {} would fit", percent_text(*possible));
    advice =
        "Even out the work of warps and blocks, and give each block more of it if they are brief.";
  } else if (!occupancy.limited_by.empty()) {
    why = fmt::format(", limited by {}", occupancy.limited_by);
    const bool by_registers = contains(occupancy.limited_by, "registers");
    const bool by_shared = contains(occupancy.limited_by, "shared memory");
    advice =
        by_registers && by_shared
            ? "Use smaller tiles, so that a block needs fewer registers and less shared memory."
        : by_registers
            ? "Cap the registers with __launch_bounds__, as far as that causes no spills."
        : by_shared
            ? "Use smaller tiles or fewer stages, or more threads for the same shared memory."
            : "Use blocks of 128 to 256 threads.";
  }
  Ruling ruling = found(fmt::format("The SMs {} {} of their warps{}.",
                                    occupancy.achieved_percent ? "hold" : "can hold only",
                                    percent_text(*percent), why),
                        {{"achieved_percent", occupancy.achieved_percent},
                         {"theoretical_percent", possible},
                         {"limited_by", occupancy.limited_by}},
                        advice, within_headroom(1 - *percent / 100, kernel));
  // Tuned kernels trade warps for registers, so few warps are a fault only where latency is the
  // limit.
  if (kernel.limit != Limit::latency) ruling.finding->severity = Severity::info;
  return ruling;
}

}  // namespace gpuwhy
