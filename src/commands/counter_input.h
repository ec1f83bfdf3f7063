#pragma once

#include <regex.h>

#include "base/text.h"
#include "commands/command.h"
#include "formats/read_counters.h"
#include "model/identity.h"
#include "model/kernels/answer.h"

namespace gpuwhy {

inline Option kernel_option(std::optional<std::string>& pattern) {
  return {"-k,--kernel", "REGEX", "Only the kernels whose demangled name has a match", &pattern};
}

// An extended regular expression, as the injected library also takes it.
class KernelPattern {
 public:
  static Result<KernelPattern> compile(std::string_view option, const std::string& text);
  bool matches(const std::string& name) const {
    return regexec(compiled_.get(), name.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  std::shared_ptr<regex_t> compiled_;
};

// The options for files of kernels' counters, and the reading of such files by them.
class CounterInput {
 public:
  void add_to(std::vector<Option>& options);
  bool has_options() const { return pattern_text_ || dram_peak_text_; }
  // What a command on another kernel of the same files must repeat.
  std::string arguments() const {
    return dram_peak_text_ ? " --dram-peak " + shell_quoted(*dram_peak_text_) : "";
  }

  // To be called before any reading.
  Result<> prepare(const std::vector<std::string>& gpu_ids);
  // Adds the file's kernels to the report, and says what was wrong with it.
  Result<> read(const std::string& path, const CounterReader& reader, Input input,
                KernelsReport& report);

  const std::vector<Identity>& gpus_seen() const { return gpus_seen_; }
  bool has_partial_file() const { return has_partial_file_; }

 private:
  std::optional<std::string> pattern_text_;
  std::optional<std::string> dram_peak_text_;
  std::optional<KernelPattern> pattern_;
  std::optional<double> dram_peak_;
  std::vector<std::string> gpu_ids_;
  std::vector<Identity> gpus_seen_;
  bool has_partial_file_ = false;
};

}  // namespace gpuwhy
