#include "report/import/rows/cells.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/text.hpp"

namespace tcwatch::rows {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kQuotedLength = 40;
constexpr double kSecondsPerDay = 86'400;

// Whether each mark is followed by three digits, and the first stands after one to three.
bool is_grouped(std::string_view digits, char mark) {
  const std::vector<std::string_view> groups = split(digits, mark);
  if (groups[0].empty() || groups[0].size() > 3 || groups[0][0] == '0') return false;
  return std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == 3; });
}

std::vector<std::string_view> numbers_in(std::string_view text) {
  std::vector<std::string_view> numbers;
  for (auto start = text.find_first_of(kDigits); start < text.size();
       start = text.find_first_of(kDigits, start)) {
    numbers.push_back(text.substr(start, text.find_first_not_of(kDigits, start) - start));
    start += numbers.back().size();
  }
  return numbers;
}

int small_number(std::string_view digits) {
  return digits.size() > 4 ? -1 : static_cast<int>(parse_integer(digits).value_or(-1));
}

std::optional<double> days_of(std::string_view date, bool day_first) {
  const auto parts = numbers_in(date);
  if (date.empty()) return 0;
  if (parts.size() != 3) return std::nullopt;
  const bool year_first = parts[0].size() == 4;
  const int year = small_number(parts[year_first ? 0 : 2]);
  const int month = small_number(parts[year_first || day_first ? 1 : 0]);
  const int day = small_number(parts[year_first ? 2 : day_first ? 0 : 1]);
  const std::chrono::year_month_day civil = std::chrono::year(year < 100 ? year + 2000 : year) / month / day;
  if (!civil.ok() || month > 12 || day > 31 || year > 2200 || civil.year() < std::chrono::year(1970))
    return std::nullopt;
  return std::chrono::sys_days(civil).time_since_epoch().count();
}

std::optional<double> seconds_of(std::string_view cell, bool day_first) {
  const std::size_t colon = cell.find(':');
  if (colon == std::string_view::npos || colon == 0) return std::nullopt;
  const std::size_t start = cell.find_last_not_of(kDigits, colon - 1) + 1;
  const std::string_view clock = cell.substr(start, cell.find_first_not_of("0123456789:.,", start) - start);
  const auto parts = numbers_in(clock);
  const auto days = days_of(cell.substr(0, start), day_first);
  if (!days || std::ranges::count(clock, ':') != 2 || parts.size() < 3) return std::nullopt;
  int hour = small_number(parts[0]);
  const std::string lower = to_lower(cell);
  if (lower.ends_with("am") || lower.ends_with("pm")) hour = hour % 12 + (lower.ends_with("pm") ? 12 : 0);
  const double fraction = parts.size() > 3 ? parse_number("0." + std::string(parts[3])).value_or(0) : 0;
  return *days * kSecondsPerDay + hour * 3600.0 + small_number(parts[1]) * 60.0 + small_number(parts[2]) +
         fraction;
}

std::optional<std::vector<std::int64_t>> times_of(const std::vector<std::string>& cells, bool day_first) {
  std::vector<std::int64_t> times;
  for (const std::string& cell : cells) {
    const auto seconds = seconds_of(cell, day_first);
    if (!seconds) return std::nullopt;
    times.push_back(std::llround(*seconds * 1e3) * 1'000'000);
  }
  return times;
}

}  // namespace

std::string plain_spaces(std::string_view cell) {
  std::string text(trim(cell));
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text;
  // A file in a Windows code page has the lone byte.
  const bool utf8 = valid_utf8(text) == text;
  for (const std::string_view space : {utf8 ? "\u00a0" : "\xa0", "\u202f"}) {
    for (auto at = text.find(space); at != std::string::npos; at = text.find(space, at))
      text.replace(at, space.size(), " ");
  }
  return std::string(trim(text));
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view kSpellings[] = {"",     "-",   "n/a",  "na",   "#n/a",    "nan",
                                             "-nan", "inf", "null", "none", "no data", "not supported"};
  return cell.starts_with('[') || std::ranges::count(kSpellings, to_lower(cell)) != 0;
}

std::string quoted_cell(std::string_view cell) {
  return '"' + printable(shortened(cell, kQuotedLength)) + '"';
}

Measure measure_of(std::string_view cell) {
  const std::size_t length = cell.find_last_of(kDigits) + 1;
  return {cell.substr(0, length), trim(cell.substr(length))};
}

void NumberFormat::observe(std::string_view digits) {
  const std::size_t last = digits.find_last_of(".,");
  if (decided() || last == std::string_view::npos ||
      digits.find_first_not_of("0123456789.,' ") != std::string_view::npos)
    return;
  const char mark = digits[last];
  if (!is_grouped(digits, mark)) {
    if (digits.find(mark) == last) decimal_ = mark;
  } else if (digits.find(mark) != last) {
    decimal_ = mark == '.' ? ',' : '.';
  }
}

std::optional<double> NumberFormat::parse(std::string_view digits) const {
  const char decimal = decided() ? decimal_ : !commas_group_ && contains(digits, ",") ? ',' : '.';
  const std::string_view whole = digits.substr(0, digits.find(decimal));
  std::string text(digits.substr(digits.starts_with('+') ? 1 : 0));
  if (const std::size_t at = whole.find_first_of(".,' "); at != std::string_view::npos) {
    if (!is_grouped(whole, whole[at])) return std::nullopt;
    std::erase(text, whole[at]);
  }
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

std::optional<std::vector<std::int64_t>> parse_times(const std::vector<std::string>& cells) {
  auto month_first = times_of(cells, false);
  auto day_first = times_of(cells, true);
  if (!month_first || !day_first || cells.empty()) return month_first ? month_first : day_first;
  const auto span = [](const std::vector<std::int64_t>& times) {
    return std::ranges::max(times) - std::ranges::min(times);
  };
  return span(*day_first) < span(*month_first) ? day_first : month_first;
}

}  // namespace tcwatch::rows
