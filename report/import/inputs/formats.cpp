#include "report/import/inputs/formats.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "report/import/capture/read_capture.hpp"
#include "report/import/inputs/unsupported.hpp"
#include "report/import/json/read_report.hpp"
#include "report/import/kineto/read_kineto.hpp"
#include "report/import/nsys/read_nsys.hpp"
#include "report/import/tables/read_kernel_table.hpp"
#include "report/signals/logs/dcgm_exporter.hpp"
#include "report/signals/logs/read_counters.hpp"

namespace tcwatch {
namespace {

// For the formats that are read whole.
constexpr std::size_t kMaxWholeBytes = std::size_t{1} << 30;

struct Format {
  bool (*recognise)(std::string_view head, const InputOptions&);
  Content (*read)(InputStream&, const InputOptions&);
};

template <bool (*kRecognise)(std::string_view)>
bool by_head(std::string_view head, const InputOptions& /*options*/) {
  return kRecognise(head);
}

Content recording(Run run, const InputStream& input) {
  for (Source& source : run.sources) source.complete = source.complete && !input.ended_early();
  Content content;
  static_cast<Run&>(content.report) = std::move(run);
  return content;
}

// After a tool has sorted the keys, `schema_version` comes after the operations, beyond the head.
bool is_report(std::string_view head) {
  return trim(head).starts_with('{') && !contains(head, "\"traceEvents\"") &&
         (contains(head, "\"schema_version\"") || contains(head, "\"compute_capability\"") ||
          contains(head, "\"findings\""));
}

Content report_in(InputStream& input, const InputOptions& /*options*/) {
  const std::string text = input.read_all(kMaxWholeBytes);
  try {
    return {read_report(text, input.path()), true};
  } catch (const Error& error) {
    // Other programs' files have schema versions too.
    if (!contains(text, "\"sources\"")) throw NotAnInput("{}", error.what());
    throw;
  }
}

// The first that recognises a file reads it.
constexpr std::array kFormats = std::to_array<Format>({
    {by_head<is_capture>,
     [](InputStream& input, const InputOptions&) {
       return recording(read_latest_capture(input.read_all(kMaxWholeBytes), input.path()), input);
     }},
    {by_head<is_report>, report_in},
    {by_head<may_be_kineto>,
     [](InputStream& input, const InputOptions&) {
       // Other profilers write the same trace format.
       const std::string_view head = input.head();
       if (!contains(head, "\"schemaVersion\"") && !contains(head, "\"cpu_op\""))
         refuse_unsupported(head, input.path());
       return recording(read_kineto(input), input);
     }},
    {by_head<is_sqlite>,
     [](InputStream& input, const InputOptions&) { return recording(read_nsys(input), input); }},
    {[](std::string_view head, const InputOptions& options) { return is_counter_log(head, options.columns); },
     [](InputStream& input, const InputOptions& options) {
       return recording(read_counter_log(input.read_all(kMaxWholeBytes), input.path(), options.columns),
                        input);
     }},
});

// A log can hold a few control characters, and binary data has many.
bool is_text(std::string_view head) {
  const auto is_control = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < '\x1b'); };
  return std::ranges::count_if(head, is_control) <= std::ssize(head) / 50;
}

// Without a terminal's colour codes and a crashed writer's zeros, and with a web page's no-break spaces as
// plain.
std::string plain_text(std::string text) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("\x1b[")) {
      at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
    } else if (rest.starts_with("\u00a0")) {
      text[kept++] = ' ';
      ++at;
    } else if (rest[0] != '\0') {
      text[kept++] = rest[0];
    }
  }
  text.resize(kept);
  return text;
}

// A table or a scrape can stand anywhere in a log.
std::optional<Run> find_in_text(InputStream& input) {
  if (!is_text(input.head()) || contains(input.head(), "\"cell_type\"")) return std::nullopt;
  std::string text = input.read_up_to(kMaxWholeBytes + 1);
  // In a folder it is most likely the job's own log, which is then named as skipped.
  if (text.size() > kMaxWholeBytes)
    throw NotAnInput(
        "{} is a text of more than {} MiB, the limit for finding a table or counters. Cut it down",
        input.path(), kMaxWholeBytes >> 20);
  text = plain_text(std::move(text));
  if (has_kernel_table(text)) return read_kernel_table(text, input.path());
  if (has_dcgm_metrics(text)) return read_dcgm_metrics(text, input.path());
  return std::nullopt;
}

}  // namespace

Content read_content(InputStream& input, const InputOptions& options) {
  for (const Format& format : kFormats) {
    if (format.recognise(input.head(), options)) return format.read(input, options);
  }
  const std::string head(input.head());
  if (auto run = find_in_text(input)) return recording(std::move(*run), input);
  refuse_unsupported(head, input.path());
  if (head.empty() && input.path().ends_with(".tcw")) {
    throw Error(
        "{} is empty: its process did GPU work, but could not write the capture (no disk space or no "
        "memory), or the file was truncated. Remove it if it belongs to an earlier run",
        input.path());
  }
  if (input.ended_early()) {
    throw Error("cannot read {}: its compressed data is cut off or damaged", input.path());
  }
  throw NotAnInput(
      "{} is {}. Record a job with `tcwatch run -- COMMAND`, torch.profiler or nsys", input.path(),
      head.empty() ? "empty" : "not a capture, a report, a profiler trace, a kernel table or a counter log");
}

}  // namespace tcwatch
