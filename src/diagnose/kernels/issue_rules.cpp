// Rules on the instructions that a launch issues, and on why it does not.
#include "base/units.h"
#include "diagnose/kernels/rules.h"

namespace gpuwhy {

using enum Counter;
using namespace threshold;

std::vector<Stall> stalls_of(const Counters& counters) {
  std::vector<Stall> all;
  double sum = 0;
  for (size_t i = 0; i < std::size(kStallReasons); ++i) {
    if (const auto cycles = counters[first_stall + i])
      sum += all.emplace_back(&kStallReasons[i], *cycles).percent;
  }
  // A chip lacks a few of the reasons, but a list that was picked by hand is no whole.
  constexpr size_t kMostReasonsLacking = 4;
  const bool is_whole = all.size() + kMostReasonsLacking >= std::size(kStallReasons);
  if (sum == 0 || (!counters[warp_latency] && !is_whole)) return {};
  static constexpr StallReason kOther{
      "other", "for reasons that were not measured",
      "Nsight Compute's full set has the rest, such as Hopper's waits for its tensor cores."};
  constexpr double kNoiseShare = 0.1;
  if (const double whole = counters[warp_latency].value_or(0); sum < whole * (1 - kNoiseShare))
    all.emplace_back(&kOther, whole - sum);
  for (Stall& stall : all) stall.percent *= 100 / std::max(sum, counters[warp_latency].value_or(0));
  std::erase_if(
      all, [](const Stall& stall) { return stall.reason->meaning.empty() || stall.percent < 1; });
  std::ranges::stable_sort(all, std::greater(), &Stall::percent);
  return all;
}

Ruling divergence(const KernelReport& kernel) {
  constexpr double kWarpThreads = 32;
  constexpr std::string_view kAdvice =
      "Have the threads of a warp take the same branch: group like work together, branch on the "
      "warp, or replace short branches with arithmetic or a table.";
  const Counters& counters = kernel.launch.counters;
  if (const auto active = counters[active_threads]) {
    const bool is_predicated = *active >= kLeastActiveThreads;
    const double threads = is_predicated ? counters[working_threads].value_or(*active) : *active;
    if (threads >= (is_predicated ? kLeastWorkingThreads : kLeastActiveThreads)) return {};
    const double block = counters[block_threads].value_or(kWarpThreads);
    const bool has_part_warps = block / std::ceil(block / kWarpThreads) < kLeastActiveThreads;
    return found(
        fmt::format("On average {:.1f} of a warp's 32 threads work on each instruction{}.", threads,
                    has_part_warps ? fmt::format(", since a block has only {}",
                                                 count_text(std::llround(block), "thread"))
                                   : ""),
        {fact("active_threads", *active), {"working_threads", counters[working_threads]}},
        has_part_warps ? "Make the block a multiple of 32 threads." : kAdvice,
        within_dram_time(1 - threads / kWarpThreads, kernel));
  }
  const auto branches = counters[divergent_branches];
  if (branches == 0) return {};
  const auto most_cycles =
      product_of(counters[duration], kFastestClockHz / 1e9 * kernel.sm_count().value_or(kMostSms));
  const auto rate = quotient_of(branches, either(working_cycles(kernel), most_cycles));
  if (!rate) return lacks("the active threads of a warp");
  if (*rate < kEventsPerCycleThatMatter) return {};
  return found(
      fmt::format("Its warps split at a branch {} times.", grouped_digits(std::llround(*branches))),
      {fact("divergent_branches", *branches)}, kAdvice, std::nullopt);
}

Ruling fp64_heavy(const KernelReport& kernel) {
  const Counters& counters = kernel.launch.counters;
  const auto instructions =
      sum_of(counters[fp64_add], sum_of(counters[fp64_mul], counters[fp64_fma]));
  const auto lanes = fp64_lanes(counters);
  const auto busy =
      either(counters[fp64_active],
             quotient_of(product_of(100, instructions), product_of(lanes, cycles_of(counters))));
  // The SM's throughput is that of its busiest pipe, so this one is no busier.
  if (instructions == 0 || either(busy, kernel.compute_percent).value_or(100) < kFp64BusyPercent)
    return {};
  if (!busy) return lacks("FP64 instructions and their peak");
  const double percent = std::min(*busy, 100.0);
  const auto slowdown = quotient_of(fp32_lanes(counters), lanes);
  Ruling ruling = found(
      fmt::format(
          "Double precision keeps its pipe {} busy{}.", percent_text(percent),
          slowdown
              ? fmt::format(", and on this GPU single precision is {:.0f} times as fast", *slowdown)
              : ""),
      {fact("fp64_busy_percent", percent), {"fp32_speedup", slowdown}},
      "If it does not need double precision, look for literals without f, and for pow, sqrt or exp "
      "on doubles.",
      slowdown > 1 ? percent / 100 * (1 - 1 / *slowdown) : percent / 100);
  // A GPU with fast FP64 is bought for it, and there it is rarely a slip.
  if (slowdown && *slowdown <= 4) ruling.finding->severity = Severity::info;
  return ruling;
}

// Stalls cost nothing while other warps keep a unit full.
Ruling stalls(const KernelReport& kernel) {
  const auto issuing = kernel.launch.counters[issue_active];
  if (issuing >= kStarvedIssuePercent ||
      std::max(kernel.compute_percent, kernel.memory_percent) >= kSaturatedPercent)
    return {};
  if (!issuing) return lacks("the schedulers' issue rate");
  const std::string idle = fmt::format("Its schedulers have no warp ready in {} of the cycles",
                                       percent_text(100 - *issuing));
  if (kernel.stalls.empty()) {
    return found(idle + ", and the file does not say why.", {fact("issue_percent", *issuing)},
                 "Measure the stall reasons, with gpuwhy kernels or ncu --set full --page raw.",
                 std::nullopt);
  }
  const Stall& main = kernel.stalls.front();
  if (main.percent < kMainStallPercent) return {};
  return found(fmt::format("{}, and warps spend {} of their time waiting {}.", idle,
                           percent_text(main.percent), main.reason->meaning),
               {fact("issue_percent", *issuing),
                {"reason", std::string(main.reason->name)},
                fact("share_percent", main.percent)},
               main.reason->advice, within_headroom(main.percent / 100, kernel));
}

}  // namespace gpuwhy
