#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "support/process.h"

namespace gpuwhy::test {

// An interactive bash in a tmux server of its own, where `gpuwhy` is the program under test.
class Tmux {
 public:
  explicit Tmux(Strings environment, int columns = 80, int rows = 24) {
    environment.insert(environment.end(), {"LC_ALL=C.UTF-8", "PS1=$ ", "HISTFILE=/dev/null"});
    run_shell(fmt::format("{} -f /dev/null new -d -x {} -y {} 'exec bash --norc'", prefix(),
                          columns, rows),
              environment);
  }
  ~Tmux() { command("kill-server"); }
  Tmux(const Tmux&) = delete;
  Tmux& operator=(const Tmux&) = delete;

  std::string command(std::string_view words) const {
    return run_shell(fmt::format("{} {}", prefix(), words)).out;
  }
  // By tmux's names for them.
  void keys(std::string_view names) const { command(fmt::format("send-keys {}", names)); }
  void type(std::string_view text) const { keys("-l -- " + shell_quoted(text)); }
  void enter(std::string_view line) const { type(fmt::format("{}\n", line)); }

  std::string screen() const { return command("capture-pane -p"); }
  bool shows(std::string_view text) const {
    return eventually([&] { return contains(screen(), text); });
  }
  bool hides(std::string_view text) const {
    return eventually([&] { return !contains(screen(), text); });
  }

 private:
  std::string prefix() const {
    return fmt::format(SERVERS_DIR "/tmux -u -S {}", files_.path("socket"));
  }

  Scratch files_;
};

}  // namespace gpuwhy::test
