#include "present/pick_json.h"

#include "present/json.h"

namespace gpuwhy {

std::string pick_json(const std::string& visible_devices, const std::vector<Identity>& chosen) {
  const auto entry = [](const Identity& one) {
    return Json{{"index", or_null(one.index)}, {"uuid", one.uuid}, {"name", or_null(one.name)}};
  };
  return json_text({{"schema", 1},
                    {"warnings", Json::array()},
                    {"cuda_visible_devices", visible_devices},
                    {"devices", array_of(chosen, entry)}});
}

}  // namespace gpuwhy
