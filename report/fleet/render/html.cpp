#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/format.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/fleet/render/formats.hpp"
#include "report/fleet/render/wording.hpp"
#include "report/render/markup/markup.hpp"

namespace tcwatch::fleet {
namespace {

constexpr std::size_t kRowsInView = 15, kJobsInView = 20;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>GPU time that fixes would save</title>
<style>
:root { color-scheme: light dark; --muted: #565f6d; --line: #dde1e7; --bar: #c2302b; }
@media (prefers-color-scheme: dark) { :root { --muted: #a2abb9; --line: #313845; --bar: #ff827a; } }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, "Liberation Sans", sans-serif; }
h1 { font-size: 1.5rem; line-height: 1.3; }
h2 { font-size: 1.15rem; margin: 2rem 0 .3rem; }
p, li, td, h2 { overflow-wrap: anywhere; }
section { overflow-x: auto; }
table { width: 100%; min-width: 44rem; border-collapse: collapse; table-layout: fixed; }
th, td { padding: .35rem .6rem; border-bottom: 1px solid var(--line); text-align: right; vertical-align: top; }
th:first-child, td:first-child { width: 42%; padding-left: 0; text-align: left; }
th:nth-child(2) { width: 28%; }
th, small, summary, .note { color: var(--muted); font-weight: normal; }
small { display: block; font-size: .85rem; }
summary { cursor: pointer; font-size: .85rem; }
.bar { height: .45rem; margin: .2rem 0 0 auto; background: var(--bar); print-color-adjust: exact; }
</style>
)";

std::string small(std::string_view text) {
  return text.empty() ? "" : formatted("<small>{}</small>", xml_text(text));
}

// Backticks mark code.
std::string prose(std::string_view text) {
  std::string html;
  bool is_code = true;
  for (const std::string_view part : split(text, '`')) {
    is_code = !is_code;
    html += is_code ? formatted("<code>{}</code>", xml_text(part)) : xml_text(part);
  }
  return html;
}

class HtmlPage {
 public:
  HtmlPage(const Fleet& fleet, const Output& out) : fleet_(fleet), out_(out) {}

  void write() const {
    out_.write(kHead);
    out_.write(
        formatted("<h1>{}</h1>\n<p class=\"note\">As of {}. Kernel time is measured or sampled on the GPUs. "
                  "Savings are estimates, with their range in brackets. {}</p>\n",
                  xml_text(headline(fleet_)), utc_text(now_ns()), xml_text(join(notes_on(fleet_), " "))));
    table("groups", "By " + fleet_.by, fleet_.groups, [&](const Group& group) {
      return xml_text(group_name(fleet_, group)) + small(counted(group.runs, "run"));
    });
    table("causes", "By cause", fleet_.causes, cause_cell);
    runs("worse", "Worse than before", [](const RunSummary& run) { return !run.worse.empty(); });
    runs("runs", "Runs", &RunSummary::counts);
    runs("uncounted", "In no sum: dry runs, and runs without times",
         [](const RunSummary& run) { return !run.counts(); });
    if (fleet_.unreadable.empty()) return;
    out_.write("<section id=\"unreadable\"><h2>Damaged or unreadable</h2><ul>\n");
    for (const Unreadable& file : fleet_.unreadable)
      out_.write(formatted("<li>{}</li>\n", xml_text(file.reason)));
    out_.write("</ul></section>\n");
  }

 private:
  static std::string cause_cell(const SharedCause& cause) {
    return formatted("{}{}<details><summary>The fix, and the jobs</summary><p>{}<p>{}<p>{}</details>",
                     name_of(cause.cause),
                     small(formatted("{}{}{}", counted(cause.runs, "run"),
                                     cause.action.empty() ? "" : ". Largest gain from ", cause.action)),
                     xml_text(fix_lead(cause)) + prose(cause.fix), prose(cause.risk),
                     xml_text("Jobs: " + jobs_text(cause, kJobsInView)));
  }

  // With every colon encoded, no file's name can pass for a scheme.
  std::string address_of(std::string_view file) const {
    std::filesystem::path path = std::filesystem::absolute(file.empty() ? "." : file).lexically_normal();
    if (!out_.path.empty())
      path = path.lexically_relative(std::filesystem::absolute(out_.path).lexically_normal().parent_path());
    std::string address;
    for (const char c : path.native()) {
      const auto byte = static_cast<unsigned char>(c);
      address += std::isalnum(byte) != 0 || contains("/.-_", {&c, 1}) ? std::string(1, c)
                                                                      : formatted("%{:02X}", byte);
    }
    return address;
  }

  std::string run_cell(const RunSummary& run) const {
    std::vector<std::string> details{remarks_on(run)};
    if (!run.job.empty()) details.push_back(run.found->id);
    if (!run.label(fleet_.by).empty()) details.push_back(formatted("{} {}", fleet_.by, run.label(fleet_.by)));
    if (run.end_time_ns) details.push_back(date_text(*run.end_time_ns));
    return formatted("<a href=\"{}\">{}</a>{}{}", address_of(run.report), xml_text(run.name()),
                     small(join(details, " · ")), small(run.worse));
  }

  void runs(std::string_view id, std::string_view title, auto belongs) const {
    std::vector<std::reference_wrapper<const RunSummary>> chosen;
    for (const RunSummary& run : fleet_.runs) {
      if (std::invoke(belongs, run)) chosen.emplace_back(run);
    }
    table(id, title, chosen, [&](const RunSummary& run) { return run_cell(run); });
  }

  // Rows past the first few are folded away, which also spares the browser their layout.
  template <class Row>
  void table(std::string_view id, std::string_view title, const std::vector<Row>& rows,
             const auto& first_cell) const {
    if (rows.empty()) return;
    constexpr std::string_view kTable =
        "<table><tr><th><th>Fixes would save<th>Of this kernel time<th>Share</tr>\n";
    out_.write(formatted("<section id=\"{}\"><h2>{}</h2>\n{}", id, xml_text(title), kTable));
    double longest = 1e-12;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::unwrap_reference_t<Row>& row = rows[i];
      if (i == kRowsInView)
        out_.write(formatted("</table><details><summary>{} more</summary>{}", rows.size() - i, kTable));
      const double saving = row.saving_seconds.value_or(Range{}).typical;
      longest = std::max(longest, saving);
      out_.write(formatted(
          "<tr><td>{}<td>{}<div class=\"bar\" style=\"width:{:.1f}%\"></div><td>{}<td>{}</tr>\n",
          first_cell(row), saving_text(row.saving_seconds), 100 * saving / longest,
          gpu_time_text(row.gpu_seconds), xml_text(share_text(row.saving_seconds, row.gpu_seconds))));
    }
    out_.write(rows.size() > kRowsInView ? "</table></details></section>\n" : "</table></section>\n");
  }

  const Fleet& fleet_;
  const Output& out_;
};

}  // namespace

void write_html(const Fleet& fleet, const Output& out) {
  HtmlPage(fleet, out).write();
}

}  // namespace tcwatch::fleet
