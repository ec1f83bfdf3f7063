#pragma once

#include <deque>
#include <string>
#include <vector>

#include "diagnose/history.h"
#include "model/report.h"
#include "model/selection.h"

namespace gpuwhy {

// Gathers samples from any number of sources and files, then judges them. The same rules serve
// live readings and saved ones.
class Observation final : public SampleSink {
 public:
  static constexpr size_t kMostGpus = 4096;
  static constexpr size_t kMostTables = 256;

  explicit Observation(const EvidenceOptions& options = {}) : options_(options) {}

  DeviceSink& gpu(const Origin& origin, const Identity& identity) override;
  void warn(std::string message) override;
  void add_topology(Topology topology) override;
  void add_bandwidth(Bandwidth bandwidth) override;

  bool empty() const { return gpus_.empty() && topologies_.empty() && bandwidths_.empty(); }

  // Fails if the selection names a GPU that was not seen, or if there were too many.
  Result<Report> report(const Selection& selection = {},
                        std::vector<Identity> seen_elsewhere = {}) const;

 private:
  EvidenceOptions options_;
  std::deque<History> gpus_;
  size_t next_guess_ = 0;
  std::vector<std::string> warnings_;
  std::vector<TopologyReport> topologies_;
  std::vector<Bandwidth> bandwidths_;
};

}  // namespace gpuwhy
