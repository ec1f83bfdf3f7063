#pragma once

#include <string_view>

#include "base/result.h"
#include "commands/command.h"

namespace gpuwhy {

// Results, to standard output. Fails on a full disk.
Result<> print(std::string_view text);

inline Result<ExitStatus> answer_with(std::string_view text) {
  return print(text).map([] { return ExitStatus::answered; });
}

// Progress, warnings and errors: one line, to standard error.
void tell(std::string_view message);

// Says that exec failed with that errno, and gives the status that a shell would.
ExitStatus not_run(const std::string& program, int error);

}  // namespace gpuwhy
