// A launch's rates of arithmetic and traffic, and the GPU's peaks.
#include "diagnose/kernels/figures.h"
#include "diagnose/kernels/thresholds.h"
#include "model/architecture.h"

namespace gpuwhy {
namespace {

using enum Counter;

std::optional<double> lanes_by_table(const Counters& counters,
                                     std::optional<int> (*per_sm)(int, int)) {
  if (counters[major_version].value_or(100) >= 100 || counters[minor_version].value_or(100) >= 100)
    return std::nullopt;
  return product_of(per_sm(static_cast<int>(*counters[major_version]),
                           static_cast<int>(*counters[minor_version])),
                    counters[sm_count]);
}

std::optional<double> dram_peak_of(const Counters& counters, std::optional<double> rate) {
  // Shares are printed to two decimals, so a small one is too coarse to divide by.
  const auto by_share = counters[dram_throughput] >= 0.5 && rate > 0
                            ? quotient_of(product_of(100, rate), counters[dram_throughput])
                            : std::nullopt;
  const auto khz = counters[dram_peak_khz];
  const auto bits = counters[dram_bus_bits];
  const auto by_bus = khz && bits ? std::optional(dram_bus_bytes_per_s(*khz, *bits)) : std::nullopt;
  return either(product_of(counters[dram_peak_per_cycle], counters[dram_clock]),
                either(by_share, by_bus));
}

}  // namespace

std::optional<double> cycles_of(const Counters& counters) {
  return either(counters[sm_cycles],
                product_of(1e-9, product_of(counters[duration], counters[sm_clock])));
}

std::optional<double> fp32_lanes(const Counters& counters) {
  return either(counters[fp32_peak_per_cycle], lanes_by_table(counters, fp32_cores_per_sm));
}

std::optional<double> fp64_lanes(const Counters& counters) {
  return either(counters[fp64_peak_per_cycle], lanes_by_table(counters, fp64_cores_per_sm));
}

Roofline roofline_of(const Counters& counters, std::optional<double> dram_peak) {
  // The smallest instruction of a tensor core does this many operations.
  constexpr double kTensorInstructionFlops = 512;
  const auto seconds = product_of(1e-9, counters[duration]);
  const auto bytes =
      either(counters[dram_bytes], sum_of(counters[dram_read_bytes], counters[dram_written_bytes]));
  Roofline roofline{.dram_bytes_per_s = either(quotient_of(bytes, seconds), counters[dram_rate])};
  roofline.peak_dram_bytes_per_s =
      either(dram_peak_of(counters, roofline.dram_bytes_per_s), dram_peak);
  if (!roofline.dram_bytes_per_s) {
    roofline.dram_bytes_per_s =
        product_of(0.01, product_of(counters[dram_throughput], roofline.peak_dram_bytes_per_s));
  }

  // A half-precision instruction works on a pair, at a rate that differs from chip to chip.
  const std::tuple<std::string_view, Counter, double, std::optional<double>> precisions[] = {
      {"FP32", fp32_add, 1, fp32_lanes(counters)},
      {"FP64", fp64_add, 1, fp64_lanes(counters)},
      {"FP16", fp16_add, 2, std::nullopt}};
  std::optional<double> most_flops;
  for (const auto& [name, add, width, lanes] : precisions) {
    const auto flops = product_of(
        width, sum_of(sum_of(counters[add], counters[add + 1]), product_of(2, counters[add + 2])));
    if (!(flops > most_flops)) continue;
    most_flops = flops;
    roofline.precision = name;
    roofline.flops_per_s = quotient_of(flops, seconds);
    roofline.peak_flops_per_s = product_of(
        2,
        product_of(lanes, either(counters[sm_clock], quotient_of(counters[sm_cycles], seconds))));
  }
  roofline.flops_per_byte = quotient_of(roofline.flops_per_s, roofline.dram_bytes_per_s);
  if (const auto active = counters[tensor_active]) {
    roofline.uses_tensor_cores = *active >= threshold::kTensorUsePercent;
  } else if (const auto instructions = counters[tensor_instructions]) {
    roofline.uses_tensor_cores =
        *instructions * kTensorInstructionFlops > std::max(most_flops.value_or(0), 1e6);
  }
  return roofline;
}

}  // namespace gpuwhy
