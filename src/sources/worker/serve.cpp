#include "sources/worker/serve.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "base/file.h"
#include "sources/isolated.h"
#include "sources/nvml/gpu_sampler.h"
#include "sources/nvml/wiring.h"
#include "sources/smi/gpu_reader.h"
#include "sources/smi/wire.h"
#include "sources/worker/protocol.h"
#include "sources/worker/sample_wire.h"

namespace gpuwhy::worker {
namespace {

void send_line(std::string_view line) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // If gpuwhy is gone, the main thread is about to learn so.
  std::ignore = write_all(kChildChannel, line);
}

std::string answer(unsigned index, nvml::GpuSampler& gpu, smi::GpuReader& fields,
                   std::string_view request) {
  if (request.starts_with(kWiring)) {
    std::vector<unsigned> others;
    for (const std::string_view word : words(after(request, " ")))
      others.push_back(parse_index(word).value_or(0));
    return nvml::read_wiring(index, others) + "\n";
  }
  if (request.starts_with(kFields))
    return smi::encode(fields.read(words(after(request, " ")))) + "\n";
  if (request == kOpen) return encode_sample(gpu.open());
  return encode_sample(gpu.sample({.counters = contains(request, kCounters),
                                   .thorough = contains(request, kThorough),
                                   .processes = contains(request, kProcesses),
                                   .totals = contains(request, kTotals)}));
}

// One thread for each GPU, so that a GPU which hangs holds up no other.
class GpuThread {
 public:
  explicit GpuThread(unsigned index) : thread_([this, index] { run(index); }) {}

  // An empty request ends the thread.
  void post(std::string_view request) {
    const std::scoped_lock lock(mutex_);
    request_ = request;
    posted_.notify_one();
  }
  void join() { thread_.join(); }

 private:
  void run(unsigned index) {
    nvml::GpuSampler gpu(index);
    smi::GpuReader fields(index);
    for (std::string request = take(); !request.empty(); request = take()) {
      send_line(fmt::format("{} {}", index, answer(index, gpu, fields, request)));
    }
  }

  std::string take() {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [&] { return request_.has_value(); });
    return *std::exchange(request_, std::nullopt);
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::optional<std::string> request_;
  std::thread thread_;
};

}  // namespace

void serve(int socket) try {
  part_from_parent(socket);
  prctl(PR_SET_NAME, "gpuwhy");  // A spawned one is called "exe".
  mallopt(M_ARENA_MAX, 1);  // The threads seldom allocate, and a heap for each is slow to set up.

  // Stacks of the usual 8 MiB are too large for the C library to keep for reuse.
  pthread_attr_t threads;
  pthread_attr_init(&threads);
  pthread_attr_setstacksize(&threads, 2 << 20);
  pthread_setattr_default_np(&threads);

  // Starting may hang too, and this thread has to notice if gpuwhy ends meanwhile.
  std::atomic<bool> started = false;
  std::thread starter([&] {
    const auto count = nvml::start();
    started = count.has_value();
    send_line(count ? fmt::format("gpus {} {}\n", *count, smi::encode(smi::read_system()))
                    : fmt::format("error {}\n", count.error().message));
  });

  std::map<unsigned, GpuThread> gpus;
  for (LineBuffer input; input.fill(kChildChannel);) {
    while (const auto line = input.take_line()) {
      for (const std::string_view text : split(before(*line, " "), ',')) {
        if (const auto index = parse_index(text)) {
          gpus.try_emplace(*index, *index).first->second.post(after(*line, " "));
        }
      }
    }
  }

  alarm(2);  // Tidying up may hang.
  starter.join();
  for (auto& [index, gpu] : gpus) gpu.post("");
  for (auto& [index, gpu] : gpus) gpu.join();
  if (started) NVML_CALL(nvmlShutdown);
  _exit(0);
} catch (...) {
  _exit(1);  // Never back into the parent's code.
}

}  // namespace gpuwhy::worker
