#include "dryrun/guard/inheritance.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "dryrun/guard/overlay/view.hpp"

namespace tcwatch::guard {
namespace {

constexpr std::string_view kPreload = "LD_PRELOAD=";

// As the process started. Null outside a dry run, and never freed, since exit handlers start programs too.
const struct Needed {
  std::string libraries;
  std::vector<std::string> variables;
}* needed = nullptr;

[[gnu::constructor]] void note_the_environment() {
  const char* libraries = std::getenv(kPreloadVariable);
  if (libraries == nullptr) return;
  auto* found = new Needed{libraries};
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view variable = *next;
    if (variable.starts_with("TCWATCH_") || variable.starts_with("CUDA_INJECTION64_PATH=")) {
      found->variables.emplace_back(variable);
    }
  }
  needed = found;
}

auto starting_with(std::string_view prefix) {
  return [prefix](std::string_view variable) { return variable.starts_with(prefix); };
}

}  // namespace

std::vector<std::string_view> split_list(std::string_view colon_separated) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= colon_separated.size(); start += parts.back().size() + 1) {
    parts.push_back(colon_separated.substr(start, colon_separated.find(':', start) - start));
  }
  return parts;
}

Inheritance::Inheritance(char* const* asked) {
  for (; asked != nullptr && *asked != nullptr; ++asked) variables_.push_back(*asked);
  if (needed != nullptr) {
    for (const std::string_view variable : needed->variables) {
      const auto prefix = variable.substr(0, variable.find('=') + 1);
      if (std::ranges::none_of(variables_, starting_with(prefix)))
        set(prefix, variable.substr(prefix.size()));
    }
    const std::string_view preloaded = value_of(kPreload);
    if (preloaded.find(needed->libraries) == std::string_view::npos) {
      set(kPreload, preloaded.empty() ? needed->libraries : (needed->libraries + ':').append(preloaded));
    }
  }
  variables_.push_back(nullptr);
}

std::string_view Inheritance::value_of(std::string_view prefix) const {
  const auto found = std::ranges::find_if(variables_, starting_with(prefix));
  return found == variables_.end() ? "" : *found + prefix.size();
}

void Inheritance::set(std::string_view prefix, std::string_view value) {
  std::erase_if(variables_, starting_with(prefix));
  variables_.push_back(added_.emplace_back(prefix).append(value).data());
}

}  // namespace tcwatch::guard
