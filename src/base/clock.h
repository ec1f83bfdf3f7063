#pragma once

#include <cstdint>
#include <ctime>
#include <string>

namespace gpuwhy {

// Without <chrono>, which adds seconds to the compilation of each file that includes it.
inline int64_t clock_now_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// For deadlines and intervals.
inline int64_t steady_now_ns() { return clock_now_ns(CLOCK_MONOTONIC); }

// For time stamps.
inline int64_t unix_now_ns() { return clock_now_ns(CLOCK_REALTIME); }

// By strftime's pattern, in the local zone and in English.
inline std::string local_time_text(int64_t unix_ns, const char* pattern) {
  const time_t seconds = unix_ns / 1'000'000'000;
  tm parts{};
  std::string text(64, '\0');
  text.resize(strftime(text.data(), text.size(), pattern, localtime_r(&seconds, &parts)));
  return text;
}

}  // namespace gpuwhy
