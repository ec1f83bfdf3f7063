#pragma once

#include <fmt/format.h>

#include "diagnose/evidence.h"
#include "diagnose/timeline/thresholds.h"
#include "diagnose/timeline/track_case.h"

namespace gpuwhy {

// Nothing if so little is at stake that it is not worth a mention.
std::optional<Severity> severity_of(int64_t stake_ns, int64_t span_ns);

// A name from a trace, cut to fit a sentence.
std::string brief(std::string_view name);

// The time that a fault costs, and its worst instance.
struct Stake {
  uint64_t count = 0;
  int64_t total_ns = 0;
  int64_t worst_ns = -1;
  Interval worst_time;
  HostRef worst_call;

  void add(int64_t cost_ns, Interval time, HostRef call) {
    ++count;
    total_ns += cost_ns;
    if (cost_ns <= worst_ns) return;
    std::tie(worst_ns, worst_time, worst_call) = std::tie(cost_ns, time, call);
  }

  // The finding with its severity, stake and place, for the rule to put into words. Nothing if
  // there are too few instances, or too little is at stake in `window`.
  std::optional<Finding> finding(FindingId id, const TrackCase& track, uint64_t fewest,
                                 const Window& window) const;
  std::optional<Finding> finding(FindingId id, const TrackCase& track, uint64_t fewest) const {
    return finding(id, track, fewest, track.steady);
  }
};

struct CopyStake : Stake {
  double bytes = 0;
  int64_t copying_ns = 0;
};

// What the steady state's copies of one sort cost: the time in which they, or their calls, went on
// while no kernel ran.
CopyStake stake_of_copies(const TrackCase& track, bool (*is_of_the_sort)(const Work&));

}  // namespace gpuwhy
