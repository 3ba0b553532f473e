// The result of a check, for people and for CI systems.
#pragma once

#include <string>

#include "base/style.hpp"
#include "report/gate/check.hpp"
#include "report/gate/render/source_tree.hpp"

namespace tcwatch::gate {

std::string check_text(const CheckResult& result, const TextStyle& style);
std::string check_junit(const CheckResult& result, const SourceTree& tree);
std::string check_github(const CheckResult& result, const SourceTree& tree);

// Code scanning refuses a result without a location, so a finding with no line is put at `input`.
std::string check_sarif(const CheckResult& result, const SourceTree& tree, const std::string& input);

}  // namespace tcwatch::gate
