#include "report/model/describe.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gpus/catalogue.hpp"

namespace tcwatch {
namespace {

std::string library_text(const LibraryLine& library) {
  constexpr std::string_view kInstalled = "-packages/";
  const auto at = library.file.rfind(kInstalled);
  const std::string file = library.file.substr(at == std::string::npos ? 0 : at + kInstalled.size());
  return formatted("{}:{} {}", file, library.line, library.function);
}

std::string with_pass(const std::string& text, Pass pass) {
  return pass == Pass::forward ? text : formatted("{} ({})", text, name_of(pass));
}

std::string extents_text(const ConvShape::Extents& extents, std::size_t count, std::string_view separator) {
  std::vector<std::string> sizes(std::min(count, extents.size()));
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::to_string(extents[i]);
  return join(sizes, separator);
}

std::string text_of(std::monostate /*no shape*/, Framework /*any*/) {
  return {};
}

std::string text_of(const GemmShape& s, Framework framework) {
  if (s.m == 0) return {};
  const bool is_whole = s.multiply_adds_of_all_groups ==
                        static_cast<double>(s.m) * static_cast<double>(s.n) * static_cast<double>(s.k);
  const std::string group =
      s.groups > 1 ? formatted(" ({} {} groups)", is_whole ? "cut into" : "largest of", s.groups) : "";
  if (framework == Framework::none) {
    const std::string batch = s.batch > 1 ? formatted(" batch={}", s.batch) : "";
    return formatted("m={} n={} k={}{}{}", s.m, s.n, s.k, batch, group);
  }
  const std::string batch = s.batch > 1 ? formatted("{}, ", s.batch) : "";
  return formatted("[{0}{1}, {2}] @ [{0}{2}, {3}]{4}", batch, s.n, s.k, s.m, group);
}

std::string text_of(const ConvShape& s, Framework /*any*/) {
  if (s.c == 0) return {};
  const std::string groups = s.groups > 1 ? formatted(" in {} groups", s.groups) : "";
  return with_pass(formatted("[{}, {}, {}] to {} channels{}, filter {}", s.n, s.c,
                             extents_text(s.input, s.dimensions, ", "), s.k, groups,
                             extents_text(s.filter, s.dimensions, "x")),
                   s.pass);
}

std::string text_of(const AttentionShape& s, Framework /*any*/) {
  if (s.head_dim == 0) return {};
  if (s.seq_q == 0)
    return with_pass(formatted("{} heads of {}, sequences of unrecorded lengths", s.heads, s.head_dim),
                     s.pass);
  return with_pass(
      formatted("batch {}, {} heads of {}, sequence {}x{}", s.batch, s.heads, s.head_dim, s.seq_q, s.seq_kv),
      s.pass);
}

std::string text_of(const RnnShape& s, Framework /*any*/) {
  if (s.hidden_size == 0) return {};
  return with_pass(formatted("{} {} to {}, {} layers, batch {}, sequence {}", name_of(s.cell), s.input_size,
                             s.hidden_size, s.layers, s.batch, s.seq_len),
                   s.pass);
}

}  // namespace

Framework framework_of(const Run& run) {
  for (const Source& source : run.sources) {
    if (source.framework != Framework::none) return source.framework;
  }
  return Framework::none;
}

std::string shape_text(const Op& op, Framework framework) {
  return std::visit([&](const auto& shape) { return text_of(shape, framework); }, op.shape);
}

std::string main_kernel_name(const Op& op) {
  const Kernel* main = op.main_kernel();
  return main == nullptr ? "" : main->name;
}

std::string describe(const Op& op, Framework framework, std::string_view kernel_name) {
  if (op.pooled && std::holds_alternative<std::monostate>(op.shape)) return "operations past the cap, pooled";
  if (op.kind == OpKind::kernel) {
    return "kernel " + (kernel_name.empty() ? shortened(main_kernel_name(op), 80) : std::string(kernel_name));
  }
  const std::string type = op.dtype.a == DataType::unknown ? "" : formatted(" {}", name_of(op.dtype.a));
  const std::string shape = shape_text(op, framework);
  return formatted("{}{} {}{}", name_of(op.kind), type, shape.empty() ? "of unrecorded size" : shape,
                   op.pooled ? " and similar sizes" : "");
}

std::string launches_text(const Summary& summary) {
  return (summary.estimated_launches > 0 ? "about " : "") +
         counted(summary.kernel_launches.value_or(0), "kernel launch");
}

std::string sampling_note(const Report& report) {
  const Ledger& ledger = report.ledger;
  const Tally& all = ledger.tally;
  if (!report.sampled() || !all.time_ns || all.untimed_launches() == 0) return "";
  std::string note =
      formatted("Times {}are estimated from a sample: {} of the launches were timed.",
                all.estimated_launches > 0 ? "and launch counts " : "",
                percent_text(static_cast<double>(all.timed_launches) / static_cast<double>(all.launches)));
  if (const double predicted = ledger.ns_by_provenance[Provenance::predicted]; predicted > 0)
    note += formatted(" {} of the time is predicted, for work that was never timed.",
                      percent_text(predicted / ledger.gpu_ns()));
  if (ledger.uncosted_launches > 0)
    note += formatted(" No time is known for {}.", counted(ledger.uncosted_launches, "launch"));
  return note;
}

std::string step_note(const Report& report) {
  const auto& step = report.summary.step;
  if (!step) return "";
  std::string text = formatted("{}, each of {}", counted(step->count, "step"),
                               counted(std::llround(step->launches), "launch"));
  if (step->gpu_time_ns) {
    text += formatted(" and {} of GPU time", duration_text(static_cast<double>(*step->gpu_time_ns)));
  } else if (step->predicted_time_ns) {
    text += formatted(" and a predicted {} of {}", duration_text(step->predicted_time_ns->typical),
                      report.ledger.whole_text());
  }
  if (step->wall_time_ns)
    text += formatted(", in {} on the clock", duration_text(static_cast<double>(*step->wall_time_ns)));
  if (const auto& share = report.summary.flops_utilization)
    text += formatted(": {} of the GPU's peak FLOPs", percent_text(*share));
  return text + '.';
}

std::vector<std::string> notes_on(const Report& report) {
  std::vector notes{step_note(report), sampling_note(report), report.ledger.aside_note(),
                    headroom_note(report)};
  std::erase(notes, "");
  return notes;
}

std::string describe(const CallSite& site) {
  std::vector<std::string> parts;
  if (!site.file.empty())
    parts.push_back(site.line > 0 ? formatted("{}:{}", site.file, site.line) : site.file);
  if (!site.function.empty()) parts.push_back(parts.empty() ? site.function : "in " + site.function);
  if (!site.range.empty()) parts.push_back(formatted("range \"{}\"", site.range));
  if (site.via_forward) parts.emplace_back("(backward)");
  return join(parts, " ") + (site.library ? ", in " + library_text(*site.library) : "");
}

std::string describe(const Device& device) {
  if (!device.name.empty()) return device.name;
  if (device.capability != 0) return "a GPU of capability " + gpus::capability_text(device.capability);
  return "an unrecorded GPU";
}

std::string gain_text(const Report& report, const Finding& finding) {
  const Ledger& ledger = report.ledger;
  const Range& saving = *finding.estimated_saving_ns;
  const std::string share =
      saving.typical > 0 && saving.typical <= ledger.whole_ns()
          ? formatted("{} of {}, ", percent_text(saving.typical / ledger.whole_ns()), ledger.whole_text())
          : "";
  return formatted("{}{}{}, {}", share, time_text(saving * report.per_step(1)),
                   report.summary.step && saving.high > 0 ? " a step" : "",
                   ledger.measured() ? "estimated" : "predicted");
}

std::string tune_command(Precision precision, std::string_view job) {
  return formatted("tcwatch tune {}{}",
                   precision == Precision::same ? "" : formatted("--precision {} ", name_of(precision)), job);
}

std::optional<Snippet> brief_snippet(const Finding& finding) {
  constexpr std::ptrdiff_t kMostLines = 8;
  if (!finding.remedy || !finding.snippet || std::ranges::count(finding.snippet->code, '\n') <= kMostLines)
    return finding.snippet;
  return Snippet{Language::shell, Placement::line, tune_command(finding.remedy->precision, "-- COMMAND")};
}

std::string pasteable(const Snippet& snippet) {
  constexpr EnumArray<Placement, std::string_view> kPlaces{
      {"Paste before the model is made", "Paste after `model` is made, before the optimizer",
       "The line becomes, for example"}};
  std::string text = formatted("{} {}\n", snippet.language == Language::cpp ? "//" : "#",
                               snippet.language != Language::shell ? kPlaces[snippet.where]
                               : snippet.where == Placement::start
                                   ? "Run before the job"
                                   : "Apply it with no edit, or take the code from `tcwatch report --all`");
  for (const std::string_view line : split(trim(snippet.code), '\n')) text += printable(line) + "\n";
  return text;
}

std::string layers_text(const std::vector<std::string>& layers, std::size_t most) {
  const std::size_t shown = std::min(layers.size(), most);
  return join({layers.begin(), layers.begin() + static_cast<std::ptrdiff_t>(shown)}, ", ") +
         (shown < layers.size() ? formatted(" (+{} more)", layers.size() - shown) : "");
}

std::string factor_text(double factor) {
  return formatted("{:.{}f}x", factor, factor < 1.2 ? 2 : factor < 10 ? 1 : 0);
}

std::string speedup_text(const Range& speedup) {
  int digits = speedup.typical < 1.01 ? 3 : speedup.typical < 1.2 ? 2 : speedup.typical < 10 ? 1 : 0;
  // "1.4 to 1.4" would read as certain.
  if (formatted("{:.{}f}", speedup.low, digits) == formatted("{:.{}f}", speedup.high, digits) &&
      speedup.low < speedup.high)
    ++digits;
  return formatted("{1:.{0}f}x ({2:.{0}f} to {3:.{0}f})", digits, speedup.typical, speedup.low, speedup.high);
}

std::string time_text(const Range& time) {
  if (time.high <= 0) return "none";
  return formatted("about {} ({} to {})", duration_text(time.typical),
                   time.low > 0 ? duration_text(time.low) : "0", duration_text(time.high));
}

std::string headroom_note(const Report& report) {
  const Summary& summary = report.summary;
  if (!summary.speedup || summary.diagnosis == Diagnosis::not_matrix_heavy) return "";
  const bool is_healthy = summary.speedup->typical == 1;
  std::vector<std::string> parts;
  for (const auto& [dtype, speedup] : summary.headroom) {
    if (is_healthy || (dtype == DataType::bf16 && speedup.typical > 1.1 * summary.speedup->typical))
      parts.push_back(formatted("{} would cut {} by {}", dtype == DataType::bf16 ? "BF16" : "FP8",
                                report.ledger.whole_text(), speedup_text(speedup)));
  }
  return parts.empty()
             ? ""
             : formatted("If accuracy allows, {}{}.", join(parts, ", or "), is_healthy ? "" : ", in all");
}

std::string describe(const Exit& exit) {
  if (exit.signal == 0) return formatted("exited with code {}", exit.code);
  return formatted("was killed by signal {} ({})", exit.signal, strsignal(exit.signal));
}

std::string describe(const Source& source) {
  if (source.rank) return formatted("rank {}", *source.rank);
  if (source.pid) return formatted("process {}", *source.pid);
  return std::string(base_name(source.path));
}

}  // namespace tcwatch
