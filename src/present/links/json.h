#pragma once

#include "model/bandwidth.h"
#include "present/json.h"

namespace gpuwhy {

Json topology_json(const TopologyReport& report);
Json bandwidth_json(const Bandwidth& bandwidth);

}  // namespace gpuwhy
