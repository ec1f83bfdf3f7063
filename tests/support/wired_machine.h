#pragma once

#include "support/fake_machine.h"

namespace gpuwhy::test {

// GPUs for the fake drivers, and a sysfs that agrees with them. Every link is PCIe 3.
class Wiring {
 public:
  struct Slot {
    int lanes = 16;    // Of the port.
    int trained = 16;  // Of the link, at most.
    int generation_now = 3;
  };

  // `path` is "NUMA/ROOT_PORT/SWITCH/SWITCH...", by any names: GPUs whose paths start alike share
  // those links. Gives the GPU's keys.
  Json& add_gpu(std::string_view path, Slot slot);
  Json& add_gpu(std::string_view path) { return add_gpu(path, {}); }
  void add_nic(std::string_view path, const std::string& name);

  // Runs gpuwhy's command on it, with this sysfs.
  Outcome run(Strings arguments) const;

  std::vector<Json> gpus;
  Scratch sysfs;

 private:
  std::string bus_id_of(const std::string& name);
  std::string plug(std::string_view path, const std::string& name, Slot slot, Json& uplinks);

  Strings names_;
};

}  // namespace gpuwhy::test
