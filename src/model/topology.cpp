#include "model/topology.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpuwhy {

std::optional<double> PcieLink::one_way_bytes_per_s() const {
  // 8b/10b coding up to generation 2, 128b/130b up to 5, and 242 bytes of a 256-byte flit in 6.
  constexpr double kLaneBytesPerS[] = {0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9};
  if (generation < 1 || generation > std::ssize(kLaneBytesPerS) || width < 1) return std::nullopt;
  return kLaneBytesPerS[generation - 1] * width;
}

std::string PcieLink::text() const {
  return fmt::format("PCIe{}{}", generation > 0 ? fmt::format(" {}", generation) : "",
                     width > 0 ? fmt::format(" x{}", width) : "");
}

PcieLink narrowest(PcieLink a, PcieLink b) {
  const auto least = [](int one, int other) {
    return one == 0 || other == 0 ? one + other : std::min(one, other);
  };
  return {least(a.generation, b.generation), least(a.width, b.width)};
}

std::string Connection::code() const {
  if (nvlinks > 0) return fmt::format("NV{}", nvlinks);
  return pcie ? std::string(kPciPathNames[*pcie]) : "?";
}

std::string Endpoint::label() const { return is_gpu ? "GPU " + short_id(identity) : identity.name; }

size_t Topology::gpu_count() const {
  return std::ranges::count(endpoints, true, &Endpoint::is_gpu);
}

bool is_awake(const PciStep& step, const Endpoint& below) {
  return below.is_working || step.now.generation >= step.most().generation;
}

PcieLink link_at_work(const PciStep& step, const Endpoint& below) {
  return is_awake(step, below) ? narrowest(step.now, step.most()) : step.most();
}

}  // namespace gpuwhy
