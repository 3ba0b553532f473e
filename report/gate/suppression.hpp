#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch::gate {

// A deliberate case. It covers the operations that match every selector given.
struct Suppression {
  std::optional<Cause> cause;
  std::string finding;
  std::string call_site;
  std::string layer;
  std::map<std::string, std::int64_t> shape;  // by the JSON report's names
  std::string reason;
  std::string origin;  // "tcwatch.toml:12", or the flag

  // `within` is null for an operation that is in no finding.
  bool covers(const Op& op, const Finding* within) const;
  std::string selectors_text() const;
};

const std::vector<std::string_view>& shape_field_names();

// A pattern is any run of whole steps in the layer's name, with * for any text: "lm_head", "layers.*.mlp".
bool layer_matches(std::string_view pattern, const std::string& layer);

// A pattern is FILE, FILE:LINE, FILE:FUNCTION, FOLDER/ or the name of a range, with * for any text.
// A file or a folder is matched by the end of its path. Either the user's line or the library's may match.
bool site_matches(std::string_view pattern, const CallSite& site);

}  // namespace tcwatch::gate
