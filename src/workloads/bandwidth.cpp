#include <algorithm>
#include <atomic>
#include <barrier>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "workloads/station.h"

namespace gpuwhy {
namespace {

// Several times the largest L2 cache, so that a copy on the device is one through DRAM.
constexpr size_t kMostCopyBytes = 256 << 20;
constexpr size_t kLargestHostCopy = 64 << 20;
constexpr size_t kLeastSamples = 3;
constexpr size_t kMostSamples = 9;

using Queue = std::function<void(size_t bytes)>;

// The time of one copy. A large one goes first and keeps the GPU at work while the events and the
// timed copies are queued, so that the cost of launching them stays out.
double time_ns(Station& station, size_t bytes, const Queue& queue) {
  const size_t repeats = std::clamp<size_t>(kLargestHostCopy / bytes, 1, 16);
  queue(std::max(bytes, std::min(station.bytes, kLargestHostCopy)));
  const auto timed = [&] {
    for (size_t i = 0; i < repeats; ++i) queue(bytes);
  };
  return station.session.time_ns(station.main, timed) / static_cast<double>(repeats);
}

CopyFigure summed_up(CopyFigure figure, size_t bytes, std::vector<double> times_ns) {
  std::ranges::sort(times_ns);
  const double median_ns = std::max(times_ns[times_ns.size() / 2], 1.0);
  figure.bytes = bytes;
  figure.spread_percent = 100 * (times_ns.back() - times_ns.front()) / median_ns;
  if (bytes <= sizeof(uint32_t)) figure.latency_ns = median_ns;
  if (bytes > sizeof(uint32_t))
    figure.bytes_per_s = static_cast<double>(bytes) * figure.directions / median_ns * 1e9;
  return figure;
}

class BandwidthBench {
 public:
  BandwidthBench(std::span<const Site> sites, Stations stations, int64_t budget_ns)
      : sites_(sites), stations_(std::move(stations)) {
    const auto count = std::ssize(sites);
    each_ns_ = budget_ns / (count * 26 + count * (count - 1) * 4);
  }

  Result<std::vector<CopyFigure>> run(const std::vector<std::vector<bool>>& peers) {
    for (size_t gpu = 0; gpu < sites_.size(); ++gpu)
      on_threads(sites_, gpu, 1, [&](size_t) { alone(gpu); });
    for (const Copy copy : {Copy::to_gpu, Copy::to_host}) {
      if (sites_.size() > 1 && can_go_on())
        std::ranges::copy(measure_together(sites_, stations_, copy), std::back_inserter(figures_));
    }
    for (size_t gpu = 0; gpu < sites_.size(); ++gpu)
      on_threads(sites_, gpu, 1, [&](size_t) { to_peers(gpu, peers[gpu]); });
    if (interrupted()) return fail("interrupted");
    if (wrong_) return fail(*wrong_);
    return status_of(stations_).map([&] { return std::move(figures_); });
  }

 private:
  bool can_go_on() const { return !interrupted() && !wrong_ && status_of(stations_); }

  void measure(const CopyFigure& figure, size_t bytes, const Queue& queue,
               const std::function<bool()>& has_landed) {
    if (!can_go_on()) return;
    std::vector<double> times_ns;
    for (const int64_t end_ns = steady_now_ns() + each_ns_;
         times_ns.size() < (steady_now_ns() < end_ns ? kMostSamples : kLeastSamples);)
      times_ns.push_back(time_ns(*stations_[figure.gpu], bytes, queue));
    figures_.push_back(summed_up(figure, bytes, times_ns));
    if (!has_landed())
      wrong_ = {
          fmt::format("a copy ({}) of CUDA's device {} gave wrong bytes. The GPU, its link or the "
                      "host's memory is faulty",
                      kCopyNames[figure.copy], sites_[figure.gpu].ordinal)};
  }

  void alone(size_t gpu) {
    Station& station = *stations_[gpu];
    station.session.enter();
    const size_t largest = std::min(station.bytes, kLargestHostCopy);
    for (const bool is_pageable : {false, true}) {
      for (const size_t bytes : {size_t{4}, largest >> 12, largest >> 8, largest >> 4, largest}) {
        if (is_pageable && bytes == 4) continue;
        measure(
            {.copy = Copy::to_gpu, .gpu = gpu, .is_pageable = is_pageable}, bytes,
            [&](size_t n) { station.to_gpu(n, is_pageable); },
            [&] { return station.device_has(largest); });
        measure(
            {.copy = Copy::to_host, .gpu = gpu, .is_pageable = is_pageable}, bytes,
            [&](size_t n) { station.to_host(n, is_pageable); },
            [&] { return station.host_has(largest, is_pageable); });
      }
    }
    // Each pair ends together, so the time is that of the slower direction.
    const auto both = [&](size_t n) {
      station.to_host(n, false, station.side);
      station.to_gpu(n);
      station.session.join(station.main, station.side);
    };
    measure({.copy = Copy::both_ways, .gpu = gpu, .directions = 2}, largest, both,
            [&] { return station.host_has(largest) && station.device_has(largest); });
    measure(
        {.copy = Copy::on_device, .gpu = gpu, .directions = 2}, station.bytes,
        [&](size_t n) { station.on_device(n); }, [&] { return station.device_has(station.bytes); });
  }

  void to_peers(size_t gpu, const std::vector<bool>& can_access) {
    Station& station = *stations_[gpu];
    for (size_t other = 0; other < stations_.size(); ++other) {
      if (other == gpu) continue;
      Station& peer = *stations_[other];
      const size_t largest = std::min({station.bytes, peer.bytes, kLargestHostCopy});
      const auto has_landed = [&] {
        peer.session.enter();
        return peer.device_has(largest);
      };
      const auto both_sizes = [&](Copy copy) {
        for (const size_t bytes : {size_t{4}, largest}) {
          station.session.enter();
          measure(
              {.copy = copy, .gpu = gpu, .peer = other}, bytes,
              [&](size_t n) { station.to_peer(peer, std::min(n, largest)); }, has_landed);
        }
      };
      both_sizes(Copy::peer_through_host);
      if (!can_access[other]) continue;
      station.session.set_peer_access(peer.session, true);
      both_sizes(Copy::peer);
      station.session.set_peer_access(peer.session, false);
    }
  }

  std::span<const Site> sites_;
  Stations stations_;
  int64_t each_ns_;
  std::vector<CopyFigure> figures_;
  std::optional<Error> wrong_;
};

}  // namespace

std::vector<CopyFigure> measure_together(std::span<const Site> sites, const Stations& stations,
                                         Copy copy) {
  std::vector<CopyFigure> figures(sites.size());
  std::barrier all(std::ssize(sites));
  std::atomic<size_t> done = 0;
  on_threads(sites, 0, sites.size(), [&](size_t gpu) {
    Station& station = *stations[gpu];
    station.session.enter();
    const size_t bytes = std::min(station.bytes, kLargestHostCopy);
    const Queue queue = [&](size_t n) {
      copy == Copy::to_gpu ? station.to_gpu(n) : station.to_host(n);
    };
    time_ns(station, bytes, queue);
    all.arrive_and_wait();
    std::vector<double> times_ns(kMostSamples);
    for (double& time : times_ns) time = time_ns(station, bytes, queue);
    // The quick ones go on, or the slow ones would have the link to themselves.
    for (++done; done < sites.size() && station.session.status();) time_ns(station, bytes, queue);
    figures[gpu] = summed_up({.copy = copy, .gpu = gpu, .is_together = true}, bytes, times_ns);
    if (!(copy == Copy::to_gpu ? station.device_has(bytes) : station.host_has(bytes)))
      station.session.give_up({"a copy gave wrong bytes while all GPUs copied at once"});
  });
  return figures;
}

Result<std::vector<CopyFigure>> measure_bandwidth(std::span<const Site> sites,
                                                  const std::vector<std::vector<bool>>& peers,
                                                  int64_t budget_ns) {
  return open_stations(sites, kMostCopyBytes).and_then([&](Stations&& stations) {
    return BandwidthBench(sites, std::move(stations), budget_ns).run(peers);
  });
}

}  // namespace gpuwhy
