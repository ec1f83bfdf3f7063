#include <fmt/format.h>

#include "diagnose/rules/rules.h"
#include "diagnose/signals.h"
#include "diagnose/thresholds.h"

namespace gpuwhy {
namespace {

using enum Metric;

bool is_spinning(const JudgedPhase& phase) {
  const Readings means = phase.stretch.totals.means();
  const auto traffic = means.has(dram_active) ? means[dram_active] : means[memory_util];
  return phase.judgement.verdict == Verdict::underfilled &&
         running_percent(means) >= threshold::kSpinningPercent && traffic &&
         largest(means, {tensor_active, fp16_active, fp32_active, fp64_active}) <=
             threshold::kNoTrafficPercent &&
         *traffic <= threshold::kNoTrafficPercent;
}

}  // namespace

bool ends_spinning(const GpuCase& gpu) {
  const auto last_work = std::find_if(gpu.phases.rbegin(), gpu.phases.rend(),
                                      [](const JudgedPhase& phase) { return phase.in_a_job; });
  return last_work != gpu.phases.rend() && is_spinning(*last_work);
}

std::optional<Finding> possible_hang(const GpuCase& gpu) {
  const Totals* longest = nullptr;
  for (const JudgedPhase& phase : gpu.phases) {
    const int64_t to_beat_ns = longest ? longest->duration_ns() : threshold::kHangNs;
    if (phase.stretch.totals.duration_ns() >= to_beat_ns && is_spinning(phase)) {
      longest = &phase.stretch.totals;
    }
  }
  if (!longest) return std::nullopt;
  const auto measured_ns = gpu.measured_ns(*longest);
  return Finding{
      FindingId::possible_hang,
      Severity::warning,
      fmt::format(
          "For {}, kernels ran without pause, yet moved no data and did next to no work.",
          measured_ns ? duration_text(*measured_ns) : count_text(longest->samples(), "sample")),
      evidence_of(longest->means(), {gpu_util, sm_active, dram_active, memory_util, power}),
      "Check that the job still makes progress. A stack dump (py-spy dump, gdb) shows where it "
      "waits.",
      measured_ns};
}

}  // namespace gpuwhy
