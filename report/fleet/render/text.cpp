#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/fleet/render/formats.hpp"
#include "report/fleet/render/wording.hpp"

namespace tcwatch::fleet {
namespace {

constexpr std::size_t kMostCauses = 3, kMostRows = 10, kMostJobs = 5;

class TextPage {
 public:
  TextPage(const Fleet& fleet, const Output& out) : fleet_(fleet), out_(out) {}

  void write() const {
    out_.write(out_.style.paint(Ink::bold, wrapped("", headline(fleet_), out_.style.width)));
    for (const std::string& note : notes_on(fleet_)) paragraph("", note);
    causes();
    runs("Worse than before", [](const RunSummary& run) { return !run.worse.empty(); }, &TextPage::worse_row);
    groups();
    runs("Runs", &RunSummary::counts, &TextPage::run_row);
    runs("In no sum", [](const RunSummary& run) { return !run.counts(); }, &TextPage::run_row);
    list("Damaged or unreadable", fleet_.unreadable,
         [&](const Unreadable& file) { out_.write(formatted("  {}\n", printable(file.reason))); });
  }

 private:
  void paragraph(std::string_view lead, std::string_view text) const {
    out_.write(wrapped(lead, printable(text), out_.style.width));
  }

  void list(std::string_view title, const auto& rows, const auto& write_row) const {
    if (rows.empty()) return;
    out_.write(formatted("\n{}\n", out_.style.paint(Ink::bold, printable(title))));
    const std::size_t shown = out_.everything ? rows.size() : std::min(rows.size(), kMostRows);
    for (std::size_t i = 0; i < shown; ++i) write_row(rows[i]);
    if (shown < rows.size()) paragraph("  ", formatted("and {} more; --all lists them", rows.size() - shown));
  }

  // The name comes last, so that no name has to be cut to keep the columns.
  void row(const std::optional<Range>& saving, std::optional<double> gpu_seconds,
           std::string_view name) const {
    out_.write(formatted("  saves {:<30} of {:<15} {:>5}  {}\n", saving_text(saving),
                         gpu_time_text(gpu_seconds), share_text(saving, gpu_seconds), printable(name)));
  }

  static std::string title_of(const RunSummary& run) {
    return run.job.empty() ? run.found->id : formatted("{} {}", run.job, run.found->id);
  }
  void run_row(const RunSummary& run) const {
    row(run.saving_seconds, run.gpu_seconds, formatted("{}: {}", title_of(run), remarks_on(run)));
  }
  void worse_row(const RunSummary& run) const {
    paragraph("  ", formatted("{}{}: {}", title_of(run), run.dry_run ? " (dry run)" : "", run.worse));
  }

  void runs(std::string_view title, auto belongs,
            void (TextPage::*write_row)(const RunSummary&) const) const {
    std::vector<const RunSummary*> chosen;
    for (const RunSummary& run : fleet_.runs) {
      if (std::invoke(belongs, run)) chosen.push_back(&run);
    }
    list(title, chosen, [&](const RunSummary* run) { (this->*write_row)(*run); });
  }

  void groups() const {
    list("By " + fleet_.by, fleet_.groups, [&](const Group& group) {
      row(group.saving_seconds, group.gpu_seconds,
          formatted("{}: {}", group_name(fleet_, group), counted(group.runs, "run")));
    });
  }

  void causes() const {
    std::size_t place = 0;
    list("Causes", fleet_.causes, [&](const SharedCause& cause) {
      paragraph(formatted("{:>3}. ", ++place),
                formatted("{}: saves {} in {}.", name_of(cause.cause), saving_text(cause.saving_seconds),
                          counted(cause.runs, "run")));
      if (place > kMostCauses && !out_.everything) return;
      paragraph("     Jobs: ", jobs_text(cause, out_.everything ? SIZE_MAX : kMostJobs));
      paragraph("     Fix:  ", fix_lead(cause) + cause.fix);
      if (!cause.risk.empty()) paragraph("     Risk: ", cause.risk);
    });
  }

  const Fleet& fleet_;
  const Output& out_;
};

}  // namespace

void write_text(const Fleet& fleet, const Output& out) {
  TextPage(fleet, out).write();
}

}  // namespace tcwatch::fleet
