#include "base/text.h"
#include "formats/formats.h"
#include "formats/smi_query/document.h"

namespace gpuwhy {
namespace {

bool is_banner(std::string_view text) {
  return text.starts_with("==") && contains(text, "NVSMI LOG");
}

bool is_gpu_heading(std::string_view text) {
  return text.starts_with("GPU ") && contains(text, ".") &&
         !canonical_bus_id(text.substr(4)).empty();
}

bool opens_text(std::string_view line, const ReadOptions& /*options*/) {
  return is_banner(trim(line)) || is_gpu_heading(trim(line));
}

// nvidia-smi -q, where indentation nests the fields.
class QueryReader final : public Reader {
 public:
  explicit QueryReader(FileContext& file) : file_(file), document_(file, Source::smi_query) {}

  bool take(std::string_view line) override {
    constexpr size_t kDeepest = 16;
    const std::string_view text = trim(line);
    const size_t indent = text.data() - line.data();
    if (is_banner(text)) {
      document_.finish();
      headings_.clear();
      return true;
    }
    if (is_gpu_heading(text)) {
      document_.begin_gpu(text.substr(4));
      headings_ = {{indent, ""}};
      return true;
    }
    while (!headings_.empty() && headings_.back().indent >= indent) headings_.pop_back();
    const bool has_value = contains(text, " : ");
    const std::string_view name = trim(before(text, " :"));
    const std::string_view value = trim(after(text, " : "));
    if (headings_.empty()) {
      if (has_value) document_.take_heading(name, value);
      return false;  // It may as well open another format.
    }
    if (text.starts_with('|') || text.starts_with('#')) return false;

    std::string path = headings_.back().path + std::string(name.substr(0, 200));
    if (!file_.line.terminated && has_value && is_digit(text.back())) {
      file_.skip_cut_line();
    } else if (has_value) {
      document_.take_field(path, value);
    }
    if (headings_.size() < kDeepest) headings_.push_back({indent, path + "/"});
    return true;
  }

  void finish() override { document_.finish(); }

 private:
  struct Heading {
    size_t indent;
    std::string path;
  };

  FileContext& file_;
  QueryDocument document_;
  std::vector<Heading> headings_;
};

}  // namespace

const Format kSmiQueryFormat{opens_text, make_reader<QueryReader>, false};

}  // namespace gpuwhy
