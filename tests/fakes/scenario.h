#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <thread>

// What the fake libraries share: the JSON scenario in the file that FAKE_GPUS names, and the log.
namespace fake {

using Json = nlohmann::json;

inline const Json& scenario() {
  static const Json settings = [] {
    const char* path = std::getenv("FAKE_GPUS");
    return Json::parse(std::ifstream(path != nullptr ? path : ""));
  }();
  return settings;
}

// An array of the object, or an empty one, without the copy that Json::value makes.
inline const Json& list_in(const Json& object, const char* key) {
  static const Json none = Json::array();
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

inline bool is_logged() {
  static const bool has_path = !scenario().value("log", "").empty();
  return has_path;
}

inline void log_line(const std::string& line) {
  if (!is_logged()) return;
  static const std::string path = scenario()["log"];
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  std::ignore = write(file, (line + "\n").data(), line.size() + 1);
  close(file);
}

// Misuse that the real library would punish, or that its header forbids, aborts. A traced program
// shows the rule on standard error; the worker has none, so it also goes to the log.
inline void require(bool condition, std::string_view rule) {
  if (condition) return;
  const std::string line = "MISUSE: " + std::string(rule);
  std::fprintf(stderr, "%s\n", line.c_str());
  log_line(line);
  std::abort();
}

inline void hang(const Json& settings) {
  std::this_thread::sleep_for(std::chrono::milliseconds(settings.value("hang_ms", 120'000)));
}

}  // namespace fake
