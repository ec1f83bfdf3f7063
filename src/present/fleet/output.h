#pragma once

#include "model/fleet.h"
#include "present/style.h"

namespace gpuwhy {

std::string fleet_text(const Fleet& fleet, const Style& style);

}  // namespace gpuwhy
