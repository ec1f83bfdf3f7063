#pragma once

#include "diagnose/live_judge.h"
#include "model/exported.h"

namespace gpuwhy {

// Books each sample's time under its verdict.
class Ledger {
 public:
  // The snapshot stands for the last `seconds`. `pods` are the kubelet's.
  void add(const Snapshot& snapshot, double seconds, const TenantsByUuid& pods);

  const std::vector<ExportedDevice>& devices() const { return devices_; }

 private:
  LiveJudge judge_;
  std::vector<ExportedDevice> devices_;
};

}  // namespace gpuwhy
