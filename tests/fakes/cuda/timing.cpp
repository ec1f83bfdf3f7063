#include "fakes/cuda/timing.h"

#include <map>
#include <mutex>

namespace fake {
namespace {

constexpr double kDramGb = 2800;
constexpr double kPeerGb = 20;

std::mutex mutex;
std::map<std::thread::id, Json> uplinks_in_use;

// A thread counts as copying from its first copy until it ends.
struct Copier {
  ~Copier() {
    const std::scoped_lock lock(mutex);
    uplinks_in_use.erase(std::this_thread::get_id());
  }
};

double host_gb(const Json& gpu) {
  double gb = gpu.value("link_gb", 25.0);
  if (!gpu.contains("uplinks")) return gb;
  thread_local const Copier copier;
  const std::scoped_lock lock(mutex);
  uplinks_in_use[std::this_thread::get_id()] = gpu["uplinks"];
  for (const auto& [name, capacity] : gpu["uplinks"].items()) {
    const auto users = std::ranges::count_if(
        uplinks_in_use, [&](auto& user) { return user.second.contains(name); });
    gb = std::min(gb, capacity.get<double>() / static_cast<double>(users));
  }
  return gb;
}

}  // namespace

double copy_ns(const Json& gpu, Way way, size_t bytes, bool is_pageable) {
  const double gb = way == Way::on_device ? kDramGb / 2
                    : way == Way::peer
                        ? kPeerGb
                        : host_gb(gpu) / (is_pageable || way == Way::through_host ? 2 : 1);
  constexpr double kLatencyNs = 500;
  return std::max(static_cast<double>(bytes) / gb, kLatencyNs);
}

}  // namespace fake
