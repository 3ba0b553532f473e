#include "report/gate/suppression.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace tcwatch::gate {
namespace {

using Sizes = std::vector<std::pair<std::string_view, std::int64_t>>;

Sizes sizes_of(std::monostate /*no shape*/) {
  return {};
}

Sizes sizes_of(const GemmShape& s) {
  return {{"m", s.m}, {"n", s.n}, {"k", s.k}, {"batch", s.batch}};
}

Sizes sizes_of(const ConvShape& s) {
  return {{"n", s.n}, {"c", s.c}, {"k", s.k}, {"groups", s.groups}};
}

Sizes sizes_of(const AttentionShape& s) {
  return {{"batch", s.batch},
          {"heads", s.heads},
          {"seq_q", s.seq_q},
          {"seq_kv", s.seq_kv},
          {"head_dim", s.head_dim}};
}

Sizes sizes_of(const RnnShape& s) {
  return {{"batch", s.batch},
          {"seq_len", s.seq_len},
          {"input_size", s.input_size},
          {"hidden_size", s.hidden_size}};
}

// A layer's size is m in its forward GEMM, and k or n in the backward ones.
constexpr std::string_view kAnyField = "any";

bool shape_matches(const std::map<std::string, std::int64_t>& wanted, const Shape& shape) {
  const Sizes sizes = std::visit([](const auto& known) { return sizes_of(known); }, shape);
  return std::ranges::all_of(wanted, [&](const auto& field) {
    return std::ranges::any_of(sizes, [&](const auto& size) {
      return size.second == field.second && (size.first == field.first || field.first == kAnyField);
    });
  });
}

// Only * is special: brackets and question marks occur in real names.
bool wildcard_matches(std::string_view pattern, const std::string& text) {
  std::string escaped;
  for (const char letter : pattern) {
    if (contains("[?\\", {&letter, 1})) escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), text.c_str(), 0) == 0;
}

std::string with_slashes(std::string_view path) {
  std::string result(path);
  std::ranges::replace(result, '\\', '/');
  return result;
}

bool path_matches(std::string_view given, const std::string& file) {
  std::string pattern = with_slashes(given);
  if (pattern.starts_with("./")) pattern.erase(0, 2);
  if (pattern.ends_with('/')) pattern += '*';
  const std::string path = with_slashes(file);
  return !path.empty() && (wildcard_matches(pattern, path) || wildcard_matches("*/" + pattern, path));
}

}  // namespace

const std::vector<std::string_view>& shape_field_names() {
  static const auto names = [] {
    std::vector<std::string_view> all{kAnyField};
    for (const Sizes& sizes :
         {sizes_of(GemmShape{}), sizes_of(ConvShape{}), sizes_of(AttentionShape{}), sizes_of(RnnShape{})}) {
      for (const auto& [name, size] : sizes) {
        if (std::ranges::find(all, name) == all.end()) all.push_back(name);
      }
    }
    return all;
  }();
  return names;
}

bool layer_matches(std::string_view pattern, const std::string& layer) {
  return wildcard_matches(formatted("*.{}.*", pattern), formatted(".{}.", layer));
}

bool site_matches(std::string_view pattern, const CallSite& site) {
  if (path_matches(pattern, site.file)) return true;
  if (site.library && site_matches(pattern, {site.library->file, site.library->line, site.library->function}))
    return true;
  if (!site.range.empty() && wildcard_matches(pattern, site.range)) return true;
  // A C++ function's name holds colons too, so the first one ends the file.
  const auto colon = pattern.find(':');
  if (colon == std::string_view::npos || !path_matches(pattern.substr(0, colon), site.file)) return false;
  const std::string_view place = trim(pattern.substr(colon + 1));
  const auto line = parse_integer(place);
  return line ? *line == site.line
              : wildcard_matches(place, site.function) ||
                    wildcard_matches(formatted("*.{}", place), site.function);
}

namespace {

// Work in another layer, or in none, keeps the operation in the check.
bool only_in_layer(std::string_view pattern, const Op& op) {
  constexpr double kNearlyAll = 0.99;
  double share = op.by_layer.empty() ? 1 : 0;
  for (const LayerShare& part : op.by_layer) share += part.share;
  const auto named = [&](const std::string& layer) { return layer_matches(pattern, layer); };
  return !op.layers.empty() && std::ranges::all_of(op.layers, named) && share >= kNearlyAll;
}

}  // namespace

bool Suppression::covers(const Op& op, const Finding* within) const {
  if (cause && (within == nullptr || within->cause != *cause)) return false;
  if (!finding.empty() &&
      (within == nullptr || (within->id != finding && std::ranges::count(within->former_ids, finding) == 0)))
    return false;
  if (!shape.empty() && !shape_matches(shape, op.shape)) return false;
  if (!layer.empty() && !only_in_layer(layer, op)) return false;
  if (call_site.empty()) return true;
  // The operation's cost cannot be split between its sites, so one that is not named keeps it in the check.
  const auto named = [this](const CallSite& site) { return site_matches(call_site, site); };
  return !op.call_sites.empty() && std::ranges::all_of(op.call_sites, named);
}

std::string Suppression::selectors_text() const {
  std::vector<std::string> parts;
  if (cause) parts.push_back(formatted("cause={}", name_of(*cause)));
  if (!finding.empty()) parts.push_back("finding=" + finding);
  if (!call_site.empty()) parts.push_back("call_site=" + call_site);
  if (!layer.empty()) parts.push_back("layer=" + layer);
  for (const auto& [field, size] : shape) parts.push_back(formatted("shape.{}={}", field, size));
  return join(parts, ",");
}

}  // namespace tcwatch::gate
