#include "commands/wrapper.h"

#include <filesystem>

#include "base/text.h"
#include "commands/output.h"
#include "formats/read_file.h"
#include "sources/host/program.h"

namespace gpuwhy {
namespace {

namespace fs = std::filesystem;

// As in `gpuwhy trace -o train.py`, where --force must not cost the file.
Result<> check_recording(const TraceRequest& request) {
  if (!request.path) return {};
  const std::string& path = *request.path;
  if (path == "-")
    return fail_usage("-o takes the name of a file, since several processes write to it");
  std::error_code ignored;
  const auto status = fs::symlink_status(path, ignored);
  if (!fs::exists(status)) return {};
  const std::string signature = fmt::format("gpuwhy {} ", request.command_name());
  auto old = fs::is_regular_file(status) ? Input::open(path) : fail("not a file");
  if (!old || !(old->peek(1).empty() || old->peek(signature.size()) == signature)) {
    return fail_usage("-o: {} exists and is not a file of '{}', so it is left as it is",
                      display_name(path), trim(signature));
  }
  if (request.overwrites) return {};
  return fail_usage("-o: {} exists; --force replaces it", display_name(path));
}

}  // namespace

std::vector<Option> WrapperCommand::with_shared_options(std::string_view output_help,
                                                        const std::vector<Option>& own) {
  std::vector<Option> options{
      {"-o,--output", "FILE", output_help, &request.path},
      {"--force", "", "Replace that file if it exists", &request.overwrites}};
  options.insert(options.end(), own.begin(), own.end());
  options.push_back({"--cupti", "PATH", "The libcupti.so to use", &request.cupti});
  std::ranges::copy(files.options(), std::back_inserter(options));
  return options;
}

Result<ExitStatus> WrapperCommand::run() {
  if (request.command.empty())
    return fail_usage("name the program to run, as in: gpuwhy {} -- python train.py", help().name);
  const auto run = prepare()
                       .and_then([&] { return files.check(request.path); })
                       .and_then([&] { return check_recording(request); })
                       .and_then([&] { return run_traced(request, tell); });
  if (!run) return fail(run.error());
  try {
    if (const auto answered = run->path ? answer(*run->path) : Result<>(); !answered) {
      tell(answered.error().message);
    } else if (run->path && !request.path) {
      tell(fmt::format("saved as {}; 'gpuwhy diff' compares it with a later one", *run->path));
    }
  } catch (const std::bad_alloc&) {
    tell(fmt::format("{} is written, but there is not enough memory to read it",
                     display_name(*run->path)));
  }
  return static_cast<ExitStatus>(end_like(run->wait_status));
}

Result<> WrapperCommand::answer_on_nothing(const std::string& path,
                                           const std::vector<std::string>& reasons,
                                           bool may_grow) const {
  for (const std::string& reason : reasons) tell(reason);
  if (may_grow)
    return fail("when they are done, run: gpuwhy explain {}", shell_quoted(display_name(path)));
  unlink(path.c_str());
  return fail("there is no {}", request.product());
}

}  // namespace gpuwhy
