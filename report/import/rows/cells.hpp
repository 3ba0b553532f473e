// Numbers and times in whichever locale a file was written or saved. Logs that went through a spreadsheet are
// a documented input, and name no locale, so no library call can read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::rows {

// Trimmed, with no-break spaces as plain ones.
std::string plain_spaces(std::string_view cell);

// Empty, `N/A`, `[Not Supported]`, `nan` and the like.
bool is_missing(std::string_view cell);

// For an error message.
std::string quoted_cell(std::string_view cell);

// "54.79 W" as its digits and its unit.
struct Measure {
  std::string_view digits;
  std::string_view unit;
};
Measure measure_of(std::string_view cell);

// Whether `1,234` is over a thousand depends on the rest of the file, so a reader first passes
// its cells to `observe`.
class NumberFormat {
 public:
  explicit NumberFormat(char separator) : commas_group_(separator == ',') {}

  void observe(std::string_view digits);
  bool decided() const { return decimal_ != '\0'; }
  std::optional<double> parse(std::string_view digits) const;

 private:
  char decimal_ = '\0';
  bool commas_group_;  // where no cell decides
};

// Nanoseconds on the file's own clock. Whether `1/2/2026` is in January is decided by which reading makes the
// log shorter. Empty unless every cell is a time of day to the second, with or without a date.
std::optional<std::vector<std::int64_t>> parse_times(const std::vector<std::string>& cells);

}  // namespace tcwatch::rows
