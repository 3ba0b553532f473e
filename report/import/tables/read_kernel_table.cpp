#include "report/import/tables/read_kernel_table.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/import/stream/input_stream.hpp"
#include "report/import/tables/annotations.hpp"
#include "report/import/tables/table_ops.hpp"

namespace tcwatch {
namespace {

using namespace tables;

// Shares of GPU time.
constexpr double kMostLeftOut = 0.05;       // past this the source is incomplete, as with lost records
constexpr double kNotablyTruncated = 0.02;  // likewise: a fault in so much may be worth acting on

constexpr std::size_t kPyTorchRowLimit = 100;  // by default
constexpr std::size_t kMostTables = 4096;
constexpr double kMostTime = 1e18;

const Entry* longest_kernel(const PrintedTable& table) {
  const auto longest = std::ranges::max_element(table.entries, {}, [](const Entry& entry) {
    return entry.kind == RowKind::kernel ? entry.time.value : -1;
  });
  return longest != table.entries.end() && longest->kind == RowKind::kernel ? &*longest : nullptr;
}

// The GPU time of the whole profile: the footer, or else what the longest row's percentage implies.
std::optional<Figure> stated_total(const PrintedTable& table) {
  if (table.footer || table.entries.empty()) return table.footer;
  const Entry& longest =
      *std::ranges::max_element(table.entries, {}, [](const Entry& e) { return e.time.value; });
  // Some releases of Nsight Systems round the percentage down, so a whole digit is in doubt.
  const Figure percent = longest.percent.value_or(Figure{});
  if (percent.value <= 4 * percent.error) return std::nullopt;
  const double total = longest.time.value * 100 / percent.value;
  return Figure{
      total, (longest.time.value + longest.time.error) * 100 / (percent.value - 2 * percent.error) - total};
}

// A table, with what tells its profile from another.
struct Profile {
  PrintedTable table;
  std::optional<Figure> total;
  double kernel_time;
  Entry longest;

  bool same_as(const Profile& other) const {
    if (table.footer && other.table.footer && table.footer->value != other.table.footer->value) return false;
    return kernel_time == other.kernel_time ||
           (table.footer && other.table.footer && longest.name != other.longest.name) ||
           (longest.name == other.longest.name && longest.time.value == other.longest.time.value);
  }
};

// One profile is often printed twice, in two orders or as two reports. Its fullest table counts.
std::vector<Profile> profiles_in(std::vector<PrintedTable> tables) {
  std::vector<Profile> profiles;
  for (PrintedTable& table : tables) {
    const auto total = stated_total(table);
    if (table.profiler == Profiler::pytorch) mark_annotations(table, total);
    const Entry* longest = longest_kernel(table);
    if (longest == nullptr) continue;
    Profile profile{{}, total, table.time_of(RowKind::kernel).value, *longest};
    profile.table = std::move(table);
    const auto same =
        std::ranges::find_if(profiles, [&](const Profile& other) { return other.same_as(profile); });
    if (same == profiles.end()) {
      profiles.push_back(std::move(profile));
    } else if (profile.kernel_time > same->kernel_time) {
      *same = std::move(profile);
    }
  }
  return profiles;
}

std::string_view way_to_print_all(const PrintedTable& table) {
  return table.profiler == Profiler::pytorch ? "table(row_limit=-1, max_name_column_width=2000)"
                                             : "nsys stats --report cuda_gpu_kern_sum --format csv";
}

void compare_with_total(const Profile& profile, Run& run) {
  const PrintedTable& table = profile.table;
  if (!profile.total) return;
  Source& source = run.sources.front();
  const Figure total = *profile.total;
  const Figure listed = table.time_of(RowKind::kernel) + table.time_of(RowKind::memory_operation);
  // Some releases of PyTorch count annotations in the footer.
  const bool counts_annotations =
      !listed.matches(total) && total.matches(listed + table.time_of(RowKind::annotation));
  const double missing = total.value - listed.value;
  if (listed.exceeds(total)) {
    source.complete = false;
    run.warnings.push_back(
        {"table_exceeds_total",
         formatted("The rows of {} add up to {}, and its total is {}. Some may be counted twice.",
                   source.path, duration_text(listed.value), duration_text(total.value))});
  } else if (total.exceeds(listed) && !counts_annotations) {
    source.unlisted_ns += missing;
    if (missing > kMostLeftOut * total.value) source.complete = false;
    run.warnings.push_back(
        {"rows_left_out",
         formatted("{} lists only its top rows, and leaves out {} of GPU time ({}). Print all with `{}`.",
                   source.path, duration_text(missing), percent_text(missing / total.value),
                   way_to_print_all(table))});
  } else if (table.profiler == Profiler::pytorch && table.entries.size() == kPyTorchRowLimit &&
             !counts_annotations) {
    run.warnings.push_back(
        {"rows_left_out",
         formatted("{} lists only its top {} rows, and leaves out at most {} of GPU time.", source.path,
                   kPyTorchRowLimit, duration_text(missing + total.error + listed.error))});
  }
}

void tell_of_truncated_names(const Profile& profile, Run& run) {
  double undecided = 0;
  for (const Entry& entry : profile.table.entries) {
    if (entry.kind != RowKind::kernel || !entry.name.ends_with("...")) continue;
    const KernelName name = parse_kernel_name(entry.name);
    if (!name.tensor_core || name.alignment_is_cut) undecided += entry.time.value;
  }
  if (undecided <= kNotablyTruncated * profile.kernel_time) return;
  run.warnings.push_back(
      {"names_truncated",
       formatted("In {}, the names of {} of kernel time are too truncated to judge. Print them with `{}`.",
                 run.sources.front().path, percent_text(undecided / profile.kernel_time),
                 way_to_print_all(profile.table))});
}

bool is_from_pytorch(const PrintedTable& table) {
  return table.profiler == Profiler::pytorch || std::ranges::any_of(table.entries, [](const Entry& entry) {
           return contains(entry.name, "at::native::");
         });
}

}  // namespace

bool has_kernel_table(std::string_view text) {
  for (rows::Cursor cursor(text); !cursor.at_end();) {
    if (columns_of(cursor.take_line())) return true;
  }
  return false;
}

Run read_kernel_table(std::string_view text, const std::string& path) {
  Run run = rows::run_of(SourceKind::kernel_table, path);
  rows::RowTally tally;
  std::vector<PrintedTable> tables = printed_tables(text, tally);
  if (tables.empty()) {
    throw NothingRecorded(
        "the table in {} lists operators and no kernel, which does not show the cores that they used. "
        "Profile with torch.profiler and ProfilerActivity.CUDA, "
        "or record the job with `tcwatch run -- COMMAND`",
        path);
  }
  if (tables.size() > kMostTables) throw Error("{} holds more than {} tables", path, kMostTables);
  tally.settle(run);
  run.sources.front().complete = run.warnings.empty();
  const std::vector<Profile> profiles = profiles_in(std::move(tables));
  if (profiles.empty()) {
    throw NothingRecorded(
        "the table in {} lists no kernel, and operators do not show which cores they used. Print it "
        "with table(sort_by=\"self_cuda_time_total\", row_limit=-1)",
        path);
  }
  run.devices.emplace_back();
  double time = 0;
  for (const Profile& profile : profiles) {
    time += profile.kernel_time;
    if (time > kMostTime) throw Error("{} is damaged: its times add up to decades", path);
    if (is_from_pytorch(profile.table)) run.sources.front().framework = Framework::pytorch;
    std::ranges::move(ops_of(profile.table), std::back_inserter(run.ops));
    compare_with_total(profile, run);
    tell_of_truncated_names(profile, run);
  }
  if (profiles.size() > 1) {
    run.warnings.push_back(
        {"tables_added",
         formatted("{} holds the tables of {} profiles, which are added up.", path, profiles.size())});
  }
  return run;
}

}  // namespace tcwatch
