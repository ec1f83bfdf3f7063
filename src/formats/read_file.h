#pragma once

#include <string>

#include "base/result.h"
#include "formats/input/input.h"
#include "formats/reader.h"
#include "model/sample_sink.h"

namespace gpuwhy {

// Reads a log of any known format, or of several one after another, into `sink`. Lines that cannot
// be read become warnings; it fails if there is nothing to judge.
Result<> read_file(Input input, const std::string& path, const ReadOptions& options,
                   SampleSink& sink);

// Whether it is what `record` writes. It only peeks.
bool is_recording(Input& input);

// The name by which messages and reports call the file.
std::string display_name(const std::string& path);

}  // namespace gpuwhy
