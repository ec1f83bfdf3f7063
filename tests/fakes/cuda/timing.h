#pragma once

#include <chrono>

#include "fakes/scenario.h"

// How long the fake's work would take. A GPU may have, in GB/s: "link_gb" (25) and "uplinks",
// {NAME: GB/s}, each shared evenly by the threads that copy over it.
// With "iteration_ns", a kernel takes that long for each iteration and is not run. With "late_ms",
// the host is held that long before each timed stretch of work.
namespace fake {

enum class Way { to_gpu, to_host, on_device, peer, through_host };

// Events read a clock that only work moves, so their times are exact on a busy machine too.
struct StreamClock {
  double busy_ns = 0;
  std::chrono::steady_clock::time_point done;

  void add(double ns) {
    busy_ns += ns;
    done = std::max(done, std::chrono::steady_clock::now()) +
           std::chrono::nanoseconds(static_cast<int64_t>(ns));
  }
};

double copy_ns(const Json& gpu, Way way, size_t bytes, bool is_pageable);

}  // namespace fake
