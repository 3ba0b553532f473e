#include "report/read/inputs/formats.hpp"

#include <array>

#include "base/text.hpp"
#ifdef HAVE_capture
#include "report/read/capture/read_capture.hpp"
#endif
#ifdef HAVE_json
#include "report/read/json/read_report.hpp"
#endif

namespace tcwatch {
namespace {

// For the formats that are read whole.
[[maybe_unused]] constexpr std::size_t kMaxWholeBytes = std::size_t{1} << 30;

struct Format {
  bool (*recognise)(std::string_view head);
  Content (*read)(InputStream&, const InputOptions&);
};

[[maybe_unused]] Content recording(Run run) {
  Content content;
  static_cast<Run&>(content.report) = std::move(run);
  return content;
}

// Tools that sort keys move the version behind the operations.
[[maybe_unused]] bool is_report(std::string_view head) {
  return trim(head).starts_with('{') && !contains(head, "\"traceEvents\"") &&
         (contains(head, "\"schema_version\"") || contains(head, "\"compute_capability\"") ||
          contains(head, "\"findings\""));
}

// The first that recognises a file reads it.
const std::vector<Format> kFormats = {
#ifdef HAVE_capture
    {is_capture,
     [](InputStream& input, const InputOptions&) {
       return recording(read_capture(input.read_all(kMaxWholeBytes), input.path()));
     }},
#endif
#ifdef HAVE_json
    {is_report,
     [](InputStream& input, const InputOptions&) {
       return Content{read_report(input.read_all(kMaxWholeBytes), input.path()), true};
     }},
#endif
};

}  // namespace

Content read_content(InputStream& input, const InputOptions& options) {
  for (const Format& format : kFormats) {
    if (format.recognise(input.head())) return format.read(input, options);
  }
  throw NotAnInput(
      "{} is {}. To record a job, run: tcwatch run -- COMMAND", input.path(),
      input.head().empty() ? "empty" : "not a capture, a report, a profiler trace or a counter log");
}

}  // namespace tcwatch
