#include "support/wired_machine.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.h"

namespace gpuwhy::test {

namespace fs = std::filesystem;

std::string Wiring::bus_id_of(const std::string& name) {
  if (std::ranges::count(names_, name) == 0) names_.push_back(name);
  return fmt::format("0000:{:02x}:00.0", 1 + (std::ranges::find(names_, name) - names_.begin()));
}

std::string Wiring::plug(std::string_view path, const std::string& name, Slot slot, Json& uplinks) {
  const auto parts = split(path, '/');
  std::string folder = fmt::format("devices/pci0000:{}0", parts[0]);
  const auto enter = [&](const std::string& device, int most, int now, int generation) {
    folder += "/" + bus_id_of(device);
    sysfs.write(folder + "/max_link_speed", "8.0 GT/s PCIe\n");
    sysfs.write(folder + "/current_link_speed",
                generation == 3 ? "8.0 GT/s PCIe\n" : "2.5 GT/s PCIe\n");
    sysfs.write(folder + "/max_link_width", fmt::format("{}\n", most));
    sysfs.write(folder + "/current_link_width", fmt::format("{}\n", now));
  };
  for (size_t i = 2; i < parts.size(); ++i) {
    enter(fmt::format("port of {}", parts[i]), 16, 16, 3);
    enter(std::string(parts[i]), 16, 16, 3);
    uplinks[parts[i]] = 12.3;
  }
  const int lanes = std::min(slot.lanes, slot.trained);
  enter("port of " + name, slot.lanes, lanes, slot.generation_now);
  enter(name, 16, lanes, slot.generation_now);
  sysfs.write(folder + "/numa_node", fmt::format("{}\n", parts[0]));
  sysfs.write(folder + "/local_cpulist", parts[0] == "0" ? "0-19\n" : "20-39\n");
  return sysfs.path(folder);
}

Json& Wiring::add_gpu(std::string_view path, Slot slot) {
  const std::string name = fmt::format("gpu {}", gpus.size());
  Json& gpu =
      gpus.emplace_back(h100(R"({"pcie_generation_max": 3, "iteration_ns": 4000, "uplinks": {}})"));
  fs::create_directories(sysfs.path("bus/pci/devices"));
  const std::string folder = plug(path, name, slot, gpu["uplinks"]);
  fs::create_symlink(folder, sysfs.path("bus/pci/devices/" + bus_id_of(name)));
  const int lanes = std::min(slot.lanes, slot.trained);
  gpu.update({{"bus_id", "0000" + bus_id_of(name)},
              {"pcie_generation", slot.generation_now},
              {"pcie_width", lanes},
              {"link_gb", 12.3 * lanes / 16}});
  return gpu;
}

void Wiring::add_nic(std::string_view path, const std::string& name) {
  Json uplinks;
  fs::create_directories(sysfs.path("class/infiniband/" + name));
  fs::create_symlink(plug(path, name, {}, uplinks),
                     sysfs.path("class/infiniband/" + name + "/device"));
}

Outcome Wiring::run(Strings arguments) const {
  arguments.insert(arguments.end(), {"--sysfs", sysfs.path()});
  return FakeMachine(gpus, {{"log", ""}}).run(arguments);
}

}  // namespace gpuwhy::test
