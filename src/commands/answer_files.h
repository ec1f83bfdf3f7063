#pragma once

#include "commands/page_option.h"

// For commands that run a program, whose answer goes to standard error and to files, since standard
// output is the program's.
namespace gpuwhy {

inline Option json_file_option(std::optional<std::string>& path) {
  return {"--json-file", "FILE", "Also write the answer as JSON", &path};
}

// That --json-file can be written, and replaces nothing but an earlier answer.
Result<> check_json_file(const std::string& path);

class AnswerFiles {
 public:
  std::vector<Option> options() { return {page.option(), json_file_option(json_path_)}; }

  // They are tried now, so that a slip costs no run, and made afterwards, so that the program does
  // not find our drafts in its folder. `output` is what -o names.
  Result<> check(const std::optional<std::string>& output) const;

  // `opened` is how opening the page went. `tables` writes what precedes the report.
  Result<> deliver(Report& report, Result<> opened,
                   const std::function<void(OutputFile&)>& tables = {});

  PageOption page;

 private:
  std::optional<std::string> json_path_;
};

}  // namespace gpuwhy
