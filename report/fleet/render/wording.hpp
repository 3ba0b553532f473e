// What the formats have in common. The results are plain text: escape them for the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/fleet/fleet.hpp"

namespace tcwatch::fleet {

std::string gpu_time_text(std::optional<double> seconds);      // "12.3 GPU-hours"
std::string saving_text(const std::optional<Range>& seconds);  // "12.3 GPU-hours (9.1 to 15.0)"
std::string share_text(const std::optional<Range>& saving, std::optional<double> gpu_seconds);
std::string utc_text(Nanoseconds time);  // "2027-01-02T13:44:52Z"
std::string date_text(Nanoseconds time);

std::string headline(const Fleet& fleet);
// What the sums cover, and what they leave out.
std::vector<std::string> notes_on(const Fleet& fleet);

std::string group_name(const Fleet& fleet, const Group& group);
std::string fix_lead(const SharedCause& cause);  // names the job whose fix is shown, if there are several
std::string jobs_text(const SharedCause& cause, std::size_t most);
// Its main cause, and whatever sets it apart: "tf32_off, killed".
std::string remarks_on(const RunSummary& run);

// Labels under names that engines accept: lower case letters, digits and underscores. Of two keys that come
// to one name, the one that is spelled so wins.
std::map<std::string, std::string_view> plainly_named_labels(const RunSummary& run);

}  // namespace tcwatch::fleet
