// Prometheus's text format.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tcwatch {

// A textfile collector refuses a metric whose help differs between two files.
inline constexpr std::string_view kKernelSecondsHelp =
    "Kernel time, by verdict. Estimated or predicted where it was not measured.";

class Exposition {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

  // `workload` labels every series, unless it is empty.
  explicit Exposition(std::function<void(std::string_view)> write, std::string_view workload = {})
      : write_(std::move(write)), workload_(workload) {}

  void begin(std::string_view name, std::string_view help);
  // A figure that was not measured has no series. The first value for a set of labels stands.
  void add(std::optional<double> value, Labels labels = {});

 private:
  std::function<void(std::string_view)> write_;
  std::string_view workload_;
  std::string name_, header_;
  std::set<std::size_t> written_;  // by their hashes
};

}  // namespace tcwatch
