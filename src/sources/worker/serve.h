#pragma once

namespace gpuwhy::worker {

// The only argument of a spawned worker, whose socket is its standard input.
inline constexpr char kArgument[] = "--as-worker";

// The whole life of the worker process. It never returns: a thread may be stuck in the driver.
[[noreturn]] void serve(int socket);

}  // namespace gpuwhy::worker
