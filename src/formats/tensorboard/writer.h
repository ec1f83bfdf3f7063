#pragma once

#include <span>
#include <string>

#include "base/file.h"
#include "model/job.h"

namespace gpuwhy {

// A TensorBoard event file. Each moment goes out with one system call, so the file can be read
// while it grows and after a kill.
class EventWriter {
 public:
  // Makes the folder, and in it a file of a new name.
  static Result<EventWriter> create(const std::string& folder, std::string_view host);

  // Scalars without a value are left out.
  Result<> write(int64_t unix_ns, int64_t step, std::span<const Scalar> scalars);

  const std::string& path() const { return path_; }

 private:
  EventWriter(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}
  Result<> write_record(std::string_view event);

  std::string path_;
  Descriptor file_;
  bool has_version_ = false;
};

}  // namespace gpuwhy
