#include "report/diff/render/outline.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "report/diff/conclusion.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::diff {
namespace {

constexpr std::size_t kMostEntries = 8;

std::string share_text(const Ledger& ledger, Verdict verdict) {
  const auto share = ledger.matrix_share(ledger.weight_by_verdict[verdict]);
  return share ? ledger.share_text(*share) : "not measured";
}

Section totals(const Comparison& c) {
  const Summary& before = c.before->summary;
  const Summary& after = c.after->summary;
  std::vector<Difference> rows{
      {"diagnosis", std::string(name_of(before.diagnosis)), std::string(name_of(after.diagnosis))}};
  const Ledger &first = c.before->ledger, &second = c.after->ledger;
  const auto add_times = [&](const char* name, auto time_in) {
    const auto text = [&](const Ledger& ledger) {
      return ledger.tally.time_ns ? duration_text(time_in(ledger)) : "not measured";
    };
    if ((first.tally.time_ns || second.tally.time_ns) && time_in(first) + time_in(second) > 0)
      rows.push_back({name, text(first), text(second)});
  };
  add_times("kernel time", [](const Ledger& ledger) { return ledger.computing_ns(); });
  add_times("collectives", [](const Ledger& ledger) { return ledger.ns_by_category[Category::collective]; });
  if (!before.kernel_time_ns && !after.kernel_time_ns && before.predicted_time_ns &&
      after.predicted_time_ns) {
    const PredictedTimes times = predicted_times(c);
    rows.push_back(
        {formatted("predicted {}", times.of), duration_text(times.before), duration_text(times.after)});
  }
  if (before.speedup && after.speedup && before.speedup->typical + after.speedup->typical > 2) {
    rows.push_back({"speed-up within reach", formatted("{:.2f}x", before.speedup->typical),
                    formatted("{:.2f}x", after.speedup->typical)});
  }
  for (const Verdict verdict : {Verdict::missed, Verdict::degraded, Verdict::unknown}) {
    if (first.weight_by_verdict[verdict] + second.weight_by_verdict[verdict] <= 0) continue;
    rows.push_back({std::string(name_of(verdict)), share_text(first, verdict), share_text(second, verdict)});
  }
  rows.insert(rows.end(), c.setup.begin(), c.setup.end());
  rows.insert(rows.end(), c.signals.begin(), c.signals.end());
  return {"The runs", Ink::bold, {{"", rows}}};
}

Entry entry_of(const Change& change) {
  const Execution& latest = change.latest();
  const std::string place = latest.call_site ? ", " + describe(*latest.call_site) : "";
  return {latest.description + place, change.differences};
}

Entry entry_of(const Finding* finding) {
  return {formatted("{}: {}", name_of(finding->cause), finding->message)};
}

template <class Item>
Section section_of(std::string_view title, Ink ink, const std::vector<Item>& items) {
  Section section{formatted("{} ({})", title, items.size()), ink};
  for (std::size_t i = 0; i < std::min(items.size(), kMostEntries); ++i)
    section.entries.push_back(entry_of(items[i]));
  section.left_out = items.size() - section.entries.size();
  return section;
}

}  // namespace

std::vector<Section> outline(const Comparison& comparison) {
  std::vector<Section> sections{
      totals(comparison),
      section_of("New findings", Ink::red, comparison.new_findings),
      section_of("Findings that are gone", Ink::green, comparison.resolved_findings),
      section_of("Regressions", Ink::red, comparison.regressions),
      section_of("Improvements", Ink::green, comparison.improvements),
      section_of("Other changes", Ink::bold, comparison.other_changes),
  };
  std::erase_if(sections, [](const Section& section) { return section.entries.empty(); });
  return sections;
}

}  // namespace tcwatch::diff
