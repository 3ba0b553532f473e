#include "report/import/timeline/timeline.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/text.hpp"
#include "capture/autotuners.hpp"
#include "report/import/operators/matrix_operators.hpp"

namespace tcwatch {
namespace {

// Code that stands between the user's line and the operator. The profiler strips the site-packages folder
// from some paths and leaves it in others.
constexpr std::array kPlumbingPrefixes =
    std::to_array<std::string_view>({"<frozen", "<eval_with_key>", "torch/", "triton/", "contextlib.py",
                                     "functools.py", "runpy.py", "threading.py"});
constexpr std::array kPlumbingParts = std::to_array<std::string_view>(
    {"-packages/torch/", "-packages/triton/", "/torchinductor_", "/torch_compile_cache/", "tcwatch/_"});

bool starts_with_any(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_autotuner_frame(std::string_view frame) {
  const std::size_t close = frame.rfind("): ");
  return close != std::string_view::npos &&
         is_autotuner(frame.substr(0, frame.rfind('(', close)), frame.substr(close + 3));
}

std::optional<CallSite> user_frame(std::string_view frame) {
  const std::size_t close = frame.rfind("): ");
  const std::size_t open = frame.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return std::nullopt;
  const std::string_view file = frame.substr(0, open);
  const auto line = parse_integer(frame.substr(open + 1, close - open - 1));
  if (!line || *line < 0 || *line > std::numeric_limits<int>::max() || file.empty() ||
      starts_with_any(file, kPlumbingPrefixes) ||
      std::ranges::any_of(kPlumbingParts, [&](std::string_view part) { return contains(file, part); })) {
    return std::nullopt;
  }
  return CallSite{valid_utf8(file), static_cast<int>(*line), valid_utf8(frame.substr(close + 3))};
}

// Autograd's nodes are named like AddmmBackward0. Since PyTorch 1.10 the engine also announces each.
bool is_backward(std::string_view name) {
  return name.starts_with("autograd::engine::evaluate_function") ||
         name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("Backward");
}

}  // namespace

// Ranges that the framework opens by itself tell the user nothing about where they are. Returns whether this
// is one.
bool Timeline::note_automatic_range(HostThread& thread, Interval time, std::string_view name) {
  constexpr std::array kTrialSteps =
      std::to_array<std::string_view>({"benchmark", "autotun", "graph_passes"});
  if (name.ends_with("(dynamo_timed)") &&
      std::ranges::any_of(kTrialSteps, [&](std::string_view step) { return contains(name, step); })) {
    thread.trials.push_back(time);
  }
  const bool compiled = name.starts_with("## Call CompiledFxGraph");
  if (compiled) thread.compiled.push_back(time);
  if (name.starts_with("Optimizer.step#")) optimiser_steps[std::string(name)].push_back(time.end);
  const bool is_step = name.starts_with("ProfilerStep#");
  if (is_step) profiler_steps.push_back(time);
  return compiled || is_step;
}

void Timeline::add_operator(HostThread& thread, const OperatorEvent& event) {
  if (note_automatic_range(thread, event.time, event.name)) return;
  Span span{event.time, operator_names.id_of(event.name)};
  if (span.name == operator_traits.size()) {
    const MatrixOperator* matrix = find_matrix_operator(event.name);
    // These take an axis or a power.
    constexpr std::array kWithValues{"aten::index_select",       "aten::sum", "aten::mean", "aten::norm",
                                     "aten::linalg_vector_norm", "aten::pow"};
    operator_traits.push_back({matrix, is_backward(event.name),
                               matrix != nullptr || event.name.starts_with("triton_") ||
                                   std::ranges::count(kWithValues, event.name) > 0});
  }
  RecordedArguments recorded = event.arguments;
  if (!operator_traits[span.name].needs_values) recorded.values = {};
  span.arguments = arguments.id_of(packed(recorded));
  if (!event.stack.empty()) span.place = place_of_stack(event.stack);
  if (event.sequence >= 0) {
    span.sequence = static_cast<std::int32_t>(*event.sequence & std::numeric_limits<std::int32_t>::max());
  }
  thread.spans.push_back(span);
}

void Timeline::add_range(HostThread& thread, Interval time, std::string_view name) {
  if (name.empty() || note_automatic_range(thread, time, name)) return;
  const TextId range = ranges_.id_of(name);
  if (range == place_by_range_.size()) {
    place_by_range_.push_back(static_cast<TextId>(places.size()));
    places.push_back({.range = valid_utf8(name)});
  }
  thread.spans.push_back({.time = time, .place = place_by_range_[range]});
}

void Timeline::add_python_function(HostThread& thread, Interval time, std::string_view frame) {
  // These names hold addresses, and would fill the table.
  if (frame.starts_with("<built-in")) return;
  if (is_autotuner_frame(frame)) thread.trials.push_back(time);
  if (const TextId place = place_of_stack(frame)) thread.spans.push_back({.time = time, .place = place});
}

TextId Timeline::place_of_stack(std::string_view stack) {
  const TextId id = stacks_.id_of(stack);
  if (id < place_by_stack_.size()) return place_by_stack_[id];
  for (const std::string_view frame : split(stack, ';')) {
    auto site = user_frame(frame);
    if (!site) continue;
    const auto [entry, is_new] = place_by_frame_.try_emplace(std::string(frame), places.size());
    if (is_new) places.push_back(std::move(*site));
    return place_by_stack_.emplace_back(entry->second);
  }
  return place_by_stack_.emplace_back(kNoText);
}

TextId Timeline::add_config(const LaunchConfig& config) {
  static_assert(std::has_unique_object_representations_v<LaunchConfig>);
  if (config.block[0] == 0) return kNoText;
  return configs_.id_of({reinterpret_cast<const char*>(&config), sizeof config});
}

std::optional<LaunchConfig> Timeline::config(TextId id) const {
  if (id == kNoText) return std::nullopt;
  LaunchConfig found;
  std::memcpy(static_cast<void*>(&found), configs_[id].data(), sizeof found);
  return found;
}

}  // namespace tcwatch
