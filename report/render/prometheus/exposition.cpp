#include "report/render/prometheus/exposition.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace tcwatch {
namespace {

std::string quoted(std::string_view value) {
  std::string text = "\"";
  for (const char c : printable(value)) {
    if (c == '\\' || c == '"') text += '\\';
    text += c;
  }
  return text + '"';
}

}  // namespace

void Exposition::begin(std::string_view name, std::string_view help) {
  name_ = formatted("tcwatch_{}", name);
  header_ = formatted("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                      name.ends_with("_total") ? "counter" : "gauge");
  written_.clear();
}

void Exposition::add(std::optional<double> value, Labels labels) {
  if (!value) return;
  if (!workload_.empty()) labels.insert(labels.begin(), {"workload", workload_});
  std::vector<std::string> pairs;
  for (const auto& [key, text] : labels) pairs.push_back(formatted("{}={}", key, quoted(text)));
  const std::string series = pairs.empty() ? name_ : formatted("{}{{{}}}", name_, join(pairs, ","));
  if (written_.insert(std::hash<std::string>{}(series)).second)
    write_(formatted("{}{} {}\n", std::exchange(header_, {}), series, *value));
}

}  // namespace tcwatch
