#include "report/gate/config/config_file.hpp"

// Some of toml++'s assertions do not hold for bad input, such as `[/`. With NDEBUG it has the compiler assume
// them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/gate/config/settings.hpp"

namespace tcwatch::gate {
namespace {

constexpr std::int64_t kConfigVersion = 1;
constexpr std::array<std::string_view, 5> kTopKeys{"version", "allow_incomplete", "fail_on_slow", "budget",
                                                   "suppress"};

// toml++ bounds nested values, but recurses without a bound over the parts of a dotted key.
constexpr std::ptrdiff_t kMostDotsInLine = 256;

std::vector<std::string_view> budget_keys() {
  std::vector<std::string_view> keys;
  keys.reserve(kBudgetSettings.size());
  for (const BudgetSetting& setting : kBudgetSettings) keys.push_back(setting.key);
  return keys;
}

// A text or a number, as the flag for the same setting would take it.
std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return formatted("{}", number->get());
  throw Error("expected one number or one text in quotes");
}

class ConfigReader {
 public:
  Policy read(const toml::table& root, const std::string& path) {
    // The version is checked first, so that a newer file's keys are not reported as unknown.
    if (const auto* version = root.get("version")) check_version(at(*version));
    for (const auto& [key, value] : root) {
      if (key.str() != "version") read_top(key.str(), at(value), path);
    }
    return std::move(policy_);
  }

  std::size_t line() const { return line_; }

 private:
  const toml::node& at(toml::node&&) = delete;
  const toml::node& at(const toml::node& node) {
    line_ = node.source().begin.line;
    return node;
  }

  static void check_version(const toml::node& value) {
    const std::string version = scalar_text(value);
    if (version == std::to_string(kConfigVersion)) return;
    throw Error("this file has version {}, and this tcwatch reads version {}", shortened(version, 20),
                kConfigVersion);
  }

  void read_top(std::string_view key, const toml::node& value, const std::string& path) {
    const auto budgets = budget_keys();
    if (std::ranges::count(budgets, key) > 0) throw Error("'{}' belongs under [budget]", key);
    if (std::ranges::count(kSuppressionKeys, key) > 0) throw Error("'{}' belongs under [[suppress]]", key);
    require_known("key", key, kTopKeys);
    if (key == "allow_incomplete" || key == "fail_on_slow") {
      if (!value.is_boolean()) throw Error("{} takes true or false", key);
      (key == "fail_on_slow" ? policy_.fail_on_slow : policy_.allow_incomplete) = value.value_or(false);
    } else if (key == "budget") {
      if (!value.is_table()) throw Error("budgets go under the heading [budget]");
      read_budgets(*value.as_table());
    } else if (const auto* list = value.as_array()) {
      for (const toml::node& entry : *list) read_suppression(at(entry), path);
    } else {
      read_suppression(value, path);
    }
  }

  static void check_key(std::string_view key, std::span<const std::string_view> keys) {
    if (key == "version" || key == "allow_incomplete" || key == "fail_on_slow")
      throw Error("'{}' belongs above the first heading", key);
    require_known("key", key, keys);
  }

  void read_budgets(const toml::table& table) {
    for (const auto& [key, value] : table) {
      at(value);
      check_key(key.str(), budget_keys());
      const auto* setting = std::ranges::find(kBudgetSettings, key.str(), &BudgetSetting::key);
      policy_.*setting->share = parse_percentage(scalar_text(value), *setting);
    }
  }

  void read_suppression(const toml::node& entry, const std::string& path) {
    if (!entry.is_table()) throw Error("each suppression goes under its own heading [[suppress]]");
    Suppression suppression{.origin = formatted("{}:{}", path, line_)};
    for (const auto& [key, value] : *entry.as_table()) {
      at(value);
      check_key(key.str(), kSuppressionKeys);
      if (key.str() == "shape" && value.is_table()) {
        for (const auto& [field, size] : *value.as_table()) {
          set_field(suppression, formatted("shape.{}", field.str()), scalar_text(at(size)));
        }
      } else {
        if (!value.is_string()) throw Error("{} takes one text in quotes", key.str());
        set_field(suppression, key.str(), scalar_text(value));
      }
    }
    at(entry);
    require_whole(suppression);
    policy_.suppressions.push_back(std::move(suppression));
  }

  Policy policy_;
  std::size_t line_ = 1;
};

std::string_view hint_for(std::string_view line) {
  if (contains(line, "“") || contains(line, "”") || contains(line, "‘")) return "; use straight quotes";
  if (contains(line, "\\")) return "; write paths with /, or in 'single quotes'";
  if (contains(line, "%") && !contains(line, "\"")) return "; write a percentage without the % sign";
  if (contains(line, "=") && !contains(line, "\""))
    return "; a text needs quotes, and a number a decimal point";
  return "";
}

// Accepts what editors and web pages leave behind: no-break spaces, bare carriage returns, and bytes of
// another encoding, which can only be in a comment or a string.
std::string tidied(std::string_view given) {
  const std::string text = valid_utf8(given);
  std::string result;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    const bool no_break_space = rest.starts_with("\u00a0");
    if (no_break_space || rest.starts_with("\r\n")) rest.remove_prefix(1);
    result += no_break_space ? ' ' : rest.front() == '\r' ? '\n' : rest.front();
  }
  return result;
}

toml::table parse_toml(std::string_view text, const std::string& path) {
  const auto lines = split(text, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!trim(lines[i]).starts_with('#') && std::ranges::count(lines[i], '.') > kMostDotsInLine) {
      throw Error("{}:{}: the line has more than {} dots", path, i + 1, kMostDotsInLine);
    }
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::size_t line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    throw Error("{}:{}: not valid TOML: {}{}", path, line, error.description(), hint_for(lines[line - 1]));
  }
}

}  // namespace

Policy parse_config(std::string_view text, const std::string& path) {
  const toml::table root = parse_toml(tidied(text), path);
  ConfigReader reader;
  try {
    return reader.read(root, path);
  } catch (const Error& error) {
    throw Error("{}:{}: {}", path, reader.line(), error.what());
  }
}

}  // namespace tcwatch::gate
