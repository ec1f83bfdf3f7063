#include "commands/answer_files.h"

#include <filesystem>

#include "base/text.h"
#include "commands/output.h"
#include "formats/read_file.h"
#include "present/report_json.h"
#include "present/report_text.h"

namespace gpuwhy {
namespace {

namespace fs = std::filesystem;

Result<> check_is_new_or_an_answer(const std::string& path) {
  if (path == "-" || path == "/dev/stdout")
    return fail_usage("--json-file takes a file, since standard output is the program's");
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  auto old = Input::open(path);
  if (old && (old->peek(1).empty() || contains(old->peek(20), R"("schema")"))) return {};
  return fail_usage(
      "--json-file: {} exists and is not an answer of gpuwhy's, so it is left as it is",
      display_name(path));
}

bool is_same(const std::optional<std::string>& a, const std::optional<std::string>& b) {
  std::error_code ignored;
  const auto whole = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return a && b && !whole(*a).empty() && whole(*a) == whole(*b);
}

}  // namespace

Result<> check_json_file(const std::string& path) {
  return check_is_new_or_an_answer(path)
      .and_then([&] { return OutputFile::create(path); })
      .map([](auto&&) {});
}

Result<> AnswerFiles::check(const std::optional<std::string>& output) const {
  if (is_same(output, page.path()) || is_same(output, json_path_) ||
      is_same(page.path(), json_path_))
    return fail_usage("-o, --html and --json-file each need a file of their own");
  return PageOption(page.path()).open({}).and_then([&]() -> Result<> {
    return json_path_ ? check_json_file(*json_path_) : Result<>();
  });
}

Result<> AnswerFiles::deliver(Report& report, Result<> opened,
                              const std::function<void(OutputFile&)>& tables) {
  opened = opened.and_then([&] { return page.write(report); });
  OutputFile errors = OutputFile::of_standard_error();
  errors.write("\n");
  if (tables) tables(errors);
  errors.write(report_text(report, Style::of_stream(STDERR_FILENO)));
  std::ignore = errors.finish();
  if (!opened) tell(opened.error().message);
  if (!json_path_) return {};
  return OutputFile::create(*json_path_).and_then([&](OutputFile&& file) {
    file.write(report_json(report));
    return file.finish();
  });
}

}  // namespace gpuwhy
