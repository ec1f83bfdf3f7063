#pragma once

#include <string_view>

// How gpuwhy talks to its worker, the one process that calls the driver. They share a socket, on
// which each message is a line.
//
//   worker, once:  "gpus COUNT VERSIONS" or "error MESSAGE"
//   gpuwhy:        "INDEX,INDEX,... REQUEST"
//   worker:        "INDEX REPLY" for each of those GPUs, whenever its thread has one
//
// A GPU is not asked again until it has replied. Closing the socket ends the worker.
namespace gpuwhy::worker {

// Requests. The reply to each is one GPU, as sample_wire.h has it.
inline constexpr std::string_view kOpen = "open";
inline constexpr std::string_view kSample = "sample";  // Then any of the following words.
inline constexpr std::string_view kCounters = "counters";
inline constexpr std::string_view kThorough = "thorough";
inline constexpr std::string_view kProcesses = "processes";  // Part of the thorough work.
inline constexpr std::string_view kTotals = "totals";

// For `gpuwhy smi`: then names of fields and lists. The reply is as sources/smi/wire.h has it.
inline constexpr std::string_view kFields = "fields";

// Then the indexes of the GPUs to find the way to. The reply is as sources/nvml/wiring.h has it.
inline constexpr std::string_view kWiring = "wiring";

}  // namespace gpuwhy::worker
