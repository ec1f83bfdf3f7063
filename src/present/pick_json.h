#pragma once

#include <string>
#include <vector>

#include "model/identity.h"

namespace gpuwhy {

std::string pick_json(const std::string& visible_devices, const std::vector<Identity>& chosen);

}  // namespace gpuwhy
