// libFuzzer's entry: `gpuwhy_fuzz --TARGET [OPTIONS] FOLDER`, which first puts the target's seeds
// into FOLDER, or `gpuwhy_fuzz --TARGET FILE...`. With no target it lists them. libFuzzer passes
// over a word that starts with two dashes.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "fuzz/targets.h"

namespace {

using namespace gpuwhy::test;

const FuzzTarget* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const FuzzTarget& target : fuzz_targets()) {
    if (*count > 1 && (*words)[1] == fmt::format("--{}", target.name)) chosen = &target;
  }
  if (chosen == nullptr) {
    for (const FuzzTarget& target : fuzz_targets()) fmt::println("{}", target.name);
    std::exit(*count > 1 ? 2 : 0);
  }
  const std::filesystem::path folder = (*words)[*count - 1];
  if (!std::filesystem::is_directory(folder)) return 0;
  size_t number = 0;
  for (const auto& seeds : {own_seeds(*chosen), past_faults(*chosen), corpus_seeds(*chosen)}) {
    for (const std::string& seed : seeds)
      std::ofstream(folder / fmt::format("seed-{}", ++number)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  chosen->answer({bytes, size}, SIZE_MAX);
  return 0;
}
