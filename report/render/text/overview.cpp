// The top of the page: the diagnosis, what was run, and the bar of its parts.
#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"
#include "report/render/text/sections.hpp"

namespace tcwatch::text {
namespace {

struct Look {
  Ink ink;
  char mark;  // so that the bar can be read without colour
};

constexpr EnumArray<Verdict, Look> kLooks{{{{Ink::green, '#'},
                                            {Ink::yellow, '~'},
                                            {Ink::red, 'X'},
                                            {Ink::cyan, '-'},
                                            {Ink::magenta, '?'},
                                            {Ink::faint, '.'}}}};
constexpr EnumArray<Diagnosis, Ink> kDiagnosisInks{
    {Ink::green, Ink::yellow, Ink::red, Ink::cyan, Ink::magenta, Ink::yellow}};

std::string gpus_text(const Report& report) {
  std::map<std::string, int> models;
  // A counter log or profile beside a capture describes the same GPU once more.
  std::vector<bool> worked(report.devices.size(), report.ops.empty());
  for (const Op& op : report.ops) {
    worked.at(op.device) = true;
    for (const SourceShare& share : op.by_source) worked.at(share.device) = true;
  }
  for (std::size_t i = 0; i < worked.size(); ++i) {
    if (worked[i]) ++models[describe(report.devices[i])];
  }
  std::vector<std::string> parts;
  parts.reserve(models.size());
  for (const auto& [name, count] : models)
    parts.push_back(count > 1 ? formatted("{} x {}", count, name) : name);
  return parts.empty() ? "" : " on " + join(parts, ", ");
}

std::string run_text(const Report& report) {
  const Summary& summary = report.summary;
  std::vector<std::string> figures;
  const auto processes =
      std::ranges::count_if(report.sources, [](auto& s) { return s.kind <= SourceKind::nsys; });
  if (processes > 1) figures.push_back(counted(processes, "process"));
  if (summary.calls > 0) figures.push_back(counted(summary.calls, "matrix call"));
  if (summary.calls > 0 && summary.failed_calls > 0)
    figures.back() += formatted(" ({} failed)", summary.failed_calls);
  if (summary.kernel_launches) figures.push_back(launches_text(summary));
  if (summary.kernel_time_ns) figures.push_back(duration_text(report.ledger.gpu_ns()));
  const bool incomplete = !std::ranges::all_of(report.sources, &Source::complete);
  if (figures.empty() && !incomplete) return {};
  return formatted(
      "{}{}{}{}{}.{}", report.predicted() ? "Dry run (predicted, nothing timed)" : "Recorded",
      gpus_text(report), report.region.empty() ? "" : formatted(", in the region '{}'", report.region),
      figures.empty() ? "" : ": ", join(figures, ", "), incomplete ? " The recording is incomplete." : "");
}

std::string bar(const Page& page) {
  const Ledger& ledger = page.report.ledger;
  const auto parts = ledger.parts();
  if (parts.empty()) return {};
  const std::string label = formatted("{:<9}", ledger.parts_title());
  const auto cells = static_cast<double>(page.style.width - label.size() - 2);
  std::string drawn;
  std::string legend(label.size(), ' ');
  std::size_t column = legend.size();
  double before = 0;
  for (const auto& [name, verdict, share, amount] : parts) {
    const char mark = name == name_of(Category::copies)       ? 'c'
                      : name == name_of(Category::collective) ? '='
                                                              : kLooks[verdict].mark;
    const auto length =
        static_cast<std::size_t>(std::round((before + share) * cells) - std::round(before * cells));
    before += share;
    drawn += page.style.paint(ink_of(verdict), std::string(length, mark));
    const std::string entry = formatted(" {} {} {}", mark, name, percent_text(share));
    if (column + entry.size() > page.style.width) {
      legend.append("\n").append(label.size(), ' ');
      column = label.size();
    }
    if (column > label.size()) legend += ' ';
    legend += page.style.paint(ink_of(verdict), entry);
    column += entry.size() + 1;
  }
  return formatted("\n{}[{}]\n{}\n", label, drawn, legend);
}

}  // namespace

Ink ink_of(Verdict verdict) {
  return kLooks[verdict].ink;
}

std::string overview(const Page& page) {
  const Summary& summary = page.report.summary;
  const std::string word = formatted("{}: ", name_of(summary.diagnosis));
  std::string text = page.paragraph(word, summary.headline);
  text.replace(0, word.size(),
               page.style.paint(Ink::bold, page.style.paint(kDiagnosisInks[summary.diagnosis], word)));
  if (const std::string run = run_text(page.report); !run.empty()) text += page.paragraph("", run);
  for (const std::string& note : notes_on(page.report)) text += page.paragraph("", note);
  return text + bar(page);
}

}  // namespace tcwatch::text
